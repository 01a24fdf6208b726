"""``LinearSVC`` and ``LinearSVR``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import scipy.sparse as sp

from svmqp._estimators.base import BaseClassifier
from svmqp._estimators.linear_base import DEFAULT_MAX_ITER, BaseLinear
from svmqp._estimators.regressors import BaseRegressor
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import dense
from svmqp._pickles import public
from svmqp._solvers.registry import SolverLike
from svmqp._validation import choice


@public
class LinearSVC(BaseLinear, BaseClassifier):
    """scikit-learn's ``LinearSVC``, with a proof of how near the optimum it is.

    It minimises ½‖w‖² + ½(b / intercept_scaling)² + C Σ s ξ², or C Σ s ξ for the hinge. The
    intercept b is penalised, so the optimum differs from that of ``SVC(kernel="linear")``. With
    more than two classes, each is fitted against the rest. The guide is
    :doc:`/docs/from-scikit-learn`.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        The norm of w, as in scikit-learn, and not the penalty on the slacks. With "l1" the first
        two terms are ``‖w‖₁ + |b / intercept_scaling|``, so that some weights are exactly zero.
    loss : {"squared_hinge", "hinge"}
        Whether each row's slack is squared.
    dual : "auto" or bool
        Has no effect, since both forms have the same optimum. ``form`` chooses one.
    tol : float
        The relative gap to prove.
    C : float
        The weight of the loss.
    multi_class : "ovr"
        "crammer_singer" is refused.
    fit_intercept : bool
    intercept_scaling : float
        The value of the constant feature that carries the intercept. A larger one penalises the
        intercept less.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights. With more than two classes, a class has its weight only in
        its own problem, and counts 1 among the rest, as in scikit-learn.
    verbose : int or bool
        Show the gap on standard error as it closes.
    random_state : int, optional
        Has no effect: a fit is deterministic.
    max_iter : int
        Below 1000, the most iterations for each run of a solver. From 1000 up, there is no limit.
    solver, form, time_limit, warm_start
        As in ``SVM``.

    Attributes
    ----------
    coef_ : ndarray of shape (1, d) for two classes, or (classes, d)
    intercept_ : ndarray of shape (1,) or (classes,)
    classes_, n_iter_, n_features_in_
        As in scikit-learn.
    certificate_, certificates_, solver_, support_, dual_coef_
        As in ``SVM``. ``support_vectors_`` is empty: the model holds no training rows.

    Examples
    --------
    >>> model = LinearSVC(C=0.25).fit([[-1.0], [1.0]], ["no", "yes"])
    >>> model.coef_.round(6).item(), model.certificate_.relative_gap < 1e-6
    (0.5, True)
    """

    _losses = ("squared_hinge", "hinge")
    decision_function_shape = "ovr"
    break_ties = False

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-6,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = DEFAULT_MAX_ITER,
        solver: SolverLike = "auto",
        form: str = "auto",
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.solver = solver
        self.form = form
        self.time_limit = time_limit
        self.warm_start = warm_start

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.penalty not in ("l1", "l2"):
            raise InputError(
                f"LinearSVC's penalty is the norm of w, and must be 'l1' or 'l2', not "
                f"{self.penalty!r}. For l1_ratio, or other penalties on the slacks, use SVM."
            )
        if self.multi_class == "crammer_singer":
            raise InputError(
                "multi_class='crammer_singer' is one joint problem over all classes, which svmqp "
                "does not solve. Use multi_class='ovr', or scikit-learn's LinearSVC."
            )
        choice("multi_class", self.multi_class, ("ovr",))

    def _own_settings(self) -> dict[str, Any]:
        return super()._own_settings() | {"l1_ratio": float(self.penalty == "l1")}

    def sparsify(self) -> Self:
        """Give ``coef_`` as a sparse array from now on.

        Returns
        -------
        self
        """
        self.coef_ = sp.csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Give ``coef_`` as a dense array again.

        Returns
        -------
        self
        """
        self.coef_ = dense(self.coef_)
        return self


@public
class LinearSVR(BaseLinear, BaseRegressor):
    """scikit-learn's ``LinearSVR``, with a proof of how near the optimum it is.

    It minimises ½‖w‖² + ½(b / intercept_scaling)² + C Σ s ξ, or C Σ s ξ² for the squared loss,
    where ξ is ``max(0, |f(x) − target| − ε)``. The intercept b is penalised, so the optimum differs
    from that of ``SVR(kernel="linear")``. The guide is :doc:`/docs/from-scikit-learn`.

    Parameters
    ----------
    epsilon : float
        The half-width of the tube, within which an error costs nothing.
    tol : float
        The relative gap to prove.
    C : float
        The weight of the loss.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}
        Whether each row's slack is squared.
    fit_intercept, intercept_scaling, dual, verbose, random_state, max_iter
        As in ``LinearSVC``.
    solver, form, time_limit, warm_start
        As in ``SVM``.

    Attributes
    ----------
    coef_ : ndarray of shape (d,)
    intercept_ : ndarray of shape (1,)
    n_iter_, n_features_in_
        As in scikit-learn.
    certificate_, solver_, support_, dual_coef_
        As in ``SVM``. ``support_vectors_`` is empty: the model holds no training rows.

    Examples
    --------
    >>> LinearSVR(C=10).fit([[0.0], [1.0]], [1.0, 3.0]).predict([[2.0]]).round(6).tolist()
    [5.0]
    """

    _losses = ("epsilon_insensitive", "squared_epsilon_insensitive")

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-6,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = DEFAULT_MAX_ITER,
        solver: SolverLike = "auto",
        form: str = "auto",
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.solver = solver
        self.form = form
        self.time_limit = time_limit
        self.warm_start = warm_start
