"""LIBSVM's model file, and svm-scale's range file.

LIBSVM's score for the labels i < j is Σ coefficient·K(x, vector) − rho, and votes for i if it is
positive. With more than two classes, that is the layout of our own arrays. Two classes are listed
positive first, which gives our scores, and our side of a tie.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from svmqp._io.exports.portable import PRECOMPUTE, Portable, check_arithmetic, refusal, weights
from svmqp._io.models.libsvm_model import SVM_TYPES, LibsvmModel
from svmqp._io.source import listed
from svmqp._kernels.kernel import dense
from svmqp._model.scaling import Scaling
from svmqp._model.svc_layout import SVCLayout

FORMAT = "LIBSVM's format"
RANGE_SUFFIX = ".range"
#: Restating a scaling rounds each centre. This share of the spread is the most that may be lost.
_MOST_SHIFT = 1e-8


def libsvm_files(model: Portable) -> tuple[dict[str, bytes], list[str]]:
    """The content for each suffix of the path, and what its user must know."""
    svm, scaling, notes = model.svm, model.scaling, []
    base = model.layout.base if model.layout else 1
    _check(model, base)
    labels = _whole_numbers(model.labels)
    if labels is None:
        labels = tuple(map(str, range(len(model.labels))))
        pairs = (f"{number} is {label}" for number, label in enumerate(model.labels))
        notes.append(f"LIBSVM's labels are whole numbers, so {listed(pairs, len(labels))}.")
    stored = _linear(model, base) if svm.kernel_.is_linear else _on_vectors(model, base)
    stored = replace(stored, labels=labels, calibration=model.calibration)
    if len(labels) == 2:  # Our arrays favour the second label already.
        stored = stored.with_labels_swapped(sign=1.0)
    files = {"": _encoded(_lines(stored))}
    if scaling and not svm.kernel_.is_linear:
        files[RANGE_SUFFIX] = _encoded(_ranges(scaling))
        notes.append(f"Scale the rows first, by svm-scale -r with the {RANGE_SUFFIX} file.")
    return files, notes


def _check(model: Portable, base: int) -> None:
    check_arithmetic(model, FORMAT)
    svm, scaling, layout, cure = model.svm, model.scaling, SVCLayout.of(model.svm), "Export to ONNX"
    if svm.kernel_.libsvm_name is None:
        raise refusal(FORMAT, f"the kernel {svm.kernel_.name}", PRECOMPUTE)
    if layout.one_against_rest:
        raise refusal(FORMAT, "a one-against-rest model", f"{cure}, or fit the classes in pairs.")
    if layout.shares_lines and getattr(svm, "break_ties", False):
        raise refusal(FORMAT, "break_ties=True", f"{cure}, or set break_ties to False.")
    if scaling and (np.spacing(np.abs(scaling.centre)) > _MOST_SHIFT * scaling.spread).any():
        what = "the scaling of a feature whose spread is so small beside its centre"
        raise refusal(FORMAT, what, f"{cure}, or subtract a constant from that feature.")
    if scaling and base == 0 and not svm.kernel_.is_linear:
        what = "a scaling of the index 0, which svm-scale passes over"
        raise refusal(FORMAT, what, f"{cure}, or number the features from 1.")


def _whole_numbers(labels: np.ndarray) -> tuple[str, ...] | None:
    """The labels as C's int holds them, if it does."""
    try:
        values = [float(label) for label in labels.tolist()]
    except (TypeError, ValueError):
        return None
    whole = all(value.is_integer() and abs(value) < 2**31 for value in values)
    distinct = len(set(values)) == len(values)
    return tuple(str(int(value)) for value in values) if whole and distinct else None


def _kind(model: Portable) -> str:
    # It predicts as a nu_svc does, on which the Python interface of LIBSVM 3.37 overruns a buffer.
    if len(model.labels) > 2:
        return "c_svc"
    key = model.task, model.svm.summary().nu is not None
    return next(name for name, each in SVM_TYPES.items() if each == key)


def _on_vectors(model: Portable, base: int) -> LibsvmModel:
    svm = model.svm
    if svm.kernel_.is_precomputed:
        serials = model.layout.serials if model.layout else ()
        numbers = np.array(serials)[svm.support_] if serials else svm.support_ + 1
        vectors = sp.csr_array(numbers[:, None].astype(float))
    else:
        vectors = _numbered_from(base, svm.support_vectors_)
    coefficients, rho = dense(svm.dual_coef_), -svm.intercept_
    return LibsvmModel(_kind(model), svm.kernel_, (), svm.n_support_, coefficients, rho, vectors)


def _linear(model: Portable, base: int) -> LibsvmModel:
    """Each pair's w is one vector of its first class. The scaling goes into w and rho."""
    svm, layout = model.svm, SVCLayout.of(model.svm)
    w, rho = weights(svm), -svm.intercept_
    if scaling := model.scaling:
        w = w / scaling.spread
        rho = rho + w @ scaling.centre
    problems, owners = np.arange(len(w)), layout.pairs[:, 0].clip(0)
    coefficients = np.zeros((layout.lines, len(w)))
    coefficients[layout.line(problems, owners), problems] = 1.0
    sizes, vectors = np.bincount(owners, minlength=layout.count), _numbered_from(base, w)
    return LibsvmModel(_kind(model), svm.kernel_, (), sizes, coefficients, rho, vectors)


def _numbered_from(base: int, vectors: np.ndarray) -> sp.csr_array:
    rows = sp.csr_array(vectors).sorted_indices()
    shape = rows.shape[0], rows.shape[1] + base
    return sp.csr_array((rows.data, rows.indices + base, rows.indptr), shape)


def _lines(stored: LibsvmModel) -> Iterator[str]:
    kernel, vectors, calibration = stored.kernel, stored.vectors, stored.calibration
    yield f"svm_type {stored.kind}"
    yield f"kernel_type {kernel.libsvm_name}"
    for key in ("degree", "gamma", "coef0"):  # In LIBSVM's order.
        if key in kernel.settings:
            yield f"{key} {getattr(kernel, key)}"
    yield f"nr_class {len(stored.labels) or 2}"
    yield f"total_sv {vectors.shape[0]}"
    yield f"rho {_numbers(stored.rho)}"
    if stored.labels:
        yield f"label {' '.join(stored.labels)}"
        if calibration:
            yield f"probA {_numbers(-calibration.slope)}"
            yield f"probB {_numbers(-calibration.offset)}"
        yield f"nr_sv {_numbers(stored.n_support)}"
    yield "SV"
    values = vectors.data.astype(int) if kernel.is_precomputed else vectors.data
    for coefficients, (start, end) in zip(
        stored.dual_coef.T, pairwise(vectors.indptr), strict=True
    ):
        pairs = map("{}:{}".format, vectors.indices[start:end].tolist(), values[start:end].tolist())
        yield " ".join([_numbers(coefficients), *pairs, ""])


def _ranges(scaling: Scaling) -> Iterator[str]:
    """Mapping centre ± spread to ±1 is (x − centre) / spread, whatever its kind."""
    yield from ("x", "-1 1")
    ends = np.column_stack([scaling.centre - scaling.spread, scaling.centre + scaling.spread])
    yield from (f"{index} {_numbers(pair)}" for index, pair in enumerate(ends, 1))


def _numbers(values: np.ndarray) -> str:
    return " ".join(map(repr, values.tolist()))


def _encoded(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
