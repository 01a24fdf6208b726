import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint

from svmqp import InputError, Point, Problem, certify, solve
from tests.cases import assert_same_optimum
from tests.family import data

X, t, y, _ = data()


@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**32 - 1),
    form=st.sampled_from(["primal", "dual"]),
    storage=st.sampled_from([np.asarray, sp.csr_array]),
)
def test_bounds_hold_exactly_and_other_constraints_to_their_tolerance(seed, form, storage):
    rng = np.random.default_rng(seed)
    low, high, A = -rng.random(4) / 2, rng.random(4) / 2, rng.normal(size=(2, 4))
    constraints = [Bounds(low, high), LinearConstraint(storage(A), [-0.05, 0], [0.05, 0])]
    found = solve(Problem(storage(X), y, constraints=constraints), form=form)
    assert found.status == "certified"
    assert ((low <= found.w) & (found.w <= high)).all()
    room = 1e-12 * (0.05 + np.linalg.norm(A, axis=1) * np.linalg.norm(found.w))
    assert (np.abs(A @ found.w) <= room + np.array([0.05, 0])).all()


def test_a_weight_held_at_zero_is_a_dropped_column():
    held = Problem(X, y, constraints=[Bounds([-np.inf, 0, 0, -np.inf], [np.inf, 0, 0, np.inf])])
    assert_same_optimum(solve(held), solve(Problem(X[:, [0, 3]], y)))


def test_a_hard_margin_with_constraints_meets_both():
    found = solve(Problem([[-1.0, -1], [1, 1]], [0, 1], "hard", constraints=[Bounds(-1, [0.2, 1])]))
    assert found.status == "certified" and found.margins.min() >= 1
    assert found.certificate.primal == pytest.approx((0.2**2 + 0.8**2) / 2, rel=1e-6)


def test_a_point_outside_the_constraints_is_judged_where_it_meets_them():
    free, problem = solve(Problem(X, y)), Problem(X, y, constraints=[Bounds(0, np.inf)])
    proof, best = certify(problem, Point(w=free.w, lam=free.lam)), solve(problem).certificate
    assert proof.dual <= best.primal < proof.primal


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"constraints": [Bounds(1, 2), Bounds(-1, 0)]}, "contradict"),
        ({"constraints": [Bounds(0, 1), LinearConstraint(np.ones(4), -2, -1)]}, "contradict"),
        ({"constraints": [Bounds(0, 1)], "kernel": "rbf"}, "no explicit w"),
        ({"constraints": [Bounds(np.zeros(3), 1)]}, "one number, or 4"),
        ({"constraints": [LinearConstraint(np.ones(3), 0, 1)]}, "each of the 4 features"),
        ({"constraints": [Bounds(np.nan, 1)]}, "NaN"),
        ({"constraints": [(0, 1)]}, "Bounds and LinearConstraint"),
        ({"constraints": [Bounds(0, 1)], "nu": 0.5}, "cannot be combined with nu"),
        ({"nu": 0.5, "penalty": "squared_sum"}, "L1 penalty alone"),
        ({"nu": 1.5}, "at most 1"),
        ({"task": "one_class"}, "needs nu"),
        ({"task": "regression", "epsilon": -1}, "cannot be negative"),
        ({"task": "ranking"}, "must be one of"),
    ],
)
def test_settings_that_cannot_be_met_are_refused_with_the_cause(settings, words):
    with pytest.raises(InputError, match=words):
        Problem(X, y, **settings)
