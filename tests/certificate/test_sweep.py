"""A slice of the sweep of awkward problems, each held to the second judge."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.sweep import trials
from benchmarks.sweep.existence import has_no_model
from benchmarks.sweep.false_bounds import BATCH, false_bounds, fit_problem
from benchmarks.sweep.families import FAMILIES, case
from benchmarks.sweep.intervals import Intervals, compare_intervals
from benchmarks.sweep.trials import Verdict, trial
from svmqp._verify.bounds import enclose
from tests.cases import needs_long_double

SEEDS = dict.fromkeys(FAMILIES, 8) | {"general": 90, "large": 2, "many_classes": 3}
SLOW = {
    "general": {0, 4, 9, 16, 17, 20, 21, 34, 37, 43, 49, 50, 51, 56, 57, 63, 66, 72, 82},
    "no_intercept": {4},
    "large": {0, 1},
    "estimators": {2},
}
#: A seed that is in neither of these must be certified.
UNSOLVABLE = {
    "general": {11, 19, 26, 69},
    "nu_svc": {0, 1, 2, 3, 6},
    "many_classes": {2},
    "no_intercept": {1},
    "sparse_weights": {2},
    "estimators": {7},
}
MAY_MISS = {
    "general": {16, 43, 50, 57, 63},
    "clusters": {3},
    "offsets": {3, 4, 6, 7},
    "regression": {1, 3, 6},
    "nu_svc": {5},  # Its w is lost in rounding, so the refusal cannot be proven.
    "nu_svr": {7},
    "cancelling": {0, 4},
    "constraints": {1},
    "large": {0},
    "estimators": {2},
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "seed"),
    [
        pytest.param(family, seed, marks=[pytest.mark.slow] * (seed in SLOW.get(family, ())))
        for family, count in SEEDS.items()
        for seed in range(count)
    ],
)
def test_no_fit_crashes_claims_too_much_or_loses_its_certificate(family, seed):
    if seed in MAY_MISS.get(family, ()):
        result = trial(family, seed, time_limit=2)
        assert result.outcome not in trials.FAULTS, result.detail
    else:
        result = trial(family, seed, time_limit=120)
        wanted = Verdict.NO_MODEL if seed in UNSOLVABLE.get(family, ()) else Verdict.CERTIFIED
        assert result.outcome == wanted, result.detail


@pytest.mark.slow
@needs_long_double
@pytest.mark.parametrize("seed", [136, 669, 1430, 1507, 1884])
def test_long_sums_certify_fits_whose_float64_sums_round_too_much(seed):
    result = trial("general", seed, time_limit=60)
    assert result.outcome == "certified", result.detail


def test_a_gap_that_leaves_out_a_constant_holds_at_its_own_dual_point():
    result = trial("losses", 100424, time_limit=60)
    assert result.outcome == Verdict.CERTIFIED, result.detail


def test_an_interior_point_whose_products_underflow_ends_with_a_warning():
    result = trial("estimators", 100520, time_limit=60)
    assert result.outcome in (Verdict.WARNED, Verdict.CERTIFIED), result.detail


def test_the_trivial_lower_bound_allows_for_the_rounding_of_a_constant():
    result = trial("losses", 483, time_limit=60)
    assert result.outcome == Verdict.CERTIFIED, result.detail


def test_a_bound_on_a_kink_of_the_conjugate_is_confirmed():
    result = trial("losses", 70182, time_limit=60)
    assert result.outcome == Verdict.CERTIFIED, result.detail


def test_the_sweep_sees_each_kind_of_false_claim():
    (fitted,) = fit_problem(case("general", 1), "auto", 60)
    proven = enclose(fitted.claim)
    assert not list(false_bounds(fitted))
    for change, words in [
        ({"dual": np.nextafter(proven.dual, np.inf)}, "lower bound"),
        ({"primal": np.nextafter(proven.primal, 0)}, "objective"),
        ({"relative_gap": proven.relative_gap / 2}, "gap"),
    ]:
        false = replace(fitted, certificate=replace(fitted.certificate, **change))
        assert words in next(false_bounds(false))
    false = replace(fitted, scores=lambda X: fitted.scores(X) / (1 + (len(X) == 1)))
    assert "single rows" in next(false_bounds(false))


def test_the_sweep_sees_intervals_that_are_too_narrow(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 0] + np.sin(9 * X[:, 1]) > 0
    arguments = {"X": X, "y": y, "sample_weight": None, "kernel": "rbf", "solver": "interior"}
    assert compare_intervals(arguments) == Intervals.MEET
    monkeypatch.setattr("svmqp._training.subproblems.radii_of", lambda *given: (0.0, 0.0))
    assert compare_intervals(arguments) == Intervals.APART


@pytest.mark.slow
def test_the_sweep_reaches_the_batched_route():
    result = trial("many_classes", 3, time_limit=120)
    assert result.outcome == Verdict.CERTIFIED, result.detail
    assert BATCH in result.routes


XOR = {"X": np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]]), "y": np.array([-1, -1, 1, 1])}
LINE = {"X": np.array([[0.0], [1], [2]]), "y": np.array([0.0, 1, 0]), "task": "regression"}
NEARLY_XOR = XOR | {"X": np.array([[0.0, 0], [0.5, np.nextafter(0.5, 0)], [0, 1], [1, 0]])}


@pytest.mark.parametrize(
    ("arguments", "exists"),
    [
        (XOR, False),
        (NEARLY_XOR, True),
        (XOR | {"penalty": "l1"}, True),
        (XOR | {"kernel": "rbf"}, True),
        (XOR | {"kernel": "poly", "degree": 2, "coef0": 1.0}, True),
        (XOR | {"nu": 0.5}, False),
        (NEARLY_XOR | {"nu": 0.5}, True),
        (XOR | {"nu": 0.6, "kernel": "rbf", "y": np.array([-1, 1, 1, 1])}, False),
        (LINE | {"epsilon": 0.49}, False),
        (LINE | {"epsilon": 0.5}, True),
    ],
)
def test_a_refusal_is_confirmed_only_where_no_model_exists(arguments, exists):
    usual = {"penalty": "hard", "kernel": "linear", "sample_weight": None}
    assert has_no_model(usual | arguments) != exists
