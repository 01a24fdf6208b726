"""What the solvers and the certificate read of a problem: the one form that every model shares."""

from __future__ import annotations

import copy
import math
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import Kernel, Matrix, read_only
from svmqp._kernels.linear import LinearGram
from svmqp._penalties.penalties import Penalty
from svmqp._problem.constraints import Constraints
from svmqp._problem.tasks import MEDIAN, TASKS

# The cached properties, which a changed problem must work out afresh.
_DERIVED = ("B", "r", "groups", "baseline")


class GeneralForm:
    """Its parts, and what follows from them. ``Problem`` checks a user's input and sets them."""

    penalty: Penalty
    C: float
    kernel: Kernel
    task: str
    nu: float | None
    epsilon: float | None
    quantile: float = MEDIAN
    l1_ratio: float = 0.0
    fit_intercept: bool
    constraints: Constraints | None
    rows: np.ndarray
    given_rows: int
    classes: Any
    targets: np.ndarray | None
    copies: int
    y: np.ndarray
    weights: np.ndarray
    margins: np.ndarray
    margin_rounding: np.ndarray | float
    gram: Gram
    #: Whether this is the ν form that ``with_budget`` makes.
    spends_budget = False
    #: Whether a classifier's wanted margins are not all 1.
    has_own_margins = False
    #: What has been taken off a regression's targets, and so must be added to every score.
    level: float = 0.0
    _X: Matrix
    _total_weight: float  # Only r reads it, so a problem without ν has none.

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            if isinstance(value, np.ndarray) and name != "_X":
                value = read_only(value.copy(), owned=True)
            vars(self)[name] = value

    def _with(self, **values: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update({name: v for name, v in vars(self).items() if name not in _DERIVED})
        other._set(**values)
        return other

    @property
    def X(self) -> Matrix:
        # A sparse matrix is a holder of three arrays, any of which could be swapped.
        return copy.copy(self._X) if sp.issparse(self._X) else self._X.view()

    @property
    def n(self) -> int:
        return self.y.shape[-1]

    @property
    def d(self) -> int:
        """The number of columns. Objects that a callable kernel compares count as one."""
        return self._X.shape[1] if self._X.ndim > 1 else 1

    @property
    def width(self) -> int:
        """The length of w, which differs from ``d`` for a polynomial on its monomials."""
        return self.linear.d if self.linear else self.d

    @cached_property
    def B(self) -> np.ndarray:
        return read_only(np.column_stack([self.y, np.ones(self.n)])[:, : len(self.r)].copy())

    @cached_property
    def r(self) -> np.ndarray:
        offsets = 1 if self.fit_intercept else 0
        if self.nu is not None and TASKS[self.task].is_two_sided:
            offsets += 1
        r = np.zeros(offsets)
        if self.nu is not None:
            r[-1] = self.C * self.nu * self._total_weight
        return read_only(r)

    @cached_property
    def groups(self) -> tuple[tuple[np.ndarray, float], ...]:
        """Bᵀλ = r, as Σ y λ = total over the constraints of each mask."""
        if len(self.r) == 2:
            half = float(self.r[1]) / 2
            return (read_only(self.y > 0), half), (read_only(self.y < 0), -half)
        return tuple((read_only(np.ones(self.n, dtype=bool)), float(total)) for total in self.r)

    @cached_property
    def baseline(self) -> float:
        """P(0), which no objective is below unless r ≠ 0."""
        return self.penalty.baseline(self.C)

    @property
    def linear(self) -> LinearGram | None:
        """``gram``, if it is held as explicit rows."""
        return self.gram if isinstance(self.gram, LinearGram) else None

    @property
    def is_native(self) -> bool:
        """Whether the native solvers take its penalty."""
        return self.penalty.has_delta or self.penalty.hard

    @property
    def has_budget(self) -> bool:
        """Whether its dual is L1's under a limit on Σλ, as for the k largest slacks."""
        return self.penalty.slack_budget < math.inf

    @property
    def is_balanced(self) -> bool:
        """Whether Σ y λ = 0, so that a shift of the rows changes only b."""
        return self.fit_intercept and TASKS[self.task].is_two_sided

    @property
    def is_homogeneous(self) -> bool:
        """Whether every wanted margin is zero, as in ν-SVC and one class. The optimum is −½‖w‖²."""
        return self.nu is not None and not (TASKS[self.task].has_targets or self.spends_budget)

    @property
    def is_scalable(self) -> bool:
        """Whether a multiple of a model that gets every sign right meets every constraint.

        The cost of its weights must also go as the square of that multiple.
        """
        is_plain = self.nu is None and self.constraints is None and not self.l1_ratio
        is_plain = is_plain and not (self.has_own_margins or self.penalty.is_signed)
        return TASKS[self.task].has_classes and is_plain

    def fold(self, values: np.ndarray) -> np.ndarray:
        """From one value for each constraint to their sum for each row."""
        if self.copies == 1:
            return values
        half = len(values) // 2
        return values[:half] + values[half:]

    def unfold(self, values: np.ndarray) -> np.ndarray:
        """From one value for each row to one for each constraint."""
        return values if self.copies == 1 else np.concatenate([values, values])

    def slacks(self, reached: np.ndarray) -> np.ndarray:
        """ξ, given the margins y <w, x> − B c that a model reaches."""
        return self.penalty.clipped(self.margins - reached)

    def total_slack(self, reached: np.ndarray) -> float:
        return self.penalty.total_slack(self.slacks(reached), self.weights)

    def cost(self, total_slack: float) -> float:
        """C·F(u), for a penalty that has a loss. The hard margin's slacks are all zero."""
        return 0.0 if self.penalty.hard else self.C * self.penalty.F.value(total_slack)

    def with_delta(self, delta: float) -> Self:
        """δ·Σ s ξ^σ in place of the penalty."""
        return self._with(penalty=self.penalty.plain(), C=delta)

    def with_gram(self, gram: Gram) -> Self:
        return self._with(gram=gram)

    def with_moved_margins(self, change: np.ndarray | float) -> Self:
        """For a solver, whose answer is then proved on this problem itself."""
        return self._with(margins=self.margins + change)

    def without_tube(self) -> Self:
        """ν-SVR with ε held at zero."""
        return self._with(nu=None, epsilon=0.0)
