"""C-SVC models as LIBSVM's svm-train writes them."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp._estimators.attributes import Arrays, set_arrays
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.libsvm import parse_pairs
from svmqp._io.source import Source, load, quoted
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._problem.svc_layout import SVCLayout

#: svm-train prints the support vectors' features with this many significant digits.
DIGITS = 8
KERNELS = {"linear": "linear", "polynomial": "poly", "rbf": "rbf", "precomputed": "precomputed"}
CURE = "Copy the file again, or run svm-train again."


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """The file's content. Each pair's score favours its first label, and subtracts ``rho``."""

    kernel: Kernel
    labels: tuple[str, ...]
    n_support: np.ndarray
    dual_coef: np.ndarray
    rho: np.ndarray
    vectors: Matrix  # Column j holds the index j.

    def as_svm(
        self,
        C: float,
        class_weight: np.ndarray,
        base: int,
        width: int,
        serials: tuple[int, ...] = (),
    ) -> SVM:
        """An estimator that can score rows, for data with this index base and width."""
        layout, coef = SVCLayout(len(self.labels)), None
        # LIBSVM's scores favour the first class of every pair, as if each sign were flipped.
        dual_coef, intercept = -layout.sign * self.dual_coef, layout.sign * self.rho
        if self.kernel.is_precomputed:
            vectors = np.empty((0, 0))
            support = self.vectors[:, [0]].toarray().ravel().clip(0, 2**31).astype(int) - 1
            if serials:  # The data's rows may be a subset of the kernel's, in any order.
                rows = {serial - 1: row for row, serial in enumerate(serials)}
                support = np.array([rows.get(each, len(serials)) for each in support])
        else:
            vectors, support = self._features(base, width), np.arange(self.n_support.sum())
        if self.kernel.is_linear:
            by_class = np.split(support, np.cumsum(self.n_support)[:-1])
            coef = layout.join(np.array([dual_coef[:, own] @ vectors[own] for own in by_class]))
        svm = SVM(C=C)
        svm.class_weight_ = class_weight
        arrays = Arrays(
            support=support,
            vectors=vectors,
            n_support=self.n_support,
            dual_coef=dual_coef,
            intercept=intercept,
            coef=coef,
        )
        set_arrays(svm, self.kernel, arrays)
        return svm

    def _features(self, base: int, width: int) -> Matrix:
        vectors = self.vectors
        if (
            vectors.nnz
            and not base <= vectors.indices.min() <= vectors.indices.max() < base + width
        ):
            raise InputError(
                "This is not the model's training data: the support vectors have features that it "
                "lacks. Give the very file that svm-train was given."
            )
        shape = vectors.shape[0], width
        return sp.csr_array((vectors.data, vectors.indices - base, vectors.indptr), shape)


def read_libsvm_model(path: str | os.PathLike[str]) -> LibsvmModel:
    source = load(path, "utf-8")
    lines = [line.strip() for line in source.lines]
    start = lines.index("SV") + 1 if "SV" in lines else len(lines)
    header = _Header(source, lines[:start])
    if (kind := header.word("svm_type")) != "c_svc":
        raise source.error(f"the model is a {quoted(kind)}. Only C-SVC (-s 0) can be checked.", 1)
    kernel = _kernel(header)
    (count,) = header.numbers("nr_class", 1, int)
    if not 2 <= count <= limits.MAX_CLASSES:
        raise source.error(f"nr_class is {count}. Train on 2 to {limits.MAX_CLASSES:,} classes.")
    labels, sizes = header.numbers("label", count, int), header.numbers("nr_sv", count, int)
    rho = header.numbers("rho", math.comb(count, 2), float)
    numbers = [number for number, line in enumerate(lines, 1) if number > start and line]
    # svm-train ends every line, so a last one without its end has been cut.
    if lines[-1] or min(sizes) < 0 or not 0 < len(numbers) == sum(sizes):
        raise source.error(f"the model is truncated: it should have {sum(sizes)} vectors. {CURE}")
    if len(set(labels)) < count:
        raise source.error(f"a label is listed twice. {CURE}")
    rows = [lines[number - 1].split(None, count - 1) for number in numbers]
    coefficients = [
        _numbers(source, number, row[: count - 1], count - 1, float)
        for number, row in zip(numbers, rows, strict=True)
    ]
    vectors = parse_pairs(source, np.array(numbers), ["".join(row[count - 1 :]) for row in rows])
    vectors.eliminate_zeros()
    dual_coef, names = np.array(coefficients).T, tuple(map(str, labels))
    return LibsvmModel(kernel, names, np.array(sizes), dual_coef, np.array(rho), vectors)


class _Header:
    """The lines above "SV", each a key and its values."""

    def __init__(self, source: Source, lines: list[str]) -> None:
        rows = enumerate(map(str.split, lines), 1)
        self.source, self.rows = source, {row[0]: (line, row[1:]) for line, row in rows if row}

    def word(self, key: str) -> str:
        return " ".join(self._row(key)[1])

    def numbers(self, key: str, count: int, kind: type) -> list:
        return _numbers(self.source, *self._row(key), count, kind)

    def _row(self, key: str) -> tuple[int, list[str]]:
        if key not in self.rows:
            raise self.source.error(f"the model is truncated or damaged: it has no {key}. {CURE}")
        return self.rows[key]


def _kernel(header: _Header) -> Kernel:
    name = KERNELS.get(header.word("kernel_type"))
    if name is None:
        raise header.source.error(
            f"no gap can be proven for the kernel {quoted(header.word('kernel_type'))}, which "
            "need not give a convex problem. Train with -t 0, 1, 2 or 4."
        )
    if name not in ("rbf", "poly"):
        return Kernel(name)
    (gamma,), degree, coef0 = header.numbers("gamma", 1, float), 3, 0.0
    if name == "poly":
        (degree,), (coef0,) = header.numbers("degree", 1, int), header.numbers("coef0", 1, float)
    if gamma <= 0 or degree < 0:
        raise header.source.error(f"gamma must be positive, and the degree not negative. {CURE}")
    return Kernel(name, gamma, degree, coef0)


def _numbers(source: Source, line: int, words: list[str], count: int, kind: type) -> list:
    try:
        values = [kind(word) for word in words]
    except ValueError:
        values = []
    if len(values) != count or not all(abs(value) < 1e150 for value in values):
        raise source.error(
            f"the model is truncated or damaged: expected {count} numbers. {CURE}", line
        )
    return values
