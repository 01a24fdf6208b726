"""What the estimators share. Each of them adds its parameters, and little else."""

from __future__ import annotations

import inspect
import warnings
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from svmqp._certificate.certificate import Certificate
from svmqp._driver.summary import Summary
from svmqp._estimators.attributes import complete_checksums, proven_record_of, record_of
from svmqp._estimators.fitting import fit_model
from svmqp._estimators.scoring import checked_input, dual_coef_warning
from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._kernels.kernel import Kernel, KernelLike, Matrix, dense, read_only
from svmqp._kernels.registry import is_precomputed
from svmqp._model.calibration import Calibration
from svmqp._model.radii import Radii
from svmqp._model.score_bounds import score_bounds
from svmqp._problem.tasks import TASKS, Task
from svmqp._training.calibration import shuffler
from svmqp._training.settings import wants_probabilities
from svmqp._training.warm_start import WarmStart
from svmqp._validation import choice, flag, number


class BaseSVM(BaseEstimator):
    """One or more binary problems, solved, certified, and kept in ``SVCLayout``."""

    #: Whether scikit-learn has a class of this name, whose conventions then hold.
    _follows_sklearn = True
    #: Whether w is dense even if most of it is zero, as in LIBLINEAR's classes.
    _keeps_dense_weights = False
    _task: ClassVar[Task]

    kernel: KernelLike
    tol: float
    warm_start: bool | WarmStart = False
    _last_fit: WarmStart | None = None
    kernel_: Kernel
    classes_: np.ndarray
    class_weight_: np.ndarray
    support_: np.ndarray
    support_vectors_: Matrix
    n_support_: np.ndarray
    dual_coef_: Matrix
    intercept_: np.ndarray
    precision_: np.ndarray
    delta_: np.ndarray
    mu_: np.ndarray | None
    monomial_coef_: np.ndarray | None
    n_features_in_: int
    n_iter_: Any
    shape_fit_: tuple[int, ...]
    fit_status_: int
    certificate_: Certificate
    solver_: str
    _coef: Matrix | None
    _calibration: Calibration | None = None
    _radii: Radii | None = None
    _checksum: int | None = None  # Of the numbers that the radii were proven for.
    _kernel_checksum: int | None = None  # Of the support vectors and the kernel.
    _summary: Summary
    _was_given_float32 = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = is_precomputed(self.kernel)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle gets its default."""
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {
            each.name: each.default for each in parameters if each.default is not each.empty
        }
        super().__setstate__(defaults | state)
        complete_checksums(self)

    def _check_parameters(self) -> None:
        """Check those that ``Settings`` lacks, or would take in another sense."""
        if hasattr(self, "nu"):
            number("nu", self.nu)
            number("C", getattr(self, "C", 1.0), above=0)  # With ν there is no hard margin.
        for name in ("shrinking", "break_ties"):
            flag(name, getattr(self, name, False))

    def _own_settings(self) -> dict[str, Any]:
        """The fields of ``Settings`` that this class's parameters give under other names."""
        return {}

    def _keep_rho(self, rho: np.ndarray) -> None:
        """Give the second offset of a ν form its public name."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit and certify. A fit that misses ``tol`` warns with ``UncertifiedWarning``.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            K(X, X) for a precomputed kernel. A callable kernel takes any sequence.
        y : array of shape (n,)
        sample_weight : array of shape (n,), optional
            Each row's slack counts this many times.

        Returns
        -------
        self
        """
        return self._fit_and_warn(X, y, sample_weight)

    def _fit_and_warn(self, X: Any, y: Any, sample_weight: Any) -> Self:
        fits = fit_model(self, X, y, sample_weight)
        warning = fits.warning or dual_coef_warning(self, fits.beta.shape[1])
        collected = getattr(self.warm_start, "warnings", None)  # A search warns once for all.
        if warning and collected is not None:
            collected.append(warning)
        elif warning:
            warnings.warn(warning, UncertifiedWarning, stacklevel=3)
        return self

    @property
    def coef_(self) -> Matrix:
        """The weights, a line for each binary problem. For the linear kernel only."""
        check_is_fitted(self)
        if not self.kernel_.is_linear:
            raise AttributeError("coef_ exists only for the linear kernel.")
        if isinstance(self._coef, np.ndarray) and not self._follows_sklearn:
            return self._coef
        weights = record_of(self).weights()
        return read_only(sp.csr_array(weights) if sp.issparse(self.dual_coef_) else dense(weights))

    @property
    def _gamma(self) -> float:
        # Programs for scikit-learn read this, as it has no public name for what "scale" gave.
        return self.kernel_.gamma

    @property
    def certificates_(self) -> list[Certificate]:
        """One for each binary problem, in the order of ``intercept_``."""
        return [pair.certificate for pair in self.summary().pairs]

    def score_bounds(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Bound the scores that the exact optimum gives these rows, with all rounding counted.

        A fit stops near the optimum. An interval that leaves out zero shows that solving on could
        not change the row's side. It says nothing about whether that side is the true class.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        low, high : ndarray
            In the shape of ``decision_function``, or of a regressor's ``predict``.

        Raises
        ------
        InputError
            If no bound can be proven for this model. The message says why.
        """
        rows = checked_input(self, X)
        model = proven_record_of(self)
        return score_bounds(model, rows).of_decisions(model)

    def summary(self) -> Summary:
        """The bounds, the margin and the support vectors, as text and as a notebook table.

        Returns
        -------
        Summary
        """
        check_is_fitted(self)
        return self._summary


def _offers_probabilities(model: BaseSVM) -> bool:
    if wants_probabilities(model):
        return True
    name = type(model).__name__
    wrapped = f"wrap it in CalibratedClassifierCV({name}(...), ensemble=False)"
    cure = f"pass probability=True, or {wrapped}" if hasattr(model, "probability") else wrapped
    raise AttributeError(f"This {name} gives scores alone. For probabilities, {cure}.")


class BaseClassifier(ClassifierMixin, BaseSVM):
    _task = TASKS["classification"]

    decision_function_shape: str
    break_ties: bool

    def _check_parameters(self) -> None:
        super()._check_parameters()
        choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        if wants_probabilities(self):
            shuffler(getattr(self, "random_state", None))

    def decision_function(self, X: Any) -> np.ndarray:
        """Score rows as scikit-learn's ``SVC`` does.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray
            Of shape (m,) for two classes, and positive for the second. For more, of shape
            (m, classes), or (m, pairs) if ``decision_function_shape="ovo"``.
        """
        rows = checked_input(self, X)
        return record_of(self).decision_function(rows)

    def predict(self, X: Any) -> np.ndarray:
        """Classify rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
        """
        if self._follows_sklearn and self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        rows = checked_input(self, X)
        return record_of(self).predict(rows)

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Estimate the probability of each class. It exists only with ``probability=True``.

        The probabilities are learnt from held-out rows and ``predict`` is not, so near the
        boundary the likeliest class may differ from the predicted one.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m, classes)
        """
        rows = checked_input(self, X)
        if self._calibration is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. Fit again."
            )
        return record_of(self).predict_proba(rows)

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Give the logarithm of ``predict_proba``.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m, classes)
        """
        return np.log(self.predict_proba(X))
