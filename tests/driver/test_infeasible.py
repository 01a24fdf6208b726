"""Hard margins and constraints that cannot hold, each beside a like case that can."""

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint

from svmqp import InputError, NotSeparableError, Problem, solve

LINE = [[1.0], [2.0], [3.0]]


def tube(epsilon, **settings):
    return Problem(LINE, [0, 1, 0], "hard", task="regression", epsilon=epsilon, **settings)


def test_a_tube_that_is_too_narrow_is_refused_with_the_width_that_it_needs():
    with pytest.raises(NotSeparableError, match=r"raise epsilon to at least 0\.5") as caught:
        solve(tube(0.49))
    assert caught.value.witness.weights == pytest.approx([0.5, 1, 0.5])
    assert solve(tube(0.51)).status == "certified"


def test_equal_rows_with_targets_too_far_apart_defeat_any_kernel():
    rows = {"X": [[0.0], [0], [1]], "y": [0, 1, 5], "kernel": "rbf", "task": "regression"}
    with pytest.raises(NotSeparableError, match="2 rows"):
        solve(Problem(penalty="hard", epsilon=0.4, **rows))
    assert solve(Problem(penalty="hard", epsilon=0.6, **rows)).status == "certified"


def test_rows_that_only_an_intercept_separates_are_refused_without_one():
    with pytest.raises(NotSeparableError, match="no intercept"):
        solve(Problem(LINE, [0, 1, 1], "hard", fit_intercept=False))
    assert solve(Problem(LINE, [0, 1, 1], "hard")).status == "certified"


def test_bounds_that_keep_w_too_short_for_the_margin_are_refused():
    with pytest.raises(NotSeparableError, match="widen the constraints"):
        solve(Problem(LINE, [0, 1, 1], "hard", constraints=[Bounds(-5, 1.99)]))
    found = solve(Problem(LINE, [0, 1, 1], "hard", constraints=[Bounds(-5, 2.01)]))
    assert found.w == pytest.approx([2])


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
def test_constraints_that_contradict_each_other_are_refused_at_any_scale(size):
    def problem(least):
        limits = [Bounds(-1e15, [size, size]), LinearConstraint([1, 1], least * size, np.inf)]
        return Problem(np.eye(2), [0, 1], constraints=limits)

    with pytest.raises(InputError, match="3 of their limits"):
        problem(2.1)
    assert len(problem(1.9).constraints.h) == 5
