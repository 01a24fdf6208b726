"""Checks on rows, labels, weights and C."""

from __future__ import annotations

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array, column_or_1d

from svmqp._exceptions import InputError, setting
from svmqp._kernels.kernel import Kernel, KernelLike, Matrix
from svmqp._kernels.registry import is_precomputed
from svmqp._validation import number

# A product of three such values, as in C·s·ξ, is still below the largest float64.
_LARGEST_VALUE = 1e100
_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}


def checked_rows(X: Any, kernel: KernelLike) -> Matrix:
    """X as a C-ordered float64 array or a canonical CSR array. The caller's X is never changed.

    For a callable kernel, whole numbers stay whole, and what is no table becomes an array of items.
    """
    return converted(unconverted_rows(X, kernel))


def converted(X: Matrix) -> Matrix:
    return np.ascontiguousarray(X, np.float64) if needs_conversion(X) else X


def needs_conversion(X: Matrix) -> bool:
    is_table = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"
    return is_table and not (X.dtype == np.float64 and X.flags.c_contiguous)


def unconverted_rows(X: Any, kernel: KernelLike) -> Matrix:
    """``checked_rows`` without its copy: dense rows may be float32, and in any order."""
    if not (isinstance(kernel, str | Kernel | None) or callable(kernel)):
        raise InputError(
            f"kernel must be a name or a function, not {type(kernel).__name__}. For a matrix of "
            "kernel values, use kernel='precomputed' and pass the matrix as X."
        )
    is_callable = kernel.is_callable if isinstance(kernel, Kernel) else callable(kernel)
    if is_callable:
        items = _as_items(X)
        if items is not None:
            return items
    X = _as_table(X)
    # Entries of K are already products of two values.
    _refuse_extremes(X, _LARGEST_VALUE**2 if is_precomputed(kernel) else _LARGEST_VALUE)
    return X


def _as_table(X: Any) -> Matrix:
    """What is plainly a table of floats skips ``check_array``, which is a third of a small fit."""
    if hasattr(X, "iloc") and X.ndim == 2 and set(X.dtypes) <= _FLOATS:
        X = X.to_numpy()
    is_plain = type(X) in (np.ndarray, sp.csr_array, sp.csr_matrix) and X.dtype in _FLOATS
    if not (is_plain and X.ndim == 2 and all(X.shape)):
        _refuse_dates(X)
        try:
            X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
        except ValueError as error:
            raise InputError(f"X must be a table of numbers. {error}") from error
    if sp.issparse(X):
        X = sp.csr_array(X, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return X


def _refuse_extremes(X: Matrix, largest: float) -> None:
    """Name the first entry that is NaN, infinite or too large."""
    values = X.data if sp.issparse(X) else X
    if not values.size or (-largest < float(values.min()) and float(values.max()) < largest):
        return
    values = converted(values).ravel()
    first = int(np.argmin(np.abs(values) < largest))
    if sp.issparse(X):
        row = int(np.searchsorted(X.indptr, first, side="right")) - 1
        column = X.indices[first]
    else:
        row, column = divmod(first, X.shape[1])
    place = f"at row {row}, column {column} (counting from 0)"
    if np.isfinite(values[first]):
        raise InputError(f"X holds {values[first]:g} {place}, which would overflow. Scale it.")
    found = "NaN" if np.isnan(values[first]) else "infinity"
    raise InputError(f"X contains {found} {place}. Impute it, or drop the row.")


def _refuse_dates(X: Any) -> None:
    """NumPy would fail to join them to numbers, or would read a missing date as −9e18."""
    if getattr(getattr(X, "dtype", None), "kind", None) in ("m", "M"):
        raise InputError("X holds dates or times. Convert them to numbers, such as days or years.")
    for name, dtype in zip(getattr(X, "columns", ()), getattr(X, "dtypes", ()), strict=False):
        if getattr(dtype, "kind", None) in ("m", "M"):
            raise InputError(f"X's column {name!r} holds dates or times. Convert it to numbers.")


def _as_items(X: Any) -> np.ndarray | None:
    """X as an array that ``as_given`` turns back, or None for a table of reals."""
    if sp.issparse(X):
        return None
    if not hasattr(X, "__len__") or isinstance(X, str | bytes) or not len(X):
        raise InputError("X must be a sequence of one or more items for the kernel to compare.")
    if hasattr(X, "columns") and any(kind.kind not in "biuf" for kind in X.dtypes):
        return np.asarray(X.to_records(index=False))
    array = np.asarray(X) if hasattr(X, "__array__") else np.fromiter(X, dtype=object)
    if array.dtype == object and all(
        isinstance(x, list | tuple | np.ndarray | Real) for x in array
    ):
        with suppress(ValueError):  # The items differ in length.
            stacked = np.array(array.tolist())
            array = stacked if stacked.dtype.kind in "biuf" else array
    if array.dtype.kind in "iu":
        return array.astype(np.int64, copy=False)  # Products of narrow integers would overflow.
    return None if array.ndim == 2 and array.dtype.kind in "bfc" else array


def _reals(values: np.ndarray) -> np.ndarray:
    """A new float64 array. A cast would drop imaginary parts, and read a missing date as −9e18."""
    if values.dtype.kind in "cmM":
        raise TypeError(f"Values of type {values.dtype} are not real numbers.")
    return values.astype(np.float64)


def checked_targets(y: Any, n: int) -> np.ndarray:
    try:
        targets = _reals(checked_labels(y, n))
    except (TypeError, ValueError) as error:
        raise InputError(f"A regression needs one number as y for each row. {error}") from error
    checked_labels(targets, n)  # Text may have spelt NaN.
    if not np.abs(targets).max() < _LARGEST_VALUE:
        raise InputError(f"y holds {np.abs(targets).max():g}, which would overflow. Scale it.")
    return targets


def checked_margins(given: Any, rows: np.ndarray, given_rows: int) -> np.ndarray:
    """A wanted margin for each of ``rows``, which are those of the caller's that were kept."""
    try:
        margins = _reals(np.asarray(given))
    except (TypeError, ValueError) as error:
        raise InputError(f"margins must be numbers. {error}") from error
    if margins.shape == (given_rows,):
        margins = margins[rows]
    if margins.shape not in ((), rows.shape):
        raise InputError(
            f"margins has shape {margins.shape}. Give one number for each of the {given_rows} rows."
        )
    if not np.abs(margins).max() < _LARGEST_VALUE:
        raise InputError("margins holds NaN, infinity or a value that would overflow.")
    return np.broadcast_to(margins, rows.shape)


def checked_labels(y: Any, n: int, warn: bool = False) -> np.ndarray:
    """``warn`` gives scikit-learn's warning for a y that is a column."""
    if y is None:
        raise InputError("y is None. Give one label for each row.")
    try:
        y = np.asarray(y)
    except ValueError as error:
        raise InputError("y holds lists of unequal lengths. Give one label a row.") from error
    if y.ndim == 2 and y.shape[1] == 1:
        y = column_or_1d(y, warn=True) if warn else y[:, 0]
    if y.ndim != 1:
        raise InputError(f"y should be a 1d array of labels, but has shape {y.shape}.")
    if len(y) != n:
        raise InputError(
            f"X and y have inconsistent lengths: {n} rows and {len(y)} labels. "
            "Give one label for each row."
        )
    if y.dtype.kind in "fO":
        from pandas import isna

        missing = isna(y)
        if missing.any():
            raise InputError(f"y contains NaN or None at row {missing.argmax()}. Drop that row.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError(f"y contains infinity at row {np.isinf(y).argmax()}. Drop that row.")
    return y


def checked_weights(sample_weight: Any, n: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n)
    try:
        s = _reals(np.asarray(sample_weight))
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers. {error}") from error
    if s.ndim == 0:
        s = np.full(n, s)
    if s.shape != (n,):
        raise InputError(
            f"sample_weight has shape {s.shape}. Give one weight for each of {n} rows."
        )
    if not np.isfinite(s).all():
        raise InputError("sample_weight contains NaN or infinity. Give each row a finite weight.")
    if s.max() >= _LARGEST_VALUE:
        raise InputError(f"sample_weight holds {s.max():g}, which would overflow. Scale it.")
    if (s < 0).any():
        raise InputError(
            f"sample_weight is negative at row {np.argmax(s < 0)}, so the problem is not convex. "
            "Use weights of zero or more."
        )
    if not s.any():
        raise InputError("All sample weights are zero. Give each class a row of positive weight.")
    return s


def weighted_classes(y: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The sorted labels that have a row of positive weight: two at least."""
    try:
        counted = y[s > 0]
        if y.dtype.hasobject:  # Objects are slow to sort, and quick to hash.
            counted = np.fromiter(dict.fromkeys(counted.tolist()), dtype=object)
        classes = np.unique(counted)
    except TypeError as error:
        raise InputError("y mixes labels of different types. Convert them all to text.") from error
    if len(classes) < 2:
        cause = "y has" if s.all() else "Without the rows of zero weight, y has"
        raise InputError(f"{cause} only one class ({classes[0]}). A classifier needs at least two.")
    return classes


def checked_C(C: float) -> float:
    cure = f"For no slack at all, use {setting('penalty', 'hard')}."
    C = number("C", C, above=0, cure=cure)
    if not 1e-100 <= C <= 1e100:
        raise InputError(
            f"C must be from 1e-100 to 1e100, not {C:g}. {cure if C > 1 else ''}".strip()
        )
    return C


def take_rows(X: Matrix, rows: np.ndarray, kernel: Kernel) -> Matrix:
    """The training input restricted to ``rows``, which are sorted."""
    if kernel.is_precomputed and X.shape[0] != X.shape[1]:
        raise InputError(
            f"A precomputed kernel must be a square matrix, but X has shape {X.shape}. "
            "Pass K(X, X) to fit, and K(X_new, X) to predict."
        )
    if len(rows) == X.shape[0]:
        return X
    return X[np.ix_(rows, rows)] if kernel.is_precomputed else X[rows]
