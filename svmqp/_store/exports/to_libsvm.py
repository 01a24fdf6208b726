"""LIBSVM's model file, and svm-scale's range file. ``libsvm_model`` explains its signs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from svmqp._data.layout import Layout
from svmqp._data.source import listed
from svmqp._kernels.kernel import dense
from svmqp._model.fitted_model import FittedModel
from svmqp._model.scaling import Scaling
from svmqp._store.exports.refusals import PRECOMPUTE, check_arithmetic, refusal
from svmqp._store.fitted import Fitted
from svmqp._store.libsvm_model import SVM_TYPES, with_classes_swapped

FORMAT = "LIBSVM's format"
RANGE_SUFFIX = ".range"
#: svm-scale itself writes "-1 1", so its files can be told from ours.
RANGE_HEAD = "x\n-1.0 1.0"
#: Restating a scaling rounds each centre. This share of the spread is the most that may be lost.
_MOST_SHIFT = 1e-8


def libsvm_files(fitted: Fitted) -> tuple[dict[str, bytes], list[str]]:
    """The content for each suffix of the path, and what its user must know."""
    model, notes = fitted.model, []
    _check(model, fitted.layout)
    if model.classes is not None:
        numbers = _whole_numbers(model.classes)
        if numbers is None:
            numbers = np.arange(len(model.classes))
            pairs = (f"{number} is {label}" for number, label in enumerate(model.classes))
            notes.append(f"LIBSVM's labels are whole numbers, so {listed(pairs, len(numbers))}.")
        model = replace(model, classes=numbers)
    if model.kernel.is_linear and (model.coef is not None or model.scaling):
        model = _with_weights_as_vectors(model)
    if model.layout.count == 2:
        model = with_classes_swapped(model)
    head = _head_lines(model, _svm_type(model, has_nu=fitted.settings.nu is not None))
    files = {"": _encoded([*head, *_vector_lines(model, fitted.layout)])}
    if model.scaling:
        files[RANGE_SUFFIX] = _encoded(_range_lines(model.scaling))
        notes.append(f"Scale the rows first, by svm-scale -r with the {RANGE_SUFFIX} file.")
    return files, notes


def _check(model: FittedModel, layout: Layout | None) -> None:
    check_arithmetic(model, FORMAT)
    scaling, cure = model.scaling, "Export to ONNX"
    if model.kernel.libsvm_name is None:
        raise refusal(FORMAT, f"the kernel {model.kernel.name}", PRECOMPUTE)
    if model.layout.one_against_rest:
        raise refusal(FORMAT, "a one-against-rest model", f"{cure}, or fit the classes in pairs.")
    if model.layout.shares_lines and model.break_ties:
        raise refusal(FORMAT, "break_ties=True", f"{cure}, or set break_ties to False.")
    if scaling and (np.spacing(np.abs(scaling.centre)) > _MOST_SHIFT * scaling.spread).any():
        what = "the scaling of a feature whose spread is so small beside its centre"
        raise refusal(FORMAT, what, f"{cure}, or subtract a constant from that feature.")
    if scaling and layout and layout.base == 0 and not model.kernel.is_linear:
        what = "a scaling of the index 0, which svm-scale passes over"
        raise refusal(FORMAT, what, f"{cure}, or number the features from 1.")


def _whole_numbers(labels: np.ndarray) -> np.ndarray | None:
    """The labels as C's int holds them, if it does."""
    try:
        values = [float(label) for label in labels.tolist()]
    except (TypeError, ValueError):
        return None
    whole = all(value.is_integer() and abs(value) < 2**31 for value in values)
    distinct = len(set(values)) == len(values)
    return np.array(values, dtype=int) if whole and distinct else None


def _svm_type(model: FittedModel, has_nu: bool) -> str:
    # It predicts as a nu_svc does, on which the Python interface of LIBSVM 3.37 overruns a buffer.
    if model.layout.count > 2:
        return "c_svc"
    return next(name for name, kind in SVM_TYPES.items() if kind == (model.task.name, has_nu))


def _with_weights_as_vectors(model: FittedModel) -> FittedModel:
    """Each pair's w as one vector of its first class, since under constraints w is not Σ β x.

    The scaling goes into w and the intercept.
    """
    layout, w, intercept = model.layout, model.weights(), model.intercept
    if model.scaling:
        w = dense(w) / model.scaling.spread
        intercept = intercept - w @ model.scaling.centre
    problems = np.arange(len(intercept))
    owners = layout.pairs[:, 0].clip(0)
    dual_coef = np.zeros((layout.lines, len(problems)))
    dual_coef[layout.line(problems, owners), problems] = 1.0
    return replace(
        model,
        support=problems,
        vectors=w,
        n_support=np.bincount(owners, minlength=layout.count),
        dual_coef=dual_coef,
        coef=w,
        intercept=intercept,
        scaling=None,
    )


def _head_lines(model: FittedModel, svm_type: str) -> Iterator[str]:
    kernel = model.kernel
    yield f"svm_type {svm_type}"
    yield f"kernel_type {kernel.libsvm_name}"
    for key in ("degree", "gamma", "coef0"):  # In LIBSVM's order.
        if key in kernel.settings:
            yield f"{key} {getattr(kernel, key)}"
    yield f"nr_class {max(model.layout.count, 2)}"
    yield f"total_sv {len(model.support)}"
    # LIBSVM's threshold is always zero, so ours goes into rho.
    yield f"rho {_numbers(model.threshold - model.intercept)}"
    if model.classes is not None:
        yield f"label {_numbers(model.classes)}"
        if model.calibration:
            yield f"probA {_numbers(-model.calibration.slope)}"
            yield f"probB {_numbers(-model.calibration.offset)}"
        yield f"nr_sv {_numbers(model.n_support)}"
    yield "SV"


def _vector_lines(model: FittedModel, layout: Layout | None) -> Iterator[str]:
    for coefficients, features in zip(model.dual_coef.T, _features(model, layout), strict=True):
        yield " ".join([_numbers(coefficients), *features, ""])


def _features(model: FittedModel, layout: Layout | None) -> Iterator[list[str]]:
    """Each support vector as pairs of an index and a value."""
    if model.kernel.is_precomputed:
        for row in model.support.tolist():
            serial = layout.serials[row] if layout and layout.serials else row + 1
            yield [f"0:{serial}"]
        return
    vectors = sp.csr_array(model.vectors).sorted_indices()
    indices = (vectors.indices + (layout.base if layout else 1)).tolist()
    values = vectors.data.tolist()
    for start, end in pairwise(vectors.indptr.tolist()):
        yield list(map("{}:{}".format, indices[start:end], values[start:end]))


def _range_lines(scaling: Scaling) -> Iterator[str]:
    """Mapping centre ± spread to ±1 is (x − centre) / spread, whatever its kind."""
    yield RANGE_HEAD
    ends = np.column_stack([scaling.centre - scaling.spread, scaling.centre + scaling.spread])
    for index, pair in enumerate(ends, 1):
        yield f"{index} {_numbers(pair)}"


def _numbers(values: np.ndarray) -> str:
    return " ".join(map(repr, values.tolist()))


def _encoded(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
