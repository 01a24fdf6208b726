import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC

from svmqp import General, InputError, Problem, solve
from tests.reference import PENALTIES, SOFT, blobs, blobs_for, gram, objective

TWO_POINTS = [[-1.0], [1.0]], [-1, 1]
X, y = blobs()
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, len(y))

routes = pytest.mark.parametrize(
    ("solver", "form"), [("auto", "auto"), ("clarabel", "primal"), ("clarabel", "dual")]
)


@routes
def test_xor_has_equal_multipliers(solver, form):
    """Haykin's example."""
    corners, labels = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
    problem = Problem(corners, labels, "hard", kernel="poly", gamma=1, degree=2, coef0=1)
    solution = solve(problem, solver, form)
    assert solution.lam == pytest.approx([1 / 8] * 4, rel=1e-9)
    assert solution.certificate.primal == pytest.approx(1 / 4, rel=1e-9)
    assert solution.decision_function([[2, 3]]) == pytest.approx(-2 * 3)
    assert (solution.w, solution.delta, solution.gamma) == (None, None, None)


@routes
@pytest.mark.parametrize("C", [1e-4, 0.1, 0.4])
def test_with_no_free_support_vector_b_is_the_middle_of_an_interval(solver, form, C):
    """Burges and Crisp's example, moved by three."""
    solution = solve(Problem([[2.0], [4.0]], [-1, 1], C=C), solver, form)
    middle, half = 3 * 2 * C, 1 - 2 * C
    assert solution.w == pytest.approx([2 * C], rel=1e-9)
    assert solution.b_interval == pytest.approx((middle - half, middle + half), abs=1e-9)
    assert solution.b == pytest.approx(middle, abs=1e-9)
    assert solution.margin == pytest.approx(1 / C)


@routes
@pytest.mark.parametrize("C", [1e-4, 0.3, 1e3])
def test_the_squared_sum_on_two_points(solver, form, C):
    solution = solve(Problem(*TWO_POINTS, "squared_sum", C), solver, form)
    assert solution.w == pytest.approx([4 * C / (1 + 4 * C)], rel=1e-8)
    assert solution.certificate.primal == pytest.approx(2 * C / (1 + 4 * C), rel=1e-8)


@routes
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_squared_sum_is_l1_at_C_equal_to_delta(solver, form, kernel):
    problem = Problem(X, y, "squared_sum", 0.1, kernel, sample_weight=WEIGHTS)
    solution = solve(problem, solver, form)
    plain = solve(problem.replace(penalty="l1", C=solution.delta))
    assert solution.delta == pytest.approx(0.1 * WEIGHTS @ solution.xi, rel=1e-7)
    assert solution.lam + solution.gamma == pytest.approx(solution.delta * WEIGHTS)
    assert solution.decision_function(X) == pytest.approx(plain.decision_function(X), abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("name", SOFT)
def test_any_F_is_the_plain_penalty_at_C_equal_to_delta(name):
    penalty, _, sigma = PENALTIES[name]
    solution = solve(Problem(X, y, penalty, 0.3))
    plain = solve(Problem(X, y, General(sigma=sigma), solution.delta))
    assert solution.w == pytest.approx(plain.w, abs=1e-6)


@routes
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_l1_agrees_with_libsvm(solver, form, kernel):
    shape = {"kernel": kernel, "gamma": 0.4, "coef0": 1.0, "degree": 2}
    theirs = SVC(C=2, tol=1e-10, **shape).fit(X, y, WEIGHTS)
    solution = solve(Problem(X, y, C=2, sample_weight=WEIGHTS, **shape), solver, form)
    new = blobs(seed=1)[0]
    assert solution.support.tolist() == sorted(theirs.support_)
    assert solution.beta[theirs.support_] == pytest.approx(theirs.dual_coef_[0], abs=1e-3)
    assert solution.b == pytest.approx(-theirs.intercept_[0], abs=1e-4)
    assert solution.decision_function(new) == pytest.approx(theirs.decision_function(new), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", PENALTIES)
def test_the_parts_of_a_solution_agree(name, kernel):
    X, y = blobs_for(name)
    problem = Problem(X, y, PENALTIES[name][0], 0.7, kernel, gamma=0.3, sample_weight=WEIGHTS)
    solution = solve(problem)
    scores = gram(X, X, kernel, gamma=0.3) @ solution.beta
    margins, norm = y * (scores - solution.b), solution.beta @ scores

    value = objective(name, 0.7, norm, margins, WEIGHTS)
    assert solution.certificate.primal == pytest.approx(value, rel=1e-7)
    assert solution.beta == pytest.approx(y * solution.lam, abs=1e-7 * solution.lam.max())
    assert solution.xi == pytest.approx(np.maximum(1 - margins, 0), abs=1e-6)
    assert solution.margin == pytest.approx(2 / np.sqrt(norm), rel=1e-6)
    assert not solution.lam[margins > 1 + 1e-6].any()


@routes
def test_support_vectors_are_sorted_by_kind(solver, form):
    # A mirrored pair of each kind, and one beyond the margin, for the optimum f(x) = x/2.
    rows = np.array([2.0, 1.0, -0.5, 5.0])
    problem = Problem(np.append(rows, -rows)[:, None], [1] * 4 + [-1] * 4, C=0.25)
    solution = solve(problem, solver, form)
    assert solution.w == pytest.approx([0.5])
    assert solution.support.tolist() == [0, 1, 2, 4, 5, 6]
    assert solution.kinds.tolist() == ["on_margin", "inside", "misclassified"] * 2


def test_a_kernel_model_predicts_from_its_support_vectors_alone():
    asked = []

    def kernel(A, B):
        asked.append(len(A) * len(B))
        return gram(A, B, "rbf")

    solution = solve(Problem(*blobs(distance=5), kernel=kernel))
    asked.clear()
    solution.decision_function(X[:3])
    assert sum(asked) == 3 * len(solution.support)
    assert len(solution.support) < solution.problem.n


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_rows_of_zero_weight_keep_their_columns_in_a_precomputed_kernel(container):
    weights, K = np.arange(len(y)) % 3, gram(X, X, "rbf", gamma=0.3)
    given = solve(Problem(container(K), y, kernel="precomputed", sample_weight=weights))
    direct = solve(Problem(X, y, kernel="rbf", gamma=0.3, sample_weight=weights))
    assert given.problem.rows.tolist() == np.flatnonzero(weights).tolist()
    scores = given.decision_function(container(K))
    assert scores == pytest.approx(direct.decision_function(X), abs=1e-7)


def test_predictions_are_the_callers_labels():
    solution = solve(Problem([[5.0], [1.0]], ["cold", "warm"]))
    assert solution.predict([[0.0], [9.0]]).tolist() == ["warm", "cold"]
    with pytest.raises(InputError, match="2 columns, and the problem has 1"):
        solution.predict([[0.0, 1.0]])


def test_a_row_on_a_one_class_boundary_is_inside():
    rows = np.random.default_rng(0).normal(size=(30, 2))
    solution = solve(Problem(rows, kernel="rbf", task="one_class", nu=0.2), tol=1e-10)
    on_boundary = solution.support[solution.kinds == "on_margin"]
    assert len(on_boundary) > 3
    assert (solution.predict(rows[on_boundary]) == 1).all()
