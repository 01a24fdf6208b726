"""From the trials of a search to its ``cv_results_`` and its warnings."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._search.trials import Trial

_MOST_CAUSES = 5  # Of failed fits, in one message.
_CALLER = 4  # The stack level of the line that called the search's fit.


def cv_results(
    candidates: Sequence[Mapping[str, Any]],
    table: list[list[Trial]],
    metrics: Sequence[str | None],
    error_score: Any,
    train_scores: bool,
) -> dict[str, Any]:
    """``table`` has a row for each candidate, with a trial for each fold."""
    results: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        results |= _moments(name, _cells(table, name))
    results |= _parameter_columns(candidates)
    results["params"] = candidates
    for metric in metrics:
        name = metric or "score"
        results |= _score_columns(f"test_{name}", _cells(table, "test"), metric, error_score)
        means = np.nan_to_num(results[f"mean_test_{name}"], nan=-math.inf)
        results[f"rank_test_{name}"] = rankdata(-means, "min").astype(np.int32)
        if train_scores:
            results |= _score_columns(f"train_{name}", _cells(table, "train"), metric, error_score)
    results["widest_gap"] = _cells(table, "gap").max(axis=1)
    return results


def _cells(table: list[list[Trial]], name: str) -> np.ndarray:
    return np.array([[getattr(trial, name) for trial in row] for row in table])


def _score_columns(
    name: str, cells: np.ndarray, metric: str | None, error_score: Any
) -> dict[str, np.ndarray]:
    scores = np.array([[cell.get(metric, error_score) for cell in row] for row in cells], float)
    splits = {f"split{fold}_{name}": column for fold, column in enumerate(scores.T)}
    return splits | _moments(name, scores)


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
        column = np.ma.masked_all(len(candidates), kind)
        for at, value in given.items():
            column[at] = value
        columns[f"param_{name}"] = column
    return columns


def report(trials: list[Trial], candidates: Sequence[Mapping[str, Any]]) -> None:
    """Warn here, and once for each cause, since another process's warnings are never seen."""
    _report_failures(trials)
    _report_scoring_errors(trials)
    _report_misses(trials, candidates)
    _report_no_sharing(trials)


def _report_failures(trials: list[Trial]) -> None:
    failures = Counter(str(trial.error) for trial in trials if trial.error)
    if not failures:
        return
    commonest = failures.most_common(_MOST_CAUSES)
    causes = "".join(f"\n{count} of them: {text}" for text, count in commonest)
    if failures.total() == len(trials):
        raise InputError(f"All {len(trials)} fits failed.{causes}") from trials[0].error
    message = f"{failures.total()} of {len(trials)} fits failed, and score error_score.{causes}"
    warnings.warn(message, FitFailedWarning, stacklevel=_CALLER)


def _report_scoring_errors(trials: list[Trial]) -> None:
    errors = [trial.scoring_error for trial in trials if trial.scoring_error]
    if errors:
        message = f"Scoring failed for {len(errors)} of {len(trials)} fits, which get error_score."
        warnings.warn(f"{message} The first: {errors[0]}", UserWarning, stacklevel=_CALLER)


def _report_misses(trials: list[Trial], candidates: Sequence[Mapping[str, Any]]) -> None:
    missed = [trial for trial in trials if trial.uncertified]
    if missed:
        worst = max(missed, key=lambda trial: trial.gap)
        message = (
            f"{len(missed)} of {len(trials)} fits missed tol; see cv_results_['widest_gap']. "
            f"The worst is at {candidates[worst.candidate]}. {worst.uncertified}"
        )
        warnings.warn(message, UncertifiedWarning, stacklevel=_CALLER)


def _report_no_sharing(trials: list[Trial]) -> None:
    fitted = [trial for trial in trials if trial.error is None]
    if any(trial.shared for trial in fitted) or len({trial.candidate for trial in fitted}) < 2:
        return
    if all(math.isnan(trial.gap) for trial in fitted):
        cause = (
            "It saw no fit of one of svmqp's estimators, so widest_gap is NaN. Use one of them, "
            "and set n_jobs on the search and not on the model."
        )
    else:
        cause = (
            "Fits share work when the same rows reach the SVM with the same kernel. Vary C, and "
            "give any random step a random_state."
        )
    message = f"PathSearchCV could share no work, so it fitted as GridSearchCV does. {cause}"
    warnings.warn(message, UserWarning, stacklevel=_CALLER)
