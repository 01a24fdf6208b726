"""A slice of the sweep of awkward problems, whose small fits are checked in 60 digits."""

import pytest

from benchmarks.sweep import FAULTS, trial
from tests.cases import needs_long_double

SLOW = {0, 4, 5, 6, 7, 9, 14, 16, 17, 20, 21, 24, 30, 33, 34, 37, 43, 46, 49, 50, 55, 56, 57}
SLOW |= {62, 66, 72, 76, 79, 82, 88}


@pytest.mark.parametrize("seed", sorted(set(range(90)) - SLOW))
def test_no_fit_crashes_hangs_or_claims_too_much(seed):
    result = trial(seed)
    assert result.outcome not in FAULTS, result.detail


@needs_long_double
@pytest.mark.parametrize("seed", [136, 669, 1430, 1507, 1884])
def test_long_sums_certify_fits_whose_float64_sums_round_too_much(seed, monkeypatch):
    result = trial(seed)
    assert (result.outcome, result.checked) == ("certified", True), result.detail
    monkeypatch.setattr("svmqp._kernels.gram._LONG_ENTRIES", 0)
    assert trial(seed).outcome == "warned"
