import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from svmqp import (
    Convex,
    General,
    InputError,
    Problem,
    TopK,
    UnsupportedProblem,
    dual,
    primal,
    solve,
)
from svmqp._penalties.penalties import resolve_penalty
from svmqp._solvers.conditioning import conditioned
from tests.cases import assert_same_optimum
from tests.reference import blobs

X, y = blobs(30, distance=3)


@given(
    xi=arrays(float, 6, elements=st.floats(0, 100)),
    s=arrays(int, 6, elements=st.integers(1, 3)),
    k=st.integers(1, 20),
)
def test_top_k_is_the_sum_of_the_largest_with_weights_as_copies(xi, s, k):
    value = resolve_penalty(TopK(k)).value(xi, s.astype(float), 2.0)
    assert value == pytest.approx(2 * np.sort(np.repeat(xi, s))[::-1][:k].sum(), rel=1e-13)


@pytest.mark.parametrize("form", [primal, dual])
def test_top_k_reaches_qp_solvers_as_a_qp(form):
    problem = Problem(X, y, TopK(5))
    assert form(problem).program.is_qp()
    assert solve(problem, "osqp", form.__name__).status == "certified"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own", "built_in"),
    [
        (Convex(cp.sum), "l1"),
        (Convex(cp.sum_squares), "squared_hinge"),
        (Convex(lambda xi: cp.square(cp.sum(xi)) / 2), "squared_sum"),
        (Convex(cp.max), TopK(1)),
        (Convex(lambda xi: cp.sum_largest(xi, 4)), TopK(4)),
        (Convex(lambda xi: cp.sum(cp.power(xi, 2**0.5))), General(sigma=2**0.5)),
        (TopK(1000), "l1"),
    ],
)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_convex_penalty_has_the_optimum_of_the_one_that_it_spells(own, built_in, kernel):
    assert_same_optimum(*(solve(Problem(X, y, each, 2.0, kernel)) for each in (own, built_in)))


@pytest.mark.parametrize("penalty", [TopK(1), Convex(cp.max)])
def test_only_the_rows_with_the_largest_slack_are_support_vectors(penalty):
    found = solve(Problem(*blobs(50, distance=8), penalty, C=0.1))
    assert list(found.support) == list(np.flatnonzero(found.xi > found.xi.max() - 1e-6))
    assert len(found.support) <= 4 < np.count_nonzero(found.xi)


def test_a_penalty_with_a_constant_has_its_gap_measured_above_it():
    proof = solve(Problem(X, y, Convex(cp.log_sum_exp), C=10)).certificate
    assert proof.relative_gap == pytest.approx(proof.gap / (proof.primal - 10 * np.log(30)))


@pytest.mark.parametrize("p", [1.0003, 2**0.5])
def test_an_exponent_that_cvxpy_rounds_still_gives_true_slopes(p):
    F = resolve_penalty(General(lambda u: cp.power(u, p))).F
    assert F.slope(50.0) == pytest.approx(p * 50 ** (p - 1), rel=1e-14)


@pytest.mark.parametrize(
    ("penalty", "words"),
    [
        (Convex(lambda xi: cp.sum(cp.sqrt(xi))), "not convex"),
        (Convex(lambda xi: cp.sum_squares(xi - 1)), "falls as the slack"),
        (Convex(lambda xi: cp.sum_squares(xi - cp.mean(xi))), "falls as the slack"),
        (Convex(lambda xi: cp.sum(xi) - 2 * xi[7]), "slack of row 7"),
        (Convex(cp.square), "one number"),
        (Convex(lambda xi: np.exp(xi).sum()), "cvxpy's atoms"),
        (Convex(lambda xi: cp.sum(cp.inv_pos(xi))), "not finite"),
        (Convex("max"), "must be a function"),
        (TopK(0), "positive"),
    ],
)
def test_a_bad_penalty_is_refused_with_the_reason(penalty, words):
    with pytest.raises(InputError, match=words):
        Problem(X, y, penalty)


def test_a_penalty_that_cannot_honour_weights_says_so():
    with pytest.raises(InputError, match=r"cannot honour.*P\(xi, weights\)"):
        Problem(X, y, Convex(cp.max), sample_weight=np.arange(30))


def test_a_native_solver_refuses_by_name_and_points_to_those_that_can():
    with pytest.raises(UnsupportedProblem, match=r"Convex.*These can: osqp"):
        solve(Problem(X, y, Convex(cp.max)), "smo")


@pytest.mark.parametrize("F", [cp.max, cp.sum, cp.sum_squares, lambda u: u + cp.norm(u, 2)])
def test_an_F_that_looks_meant_for_the_vector_points_to_convex(F):
    with pytest.warns(UserWarning, match="Convex"):
        Problem(X, y, General(F))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("F", [cp.square, lambda u: cp.max(cp.hstack([u, 2 * u - 3]))])
def test_an_F_of_one_number_gets_no_such_warning(F):
    assert Problem(X, y, General(F)).penalty.has_delta


@pytest.mark.parametrize(
    ("P", "k"),
    [
        (lambda xi: cp.norm(xi, "inf"), 1),
        (lambda xi: cp.sum_largest(xi, 2.5), 2.5),
        (lambda xi: 4.5 * cp.cvar(xi, 0.85), 4.5),
    ],
)
def test_atoms_with_no_true_gradient_in_cvxpy_reach_the_optimum_of_top_k(P, k):
    own, known = (solve(Problem(X, y, penalty)).certificate for penalty in (Convex(P), TopK(k)))
    assert own.relative_gap <= 1e-6
    assert own.dual <= known.primal
    assert known.dual <= own.primal


def test_a_gradient_that_underflow_has_spoilt_gives_no_tangent():
    ones = np.ones(4)
    penalty = resolve_penalty(Convex(lambda xi: cp.norm(xi, 3.22))).on_rows(ones, 1)
    g, c = penalty.tangent(ones, ones, 1.0, 0 * ones)
    assert g @ ones - c <= np.linalg.norm(ones, 3.22)


def test_a_penalty_that_cvxpy_cannot_differentiate_is_refused():
    with pytest.raises(InputError, match="cannot differentiate P"):
        Problem(X, y, Convex(lambda xi: cp.sum(cp.cummax(xi))))


def test_the_tangent_at_tied_slacks_touches_a_fractional_sum_of_the_largest():
    ones = np.ones(4)
    penalty = resolve_penalty(Convex(lambda xi: cp.sum_largest(xi, 1.5))).on_rows(ones, 1)
    g, c = penalty.tangent(ones * 1.5 / 4, ones, 1.0, ones)
    assert c >= 0  # P(0) = 0
    assert g @ ones - c == pytest.approx(1.5)


def test_sum_squares_along_an_axis_is_the_plain_sum_of_squares():
    def by_lines(xi):
        return cp.sum(cp.sum_squares(cp.reshape(xi, (10, 3), order="C"), axis=1))

    proof = solve(Problem(X, y, Convex(by_lines))).certificate
    best = solve(Problem(X, y, "squared_hinge")).certificate.primal
    assert proof.relative_gap <= 1e-6 and proof.primal == pytest.approx(best, rel=2e-6)


def test_a_smooth_P_loses_nothing_to_first_order_by_a_rough_slack():
    penalty = resolve_penalty(Convex(cp.log_sum_exp)).on_rows(np.ones(30), 1)
    xi = np.linspace(0.5, 2, 30)
    lam = np.exp(xi) / np.exp(xi).sum()
    g, c = penalty.tangent(lam, np.ones(30), 1.0, xi + 1e-4 * np.sin(np.arange(30)))
    assert np.maximum(lam - g, 0).sum() < 1e-7 and c == pytest.approx(lam @ np.log(lam), abs=1e-7)


def test_slacks_that_are_only_rounding_do_not_hide_the_kink_at_zero():
    penalty = resolve_penalty(Convex(cp.max)).on_rows(np.ones(4), 1)
    lam = np.array([0.1, 0.2, 0.3, 0.0])
    g, c = penalty.tangent(lam, np.ones(4), 1.0, np.array([9e-14, 2e-14, 5e-14, 0]))
    assert (g >= lam * (1 - 1e-9)).all() and c < 1e-20


def test_a_fit_that_is_too_large_says_why_and_shows_the_way():
    rows = np.random.default_rng(0).normal(size=(200_000, 2))
    penalty = Convex(lambda xi: cp.sum_squares(xi))
    with pytest.raises(UnsupportedProblem, match=r"memory.*General\(loss="):
        solve(Problem(rows, rows[:, 0] > 0, penalty, kernel="rbf"))
    with pytest.raises(UnsupportedProblem, match=r"time_limit.*General\(loss="):
        solve(Problem(rows[:1500], rows[:1500, 0] > 0, penalty, kernel="rbf"), time_limit=1)


def test_dense_rows_that_are_mostly_zeros_reach_cvxpy_as_sparse_ones():
    rows = np.column_stack([np.eye(30), 5 + X[:, 0]])
    problem = Problem(rows, y, Convex(cp.sum_squares))
    assert conditioned(problem, "primal", 1.0).problem.X.nnz == 60
    best = solve(problem.replace(penalty="squared_hinge"))
    assert solve(problem, polish=False).b == pytest.approx(best.b, abs=1e-5)
