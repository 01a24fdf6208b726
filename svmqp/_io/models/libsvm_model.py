"""Models as LIBSVM's svm-train writes them."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._estimators.attributes import set_record
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.candidates import estimator_for
from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.layout import TaskName
from svmqp._io.libsvm import parse_pairs
from svmqp._io.source import Source, quoted
from svmqp._kernels.given import CallableKernel
from svmqp._kernels.kernel import Kernel, Matrix, dense, dots
from svmqp._kernels.registry import KERNELS
from svmqp._model.calibration import Calibration
from svmqp._model.fitted_model import FittedModel, estimated_precision
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.tasks import TASKS

#: svm-train prints the support vectors' features with this many significant digits.
DIGITS = 8
#: Each type's task, and whether it has a ν.
SVM_TYPES: dict[str, tuple[TaskName, bool]] = {
    "c_svc": ("classification", False),
    "nu_svc": ("classification", True),
    "one_class": ("one_class", True),
    "epsilon_svr": ("regression", False),
    "nu_svr": ("regression", True),
}
CURE = "Copy the file again, or train again."


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """The file's content. Each pair's score favours its first label, and subtracts ``rho``."""

    kind: str
    kernel: Kernel
    labels: tuple[str, ...]  # Empty without classes.
    n_support: np.ndarray
    dual_coef: np.ndarray
    rho: np.ndarray
    vectors: Matrix  # Column j holds the index j.
    calibration: Calibration | None = None  # Of the scores as LIBSVM has them.

    @property
    def task(self) -> TaskName:
        return SVM_TYPES[self.kind][0]

    @property
    def width(self) -> int:
        """The largest index that a prediction is known to need."""
        needed = self.vectors.data if self.kernel.is_precomputed else self.vectors.indices
        return int(needed.max(initial=1))

    def with_labels_swapped(self, sign: float) -> LibsvmModel:
        """Two classes in the other order, with their scores multiplied by ``sign``."""
        order = np.roll(np.arange(self.n_support.sum()), self.n_support[1])
        return replace(
            self,
            labels=self.labels[::-1],
            n_support=self.n_support[::-1],
            dual_coef=sign * self.dual_coef[:, order],
            rho=sign * self.rho,
            vectors=self.vectors[order],
        )

    def for_prediction(self) -> LibsvmModel:
        """So ordered that ``as_svm`` gives LIBSVM's own scores, and its side of a tie."""
        return self.with_labels_swapped(sign=-1.0) if len(self.labels) == 2 else self

    def as_svm(self, base: int, width: int, serials: tuple[int, ...] = ()) -> BaseSVM:
        """An estimator that can score rows, for data with this index base and width."""
        layout, coef = SVCLayout(len(self.n_support)), None
        sign = -1.0 if layout.count == 2 else 1.0  # Of two classes, ours favour the second.
        dual_coef, intercept = sign * self.dual_coef, -sign * self.rho
        if self.kernel.is_precomputed:
            vectors = np.empty((0, 0))
            support = dense(self.vectors[:, [0]]).ravel().astype(int) - base
            if serials:  # The data's rows may be a subset of the kernel's, in any order.
                rows = {serial - base: row for row, serial in enumerate(serials)}
                support = np.array([rows.get(each, len(serials)) for each in support], dtype=int)
        else:
            vectors, support = self._features(base, width), np.arange(self.n_support.sum())
        if self.kernel.is_linear:
            by_class = np.split(support, np.cumsum(self.n_support)[:-1])
            sums = np.array([dual_coef[:, own] @ vectors[own] for own in by_class])
            coef = layout.join(sums) if self.labels else sums[0]
        svm = estimator_for(*SVM_TYPES[self.kind])()
        model = FittedModel(
            task=TASKS[self.task],
            kernel=self.kernel,
            layout=layout,
            precision=estimated_precision(self.kernel, vectors, dual_coef, coef, len(intercept)),
            n_features=width,
            classes=np.arange(len(self.labels)),
            support=support,
            vectors=vectors,
            n_support=self.n_support,
            dual_coef=dual_coef,
            intercept=intercept,
            coef=coef,
        )
        set_record(svm, model)
        svm.dual_coef_ = dual_coef
        return svm

    def _features(self, base: int, width: int) -> Matrix:
        vectors = self.vectors
        if (
            vectors.nnz
            and not base <= vectors.indices.min() <= vectors.indices.max() < base + width
        ):
            raise InputError(
                "This is not the model's training data, nor like it: the support vectors have "
                "features that it lacks. Number them as in the file that svm-train was given."
            )
        shape = vectors.shape[0], width
        return sp.csr_array((vectors.data, vectors.indices - base, vectors.indptr), shape)


def read_libsvm_model(path: str | os.PathLike[str]) -> LibsvmModel:
    header = Header(path, "SV")
    source, body = header.source, header.body
    if (kind := header.word("svm_type")) not in SVM_TYPES:
        raise source.error(f"LIBSVM has no svm_type {quoted(kind)}. {CURE}", 1)
    kernel, calibration = _kernel(header), None
    labels = header.labels() if SVM_TYPES[kind][0] == "classification" else ()
    sizes = header.numbers("nr_sv" if labels else "total_sv", len(labels) or 1, int)
    lines, problems = max(len(labels) - 1, 1), max(math.comb(len(labels), 2), 1)
    rho = header.numbers("rho", problems, float)
    if labels and "probA" in header.rows:
        A, B = (np.array(header.numbers(key, problems, float)) for key in ("probA", "probB"))
        calibration = Calibration(-A, -B)
    if not header.is_whole or min(sizes) < 0 or len(body) != sum(sizes):
        raise source.error(f"the model is truncated: it should have {sum(sizes)} vectors. {CURE}")
    rows = {number: line.split(None, lines) for number, line in body.items()}
    coefficients = [header.parse(number, row[:lines], lines, float) for number, row in rows.items()]
    pairs = ["".join(row[lines:]) for row in rows.values()]
    vectors = parse_pairs(source, np.array(list(rows)), pairs) if rows else sp.csr_matrix((0, 1))
    vectors.eliminate_zeros()
    _check_vectors(source, kernel, vectors)
    dual_coef = np.reshape(coefficients, (-1, lines)).T
    arrays = np.array(sizes), dual_coef, np.array(rho), vectors
    return LibsvmModel(kind, kernel, labels, *arrays, calibration)


def _check_vectors(source: Source, kernel: Kernel, vectors: Matrix) -> None:
    if not (np.abs(vectors.data) < limits.MAX_VALUE).all():
        raise source.error(f"a support vector is not finite. {CURE}")
    serials = dense(vectors[:, [0]])
    if kernel.is_precomputed and not ((serials >= 1) & (serials < 2**31)).all():
        raise source.error(f"a support vector lacks its serial number. {CURE}")


class Header:
    """A model file's lines above the word ``end``, each a key and its values; and the rest."""

    def __init__(self, path: str | os.PathLike[str], end: str) -> None:
        self.source = Source(path).unpack().decode("utf-8")
        lines = [line.strip() for line in self.source.text().read().split("\n")]
        start = lines.index(end) + 1 if end in lines else len(lines)
        rows = enumerate(map(str.split, lines[:start]), 1)
        self.rows = {row[0]: (number, row[1:]) for number, row in rows if row}
        self.body = {at: line for at, line in enumerate(lines, 1) if at > start and line}
        # The programs end every line, so a last one without its end has been cut.
        self.is_whole = end in lines and not lines[-1]

    def word(self, key: str) -> str:
        return " ".join(self._row(key)[1])

    def numbers(self, key: str, count: int, kind: type) -> list:
        return self.parse(*self._row(key), count, kind)

    def labels(self) -> tuple[str, ...]:
        (count,) = self.numbers("nr_class", 1, int)
        if not 2 <= count <= limits.MAX_CLASSES:
            most = f"{limits.MAX_CLASSES:,}"
            raise self.source.error(f"nr_class is {count}. Train on 2 to {most} classes.")
        labels = tuple(map(str, self.numbers("label", count, int)))
        if len(set(labels)) < count:
            raise self.source.error(f"a label is listed twice. {CURE}")
        return labels

    def parse(self, line: int, words: list[str], count: int, kind: type) -> list:
        try:
            values = [kind(word) for word in words]
        except ValueError:
            values = []
        if len(values) != count or not all(abs(value) < limits.MAX_VALUE for value in values):
            raise self.source.error(
                f"the model is truncated or damaged: expected {count} numbers. {CURE}", line
            )
        return values

    def _row(self, key: str) -> tuple[int, list[str]]:
        if key not in self.rows:
            raise self.source.error(f"the model is truncated or damaged: it has no {key}. {CURE}")
        return self.rows[key]


def _kernel(header: Header) -> Kernel:
    word = header.word("kernel_type")
    if word == "sigmoid":
        return _sigmoid(**_settings(header, ("gamma", "coef0")))
    for kind in KERNELS.values():
        if kind.libsvm_name == word:
            return kind(**_settings(header, kind.settings))
    raise header.source.error(f"LIBSVM has no kernel_type {quoted(word)}. {CURE}")


def _settings(header: Header, names: tuple[str, ...]) -> dict[str, Any]:
    types = {"gamma": float, "degree": int, "coef0": float}
    settings = {name: header.numbers(name, 1, types[name])[0] for name in names}
    if settings.get("gamma", 1) <= 0 or settings.get("degree", 0) < 0:
        raise header.source.error(f"gamma must be positive, and the degree not negative. {CURE}")
    return settings


def _sigmoid(gamma: float, coef0: float) -> Kernel:
    """It is not semidefinite, so it is none of svmqp's kernels, but a model can predict by it."""

    def sigmoid(A: Any, B: Any) -> np.ndarray:
        return np.tanh(gamma * dots(A, B) + coef0)

    return CallableKernel(function=sigmoid)
