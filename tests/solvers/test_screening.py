"""Tall linear problems: leaving rows out on the way changes nothing in the answer."""

import math

import numpy as np
import pytest

from svmqp import Problem, UncertifiedWarning, solve
from svmqp._solvers.interior import screening
from svmqp._solvers.interior import solver as interior
from tests.cases import assert_same_optimum, calls_of, csr, scattered, true_objective
from tests.reference import PENALTIES

N = 8000


def tall(shape, name="l1", C=1.0):
    X, y = scattered(N, 6, filled=0.25 if shape == "sparse" else 1.0, noise=0.15)
    rng, weights = np.random.default_rng(1), None
    match shape:
        case "rare":
            y = np.where(X[:, 0] + 0.3 * rng.normal(size=N) > 3, 1.0, -1.0)
        case "one_positive":
            y = np.where(np.arange(N) == 17, 1.0, -1.0)
        case "weights":
            weights = 10 ** rng.uniform(-2, 2, N)
        case "sparse":
            X = csr(X)
        case "sorted":
            order = np.lexsort([X[:, 0], y])
            X, y = X[order], y[order]
        case "repeated":
            X = np.sign(X)
        case "noise":
            y = rng.permutation(y)
        case "apart":
            y = np.sign(X[:, 0])
            X[:, 0] += 0.05 * y
    return Problem(X, y, PENALTIES[name][0], C, sample_weight=weights)


def whole(problem, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(screening, "_FEWEST_ROWS", math.inf)
        return solve(problem, "interior", "primal")


def screened_sizes(problem, name, monkeypatch):
    """The rows in each solve on the way to an answer, which must be that of the whole problem."""
    expected, runs = whole(problem, monkeypatch), calls_of(monkeypatch, interior, "_follow_path")
    solution = solve(problem, "interior", "primal")
    assert_same_optimum(solution, expected)
    assert true_objective(solution, name) == pytest.approx(solution.certificate.primal, rel=1e-9)
    # The objective is strongly convex in w, so the gaps bound the distance.
    reach = sum(math.sqrt(2 * each.certificate.gap) for each in (solution, expected))
    assert np.linalg.norm(solution.w - expected.w) <= reach
    return [part.n for part, *_ in runs]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "name", "C"),
    [
        ("plain", "l1", 1),
        ("plain", "l1", 1e4),
        ("rare", "l1", 1),
        ("weights", "l1", 1),
        ("sparse", "l1", 1),
        ("sorted", "l1", 1),
        ("plain", "squared_sum", 0.01),
        ("weights", "huber", 1),
        ("plain", "squared_hinge", 1),
        ("weights", "sigma_1.5", 1),
        ("rare", "power_2_sigma_2", 1),
        ("apart", "hard", 1),
    ],
)
def test_screening_finds_the_optimum_without_a_solve_on_all_rows(shape, name, C, monkeypatch):
    assert max(screened_sizes(tall(shape, name, C), name, monkeypatch)) < N


@pytest.mark.parametrize(
    ("shape", "name", "C"),
    [
        ("one_positive", "l1", 1),
        ("repeated", "l1", 1),
        ("noise", "l1", 1),
        ("noise", "squared_hinge", 1),
        ("plain", "l1", 1e-7),
    ],
)
def test_with_most_rows_near_the_margin_the_answer_is_still_right(shape, name, C, monkeypatch):
    assert min(screened_sizes(tall(shape, name, C), name, monkeypatch)) < N


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "solves"), [("l1", 0), ("l1", 1), ("l1", 2), ("squared_sum", 2), ("squared_hinge", 1)]
)
def test_time_that_runs_out_between_bands_leaves_true_bounds(name, solves, monkeypatch):
    problem = tall("plain", name)
    optimum = solve(problem).certificate
    runs = calls_of(monkeypatch, interior, "_follow_path")
    monkeypatch.setattr(interior.Limits, "seconds_left", lambda _: 0 if len(runs) > solves else 1)
    with pytest.warns(UncertifiedWarning, match="time limit"):
        solution = solve(problem, "interior", time_limit=1)
    assert len(runs) == solves + 1
    assert true_objective(solution, name) == pytest.approx(solution.certificate.primal, rel=1e-9)
    assert solution.certificate.dual <= optimum.primal


def test_max_iter_counts_all_the_solves_and_changes_nothing_until_it_is_reached():
    problem = tall("plain")
    free = solve(problem, "interior", "primal")
    spare = solve(problem, "interior", "primal", solver_options={"max_iter": free.iterations + 1})
    np.testing.assert_array_equal(spare.w, free.w)
    most = free.iterations // 2
    with pytest.warns(UncertifiedWarning, match="iterations"):
        short = solve(problem, "interior", "primal", solver_options={"max_iter": most})
    assert short.iterations == most
    assert short.certificate.dual <= free.certificate.primal
