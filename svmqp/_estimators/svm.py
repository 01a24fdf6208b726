"""``SVM``, the classifier with all of svmqp's settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from svmqp._driver.solve import DEFAULT_CACHE_SIZE
from svmqp._estimators.base import BaseClassifier
from svmqp._kernels.kernel import KernelLike
from svmqp._penalties.penalties import PenaltyLike
from svmqp._pickles import public, upgraded_state
from svmqp._solvers.registry import SolverLike


@public
class SVM(BaseClassifier):
    """A support vector classifier that proves how near the optimum it is.

    It minimises ½‖w‖² plus the penalty on the slacks. More than two classes are fitted one against
    one. A fit that is not certified to ``tol`` warns with ``UncertifiedWarning``.

    Parameters
    ----------
    penalty : {"l1", "hard", "squared_sum", "squared_hinge"} or General
        C·Σξ, no slack, ½C·(Σξ)², C·Σξ², or C·F(Σξ^σ).
    C : float
    kernel : {"linear", "rbf", "poly", "precomputed"} or callable
    gamma, degree, coef0
        As in ``SVC``. ``gamma="scale"`` uses the variance under the sample weights.
    solver : str or Solver
    form : {"auto", "primal", "dual"}
    tol : float
        The relative gap to prove.
    time_limit : float, optional
        Seconds for the whole fit, after which the best model so far is kept.
    solver_options : mapping, optional
        Raw options for the solver.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights.
    cache_size : float
        The most megabytes of kernel columns to keep, in each job.
    decision_function_shape : {"ovr", "ovo"}
    break_ties : bool
        As in ``SVC``.
    n_jobs : int, optional
        Pairs of classes to fit at once.
    verbose : bool
        Show the gap on standard error as it closes.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, class_weight_
        With ``SVC``'s shapes and signs.
    coef_ : ndarray of shape (pairs, d)
        For the linear kernel only.
    certificate_ : Certificate
        That of the pair with the widest gap.
    certificates_ : list of Certificate
        One for each pair, in the order of ``intercept_``.
    solver_ : str
        The solver that produced ``certificate_``.

    Examples
    --------
    >>> model = SVM(penalty="squared_sum", C=0.25).fit([[-1.0], [1.0]], ["no", "yes"])
    >>> model.coef_.round(9).item(), model.certificate_.relative_gap < 1e-6
    (0.5, True)
    """

    _follows_sklearn = False

    def __init__(
        self,
        penalty: PenaltyLike = "l1",
        C: float = 1.0,
        kernel: KernelLike = "linear",
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        solver: SolverLike = "auto",
        form: str = "auto",
        tol: float = 1e-6,
        time_limit: float | None = None,
        solver_options: Mapping[str, Any] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        cache_size: float = DEFAULT_CACHE_SIZE,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.solver = solver
        self.form = form
        self.tol = tol
        self.time_limit = time_limit
        self.solver_options = solver_options
        self.class_weight = class_weight
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_state(state))
