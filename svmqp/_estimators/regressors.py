"""``SVR`` and ``NuSVR``, with scikit-learn's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from svmqp._estimators.attributes import record_of
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.scoring import checked_input
from svmqp._kernels.kernel import KernelLike
from svmqp._penalties.penalties import PenaltyLike
from svmqp._pickles import public
from svmqp._problem.tasks import TASKS
from svmqp._solvers.registry import SolverLike


class BaseRegressor(RegressorMixin, BaseSVM):
    _task = TASKS["regression"]

    def predict(self, X: Any) -> np.ndarray:
        """Estimate each row's target.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
        """
        rows = checked_input(self, X)
        return record_of(self).predict(rows)


@public
class SVR(BaseRegressor):
    """scikit-learn's ``SVR``, with any penalty and a proof of how near the optimum it is.

    It minimises ½‖w‖² plus the penalty on the slacks ``max(0, |f(x) − target| − ε)``.

    Parameters
    ----------
    C : float
        The weight of the penalty. With ``inf``, every target must lie within the tube.
    epsilon : float
        The half-width of the tube, within which an error costs nothing.
    penalty : str, General, TopK or Convex
        As in ``SVM``. "hinge" is C·Σξ.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        As in ``SVC``.
    solver, form, time_limit, l1_ratio, warm_start
        As in ``SVM``.
    constraints : list of Bounds and LinearConstraint, optional
        SciPy's, on the weights w of the linear kernel.
    quantile : float
        A target above the fit costs 2·quantile times its slack's penalty, and one below it
        2·(1 − quantile) times. With ``epsilon=0`` the fit then estimates this quantile of y.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, coef_, intercept_, n_iter_
        As in scikit-learn, and so are ``fit_status_`` and ``shape_fit_``.
    certificate_, solver_, kernel_, delta_, mu_
        As in ``SVM``.

    Examples
    --------
    >>> model = SVR(kernel="linear", epsilon=0.5).fit([[0.0], [2.0]], [0.0, 2.0])
    >>> model.predict([[0.0], [2.0]]).round(6).tolist()
    [0.5, 1.5]
    """

    def __init__(
        self,
        *,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-6,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        penalty: PenaltyLike = "hinge",
        solver: SolverLike = "auto",
        form: str = "auto",
        time_limit: float | None = None,
        constraints: Sequence[Any] | None = None,
        quantile: float = 0.5,
        l1_ratio: float = 0.0,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.penalty = penalty
        self.solver = solver
        self.form = form
        self.time_limit = time_limit
        self.l1_ratio = l1_ratio
        self.warm_start = warm_start
        self.constraints = constraints
        self.quantile = quantile


@public
class NuSVR(BaseRegressor):
    """scikit-learn's ``NuSVR``, with a proof of how near the optimum it is.

    It minimises ½‖w‖² + C (Σ s ξ + ν S ε), where S = Σ s, over the tube's half-width ε too.

    Parameters
    ----------
    nu : float
        At least this share of the rows are support vectors, and at most this share have slack.
    C : float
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
    epsilon_ : float
        The half-width that was found.

    Examples
    --------
    >>> model = NuSVR(kernel="linear").fit([[0.0], [1.0]], [0.0, 2.0])
    >>> model.coef_.round(6).item(), round(model.epsilon_, 6)
    (0.5, 0.75)
    """

    epsilon_: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-6,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        solver: SolverLike = "auto",
        form: str = "auto",
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.solver = solver
        self.form = form
        self.time_limit = time_limit
        self.warm_start = warm_start

    def _keep_rho(self, rho: np.ndarray) -> None:
        self.epsilon_ = -float(rho[0])
