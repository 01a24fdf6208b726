"""The optimum between two models, where the total slack jumps as δ passes its root.

Under ‖w‖₁ and a loss made of lines, the problem at each δ is a linear program. Its solution stays
at one vertex for a range of δ, and then jumps to the next. If δ = C·F′(u) is met within such a
jump, no δ gives the optimum, which lies on the edge between the two vertices.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize_scalar

from svmqp._penalties import elastic_net
from svmqp._problem.problem import Problem


class Blending:
    """Keeps the last model on each side of the root, with the margins that it reaches."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.sides: dict[bool, tuple[np.ndarray, np.ndarray]] = {}

    def best(self, w: np.ndarray, margins: np.ndarray, delta: float) -> np.ndarray:
        """The best model between this one, found at ``delta``, and the last on the other side."""
        problem = self.problem
        is_too_small = delta < problem.C * problem.penalty.F.slope(problem.total_slack(margins))
        self.sides[is_too_small] = w, margins
        if len(self.sides) < 2:
            return w
        other, other_margins = self.sides[not is_too_small]

        def objective(share: float) -> float:
            slack = problem.total_slack(margins + share * (other_margins - margins))
            return elastic_net.value(w + share * (other - w), problem.l1_ratio) + problem.cost(
                slack
            )

        found = minimize_scalar(objective, bounds=(0, 1), method="bounded", options={"xatol": 1e-9})
        return w + found.x * (other - w) if found.fun < objective(0.0) else w
