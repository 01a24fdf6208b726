from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_moons

from svmqp import Point, Problem, solve
from svmqp._driver.resume import resume
from svmqp._driver.solve import limits_of, with_cache


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "solver", "last", "first"),
    [
        (0.3, "auto", "newton", "newton"),
        (0.3, "auto", "smo", "smo"),
        (0.3, "smo", "newton", "smo"),
        (0.01, "auto", "newton", "smo"),  # No row is at its bound, so nothing is left to do.
    ],
)
def test_newton_goes_first_only_where_it_was_needed_and_auto_may_choose(noise, solver, last, first):
    problem = Problem(*make_moons(400, noise=noise, random_state=0), C=100, kernel="rbf")
    before, larger, ran = solve(problem), problem.replace(C=400), []
    limits = replace(limits_of(1e-6), start=Point(lam=before.lam, delta=before.delta))
    outcome = resume(
        with_cache(larger, 10), solver, "auto", limits, lambda name, *_: ran.append(name), last
    )
    assert ran[0] == first and outcome.warning is None
    optimum = solve(larger, "interior").certificate.primal
    np.testing.assert_allclose(outcome.solution.certificate.primal, optimum, rtol=1e-6)
