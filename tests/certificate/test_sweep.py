"""A slice of the sweep of awkward problems, each held to the second judge."""

from dataclasses import replace

import numpy as np
import pytest

import svmqp
from benchmarks.families import case
from benchmarks.sweep import FAULTS, false_bounds, trial
from tests.cases import needs_long_double

SEEDS = {"general": 90}
SLOW = {"general": {0, 4, 9, 16, 17, 20, 21, 34, 37, 43, 49, 50, 51, 56, 57, 63, 66, 72, 82}}
#: Every other seed must be certified.
NOT_SEPARABLE = {"general": {11, 19, 26, 69}}
MAY_WARN = {"general": {16, 43, 50, 57, 63}}


@pytest.mark.parametrize(
    ("family", "seed"),
    [
        pytest.param(
            family,
            seed,
            marks=[pytest.mark.slow] * (seed in SLOW.get(family, ())),
        )
        for family, count in SEEDS.items()
        for seed in range(count)
    ],
)
def test_no_fit_crashes_claims_too_much_or_loses_its_certificate(family, seed):
    result = trial(family, seed, time_limit=60)
    if seed in MAY_WARN.get(family, ()):
        assert result.outcome not in FAULTS, result.detail
    else:
        wanted = "not separable" if seed in NOT_SEPARABLE.get(family, ()) else "certified"
        assert result.outcome == wanted, result.detail


@needs_long_double
@pytest.mark.parametrize("seed", [136, 669, 1430, 1507, 1884])
def test_long_sums_certify_fits_whose_float64_sums_round_too_much(seed):
    result = trial("general", seed, time_limit=60)
    assert result.outcome == "certified", result.detail


def test_the_sweep_sees_each_kind_of_false_claim(monkeypatch):
    arguments = case("general", 1)
    solution = svmqp.solve(svmqp.Problem(**arguments))
    proven = svmqp.verify(solution)
    assert not list(false_bounds(solution, arguments))
    for change, words in [
        ({"dual": np.nextafter(proven.dual, np.inf)}, "lower bound"),
        ({"primal": np.nextafter(proven.primal, 0)}, "objective"),
        ({"relative_gap": proven.relative_gap / 2}, "gap"),
    ]:
        false = replace(solution, certificate=replace(solution.certificate, **change))
        assert words in next(false_bounds(false, arguments))
    sound = svmqp.Solution.decision_function
    monkeypatch.setattr(
        svmqp.Solution, "decision_function", lambda self, X: sound(self, X) / (1 + (len(X) == 1))
    )
    assert "single rows" in next(false_bounds(solution, arguments))
