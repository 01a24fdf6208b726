"""``coordinate`` on sparse rows that are both many and wide."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

from svmqp import Problem, UnsupportedProblem, solve
from tests.cases import assert_same_optimum, csr, frozen, true_objective
from tests.reference import PENALTIES


def text(n, d, words=12):
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(n), words), (d * rng.random(n * words) ** 4).astype(int)
    X = csr(sp.coo_array((rng.random(n * words) / 2, places), shape=(n, d)))
    return X, np.where(X @ rng.normal(size=d) + 0.3 * rng.normal(size=n) > 0.5, 1.0, -1.0)


@pytest.mark.parametrize("name", ["hard", "l1", "squared_sum", "squared_hinge", "huber"])
def test_coordinate_agrees_with_interior(name):
    X, y = text(300, 2000)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    problem = Problem(X, y, PENALTIES[name][0], 0.5, sample_weight=weights)
    solution = solve(problem, "coordinate")
    assert_same_optimum(solution, solve(problem, "interior"))
    assert true_objective(solution, name) == pytest.approx(solution.certificate.primal, rel=1e-9)


@pytest.mark.parametrize("prepared", [frozen, lambda X: csr(X, np.int64)], ids=["read_only", "64"])
@pytest.mark.slow
def test_the_storage_of_the_rows_changes_nothing(prepared):
    X, y = text(300, 2000)
    plain, other = (solve(Problem(rows, y), "coordinate") for rows in (X, prepared(X)))
    assert np.array_equal(plain.w, other.w)


def test_large_text_is_certified_with_neither_dense_rows_nor_a_system():
    solve(Problem(*text(50, 100)), "coordinate")  # The compiler's memory is not the fit's.
    X, y = text(8000, 50_000)
    tracemalloc.start()
    try:
        solution = solve(Problem(X, y))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (solution.solver, solution.status) == ("coordinate", "certified")
    assert true_objective(solution, "l1") == pytest.approx(solution.certificate.primal, rel=1e-9)
    assert peak < 30 * 2**20  # K would take 488 MB.


def test_a_kernel_is_refused_and_smo_is_offered():
    with pytest.raises(UnsupportedProblem, match=r"needs the linear kernel.*smo"):
        solve(Problem(*text(50, 100), kernel="rbf"), "coordinate")
