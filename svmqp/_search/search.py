"""A grid search whose fits share their work."""

from __future__ import annotations

import math
import sys
import time
import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from svmqp._exceptions import InputError
from svmqp._pickles import public
from svmqp._search.folds import Fold, Rows, length
from svmqp._search.paths import configured
from svmqp._search.search_results import cv_results, report
from svmqp._search.search_scores import has_several_metrics, scorer_calls, scorers_by_metric
from svmqp._search.trials import TrialRunner


@public
class PathSearchCV(GridSearchCV):
    """A cross-validated grid search in which the fits of svmqp's estimators share their work.

    It takes what scikit-learn's ``GridSearchCV`` takes, and gives the same scores. Each fold is
    solved from the smallest C up. Wherever the same rows reach an SVM again, its fit starts from
    the last answer and reads the kernel values that are already known. Every such fit is certified,
    or the search warns with ``UncertifiedWarning``. It also warns if it could share nothing.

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
        scorers = scorers_by_metric(self.estimator, self.scoring)
        if has_several_metrics(self.scoring):
            self._check_refit(list(scorers))
        rows, folds = self._rows_and_folds(X, y, params)
        candidates = list(ParameterGrid(self.param_grid))
        if not (candidates and folds):
            raise InputError("There is nothing to fit: param_grid or cv is empty.")
        progress = _FitCounter() if self.verbose else None
        table = self._runner(rows).table(candidates, rows, folds, progress)
        trials = [trial for row in table for trial in row]
        report(trials, candidates)

        # A scorer that is a function may name its own metrics.
        names = set(scorers).union(*(trial.test for trial in trials)) - {None}
        metrics = sorted(names, key=str) or [None]
        if names:
            self._check_refit(metrics)
        results = cv_results(candidates, table, metrics, self.error_score, self.return_train_score)
        if self.refit or not names:
            self._choose(results, self.refit if names else "score")
        if self.refit:
            self._refit(rows)
        self.cv_results_ = results
        self.multimetric_ = bool(names)
        self.n_splits_ = len(folds)
        self.scorer_ = scorers.get(None, scorers)
        return self

    def _check_refit(self, metrics: list) -> None:
        if not (self.refit is False or callable(self.refit) or self.refit in metrics):
            raise InputError(
                f"With several metrics, refit must be one of {metrics}, a function of cv_results_, "
                f"or False; not {self.refit!r}."
            )

    def _rows_and_folds(self, X: Any, y: Any, params: dict) -> tuple[Rows, list[Fold]]:
        X, y = indexable(X, y)
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            fit_params = dict(routed.estimator.fit)
            split_params = dict(routed.splitter.split)
            score_params = dict(routed.scorer.score)
        else:
            fit_params = dict(params)
            split_params = {"groups": fit_params.pop("groups", None)}
            weights = params.get("sample_weight")
            score_params = {} if weights is None else {"sample_weight": weights}
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = splitter.split(X, y, **split_params)
        every = np.arange(length(X) or 0)  # A splitter may give masks, or count from the end.
        folds = [Fold(at, every[train], every[test]) for at, (train, test) in enumerate(splits)]
        return Rows(X, y, fit_params, score_params), folds

    def _runner(self, rows: Rows) -> TrialRunner:
        raises = isinstance(self.error_score, str) and self.error_score == "raise"
        if not (raises or isinstance(self.error_score, Real)):
            raise InputError(f"error_score must be a number or 'raise', not {self.error_score!r}.")
        calls = scorer_calls(self.estimator, self.scoring, rows.score_params, raises)
        if any(call.drops_weights for call in calls):
            message = "A scorer takes no sample_weight, so its scores are not weighted."
            warnings.warn(message, UserWarning, stacklevel=3)
        return TrialRunner(
            self.estimator, calls, self.return_train_score, raises, self.n_jobs, self.pre_dispatch
        )

    def _choose(self, results: dict[str, Any], metric: Any) -> None:
        if callable(self.refit):
            best = self.refit(results)
            if not (isinstance(best, int | np.integer) and 0 <= best < len(results["params"])):
                raise InputError(f"refit must return the index of a candidate, not {best!r}.")
        else:
            best = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = results[f"mean_test_{metric}"][best]
        self.best_index_ = best
        self.best_params_ = results["params"][best]

    def _refit(self, rows: Rows) -> None:
        began = time.perf_counter()
        best = configured(self.estimator, self.best_params_)
        best.fit(*rows.data, **rows.fit_params)
        self.best_estimator_ = best
        self.refit_time_ = time.perf_counter() - began
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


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
