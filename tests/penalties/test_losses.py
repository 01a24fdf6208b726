"""General(loss=): held to the same loss in plain cvxpy, and to the closed forms of powers."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmqp
from svmqp import SVM, SVR, Exp, General, Huber, InputError, Power, Problem, solve, verify
from svmqp._penalties.penalties import resolve_penalty
from tests.io.models.commands import Shell, clusters
from tests.reference import blobs

X, y = blobs(30)
TARGETS, WEIGHTS = X[:, 0] + np.sin(3 * X[:, 1]), 1.0 + np.arange(30) % 3


def kinked(xi):
    return cp.maximum(xi, 3 * xi - 2)


def own_F(u):
    return u + 0.1 * u**2


#: Each loss as it is given, and as cvxpy's own atoms state it.
LOSSES = {
    "huber": (Huber(0.3), lambda xi: cp.huber(xi, 0.3) / 2),
    "power": (Power(1.5), lambda xi: cp.power(xi, 1.5) / 1.5),
    "exp": (Exp(2), lambda xi: 2 * cp.exp(xi / 2) - 2),
    "kinked": (kinked,) * 2,
    "unbounded": (lambda xi: xi + cp.square(xi),) * 2,
    "flat_at_first": (lambda xi: cp.pos(xi - 0.25),) * 2,
    "above_zero": (cp.logistic,) * 2,
    "stacked": (lambda xi: cp.norm(cp.vstack([xi, 1 + 0 * xi]), axis=0) - 1,) * 2,
}
CHECKED = {name: resolve_penalty(General(loss=pair[0])).loss for name, pair in LOSSES.items()}


def optimum(name, C, F=lambda u: u, regression=False):
    rows, signs, margins = X, y, np.ones(30)
    if regression:
        rows, signs = np.vstack([X, X]), np.repeat([1, -1], 30)
        margins = signs * np.tile(TARGETS, 2) - 0.1
    w, b, xi = cp.Variable(3), cp.Variable(), cp.Variable(len(rows), nonneg=True)
    u = cp.Variable(nonneg=True)
    loss = LOSSES[name][1]
    total = WEIGHTS @ loss(xi[:30] + xi[30:] if regression else xi)  # One slack for each row.
    limits = [cp.multiply(signs, rows @ w - b) >= margins - xi, total <= u]
    program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * F(u)), limits)
    return program.solve("CLARABEL", tol_gap_rel=1e-10, tol_gap_abs=1e-10, tol_feas=1e-10)


def assert_encloses(proof, best):
    assert proof.relative_gap <= 1e-6
    assert proof.dual <= best * (1 + 1e-7) and best <= proof.primal * (1 + 1e-7)


@pytest.mark.parametrize("name", LOSSES)
def test_newton_reaches_the_optimum_and_verify_agrees(name):
    problem = Problem(
        X, y, General(loss=LOSSES[name][0], signed=False), C=0.7, sample_weight=WEIGHTS
    )
    solution, best = solve(problem, "newton"), optimum(name, 0.7)
    assert_encloses(solution.certificate, best)
    checked = verify(solution)
    assert_encloses(checked, best)
    assert bool(checked.trusted) == (name not in ("huber", "power", "exp"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["huber", "kinked", "flat_at_first", "above_zero"])
def test_every_route_solves_a_regression_with_the_loss_inside_F(name):
    penalty = General(Power(2), loss=LOSSES[name][0])
    problem = Problem(X, TARGETS, penalty, 0.02, sample_weight=WEIGHTS, task="regression")
    best = optimum(name, 0.02, lambda u: u**2 / 2, regression=True)
    for route in [("newton",), ("smo",), ("clarabel", "primal"), ("clarabel", "dual")]:
        assert_encloses(solve(problem, *route).certificate, best)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kinked", "flat_at_first"])
def test_coordinate_steps_cross_a_jump_in_the_slack(name):
    problem = Problem(
        X, y, General(loss=LOSSES[name][0], signed=False), C=0.7, sample_weight=WEIGHTS
    )
    assert_encloses(solve(problem, "coordinate").certificate, optimum(name, 0.7))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["huber", "kinked", "flat_at_first", "above_zero"])
def test_pairs_of_many_classes_are_what_each_is_alone(name):
    rows, labels = clusters(45, classes=3, distance=1.5)
    model = SVM(General(loss=LOSSES[name][0]), kernel="rbf")
    together = model.fit(rows, labels).certificates_
    alone = model.set_params(solver="newton").fit(rows, labels).certificates_
    assert [each.primal for each in together] == pytest.approx([e.primal for e in alone], rel=2e-6)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_power_as_the_loss_is_that_sigma(p):
    tabulated = solve(Problem(X, y, General(loss=Power(p)), C=p, kernel="rbf"), "newton")
    closed = solve(Problem(X, y, General(sigma=p), kernel="rbf"), "interior")
    assert_encloses(tabulated.certificate, closed.certificate.primal)


@given(name=st.sampled_from(list(LOSSES)), log_slack=st.floats(-8, 2), log_other=st.floats(-8, 2))
def test_the_bound_on_the_conjugate_is_true_and_tight(name, log_slack, log_other):
    """Fenchel's inequality holds at any slack, with equality where the slope was taken."""
    loss, xi = CHECKED[name], 10.0 ** np.array([log_slack, log_other])
    g = np.minimum(loss.slopes(xi[:1]), loss.max_slope)
    heights = g * xi - LOSSES[name][1](cp.Constant(xi)).value + loss.offset
    bound, rounding = loss.conjugates(g)[0], 1e-15 * (1 + g[0] * xi.max())
    assert heights.max() - rounding <= bound <= heights[0] + 1e-7 * g[0] * xi[0] + 100 * rounding


@given(name=st.sampled_from(list(LOSSES)), log_tau=st.floats(-3, 3), log_z=st.floats(-3, 3))
def test_the_proximal_map_minimises_its_objective(name, log_tau, log_z):
    loss, tau, z = CHECKED[name], 10.0**log_tau, 10.0**log_z
    lam = loss.proximal(np.array([z]), np.array([tau]), np.array([2.0]))[0]
    xi = np.maximum((z - lam) / tau * np.array([1, 0.99, 1.01, 0]) + [0, 0, 1e-6, 0], 0)
    objective = 2 * loss.values(xi) + (z - tau * xi) ** 2 / (2 * tau)
    assert objective[0] <= objective.min() * (1 + 1e-8) + 1e-12


def test_slopes_agree_with_cvxpy_for_each_atom():
    def every_atom(xi):
        stack = cp.vstack([xi, 2 * xi + 1])
        along_axis = cp.log_sum_exp(stack, axis=0) + cp.max(stack, axis=0) + cp.norm1(stack, axis=0)
        logs = cp.kl_div(xi + 1, 1) + cp.rel_entr(xi + 1, 1) - cp.entr(xi + 1) - cp.log1p(xi)
        concave = cp.minimum(xi, 1) + cp.log(xi + 2) + cp.sqrt(xi + 1)
        return along_axis + logs - concave + cp.abs(xi - 1) + cp.xexp(xi) + cp.exp(xi) / 3

    xi = np.array([0.2, 0.9, 1.7, 4.0])
    ahead, behind = (every_atom(cp.Constant(xi + step)).value for step in (1e-6, -1e-6))
    slopes = resolve_penalty(General(loss=every_atom)).loss.slopes(xi)
    assert slopes == pytest.approx((ahead - behind) / 2e-6, rel=1e-7)


@pytest.mark.parametrize(
    ("penalty", "words"),
    [
        (General(sigma=2, loss=Huber()), "Leave out sigma"),
        (General(loss=Huber), "class Huber itself"),
        (General(loss=Huber(0)), "threshold must be"),
        (General(loss="huber"), "loss must be Power"),
        (General(loss=np.exp), "rather than np.exp"),
        (General(loss=cp.sqrt), "loss is not convex"),
        (General(loss=lambda xi: cp.square(xi - 1)), "loss is not increasing"),
        (General(loss=cp.inv_pos), "not finite"),
        (General(loss=cp.sum_squares), "one number for each slack"),
        (General(loss=cp.cumsum), "one number for each slack"),
        (General(loss=lambda xi: cp.multiply(np.arange(xi.size), xi)), "one number for each"),
        (General(loss=lambda xi: xi / xi.size), "divide C by their number"),
        (General(Power(2), loss=lambda xi: xi - 1), "Add 1 to the loss"),
    ],
)
def test_what_is_no_loss_is_refused(penalty, words):
    with pytest.raises(InputError, match=words):
        Problem(X, y, penalty)


def test_the_interior_point_refuses_by_name_and_auto_still_has_a_primal():
    problem = Problem(X, y, General(loss=Huber(0.3)))
    with pytest.raises(svmqp.UnsupportedProblem, match=r"These can: .*newton"):
        solve(problem, "interior")
    assert solve(problem, form="primal").status == "certified"


def test_a_built_in_loss_is_saved_and_spelled(tmp_path):
    model = SVR(penalty=General(Exp(9), loss=Huber(0.3)), kernel="linear").fit(X, TARGETS)
    svmqp.save(model, tmp_path / "model")
    assert repr(svmqp.load(tmp_path / "model").penalty) == repr(General(Exp(9.0), loss=Huber(0.3)))
    np.savetxt(tmp_path / "rows.csv", np.column_stack([X, TARGETS]), delimiter=",")
    shell = Shell(tmp_path)
    shell("fit rows.csv --task regression --C 1 --epsilon 0.1 --F exp:9 --loss huber:0.3 -o other")
    other = svmqp.load(tmp_path / "other")
    assert other.certificate_.primal == pytest.approx(model.certificate_.primal, rel=2e-6)
    assert "Add --penalty general" in shell.refusal("fit rows.csv --penalty l1 --loss huber:1")
    assert "loss must be power:P" in shell.refusal("fit rows.csv --loss hinge")


@pytest.mark.slow
@pytest.mark.parametrize(("F", "again"), [(None, kinked), (own_F, (own_F, kinked))])
def test_an_own_loss_is_recognised_after_loading(F, again, tmp_path):
    model, path = SVM(General(F, loss=kinked), C=0.1).fit(X, y), tmp_path / "model"
    svmqp.save(model, path)
    assert np.array_equal(svmqp.load(path).decision_function(X), model.decision_function(X))
    assert verify(svmqp.load(path, F=again), X, y).relative_gap < 1e-5
    with pytest.raises(InputError, match="another loss"):
        svmqp.load(path, F=cp.square if F is None else (F, cp.square))


def test_a_solved_problem_can_be_pickled():
    solution = solve(Problem(X, y, General(Power(2), loss=cp.logistic, signed=False), C=0.01))
    again = solve(pickle.loads(pickle.dumps(solution)).problem)
    assert again.certificate == solution.certificate


@pytest.mark.slow
def test_penalties_of_one_loss_score_alike_at_equal_delta():
    penalties = [General(loss=cp.logistic), General(Power(2), loss=cp.logistic), "l1"]
    problem = Problem(X, TARGETS, task="regression")
    study = svmqp.compare_penalties(problem, penalties, deltas=[0.1, 1], cv=2)
    assert study.scores[:, 1] == pytest.approx(study.scores[:, 0], abs=2e-3)
    assert str(study).count("share a loss") == 1


@pytest.mark.slow
def test_a_path_and_a_search_give_what_single_fits_give():
    from sklearn.model_selection import GridSearchCV

    problem = Problem(X, y, General(loss=kinked), sample_weight=WEIGHTS)
    for solution in svmqp.path(problem, [0.01, 0.3, 20]):
        assert_encloses(solution.certificate, optimum("kinked", solution.problem.C))
    model, grid = SVM(General(loss=Huber())), {"penalty__loss__threshold": [0.1, 2], "C": [0.02, 1]}
    ours, theirs = (
        kind(model, grid, cv=2).fit(X, y) for kind in (svmqp.PathSearchCV, GridSearchCV)
    )
    assert list(ours.cv_results_["mean_test_score"]) == list(theirs.cv_results_["mean_test_score"])


def test_a_flat_F_is_solved_where_a_steep_loss_takes_the_total_past_it():
    def F(u):
        return cp.pos(u - 1.05 * WEIGHTS.sum())

    problem = Problem(X, y, General(F, loss=LOSSES["exp"][0]), sample_weight=WEIGHTS)
    assert_encloses(solve(problem, "newton").certificate, optimum("exp", 1.0, F))


@pytest.mark.parametrize("F", [None, Power(2), Huber(1.0)])
@pytest.mark.parametrize("C", [1e3, 1e9])
def test_a_constant_that_dwarfs_the_objective_does_not_hide_the_gap(F, C):
    """On separable rows the optimum is the hard margin's, plus the constant."""
    rows, labels = np.array([[-3e4], [-1e4], [1e4], [2e4]]), [0, 0, 1, 1]
    penalty = General(F, loss=lambda xi: cp.square(xi + 1), signed=False)
    solution = solve(Problem(rows, labels, penalty, C))
    assert solution.certificate.relative_gap <= 1e-6
    assert solution.w[0] == pytest.approx(1e-4, rel=1e-6)
    longer = svmqp.Point(w=1.01 * solution.w, b=solution.b, lam=solution.lam)
    gap = svmqp.certify(solution.problem, longer).relative_gap
    assert gap == pytest.approx(1 - 1 / 1.01**2, rel=1e-3)
