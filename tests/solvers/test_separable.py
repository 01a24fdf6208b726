"""On separable rows the slack vanishes at a finite δ, and the search on δ must still settle."""

from functools import cache

import pytest

from svmqp import General, Huber, Power, Problem, solve
from tests.cases import assert_same_optimum, scattered

SETUPS = {
    "smo": (scattered(300, 30), {"kernel": "rbf", "gamma": 0.05}),
    "coordinate": (scattered(150, 600, filled=0.05, seed=1), {}),
    "osqp": (scattered(40, 60), {}),
}
PENALTIES = {
    "squared_sum": "squared_sum",
    "cube": General(Power(3)),
    "power_1.5": General(Power(1.5)),
    "huber": General(Huber(5)),
}


@cache
def hard_margin(solver):
    (X, y), kernel = SETUPS[solver]
    return solve(Problem(X, y, "hard", **kernel), "interior")


@pytest.mark.parametrize("C", [30, 1e3, 1e8])
@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("solver", SETUPS)
@pytest.mark.slow
def test_delta_settles_below_the_hard_margins_largest_multiplier(solver, name, C):
    (X, y), kernel = SETUPS[solver]
    problem = Problem(X, y, PENALTIES[name], C, **kernel)
    solution = solve(problem, solver)
    assert_same_optimum(solution, solve(problem, "interior"))
    assert solution.delta <= 1.01 * hard_margin(solver).lam.max()


def test_a_long_step_of_delta_does_not_overflow_the_slack_when_sigma_is_near_one():
    problem = Problem(*scattered(900, 30), General(Power(2), 1.01), 30, "rbf", gamma=0.05)
    assert solve(problem, "smo").status == "certified"
