"""What ``LinearSVC`` and ``LinearSVR`` share: scikit-learn's arguments and its objective.

That objective is LIBLINEAR's. It has no free intercept: each row gets one more feature, whose value
is ``intercept_scaling``, and that feature's weight is penalised like any other. These classes only
state that problem, through ``Settings.bias``.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from svmqp._driver.summary import Summary
from svmqp._estimators.base import BaseSVM
from svmqp._kernels.kernel import Matrix, dense
from svmqp._kernels.linear import LinearKernel
from svmqp._kernels.predict import Precision
from svmqp._validation import choice, flag, number, whole

#: scikit-learn's default, which counts LIBLINEAR's passes over the rows. Programs raise it only to
#: let a fit finish, so from here up it is taken as no limit.
DEFAULT_MAX_ITER = 1000
#: svmqp's name of the penalty, for each of scikit-learn's values of ``loss``.
LOSS_PENALTIES = {
    "hinge": "l1",
    "squared_hinge": "squared_hinge",
    "epsilon_insensitive": "l1",
    "squared_epsilon_insensitive": "squared_hinge",
}


class BaseLinear(BaseSVM):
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
            "max_iter": max_iter if max_iter < DEFAULT_MAX_ITER else -1,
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
