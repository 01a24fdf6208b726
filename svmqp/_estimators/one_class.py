"""``OneClassSVM``, with scikit-learn's arguments."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from svmqp._estimators.attributes import record_of
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.scoring import checked_input
from svmqp._kernels.kernel import KernelLike
from svmqp._pickles import public
from svmqp._problem.tasks import TASKS
from svmqp._solvers.registry import SolverLike


@public
class OneClassSVM(OutlierMixin, BaseSVM):
    """scikit-learn's ``OneClassSVM``, with a proof of how near the optimum it is.

    It minimises ½‖w‖² + Σ s ξ − ν S ρ under <w, x> ≥ ρ − ξ, where S = Σ s.

    Parameters
    ----------
    nu : float
        At least this share of the rows are support vectors, and at most this share have slack.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        As in ``SVC``.
    solver, form, time_limit, warm_start
        As in ``SVM``.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, coef_, intercept_, n_iter_
        As in scikit-learn, and so are ``fit_status_`` and ``shape_fit_``.
    certificate_, solver_, kernel_, delta_
        As in ``SVM``.
    offset_ : ndarray of shape (1,)
        ρ, which is −``intercept_``.

    Examples
    --------
    >>> OneClassSVM(gamma=1).fit([[0.0], [0.2], [0.4]]).predict([[0.2], [5.0]]).tolist()
    [1, -1]
    """

    _task = TASKS["one_class"]

    def __init__(
        self,
        *,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-6,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        solver: SolverLike = "auto",
        form: str = "auto",
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.solver = solver
        self.form = form
        self.time_limit = time_limit
        self.warm_start = warm_start

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit and certify. A fit that misses ``tol`` warns with ``UncertifiedWarning``.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
        y : ignored
        sample_weight : array of shape (n,), optional

        Returns
        -------
        self
        """
        return self._fit_and_warn(X, None, sample_weight)

    @property
    def offset_(self) -> np.ndarray:
        """``score_samples`` less ``decision_function``."""
        return -self.intercept_

    def decision_function(self, X: Any) -> np.ndarray:
        """Score rows against the boundary.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
            Negative for an outlier, and zero on the boundary.
        """
        rows = checked_input(self, X)
        return record_of(self).decision_function(rows)

    def score_samples(self, X: Any) -> np.ndarray:
        """Score rows without the offset.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
        """
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """Tell inliers from outliers.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
            1 for an inlier or a row on the boundary, and -1 for an outlier.
        """
        rows = checked_input(self, X)
        return record_of(self).predict(rows)
