"""On separable rows the slack vanishes at a finite δ, and the search on δ must still settle."""

from functools import cache

import pytest

from svmqp import General, Huber, Power, Problem, solve
from svmqp._solvers.delta import DeltaSteering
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


def test_delta_comes_down_although_rough_solves_made_the_slack_look_steep():
    steering = DeltaSteering(Problem([[-1.0], [1.0]], [-1, 1], "squared_sum", 1e4))
    for delta, rough_slack in [(7.32, 0.0), (7.3, 10.0), (7.3001, 0.0)]:
        delta = steering.step(delta, rough_slack)
    for _ in range(25):  # In truth u = 0.1·(7.3 − δ), and δ = C·u at 7.2927.
        delta = steering.step(delta, max(0.1 * (7.3 - delta), 0.0))
    assert delta == pytest.approx(7300 / 1001, rel=1e-6)


def test_a_line_that_rough_solves_made_too_steep_does_not_hold_delta_back():
    steering = DeltaSteering(Problem([[-1.0], [1.0]], [0, 1], "squared_sum", C=1e4))
    for rough in [(4.2141738, 0.0), (2.1, 98.8), (4.2141648, 0.0356)]:
        delta = steering.step(*rough)
    for _ in range(8):
        delta = steering.step(delta, 0.45 * max(4.228 - delta, 0))
    assert delta == pytest.approx(4.228 * 4500 / 4501, rel=1e-7)  # There δ = C·u.
