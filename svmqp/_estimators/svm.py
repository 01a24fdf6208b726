"""``SVM``, the classifier with all of svmqp's settings."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from svmqp._driver.solve import DEFAULT_CACHE_SIZE
from svmqp._estimators.attributes import set_multipliers, set_summary
from svmqp._estimators.base import BaseClassifier
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import KernelLike
from svmqp._kernels.registry import kernel_class
from svmqp._model.fitted_model import estimated_precision
from svmqp._penalties.penalties import PenaltyLike
from svmqp._pickles import public, upgraded_state
from svmqp._solvers.registry import SolverLike


@public
class SVM(BaseClassifier):
    """A support vector classifier that proves how near the optimum it is.

    It minimises ½‖w‖² plus the penalty on the slacks. A fit that is not certified to ``tol``
    warns with ``UncertifiedWarning``. A weight of k is the same as k copies of the row.

    Parameters
    ----------
    penalty : {"l1", "hard", "squared_sum", "squared_hinge"}, General, TopK or Convex
        C·Σξ (also called "hinge"), no slack, ½C·(Σξ)², C·Σξ², C·F(Σφ(ξ)) for a power or any other
        loss φ, C times the k largest slacks, or C·P(ξ). "least_squares", "logistic" and ``Pinball``
        are losses on the signed margin, which also price the rows beyond it.
    C : float
        The weight of the penalty.
    kernel : {"linear", "rbf", "poly", "precomputed"} or callable
        A callable ``kernel(A, B)`` gives the matrix between two sets of rows.
    gamma, degree, coef0
        As in ``SVC``. ``gamma="scale"`` uses the variance under the sample weights.
    solver : str or Solver
        "auto", a name from ``svmqp solvers``, or your own. A named one is never swapped.
    form : {"auto", "primal", "dual"}
        Which of the two problems the solver is given.
    tol : float
        The relative gap to prove.
    time_limit : float, optional
        Seconds for the whole fit, after which the best model so far is kept.
    solver_options : mapping, optional
        Raw options, which override svmqp's settings for the solver.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights, which "balanced" counts.
    cache_size : float
        The most megabytes of kernel columns to keep, in each job.
    decision_function_shape : {"ovr", "ovo"}
    break_ties : bool
        As in ``SVC``.
    n_jobs : int, optional
        Binary problems to solve at once, through joblib.
    verbose : bool
        Show the gap on standard error as it closes.
    fit_intercept : bool
        Without it, b = 0.
    constraints : list of Bounds and LinearConstraint, optional
        SciPy's, on the weights w of the linear kernel.
    multi_class : {"ovo", "ovr"}
        Fit each pair of classes, or each class against the rest.
    probability, random_state
        As in ``SVC``.
    l1_ratio : float
        From 0 to 1, for the linear kernel. ½‖w‖² becomes ½(1 − l1_ratio)‖w‖² + l1_ratio·‖w‖₁, which
        sets some weights to exactly zero. At 1 there are no ``score_bounds``.
    warm_start : bool
        Start from the last fit that was made with it, if the rows, their labels and their weights
        are the same, and afresh otherwise. It saves time at a nearby C, and gives the same optimum.
        A pickled or saved copy starts afresh.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, class_weight_
        With ``SVC``'s shapes and signs. Against the rest, each class takes the place of a pair.
    coef_ : ndarray of shape (pairs, d)
        For the linear kernel only.
    certificate_ : Certificate
        That of the pair with the widest gap.
    certificates_ : list of Certificate
        One for each pair, in the order of ``intercept_``.
    solver_ : str
        The solver that produced ``certificate_``.
    delta_ : ndarray of shape (pairs,)
        The effective C. NaN for the hard margin, ``TopK`` and ``Convex``.
    mu_ : ndarray of shape (pairs, constraints), or None
        The multipliers of the constraints, as the rows of G w ≥ h.
    kernel_ : Kernel
        The kernel's ``name``, ``gamma`` as a number, ``degree`` and ``coef0``.
    monomial_coef_ : ndarray of shape (pairs, monomials), or None
        w on a polynomial kernel's monomials, for each pair that predicts from those because
        Σ β K would round too much. The other lines are NaN.
    precision_ : ndarray of shape (pairs,)
        The arithmetic that each certificate asks of the scores: 0 fast, 1 careful, 2 long double.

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
        fit_intercept: bool = True,
        constraints: Sequence[Any] | None = None,
        multi_class: str = "ovo",
        probability: bool = False,
        random_state: Any = None,
        l1_ratio: float = 0.0,
        warm_start: bool = False,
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
        self.l1_ratio = l1_ratio
        self.warm_start = warm_start
        self.solver_options = solver_options
        self.class_weight = class_weight
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.fit_intercept = fit_intercept
        self.constraints = constraints
        self.multi_class = multi_class
        self.probability = probability
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.multi_class == "ovr" and self.decision_function_shape == "ovo":
            raise InputError(
                "With multi_class='ovr' there are no pairs to score. "
                "Leave decision_function_shape at 'ovr'."
            )
        if isinstance(self.gamma, str) and self.gamma == "scale":
            return
        kind = kernel_class(self.kernel)
        if "gamma" not in kind.settings:
            kernel = "a callable" if kind.is_callable else f"the {kind.name}"
            warnings.warn(
                f"gamma={self.gamma!r} has no effect with {kernel} kernel. Pass kernel='rbf', or "
                "use SVC, whose default it is.",
                stacklevel=5,
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_state(state))
        if self.__sklearn_is_fitted__() and "precision_" not in state:
            self._complete_first_release()

    def _complete_first_release(self) -> None:
        """Work out the attributes that a model of the first release was pickled without."""
        pairs = self.summary().pairs
        precision = estimated_precision(
            self.kernel_, self.support_vectors_, self.dual_coef_, self._coef, len(pairs)
        )
        self.precision_ = precision.astype(np.int32)
        self.monomial_coef_ = None
        delta = np.array([np.nan if pair.delta is None else pair.delta for pair in pairs])
        set_multipliers(self, delta=delta, rho=None, mu=None)
        set_summary(self, self.summary())
