"""``SVC`` and ``NuSVC``, with scikit-learn's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmqp._estimators.base import BaseClassifier
from svmqp._kernels.kernel import KernelLike
from svmqp._penalties.penalties import PenaltyLike
from svmqp._pickles import public
from svmqp._solvers.registry import SolverLike


@public
class SVC(BaseClassifier):
    """scikit-learn's ``SVC``, with a proof of how near the optimum it is.

    Parameters
    ----------
    C : float
        The weight of the penalty. ``inf`` is the hard margin.
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable
    degree, gamma, coef0
        As in scikit-learn.
    shrinking : bool
        Has no effect: a solver sets rows aside whenever that helps.
    probability : bool
        Also learn ``predict_proba``, from five more fits that each hold out a fifth of the rows.
    tol : float
        The relative gap to prove.
    cache_size : float
        The most megabytes of kernel columns to keep.
    class_weight : dict or "balanced", optional
    verbose : bool
        Show the gap on standard error as it closes.
    max_iter : int
        The most iterations for each run of a solver, or -1 for no limit.
    decision_function_shape : {"ovr", "ovo"}
    break_ties : bool
    random_state : int, optional
        Seeds the folds of ``probability``, with 0 by default. The model does not depend on it.
    penalty : str, General, Pinball, TopK or Convex
        As in ``SVM``. "hinge" is C·Σξ.
    solver, form, time_limit, warm_start
        As in ``SVM``.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_
        As in scikit-learn, and so are ``coef_``, ``n_iter_``, ``fit_status_`` and ``shape_fit_``.
    certificate_, certificates_, solver_, kernel_, delta_
        As in ``SVM``.

    Examples
    --------
    >>> model = SVC(kernel="linear").fit([[0.0], [2.0]], ["no", "yes"])
    >>> model.coef_.round(9).item(), model.certificate_.relative_gap < 1e-6
    (1.0, True)
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-6,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        penalty: PenaltyLike = "hinge",
        solver: SolverLike = "auto",
        form: str = "auto",
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.penalty = penalty
        self.solver = solver
        self.form = form
        self.time_limit = time_limit
        self.warm_start = warm_start


@public
class NuSVC(BaseClassifier):
    """scikit-learn's ``NuSVC``, with a proof of how near the optimum it is.

    It minimises ½‖w‖² + Σ s ξ − ν S ρ under y (<w, x> − b) ≥ ρ − ξ, where S = Σ s.

    Parameters
    ----------
    nu : float
        At least this share of the rows are support vectors, and at most this share have slack.
    kernel, degree, gamma, coef0, shrinking, probability, tol, cache_size, class_weight, verbose
        As in ``SVC``.
    max_iter, decision_function_shape, break_ties, random_state
        As in ``SVC``.
    solver, form, time_limit, warm_start
        As in ``SVC``.

    Attributes
    ----------
    rho_ : ndarray of shape (pairs,)
        The other attributes are those of ``SVC``, for the model divided by ρ.
    delta_ : ndarray of shape (pairs,)
        1/ρ: the C at which ``SVC`` has the same model.

    Examples
    --------
    >>> NuSVC(kernel="linear").fit([[0.0], [2.0]], ["no", "yes"]).coef_.round(9).item()
    1.0
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-6,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        solver: SolverLike = "auto",
        form: str = "auto",
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.solver = solver
        self.form = form
        self.time_limit = time_limit
        self.warm_start = warm_start

    def _keep_rho(self, rho: np.ndarray) -> None:
        self.rho_ = rho
