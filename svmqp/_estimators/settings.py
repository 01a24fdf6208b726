"""Every estimator's parameters in one vocabulary, so that one routine can fit them all."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from svmqp._driver.solve import DEFAULT_CACHE_SIZE
from svmqp._driver.summary import PairSummary, Summary
from svmqp._kernels.kernel import KernelLike
from svmqp._penalties.penalties import PenaltyLike, resolve_penalty
from svmqp._solvers.registry import SolverLike

TASKS = {"classifier": "classification", "regressor": "regression", "outlier_detector": "one_class"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """As the user gave them, unchecked. An estimator that lacks one gets the default here."""

    task: str = "classification"
    penalty: PenaltyLike = "l1"
    C: float = 1.0
    nu: float | None = None
    epsilon: float = 0.1
    fit_intercept: bool = True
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
    #: As in scikit-learn, C = inf is the hard margin, and "scale" and "balanced" ignore weights.
    follows_sklearn: bool = True

    @property
    def is_constrained(self) -> bool:
        given = self.constraints
        return bool(given) if isinstance(given, list | tuple | None) else True

    @property
    def has_rho(self) -> bool:
        """Whether there is a second offset."""
        return self.nu is not None and self.task != "one_class"

    def summary(
        self, penalty: str, kernel: str, pairs: Sequence[PairSummary], mu: np.ndarray | None
    ) -> Summary:
        """The summary of a fit that has taken these settings."""
        has_epsilon = self.task == "regression" and self.nu is None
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
        )


def settings_of(model: Any, **changes: Any) -> Settings:
    """The settings of one of our estimators, or of its twin in scikit-learn."""
    names = (field.name for field in fields(Settings))
    given = {name: getattr(model, name) for name in names if hasattr(model, name)}
    given["task"] = TASKS[get_tags(model).estimator_type]
    given["follows_sklearn"] = getattr(model, "_follows_sklearn", True)
    settings = Settings(**given | changes)
    unbounded = isinstance(settings.C, Real) and math.isinf(settings.C) and settings.C > 0
    if unbounded and settings.follows_sklearn and settings.nu is None:
        resolve_penalty(settings.penalty)  # Every penalty has this limit, but it must be one.
        return replace(settings, penalty="hard", C=1.0)
    return settings
