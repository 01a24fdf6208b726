"""The scikit-learn classifier."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp._driver.solve import DEFAULT_CACHE_SIZE, Printer, Watcher, limits_of
from svmqp._driver.summary import Summary
from svmqp._estimators.multiclass import (
    PairFit,
    TrainingSet,
    class_pairs,
    fit_pairs,
    training_set,
    votes,
)
from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._kernels.kernel import KernelLike, Matrix, dense
from svmqp._kernels.predict import kernel_scores
from svmqp._penalties.penalties import PenaltyLike
from svmqp._pickles import public
from svmqp._problem.inputs import checked_rows
from svmqp._solvers.registry import SolverLike
from svmqp._validation import choice


@public
class SVM(ClassifierMixin, BaseEstimator):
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SVM:
        """Fit and certify. A weight of k is the same as k copies of the row."""
        return self._fit(X, y, sample_weight, Printer() if self.verbose else None)

    def _fit(self, X: Any, y: Any, sample_weight: Any, watcher: Watcher | None) -> SVM:
        limits = limits_of(self.tol, self.time_limit, self.solver_options)
        choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        if not (self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs)):
            raise InputError(f"n_jobs must be a count, or -1 for all cores, not {self.n_jobs!r}.")
        if y is None:
            raise InputError("SVM requires y to be passed, but the target y is None.")
        data = training_set(self, X, y, sample_weight)
        try:
            check_classification_targets(data.y)
        except ValueError as error:
            raise InputError(f"{error} Give the classes as whole numbers or as text.") from error
        fits = fit_pairs(data, self, limits, watcher)
        # Nothing is stored before this point, so a failed fit leaves an earlier one whole.
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = data.X.shape[1]
        self._store(data, fits)
        missed = [fit for fit in fits if fit.warning]
        if missed:
            worst = max(missed, key=lambda fit: fit.summary.certificate.relative_gap)
            among = (
                f" This is the worst of {len(missed)} such pairs of classes, out of {len(fits)}."
            )
            message = f"{worst.warning}{among if len(fits) > 1 else ''}"
            warnings.warn(message, UncertifiedWarning, stacklevel=3)
        return self

    def _store(self, data: TrainingSet, fits: list[PairFit]) -> None:
        count = len(data.classes)
        support = np.flatnonzero(np.bincount(np.concatenate([fit.support for fit in fits])))
        support = support[np.argsort(data.codes[support], kind="stable")]
        position = np.zeros(len(data.y), dtype=int)
        position[support] = np.arange(len(support))
        # SVC's pairs score the first class as positive, except when there is only one pair.
        sign = 1.0 if count == 2 else -1.0
        self.dual_coef_ = np.zeros((count - 1, len(support)))
        for (first, second), fit in zip(class_pairs(count), fits, strict=True):
            line = np.where(data.codes[fit.support] == first, second - 1, first)
            self.dual_coef_[line, position[fit.support]] = sign * fit.beta
        self.intercept_ = -sign * np.array([fit.summary.b for fit in fits])
        self._coef = sign * np.array([fit.w for fit in fits]) if data.kernel.is_linear else None
        self.classes_, self.class_weight_ = data.classes, data.class_weight
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if data.kernel.is_precomputed else data.X[support]
        self.n_support_ = np.bincount(data.codes[support], minlength=count).astype(np.int32)
        self._kernel = data.kernel
        pairs = tuple(fit.summary for fit in fits)
        self._adopt(Summary(data.penalty.name, data.C, str(data.kernel), pairs))

    def _adopt(self, summary: Summary) -> None:
        self._summary = summary
        worst = max(summary.pairs, key=lambda pair: pair.certificate.relative_gap)
        self.certificates_ = [pair.certificate for pair in summary.pairs]
        self.certificate_, self.solver_ = worst.certificate, worst.solver

    @property
    def coef_(self) -> np.ndarray:
        check_is_fitted(self)
        if self._coef is None:
            raise AttributeError("coef_ exists only for the linear kernel.")
        return self._coef

    @property
    def predict_proba(self) -> Any:
        raise AttributeError(
            "SVM gives scores, not probabilities. Wrap it in CalibratedClassifierCV(SVM(...))."
        )

    def summary(self) -> Summary:
        """The bounds, the margin and the support vectors, as text and as a notebook table."""
        check_is_fitted(self)
        return self._summary

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores as in ``SVC``: shape (n,) for two classes, else (n, classes) or (n, pairs)."""
        scores = self._pair_scores(self._checked(X))
        if len(self.classes_) == 2:
            return scores[:, 0]
        if self.decision_function_shape == "ovo":
            return scores
        return votes(scores, len(self.classes_), break_ties=True)

    def predict(self, X: Any) -> np.ndarray:
        scores = self._pair_scores(self._checked(X))
        if len(self.classes_) == 2:
            return self.classes_[(scores[:, 0] > 0).astype(int)]
        return self.classes_[votes(scores, len(self.classes_), self.break_ties).argmax(axis=1)]

    def _checked(self, X: Any) -> Matrix:
        check_is_fitted(self)
        rows = checked_rows(X, self._kernel)
        validate_data(self, X if hasattr(X, "shape") else rows, skip_check_array=True, reset=False)
        return rows

    def _pair_scores(self, X: Matrix) -> np.ndarray:
        if self._coef is not None:
            return np.column_stack([X @ w for w in self._coef]) + self.intercept_
        by_class = np.split(np.arange(len(self.support_)), np.cumsum(self.n_support_)[:-1])
        if len(by_class) == 2:
            groups = [(np.arange(len(self.support_)), self.dual_coef_[0])]
            return self._sums(X, groups)[0][:, None] + self.intercept_
        sums = self._sums(X, [(own, self.dual_coef_[:, own].T) for own in by_class])
        pairs = class_pairs(len(by_class))
        return np.array([sums[i][:, j - 1] + sums[j][:, i] for i, j in pairs]).T + self.intercept_

    def _sums(self, X: Matrix, groups: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        if self._kernel.is_precomputed:
            X = sp.csc_array(X) if sp.issparse(X) else X
            return [dense(X[:, self.support_[own]]) @ beta for own, beta in groups]
        return kernel_scores(self._kernel, self.support_vectors_, groups, X)
