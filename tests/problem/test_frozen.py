"""Nothing that a caller or a solver does can reach the problem that the certificate judges by."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

from svmqp import SVM, Attempt, General, InputError, Point, Power, Problem, primal, solve
from tests.reference import blobs, gram

X, y = blobs(60)
STORAGE = pytest.mark.parametrize("storage", [np.array, sp.csr_array], ids=["dense", "sparse"])


def values_of(matrix):
    return matrix.data if sp.issparse(matrix) else matrix


@STORAGE
@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_changing_the_callers_arrays_changes_no_problem_and_no_solution(kernel, storage):
    rows = gram(X, X, "rbf") if kernel == "precomputed" else X
    given, labels, weights = storage(rows), y.copy(), np.ones(60)
    problem = Problem(given, labels, kernel=kernel, sample_weight=weights)
    before = solve(problem)
    scores = before.decision_function(rows)
    for array in (values_of(given), labels, weights):
        array *= -3
    assert solve(problem).certificate == before.certificate
    assert np.array_equal(before.decision_function(rows), scores)


@STORAGE
@pytest.mark.parametrize("again", [lambda p: p, lambda p: pickle.loads(pickle.dumps(p))])
def test_a_problem_refuses_to_be_written_to(storage, again):
    problem = again(Problem(storage(X), y, General(Power(2)), kernel="rbf"))
    for array in (values_of(problem.X), problem.y, problem.weights, problem.margins, problem.rows):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 2
    with pytest.raises(AttributeError, match=r"cannot change.*replace"):
        problem.C = 2.0
    with pytest.raises(AttributeError, match="cannot change"):
        problem.penalty.F.p = 3


def test_a_sparse_problem_keeps_its_arrays_when_they_are_swapped():
    problem = Problem(sp.csr_array(X), y)
    problem.X.data = problem.X.data * 2
    assert np.array_equal(problem.X.toarray(), X)


def test_cached_products_are_read_only():
    matrix = Problem(X, y, kernel="rbf").gram.with_cache(2**20)
    expansion = matrix.expand(y)
    for array in (expansion.scores, expansion.score_error, matrix.diagonal, matrix.lengths):
        with pytest.raises(ValueError, match="read-only"):
            array *= 2


def scale_weights(problem):
    ceiling = problem.weights
    ceiling *= problem.C


def scale_rows(problem):
    values_of(problem.X)[:] *= 0.1


def set_C(problem):
    problem.C = 100.0


@STORAGE
@pytest.mark.filterwarnings("ignore::svmqp.UncertifiedWarning")
@pytest.mark.parametrize("slip", [scale_weights, scale_rows, set_C])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_solver_that_changes_its_problem_gets_no_false_proof(slip, kernel, storage):
    class Slipping:
        def refusal(self, problem, form):
            slip(problem)

        def run(self, problem, form, limits):
            slip(problem)
            settings = {"C": problem.C, "kernel": problem.kernel, "sample_weight": problem.weights}
            found = solve(Problem(problem.X, problem.y, **settings))
            return Attempt(Point(w=found.w, lam=found.lam))

    given = storage(X)
    right = SVM(C=10, kernel=kernel).fit(given, y).certificate_
    proof = SVM(C=10, kernel=kernel, solver=Slipping()).fit(given, y).certificate_
    assert proof.dual <= right.primal and right.dual <= proof.primal
    assert np.array_equal(sp.csr_array(given).toarray(), X)


def test_a_solution_does_not_share_the_solvers_arrays():
    found = solve(Problem(X, y))
    w, lam = found.w.copy(), found.lam.copy()

    class Keeping:
        def refusal(self, problem, form):
            return None

        def run(self, problem, form, limits):
            return Attempt(Point(w=w, b=found.b, lam=lam))

    solution = solve(Problem(X, y), Keeping(), polish=False)
    w *= 0
    lam *= 0
    assert np.array_equal(solution.decision_function(X), found.decision_function(X))
    assert solution.lam.any()


def test_a_kernel_that_writes_to_its_arguments_changes_nothing():
    def careless(A, B):
        A *= 2
        return A @ B.T

    found = solve(Problem(X, y, kernel=careless)).certificate
    assert found.primal == pytest.approx(solve(Problem(X * 2**0.5, y)).certificate.primal)


@pytest.mark.slow
def test_a_fit_does_not_copy_its_rows_or_lock_them():
    rows, labels = blobs(100_000, 80, distance=4)
    tracemalloc.start()

    SVM(C=0.01).fit(rows, labels)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes
    assert rows.flags.writeable


def test_cvxpys_problem_is_named_when_it_is_passed_for_ours():
    with pytest.raises(InputError, match="not cvxpy's Problem"):
        solve(primal(Problem(X, y)).program)
