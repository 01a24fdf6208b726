"""A grid search whose fits share their work."""

from __future__ import annotations

import math
import sys
import time
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.model_selection._validation import (
    _fit_and_score,
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils import indexable

from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._pickles import public
from svmqp._search.paths import configured
from svmqp._search.trials import Trial, Trials


@public
class PathSearchCV(GridSearchCV):
    """A cross-validated grid search in which the fits of svmqp's estimators share their work.

    It takes what scikit-learn's ``GridSearchCV`` takes, and gives the same scores. Each fold is
    solved from the smallest C up. Wherever the same rows reach an SVM again, its fit starts from
    the last answer and reads the kernel values that are already known. Every such fit is certified,
    or the search warns with ``UncertifiedWarning``.

    The guide is :doc:`/docs/search`.

    Parameters
    ----------
    estimator : estimator
        Any model. Work is shared by svmqp's estimators inside it, whether they are bare, in a
        pipeline, wrapped in another estimator or subclassed.
    param_grid : dict or list of dict
        The values to try for each parameter, as in ``{"C": [1, 10], "gamma": [0.1, 1]}``. Each
        combination is one candidate, and a list of such grids gives the candidates of them all.
        A parameter of a step is named ``step__parameter``.
    scoring : str, callable, list or dict, optional
        The name of one of scikit-learn's scorers, a function ``scorer(model, X, y)``, or several
        of either. By default it is the estimator's ``score``. Higher is better.
    n_jobs : int, optional
        How many jobs fit at once, or -1 for one on each core. They go through joblib, and so to
        Dask if that is active.
    refit : bool, str or callable
        Whether to fit the best candidate on all rows. With several metrics, it names the one that
        decides. A function gets ``cv_results_``, and returns the index of its choice.
    cv : int, splitter or iterable, optional
        The number of folds, 5 by default; or a splitter; or pairs of training and test rows.
    verbose : int or bool
        Show on standard error how many fits are done.
    pre_dispatch : int or str
        How many tasks joblib queues at a time.
    error_score : float or "raise"
        The score of a fit that fails. With "raise", its error ends the search.
    return_train_score : bool
        Whether to score the training rows too.

    Attributes
    ----------
    cv_results_ : dict of arrays
        An entry for each candidate: its parameters, its times, its score on each fold, and their
        mean and rank. ``widest_gap`` is the largest proven relative gap among its fits.
    best_estimator_ : estimator
        The best candidate, fitted on all rows. The search's ``predict``, ``decision_function``,
        ``predict_proba`` and ``score_samples`` call this model's.
    best_params_, best_score_, best_index_
        That candidate's parameters, its mean test score, and its place in ``cv_results_``.
    scorer_, n_splits_, refit_time_
        The scorer or scorers, the number of folds, and the seconds that the last fit took.

    Examples
    --------
    >>> X, y = [[x] for x in range(12)], [x % 6 > 2 for x in range(12)]
    >>> search = PathSearchCV(SVM(kernel="rbf"), {"C": [1, 10], "gamma": [0.5]}, cv=3).fit(X, y)
    >>> bool(search.cv_results_["widest_gap"].max() < 1e-6)
    True
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, and refit the best on all rows.

        Parameters
        ----------
        X, y
            As for the estimator.
        **params
            ``groups`` goes to the splitter, and the rest to the estimator's ``fit``.
            ``sample_weight`` also weights the scores. With scikit-learn's metadata routing
            enabled, each goes to whatever has requested it.

        Returns
        -------
        self
        """
        self._validate_params()
        scorer, metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(splitter.split(X, y, **routed.splitter.split))
        candidates = list(ParameterGrid(self.param_grid))
        if not (candidates and folds):
            raise InputError("There is nothing to fit: param_grid or cv is empty.")
        evaluate = partial(
            _fit_and_score,
            X=X,
            y=y,
            scorer=scorer,
            verbose=0,
            parameters=None,
            fit_params=routed.estimator.fit,
            score_params=routed.scorer.score,
            return_train_score=self.return_train_score,
            return_times=True,
            error_score=self.error_score,
        )
        trials = Trials(self.estimator, candidates, folds, evaluate, not self.return_train_score)
        done = trials.run(self.n_jobs, _FitCounter() if self.verbose else None, self.pre_dispatch)
        self.n_splits_ = len(folds)
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        self.cv_results_ = self._results(candidates, done)
        _warn_of_misses(done, candidates)
        if self.multimetric_ and callable(self.scoring):  # Only now are its metrics known.
            self._check_refit_for_multimetric(done[0].result["test_scores"])
            metric = self.refit
        if self.refit or not self.multimetric_:
            self._choose(metric)
        if self.refit:
            self._refit((X,) if y is None else (X, y), routed.estimator.fit)
        return self

    def _results(self, candidates: list[dict], trials: list[Trial]) -> dict[str, Any]:
        found = [trial.result for trial in trials]
        _warn_or_raise_about_fit_failures(found, self.error_score)
        if callable(self.scoring):
            _insert_error_scores(found, self.error_score)
        self.multimetric_ = isinstance(found[0]["test_scores"], dict)
        gaps = np.reshape([trial.gap for trial in trials], (len(candidates), -1))
        more = {"widest_gap": gaps.max(axis=1)}
        return self._format_results(candidates, self.n_splits_, found, more)

    def _choose(self, metric: str) -> None:
        self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if not callable(self.refit):
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]

    def _refit(self, data: tuple, params: dict[str, Any]) -> None:
        began = time.perf_counter()
        self.best_estimator_ = configured(self.estimator, self.best_params_)
        self.best_estimator_.fit(*data, **params)
        self.refit_time_ = time.perf_counter() - began
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _warn_of_misses(trials: list[Trial], candidates: list[dict]) -> None:
    """Here, and once, since another process's warnings are never seen."""
    missed = [trial for trial in trials if trial.warning]
    if missed:
        worst = max(missed, key=lambda trial: trial.gap)
        message = (
            f"{len(missed)} of {len(trials)} fits missed tol; see cv_results_['widest_gap']. "
            f"The worst is at {candidates[worst.candidate]}. {worst.warning}"
        )
        warnings.warn(message, UncertifiedWarning, stacklevel=3)


class _FitCounter:
    """Prints a line for the first fit and the last, and every second between them."""

    def __init__(self) -> None:
        self.began = time.perf_counter()
        self.shown_at = -math.inf

    def __call__(self, done: int, total: int) -> None:
        now = time.perf_counter()
        if now > self.shown_at + 1 or done == total:
            self.shown_at = now
            print(f"{done} of {total} fits, {now - self.began:.1f} s", file=sys.stderr)
