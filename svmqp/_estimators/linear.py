"""``LinearSVC`` and ``LinearSVR``, with scikit-learn's arguments and its objective.

That objective is LIBLINEAR's. It has no free intercept: each row gets one more feature, whose value
is ``intercept_scaling``, and that feature's weight is penalised like any other. These classes only
state that problem, through ``Settings.bias``.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from svmqp._driver.summary import Summary
from svmqp._estimators.base import BaseClassifier, BaseSVM
from svmqp._estimators.regressors import BaseRegressor
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix, dense
from svmqp._kernels.linear import LinearKernel
from svmqp._kernels.predict import Precision
from svmqp._pickles import public
from svmqp._solvers.registry import SolverLike
from svmqp._validation import choice, flag, number, whole

#: scikit-learn's default, which counts LIBLINEAR's passes over the rows. Programs raise it only to
#: let a fit finish, so from here up it is taken as no limit.
_DEFAULT_MAX_ITER = 1000
#: svmqp's name of the penalty, for each of scikit-learn's values of ``loss``.
LOSS_PENALTIES = {
    "hinge": "l1",
    "squared_hinge": "squared_hinge",
    "epsilon_insensitive": "l1",
    "squared_epsilon_insensitive": "squared_hinge",
}


class _BaseLinear(BaseSVM):
    # LIBSVM's conventions do not hold: "balanced" counts the weights, and coef_ is always dense.
    _follows_sklearn = False
    _keeps_dense_weights = True
    _losses: ClassVar[tuple[str, ...]]
    #: The array that ``coef_`` shows as sparse. A new fit makes another, which is dense again.
    _sparsified: np.ndarray | None = None

    kernel = "linear"
    loss: str
    dual: bool | str
    fit_intercept: bool
    intercept_scaling: float
    max_iter: int

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not (isinstance(self.dual, str) and self.dual == "auto"):
            flag("dual", self.dual)

    def summary(self) -> Summary:
        """The bounds, the margin and the support vectors, as text and as a notebook table.

        Returns
        -------
        Summary
        """
        if self.__sklearn_is_fitted__() and "_summary" not in vars(self):
            raise NotFittedError("These weights were assigned, so they have no proof. Call fit.")
        return super().summary()

    def _own_settings(self) -> dict[str, Any]:
        bias = 0.0
        if flag("fit_intercept", self.fit_intercept):
            bias = number("intercept_scaling", self.intercept_scaling, above=0)
        max_iter = whole("max_iter", self.max_iter, least=0)
        return {
            "penalty": LOSS_PENALTIES[choice("loss", self.loss, self._losses)],
            "bias": bias,
            "multi_class": "ovr",
            "max_iter": max_iter if max_iter < _DEFAULT_MAX_ITER else -1,
        }

    @property
    def coef_(self) -> Matrix:
        """The weights. A classifier has a row for each binary problem."""
        check_is_fitted(self)
        assert self._coef is not None
        if self._coef is self._sparsified:
            return sp.csr_array(self._coef)
        return self._coef if self._task.has_classes else self._coef[0]

    @coef_.setter
    def coef_(self, weights: Any) -> None:
        self._coef = np.atleast_2d(np.asarray(dense(weights), dtype=float, order="F"))
        self._sparsified = self._coef if sp.issparse(weights) else None
        fitted_shape = len(getattr(self, "precision_", ())), getattr(self, "n_features_in_", 0)
        if self._coef.shape != fitted_shape:
            self._hold_weights_alone(*self._coef.shape)

    def _hold_weights_alone(self, problems: int, width: int) -> None:
        """Programs give a new model its weights by hand. It then has no multipliers or proof."""
        for name in ("certificate_", "solver_", "_summary", "_radii", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.kernel_ = LinearKernel()
        self.n_features_in_ = width
        self.precision_ = np.full(problems, Precision.FAST, dtype=np.int32)
        self.support_ = np.zeros(0, dtype=np.int32)
        self.support_vectors_ = np.empty((0, width))
        self.dual_coef_ = np.empty((problems, 0))
        self.n_support_ = np.zeros(max(problems, 2) if self._task.has_classes else 1, np.int32)

    def __sklearn_is_fitted__(self) -> bool:
        return {"_coef", "intercept_"} <= vars(self).keys()

    @property
    def intercept_(self) -> np.ndarray:
        """One for each binary problem. A single number may be assigned for them all."""
        check_is_fitted(self)
        assert self._coef is not None
        given = self.__dict__["intercept_"]
        if np.shape(given) != (len(self._coef),) or not isinstance(given, np.ndarray):
            self.__dict__["intercept_"] = np.full(len(self._coef), given, dtype=float)
        return self.__dict__["intercept_"]

    @intercept_.setter
    def intercept_(self, given: Any) -> None:
        self.__dict__["intercept_"] = given

    @property
    def n_iter_(self) -> int:
        """The most iterations that any binary problem took."""
        check_is_fitted(self)
        return self._most_iterations

    @n_iter_.setter
    def n_iter_(self, counts: Any) -> None:
        self._most_iterations = int(np.max(counts))


@public
class LinearSVC(_BaseLinear, BaseClassifier):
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
        max_iter: int = _DEFAULT_MAX_ITER,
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
class LinearSVR(_BaseLinear, BaseRegressor):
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
        max_iter: int = _DEFAULT_MAX_ITER,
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
