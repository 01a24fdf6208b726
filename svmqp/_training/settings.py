"""Every estimator's parameters in one vocabulary, so that one routine can fit them all."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of
from svmqp._driver.summary import PairSummary, Summary
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import KernelLike
from svmqp._penalties.penalties import PenaltyLike, resolve_penalty
from svmqp._problem.tasks import MEDIAN, TASKS
from svmqp._solvers.contract import Limits
from svmqp._solvers.registry import SolverLike, is_auto, resolve_solver
from svmqp._validation import flag, number, whole

#: The task of each of scikit-learn's types of estimator.
_TASK_NAMES = {
    "classifier": "classification",
    "regressor": "regression",
    "outlier_detector": "one_class",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """As the user gave them, unchecked. An estimator that lacks one gets the default here."""

    task: str = "classification"
    penalty: PenaltyLike = "l1"
    C: float = 1.0
    nu: float | None = None
    epsilon: float = 0.1
    quantile: float = MEDIAN
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    #: None if any intercept is free, as in LIBSVM. A number states LIBLINEAR's problem, whose
    #: intercept is the weight of a constant feature of this value. 0 is that problem without one.
    bias: float | None = None
    constraints: Any = None
    kernel: KernelLike = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    class_weight: Mapping[Any, float] | str | None = None
    multi_class: str = "ovo"
    solver: SolverLike = "auto"
    form: str = "auto"
    tol: float = 1e-6
    time_limit: float | None = None
    max_iter: int = -1
    solver_options: Mapping[str, Any] | None = None
    cache_size: float = DEFAULT_CACHE_SIZE
    n_jobs: int | None = None
    verbose: bool = False
    probability: bool = False
    random_state: Any = None
    #: As in scikit-learn, C = inf is the hard margin, and "scale" and "balanced" ignore weights.
    follows_sklearn: bool = True

    @property
    def is_constrained(self) -> bool:
        given = self.constraints
        return bool(given) if isinstance(given, list | tuple | None) else True

    @property
    def has_free_intercept(self) -> bool:
        return self.fit_intercept if self.bias is None else False

    @property
    def reports_iterations(self) -> bool:
        """Whether the estimator has ``n_iter_``, as every twin of scikit-learn's does."""
        return self.follows_sklearn or self.bias is not None

    @property
    def has_rho(self) -> bool:
        """Whether there is a second offset."""
        return self.nu is not None and TASKS[self.task].is_two_sided

    def limits(self) -> Limits:
        """Check the settings that bound a solver's work. The time limit starts now."""
        jobs = self.n_jobs
        if not (jobs is None or (isinstance(jobs, Integral) and jobs)):
            raise InputError(f"n_jobs must be a count, or -1 for all cores, not {jobs!r}.")
        number("cache_size", self.cache_size, above=0)
        options = self.solver_options
        max_iter = whole("max_iter", self.max_iter, least=-1)
        if max_iter >= 0:
            solver = None if is_auto(self.solver) else resolve_solver(self.solver)
            options = {getattr(solver, "iteration_option", None) or "max_iter": max_iter}
        return limits_of(self.tol, self.time_limit, options)

    def summary(
        self, penalty: str, kernel: str, pairs: Sequence[PairSummary], mu: np.ndarray | None
    ) -> Summary:
        """The summary of a fit that has taken these settings."""
        has_epsilon = TASKS[self.task].has_targets and self.nu is None
        return Summary(
            penalty,
            float(self.C),
            kernel,
            pairs,
            task=self.task,
            nu=None if self.nu is None else float(self.nu),
            epsilon=float(self.epsilon) if has_epsilon else None,
            fit_intercept=bool(self.fit_intercept),
            constraints=0 if mu is None else mu.shape[1],
            quantile=float(self.quantile),
            l1_ratio=float(self.l1_ratio),
        )


_PARAMETERS = [field.name for field in fields(Settings) if field.name != "bias"]


def settings_of(model: Any, **changes: Any) -> Settings:
    """The settings of one of our estimators, or of its twin in scikit-learn."""
    given = {name: _widened(getattr(model, name)) for name in _PARAMETERS if hasattr(model, name)}
    is_ours = hasattr(model, "_task")
    given["task"] = model._task.name if is_ours else _TASK_NAMES[get_tags(model).estimator_type]
    given["follows_sklearn"] = getattr(model, "_follows_sklearn", True)
    given["probability"] = wants_probabilities(model)
    if hasattr(model, "_own_settings"):
        given |= model._own_settings()
    settings = Settings(**given | changes)
    unbounded = isinstance(settings.C, Real) and math.isinf(settings.C) and settings.C > 0
    if unbounded and settings.follows_sklearn and settings.nu is None:
        resolve_penalty(settings.penalty)  # Every penalty has this limit, but it must be one.
        return replace(settings, penalty="hard", C=1.0)
    return settings


def _widened(value: Any) -> Any:
    """A NumPy float as a float64, since a float32 would narrow all arithmetic that it entered."""
    return float(value) if isinstance(value, np.floating) else value


def wants_probabilities(model: Any) -> bool:
    given = getattr(model, "probability", False)
    if isinstance(given, str) and given == "deprecated":  # scikit-learn's default.
        return False
    return flag("probability", given)
