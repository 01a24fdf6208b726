"""What every kernel must answer, and the helpers for its rows, which are dense or sparse."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from svmqp._exceptions import InputError
from svmqp._resources import slices
from svmqp._validation import choice, number, whole

if TYPE_CHECKING:
    from svmqp._kernels.gram import Gram

Matrix: TypeAlias = Any  # A float64 ndarray or CSR array.
#: From some rows and a slice of the vectors to their K, and to a function that bounds its error.
Tiles = Callable[[Matrix, slice], tuple[np.ndarray, Callable[[], np.ndarray | float]]]
#: Rows. A diagonal is read off square blocks, and larger ones waste entries but save calls.
DIAGONAL_BLOCK = 64
# A variance below this is that of equal entries, and its reciprocal could overflow.
_LEAST_VARIANCE = 1e-300
# SciPy's sparse products pass over the width. Beyond this, renumbering the columns costs less.
_WIDTH_PER_ENTRY, _NARROW = 32, 2**18
_VARIANCE_BLOCK = 2**20  # Entries. It limits the size of the temporary arrays.


@dataclass(frozen=True)
class Kernel:
    """A checked kernel, with gamma as a number. Each kind is a subclass, listed in ``registry``.

    A subclass needs ``name``, ``settings``, ``entries`` and ``entry_error``. The other members
    have defaults that are right for any kernel, and overriding them adds speed or an export.
    """

    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None

    name: ClassVar[str]
    #: Those of gamma, degree and coef0 that shape this kernel.
    settings: ClassVar[tuple[str, ...]] = ()
    #: Its ``kernel_type`` in LIBSVM's model file, if it has one.
    libsvm_name: ClassVar[str | None] = None
    #: The model is an explicit w on the columns of X.
    is_linear: ClassVar[bool] = False
    #: X holds the values of K, and a support vector is the number of a column.
    is_precomputed: ClassVar[bool] = False
    #: The user gives a function, which may compare objects of any kind.
    is_callable: ClassVar[bool] = False
    #: K(x, z) depends on <x, z> alone, so a feature that no support vector has changes no score.
    is_of_inner_products: ClassVar[bool] = False
    #: A fit may leave out the columns that are zero in every row, once gamma is a number.
    ignores_empty_columns: ClassVar[bool] = False
    #: Any distinct rows can be separated with a hard margin.
    separates_distinct_rows: ClassVar[bool] = False
    #: What to tell a user whose matrix is not semidefinite.
    indefinite_cure: ClassVar[str] = (
        "If rounding is the cause, compute it in float64. Or clip its negative eigenvalues."
    )

    def __post_init__(self) -> None:
        # A float32 setting would bring the arithmetic of the bounds down to float32.
        vars(self).update(gamma=float(self.gamma), degree=int(self.degree), coef0=float(self.coef0))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In older pickles this one class stood for every kernel, and held the name."""
        from svmqp._kernels.registry import class_named

        if "name" in state:
            object.__setattr__(self, "__class__", class_named(state.pop("name")))
        vars(self).update(state)
        self.__post_init__()

    @classmethod
    def checked(cls, gamma: Any, degree: Any, coef0: Any, X: Matrix, s: np.ndarray) -> Self:
        """The kernel for a user's settings. The rows X and their weights s settle "scale"."""
        if not cls.settings:
            return cls()
        gamma = _checked_gamma(gamma, X, s)
        return cls(gamma, whole("degree", degree, least=0), number("coef0", coef0))

    @property
    def has_formula(self) -> bool:
        """svmqp computes K itself, from rows of numbers."""
        return not (self.is_precomputed or self.is_callable)

    @property
    def always_semidefinite(self) -> bool:
        """K is positive semidefinite on any rows. Otherwise each matrix is tested."""
        return False

    def __str__(self) -> str:
        shown = {"gamma": f"{self.gamma:.4g}", "degree": self.degree, "coef0": f"{self.coef0:g}"}
        if not self.settings:
            return self.name
        return f"{self.name} ({', '.join(f'{name}={shown[name]}' for name in self.settings)})"

    @classmethod
    def title_terms(cls, gamma: float | None, degree: int) -> list[str]:
        """How a plot's title names the kernel. ``gamma`` is None where it varies."""
        return [cls.name]

    def entries(self, A: Matrix, B: Matrix) -> np.ndarray:
        """K between two sets of rows, in a new C-ordered array."""
        raise NotImplementedError

    def entry_error(self, X: Matrix) -> float:
        """The worst rounding in ``entries`` on such rows, as a share of √(K(x, x)·K(z, z))."""
        raise NotImplementedError

    def lengths(self, X: Matrix) -> np.ndarray:
        """√K(x, x) for each row, which is its length in feature space."""
        blocks = (X[rows] for rows in slices(X.shape[0], DIAGONAL_BLOCK))
        return np.sqrt(np.concatenate([np.diag(self.entries(A, A)) for A in blocks]))

    def prediction_error(self, X: Matrix, vectors: Matrix, precision: int) -> np.ndarray | float:
        """``entry_error`` for what ``tiles`` computes, for each new row or for them all."""
        return max(self.entry_error(X), self.entry_error(vectors))

    def gram(self, X: Matrix, balanced: bool = True) -> Gram:
        """K on the rows X. ``balanced`` says that Σβ = 0, so that a shift of φ changes only b."""
        from svmqp._kernels.gram import EntrywiseGram  # That module imports this one.

        return EntrywiseGram(X, self)

    def tiles(self, vectors: Matrix, precision: int, rows: int) -> Tiles:
        """K for prediction. ``rows``, the number to be scored, chooses loops and no formula.

        These tiles report no error of their own, because ``EntrywiseGram`` adds ``entry_error``.
        """
        return lambda A, part: (self.entries(A, vectors[part]), lambda: 0.0)

    def avoidable_error(self, vectors: Matrix, coefficients: np.ndarray) -> float:
        """Roughly the rounding in a fast score that a higher precision would remove."""
        return 0.0

    def monomial_count(self, d: int) -> float:
        """The number of ``Monomials`` that give K on d columns, or infinity if none do."""
        return math.inf

    def column_for_unseen(self, features: Matrix) -> np.ndarray:
        """One column that changes K as these do, which are zero in every support vector."""
        if abs(features).sum():
            raise InputError(
                f"The rows have features that the model never saw, which the kernel {self.name} "
                "cannot leave out. Drop them, or fit on data that has them."
            )
        return np.zeros(features.shape[0])

    def probe(self, vectors: Matrix) -> list[float] | None:
        """Values by which a model file recognises a kernel that its settings do not define."""
        return None

    def to_onnx(self, graph: Any, rows: str, vectors: np.ndarray) -> str:
        """Add K(rows, vectors) to an ONNX graph, and return the name of that value."""
        raise InputError(
            f"ONNX cannot hold the kernel {self.name}. "
            "Fit on its matrix with kernel='precomputed', which can be exported."
        )


KernelLike = str | Callable[[Any, Any], Any] | Kernel


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else X


def as_given(X: Any) -> Any:
    """Rows in the container that the caller used: see ``checked_rows``."""
    if X.dtype.names:
        from pandas import DataFrame

        return DataFrame.from_records(X)
    return X.tolist() if X.dtype == object and X.ndim == 1 else X.copy()


def read_only(X: Matrix, owned: bool = False) -> Matrix:
    """A view that cannot be written to. If X is ``owned``, it cannot be made writable either."""
    if not isinstance(X, np.ndarray):
        view = copy.copy(X)
        for name in ("data", "indices", "indptr"):
            setattr(view, name, read_only(getattr(X, name), owned))
        return view
    view = X.view()
    view.setflags(write=False)
    if owned:
        X.setflags(write=False)
    return view


def most_terms(X: Matrix) -> int:
    """The most terms in an inner product with a row of X."""
    return int(np.diff(X.indptr).max(initial=0)) if sp.issparse(X) else X.shape[1]


def dots(A: Matrix, B: Matrix) -> np.ndarray:
    """A Bᵀ, dense. A product of two sparse sides copies the one that stores less, and no other."""
    if not (sp.issparse(A) and sp.issparse(B)):
        return A @ B.T
    if A.shape[1] > _WIDTH_PER_ENTRY * (A.nnz + B.nnz) + _NARROW:
        A, B = _on_columns_of_first(A.tocsr(), B.tocsr())
    if A.shape[0] == 1:  # A transpose would take several passes over the width.
        return (B @ A.toarray()[0])[None]
    if A.nnz < B.nnz:
        return (B @ A.T).toarray(order="F").T
    return (A @ B.T).toarray()


def _on_columns_of_first(A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
    """The columns that A uses, and a last one, which is empty in A, for the other entries of B."""
    used, in_A = np.unique(A.indices, return_inverse=True)
    in_B = np.searchsorted(used, B.indices)
    in_B[np.append(used, -1)[in_B] != B.indices] = len(used)
    left = sp.csr_array((A.data, in_A, A.indptr), (A.shape[0], len(used) + 1))
    return left, sp.csr_array((B.data, in_B, B.indptr), (B.shape[0], len(used) + 1))


def squared_lengths(X: Matrix) -> np.ndarray:
    return row_norms(X, squared=True) if sp.issparse(X) else np.einsum("ij,ij->i", X, X)


def _checked_gamma(gamma: Any, X: Matrix, s: np.ndarray) -> float:
    if not isinstance(gamma, str):
        return number("gamma", gamma, above=0)
    if choice("gamma", gamma, ("scale", "auto")) == "auto":
        return 1 / X.shape[1]
    variance = _variance(X, s)
    return 1 / (X.shape[1] * variance) if variance > _LEAST_VARIANCE else 1.0


def _variance(X: Matrix, s: np.ndarray) -> float:
    """The variance of all entries, with row i counted s[i] times."""
    share = s / s.sum() / X.shape[1]
    if X.min() == X.max():
        return 0.0
    mean = float(share @ X.sum(axis=1))
    if sp.issparse(X):
        stored = np.diff(X.indptr)
        squares = np.repeat(share, stored) @ (X.data - mean) ** 2
        return float(squares + share @ (X.shape[1] - stored) * mean**2)
    step = max(1, _VARIANCE_BLOCK // X.shape[1])
    blocks = (slice(start, start + step) for start in range(0, len(X), step))
    return float(sum(share[rows] @ ((X[rows] - mean) ** 2).sum(axis=1) for rows in blocks))
