"""Problems with an ``l1_ratio``: their programs, their bounds and their solvers."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint

from svmqp import InputError, Point, Problem, UnsupportedProblem, certify, dual, primal, solve
from svmqp._solvers.newton.lasso import ColumnLasso
from tests.cases import calls_of
from tests.sparse_weights.reference import PENALTIES, optimum, rows

X, Y, TARGETS, S = rows()
C = 0.15


def assert_solves(solution, best, w):
    proof = solution.certificate
    assert solution.status == "certified"
    assert proof.dual <= best * (1 + 1e-8) and proof.primal == pytest.approx(best, rel=2e-6)
    assert np.array_equal(solution.w != 0, np.abs(w) > 1e-6)


@pytest.mark.parametrize(("ratio", "w", "objective"), [(1, 0.5, 0.75), (0.5, 0.6, 0.55)])
def test_two_points_by_hand(ratio, w, objective):
    """R(w) + (1 − w)², and a second column that is worth less than its price."""
    points = [[-1.0, -0.1], [1.0, 0.1]]
    solution = solve(Problem(points, [-1, 1], "squared_hinge", 0.5, l1_ratio=ratio))
    assert solution.w[0] == pytest.approx(w) and solution.w[1] == 0
    assert solution.certificate.primal == pytest.approx(objective)


@pytest.mark.parametrize("ratio", [0.4, 1])
@pytest.mark.parametrize("name", PENALTIES)
def test_every_route_reaches_the_optimum_with_its_zeros(name, ratio):
    penalty, cost = PENALTIES[name]
    s, price = (np.ones(len(Y)), 0.3) if name == "top_k" else (S, 0.01 if "sum" in name else C)
    best, w, _ = optimum(X, Y, lambda xi: price * cost(xi, s), ratio)
    assert 0 < np.count_nonzero(np.abs(w) > 1e-6) < len(w)
    problem = Problem(X, Y, penalty, price, sample_weight=s, l1_ratio=ratio)
    for form in (primal, dual):
        assert form(problem).program.solve("CLARABEL") == pytest.approx(best, rel=1e-6)
    for route in (["auto"], ["clarabel", "primal"], ["clarabel", "dual"]):
        assert_solves(solve(problem, *route), best, w)


@pytest.mark.parametrize("ratio", [0.4, 1])
@pytest.mark.parametrize("intercept", [True, False])
def test_regression(ratio, intercept):
    best, w, _ = optimum(X, TARGETS, lambda xi: C * S @ xi, ratio, 0.2, intercept)
    stated = {"task": "regression", "epsilon": 0.2, "fit_intercept": intercept}
    problem = Problem(X, TARGETS, C=C, sample_weight=S, l1_ratio=ratio, **stated)
    assert_solves(solve(problem, "newton"), best, w)


@pytest.mark.parametrize("ratio", [0.4, 1])
def test_the_hard_margin_on_wide_rows(ratio):
    wide, y, *_ = rows(15, 40)
    best, w, _ = optimum(wide, y, None, ratio)
    solution = solve(Problem(wide, y, "hard", l1_ratio=ratio))
    assert_solves(solution, best, w)
    assert solution.margins.min() >= 1


@pytest.mark.parametrize("solver", ["newton", "clarabel"])
@pytest.mark.parametrize("ratio", [0.4, 1])
def test_constraints_on_w(ratio, solver):
    lower, a = np.append([0, 0, 0, 0.1], np.full(8, -1.0)), np.ones(12)
    constraints = [Bounds(lower, 0.5), LinearConstraint(a, ub=0.6)]
    best, w, _ = optimum(
        X, Y, lambda xi: C * S @ xi, ratio, constrain=lambda w: [w >= lower, w <= 0.5, a @ w <= 0.6]
    )
    problem = Problem(X, Y, C=C, sample_weight=S, l1_ratio=ratio, constraints=constraints)
    assert_solves(solve(problem, solver), best, w)


@pytest.mark.parametrize(("name", "ratio"), [("squared_hinge", 1), ("l1", 0.5), ("l1", 0.02)])
def test_wide_sparse_rows_are_solved_by_their_columns(monkeypatch, name, ratio):
    random = np.random.default_rng(0)
    words = sp.random_array((120, 700), density=0.03, format="csr", rng=random) * 3
    y = np.sign(words @ random.normal(size=700) + 0.1)
    best, w, _ = optimum(words, y, lambda xi: PENALTIES[name][1](xi, np.ones(120)), ratio)
    sweeps = calls_of(monkeypatch, ColumnLasso, "_sweeps")
    assert_solves(solve(Problem(words, y, name, l1_ratio=ratio), "newton"), best, w)
    assert sweeps


def test_more_weights_than_can_be_factored_take_conjugate_gradients(monkeypatch):
    random = np.random.default_rng(0)
    words = sp.random_array((900, 1500), density=0.02, format="csr", rng=random)
    y = np.sign(words @ random.normal(size=1500) + 0.1)
    problem = Problem(words, y, "squared_hinge", 10, l1_ratio=0.9)
    moves = calls_of(monkeypatch, ColumnLasso, "_move_roughly")
    factored = solve(problem, "newton", tol=1e-9)
    assert not moves
    assert_solves(
        solve(problem, "newton", tol=1e-9, cache_size=1), factored.certificate.primal, factored.w
    )
    assert moves


def test_at_a_small_C_no_weight_is_worth_its_price():
    solution = solve(Problem(*rows(30, 400)[:2], C=1e-3, l1_ratio=1))
    assert solution.status == "certified" and not solution.w.any()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 9999), st.sampled_from([1e-9, 0.4, 1 - 1e-9, 1]), st.integers(-12, 1))
def test_no_point_gives_a_false_bound(seed, ratio, log_noise):
    problem = Problem(X, Y, "squared_hinge", C, l1_ratio=ratio)
    best, random = solve(problem), np.random.default_rng(seed)
    w, lam = (v + 10.0**log_noise * random.normal(size=len(v)) for v in (best.w, best.lam))
    proof = certify(problem, Point(w=w, b=best.b, lam=lam))
    xi = np.maximum(1 - Y * (X @ w - best.b), 0)
    objective = (1 - ratio) * w @ w / 2 + ratio * np.abs(w).sum() + C * xi @ xi
    assert objective <= proof.primal <= objective * (1 + 1e-12)
    assert proof.dual <= best.certificate.primal


def test_multipliers_alone_give_the_model_below_a_ratio_of_one():
    problem = Problem(X, Y, "squared_hinge", C, l1_ratio=0.5)
    proof = certify(problem, Point(lam=solve(problem).lam))
    assert proof.relative_gap < 1e-9 and proof.residuals.stationarity < 1e-9


def test_the_programs_print_their_own_terms():
    net, lasso = (Problem(X, Y, l1_ratio=ratio) for ratio in (0.3, 1))
    assert "½(1 − α)‖w‖² + α‖w‖₁ + C Σ ξᵢ" in str(primal(net)) and "α is 0.3" in str(dual(net))
    assert "minimise    ‖w‖₁ + C" in str(primal(lasso))
    assert "−1 ≤ Σ λᵢ yᵢ xᵢ ≤ 1" in str(dual(lasso)) and "²" not in str(dual(lasso))


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"l1_ratio": 1.5}, "from 0 to 1"),
        ({"l1_ratio": "l1"}, "l1_ratio"),
        ({"l1_ratio": 0.5, "kernel": "rbf"}, "Use kernel='linear'"),
        ({"l1_ratio": 0.5, "nu": 0.5}, "cannot be combined with nu"),
    ],
)
def test_what_makes_no_sense_is_refused(stated, words):
    with pytest.raises(InputError, match=words):
        Problem(X, Y, **stated)


@pytest.mark.parametrize("solver", ["smo", "interior", "coordinate", "libsvm"])
def test_other_solvers_refuse_it_and_name_those_that_can(solver):
    with pytest.raises(UnsupportedProblem, match=r"takes no l1_ratio.*newton"):
        solve(Problem(X, Y, l1_ratio=0.5), solver)
