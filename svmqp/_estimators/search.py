"""A grid search whose fits share their work."""

from __future__ import annotations

import math
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, product
from numbers import Real
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from svmqp._estimators.folds import Fold, Rows, length
from svmqp._estimators.paths import Candidate, Runner, Trial, configured, tasks_of
from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._pickles import public

#: Receives the number of fits that are done, and their total.
Progress = Callable[[int, int], None]


@public
class PathSearchCV(GridSearchCV):
    """``GridSearchCV`` for svmqp's estimators, in which the fits share their work.

    Each fold is solved from the smallest C up, each fit starting from the last, and kernel values
    are kept between folds and values of C. Every fit is certified, or the search warns with
    ``UncertifiedWarning``.

    Parameters
    ----------
    estimator : estimator
        One of svmqp's, bare or as the last step of a ``Pipeline``.
    param_grid : dict or list of dict
    scoring, n_jobs, refit, cv, pre_dispatch, error_score, return_train_score
        As in ``GridSearchCV``. ``n_jobs`` goes through joblib, and so to Dask if that is active.
    verbose : int or bool
        Show on standard error how many fits are done.

    Attributes
    ----------
    cv_results_ : dict of arrays
        As in ``GridSearchCV``, and ``widest_gap``: each candidate's largest proven relative gap,
        over its folds and pairs of classes.
    best_estimator_, best_params_, best_score_, best_index_, scorer_, n_splits_, refit_time_
        As in ``GridSearchCV``.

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
            ``groups`` goes to the splitter, and the rest to ``fit``, as in ``GridSearchCV``.
            ``sample_weight`` also weights the scores.

        Returns
        -------
        self
        """
        scorers = self._scorers()
        rows, folds = self._rows_and_folds(X, y, params)
        candidates = list(ParameterGrid(self.param_grid))
        table = self._trials(candidates, rows, folds, _Printer() if self.verbose else None)
        trials = [trial for line in table for trial in line]
        _report(trials, candidates)
        # A scorer that is a function may name its own metrics.
        named = chain(scorers.keys() - {None}, *(trial.test for trial in trials))
        metrics = sorted(set(named), key=str) or [None]
        several = metrics != [None]
        if several:
            self._check_refit(metrics)
        results = self._results(candidates, table, metrics)
        if self.refit or not several:
            self._choose(results, self.refit if several else "score")
        if self.refit:
            self._refit(rows)
        self.cv_results_, self.multimetric_, self.n_splits_ = results, several, len(folds)
        self.scorer_ = scorers.get(None, scorers)
        return self

    def _scorers(self) -> dict[str | None, Callable]:
        if not isinstance(self.scoring, list | tuple | set | dict):
            return {None: check_scoring(self.estimator, self.scoring)}
        check_scoring(self.estimator, self.scoring)  # It refuses a bad collection.
        named = self.scoring if isinstance(self.scoring, dict) else {s: s for s in self.scoring}
        self._check_refit(list(named))
        return {name: check_scoring(self.estimator, each) for name, each in named.items()}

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
            fit, split, score = routed.estimator.fit, routed.splitter.split, params
        else:
            fit = {name: value for name, value in params.items() if name != "groups"}
            split, weights = {"groups": params.get("groups")}, params.get("sample_weight")
            score = {} if weights is None else {"sample_weight": weights}
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        # A splitter may give masks, or count from the end.
        every, splits = np.arange(length(X) or 0), splitter.split(X, y, **split)
        folds = [Fold(at, every[train], every[test]) for at, (train, test) in enumerate(splits)]
        return Rows(X, y, dict(fit), dict(score)), folds

    def _trials(
        self,
        candidates: Sequence[Candidate],
        rows: Rows,
        folds: list[Fold],
        progress: Progress | None,
    ) -> list[list[Trial]]:
        """A line for each candidate, with a trial for each fold."""
        if not (candidates and folds):
            raise InputError("There is nothing to fit: param_grid or cv is empty.")
        if not (isinstance(self.error_score, Real) or self.error_score == "raise"):
            raise InputError(f"error_score must be a number or 'raise', not {self.error_score!r}.")
        raises = self.error_score == "raise"
        runner = Runner(self.estimator, self._scorers(), self.return_train_score, raises)
        tasks = tasks_of(self.estimator, candidates, folds, self.n_jobs)
        batches: Iterable[Iterable[Trial]]
        if effective_n_jobs(self.n_jobs) == 1:
            batches = (runner.trials(task, rows) for task in tasks)
        else:
            batches = self._parallel()(delayed(runner.run)(task, rows) for task in tasks)
        done = {}
        for trial in chain.from_iterable(batches):
            done[trial.candidate, trial.fold] = trial
            if progress:
                progress(len(done), len(candidates) * len(folds))
        return [[done[at, fold.number] for fold in folds] for at in range(len(candidates))]

    def _parallel(self) -> Parallel:
        settings = {"n_jobs": self.n_jobs, "pre_dispatch": self.pre_dispatch, "batch_size": 1}
        try:
            return Parallel(**settings, return_as="generator_unordered")
        except ValueError:  # This backend gives all results at the end.
            return Parallel(**settings)

    def _results(
        self, candidates: Sequence[Candidate], table: list[list[Trial]], metrics: list
    ) -> dict[str, Any]:
        results: dict[str, Any] = {}
        cells = partial(_cells, table)
        for name in ("fit_time", "score_time"):
            results |= _moments(name, cells(name))
        results |= _parameter_columns(candidates) | {"params": candidates}
        parts = ("test", "train") if self.return_train_score else ("test",)
        for metric, part in product(metrics, parts):
            name, found = f"{part}_{metric or 'score'}", cells(part)
            scores = np.array([[s.get(metric, self.error_score) for s in line] for line in found])
            results |= {f"split{at}_{name}": 1.0 * column for at, column in enumerate(scores.T)}
            results |= _moments(name, scores)
            if part == "test":
                means = np.nan_to_num(results[f"mean_{name}"], nan=-math.inf)
                results[f"rank_{name}"] = rankdata(-means, "min").astype(np.int32)
        return results | {"widest_gap": cells("gap").max(axis=1)}

    def _choose(self, results: dict[str, Any], metric: Any) -> None:
        if callable(self.refit):
            best = self.refit(results)
            if not (isinstance(best, int | np.integer) and 0 <= best < len(results["params"])):
                raise InputError(f"refit must return the index of a candidate, not {best!r}.")
        else:
            best = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = results[f"mean_test_{metric}"][best]
        self.best_index_, self.best_params_ = best, results["params"][best]

    def _refit(self, rows: Rows) -> None:
        began = time.perf_counter()
        best = configured(self.estimator, self.best_params_)
        self.best_estimator_ = best.fit(rows.X, rows.y, **rows.fit_params)
        self.refit_time_ = time.perf_counter() - began
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


def _cells(table: list[list[Trial]], name: str) -> np.ndarray:
    return np.array([[getattr(trial, name) for trial in line] for line in table])


def _moments(name: str, table: np.ndarray) -> dict[str, np.ndarray]:
    with np.errstate(invalid="ignore"):  # error_score may be infinite.
        return {f"mean_{name}": table.mean(axis=1), f"std_{name}": table.std(axis=1)}


def _parameter_columns(candidates: Sequence[Mapping[str, Any]]) -> dict[str, np.ma.MaskedArray]:
    """Each is masked for the candidates that leave it out."""
    columns = {}
    for name in dict.fromkeys(chain(*candidates)):
        given = {at: each[name] for at, each in enumerate(candidates) if name in each}
        numeric = all(isinstance(value, Real) for value in given.values())
        kind = np.array(list(given.values())).dtype if numeric else object
        column = columns[f"param_{name}"] = np.ma.masked_all(len(candidates), kind)
        for at, value in given.items():
            column[at] = value
    return columns


def _report(trials: list[Trial], candidates: Sequence[Candidate]) -> None:
    """Warn here, and once for each cause, since another process's warnings are never seen."""
    if failures := Counter(str(trial.error) for trial in trials if trial.error):
        causes = "".join(f"\n{count} of them: {text}" for text, count in failures.most_common(5))
        if failures.total() == len(trials):
            raise InputError(f"All {len(trials)} fits failed.{causes}") from trials[0].error
        message = f"{failures.total()} of {len(trials)} fits failed, and score error_score.{causes}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
    if errors := [trial.scoring_error for trial in trials if trial.scoring_error]:
        message = f"Scoring failed for {len(errors)} of {len(trials)} fits, which get error_score."
        warnings.warn(f"{message} The first: {errors[0]}", UserWarning, stacklevel=3)
    if any(trial.unweighted for trial in trials):
        message = "A scorer takes no sample_weight, so its scores are not weighted."
        warnings.warn(message, UserWarning, stacklevel=3)
    if missed := [trial for trial in trials if trial.uncertified]:
        worst = max(missed, key=lambda trial: trial.gap)
        message = (
            f"{len(missed)} of {len(trials)} fits missed tol; see cv_results_['widest_gap']. "
            f"The worst is at {candidates[worst.candidate]}. {worst.uncertified}"
        )
        warnings.warn(message, UncertifiedWarning, stacklevel=3)


class _Printer:
    """Prints a line for the first fit and the last, and every second between them."""

    def __init__(self) -> None:
        self.began, self.shown_at = time.perf_counter(), -math.inf

    def __call__(self, done: int, total: int) -> None:
        if (now := time.perf_counter()) > self.shown_at + 1 or done == total:
            self.shown_at = now
            print(f"{done} of {total} fits, {now - self.began:.1f} s", file=sys.stderr)
