"""A solution's optimality conditions, constraint by constraint."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._problem.problem import Problem


def kkt_table(problem: Problem, columns: dict[str, Any], kinds: dict[int, str]) -> Any:
    """``kinds`` has the kind of each support vector, by its position among the problem's rows."""
    import pandas as pd

    positions = problem.unfold(np.arange(len(problem.rows)))
    stated = {"y": problem.y.astype(int)}
    for name, values in (("weight", problem.weights), ("wanted", problem.margins)):
        if (values != 1).any():
            stated[name] = values
    table = pd.DataFrame(stated | columns, pd.Index(problem.rows[positions], name="row"))
    # Of a regression's two constraints for a row, only one with a multiplier supports the fit.
    table["kind"] = [
        kinds.get(position, "not_support") if lam else "not_support"
        for position, lam in zip(positions.tolist(), table["lam"], strict=True)
    ]
    return table
