"""``smo`` on enough rows for working sets, shrinking, the cache and the compiled tiles."""

from functools import cache

import numpy as np
import pytest
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from svmqp import Problem, solve
from svmqp._kernels.columns import Columns
from tests.cases import (
    BUILT_IN,
    assert_same_optimum,
    calls_of,
    csr,
    frozen,
    scattered,
    true_objective,
)
from tests.reference import PENALTIES, blobs, gram

X, y = scattered(2000, 30, filled=0.2)
NEW, _ = scattered(300, 30, filled=0.2, seed=1)
SHAPE = {"gamma": 0.05, "degree": 2, "coef0": 1.0}


@pytest.fixture(autouse=True)
def no_problem_is_small(monkeypatch):
    """The compiled loop has tests of its own. This gives ``smo``'s rounds these few rows."""
    monkeypatch.setattr("svmqp._costs.MOST_COMPILED_ROWS", 0)


def rbf(A, B):
    return gram(A, B, "rbf", **SHAPE)


@cache
def libsvm(kernel):
    """K, the dual value that SVC reaches, and its scores on new rows."""
    model, K = SVC(kernel=kernel, tol=1e-7, **SHAPE).fit(X, y), gram(X, X, kernel, **SHAPE)
    beta, support = model.dual_coef_[0], model.support_
    value = np.abs(beta).sum() - beta @ K[np.ix_(support, support)] @ beta / 2
    return K, value, model.decision_function(NEW)


#: The kernel for SVC, the kernel for svmqp, and how svmqp is given the rows.
INPUTS = {
    "dense": ("rbf", "rbf", np.asarray),
    "read_only": ("rbf", "rbf", frozen),
    "sparse_32": ("rbf", "rbf", csr),
    "sparse_64": ("rbf", "rbf", lambda A: csr(A, np.int64)),
    "sparse_read_only": ("rbf", "rbf", lambda A: frozen(csr(A))),
    "sparse_wide": ("rbf", "rbf", lambda A: csr(np.pad(A, ((0, 0), (0, 1000))))),
    "far_from_zero": ("rbf", "rbf", lambda A: A + 1e6),
    "poly": ("poly", "poly", np.asarray),
    "poly_sparse": ("poly", "poly", csr),
    "linear": ("linear", "linear", np.asarray),
    "precomputed": ("rbf", "precomputed", lambda A: frozen(rbf(A, X))),
    "callable": ("rbf", rbf, np.asarray),
}


@pytest.mark.parametrize("case", INPUTS)
@pytest.mark.slow
def test_smo_agrees_with_svc(case):
    theirs, ours, prepared = INPUTS[case]
    K, value, scores = libsvm(theirs)
    solution = solve(Problem(prepared(X), y, kernel=ours, **SHAPE), "smo", tol=1e-8)
    assert solution.status == "certified"
    assert value <= solution.certificate.primal
    assert solution.certificate.dual == pytest.approx(value, rel=1e-7)
    assert true_objective(solution, "l1", K) == pytest.approx(solution.certificate.primal, rel=1e-9)
    assert solution.decision_function(prepared(NEW)) == pytest.approx(scores, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_penalty_is_certified_through_working_sets(name):
    rows, labels = blobs(1100, 4, distance=9 if name == "hard" else 3)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(labels))
    problem = Problem(rows, labels, PENALTIES[name][0], 0.1, "rbf", sample_weight=weights, **SHAPE)
    solution = solve(problem, "smo")
    assert solution.status == "certified"
    value = true_objective(solution, name, rbf(rows, rows))
    assert solution.certificate.dual <= value <= solution.certificate.primal


@pytest.mark.slow
@pytest.mark.parametrize("name", ["l1", "squared_sum", "sigma_1.5"])
@pytest.mark.parametrize("cache_size", [1e-6, 0.5])
def test_a_tiny_cache_gives_the_same_optimum(name, cache_size, monkeypatch):
    monkeypatch.setattr("svmqp._costs.KEEPING", 0.0)
    C = 0.01 if name == "squared_sum" else 3
    problem = Problem(X[:1200], y[:1200], PENALTIES[name][0], C, "rbf", **SHAPE)
    roomy = solve(problem, "smo")
    products = calls_of(monkeypatch, Columns, "times")
    cramped = solve(problem, "smo", cache_size=cache_size)
    assert max(columns.space.nbytes for columns, *_ in products) <= cache_size * 2**20 / 2
    assert_same_optimum(cramped, roomy)
    value = true_objective(cramped, name, libsvm("rbf")[0][:1200, :1200])
    assert value == pytest.approx(cramped.certificate.primal, rel=1e-9)


def test_rows_that_were_set_aside_still_count_in_the_objective(monkeypatch):
    products = calls_of(monkeypatch, Columns, "times")
    solution = solve(Problem(X, y, C=10, kernel="rbf", **SHAPE), "smo")
    assert min(columns.height for columns, *_ in products) < len(y) / 2
    assert solution.status == "certified"
    value = true_objective(solution, "l1", libsvm("rbf")[0])
    assert value == pytest.approx(solution.certificate.primal, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("solver", "kernel", "name", "rows"),
    [
        ("smo", "rbf", "l1", 2000),
        ("smo", "rbf", "squared_hinge", 1200),
        ("smo", "poly", "squared_sum", 1200),
        ("smo", "rbf", "squared_hinge", 420),  # Few enough to be polished.
        ("coordinate", "linear", "l1", 2000),
    ],
)
def test_every_run_gives_the_same_bits_on_one_thread_or_two(solver, kernel, name, rows):
    problem = Problem(X[:rows], y[:rows], name, 0.1, kernel, **SHAPE)
    runs = []
    for threads in (2, 2, 1):
        with threadpool_limits(threads):
            solution = solve(problem, solver)
        runs.append((solution.beta.tobytes(), solution.b, solution.certificate))
    assert runs[0] == runs[1]
    assert runs[0] == runs[2]


@pytest.mark.parametrize(("nu", "tube_closes"), [(0.9, True), (1e-4, False)])
def test_nu_regression_at_a_large_C_is_first_tried_without_a_tube(nu, tube_closes):
    rows, targets = X[:60], np.sin(X[:60].sum(axis=1))
    problem = Problem(rows, targets, C=1e3, kernel="rbf", gamma=1.0, task="regression", nu=nu)
    solution = solve(problem, "smo")
    assert_same_optimum(solution, solve(problem, "interior"))
    assert (np.abs(solution.predict(rows) - targets).max() < 1e-4) == tube_closes
