"""Each QP goes through OSQP's and HiGHS's own interfaces, with no cvxpy between."""

import highspy
import numpy as np
import osqp
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import Convex, Exp, General, InputError, Problem, UnsupportedProblem, matrices, solve
from tests.family import CASES, optimum_of, problem_of
from tests.reference import blobs

X, y = blobs()
QPS = [
    (name, kernel, form)
    for name, kernel in CASES
    for form in ("primal", "dual")
    if not any(part in name for part in ("1.5", "power", "norm", "hard"))
    and (kernel == "linear" or name in ("svr", "nu_svc", "one_class"))
    and (name, form) != ("convex_mix", "dual")
]


def by_osqp(qp):
    solver = osqp.OSQP()
    tight = {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 100_000, "scaling": 0, "verbose": False}
    solver.setup(qp.P, qp.q, qp.A, qp.l, qp.u, adaptive_rho_interval=1000, **tight)
    result = solver.solve(raise_error=True)
    return result.x, result.y, result.info.obj_val + qp.constant


def read_by_highs(qp, folder):
    qp.write_mps(folder / "qp.mps")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("qp_regularization_value", 1e-12)
    assert highs.readModel(str(folder / "qp.mps")) != highspy.HighsStatus.kError
    return highs


def by_highs(qp, folder):
    highs = read_by_highs(qp, folder)
    highs.run()
    answer = highs.getSolution()
    return answer.col_value, answer.row_dual, highs.getObjectiveValue()


def assert_round_trips(problem, form, optimum, folder):
    qp = matrices(problem, form)
    for x, multipliers, value in (by_osqp(qp), by_highs(qp, folder)):
        assert value == pytest.approx(optimum if form == "primal" else -optimum, rel=1e-6)
        certificate = qp.certify(x, multipliers)
        assert certificate.relative_gap <= 1e-6
        assert certificate.primal == pytest.approx(optimum, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kernel", "form"), QPS)
def test_every_model_makes_the_round_trip(name, kernel, form, tmp_path):
    assert_round_trips(problem_of(name, kernel), form, optimum_of(name, kernel), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("penalty", ["hard", "l1", "squared_sum", "squared_hinge"])
def test_every_named_penalty_makes_the_round_trip(penalty, form, tmp_path):
    rows, labels = blobs(distance=8 if penalty == "hard" else 2)
    problem = Problem(sp.csr_array(rows), labels, penalty, C=0.5)
    assert_round_trips(problem, form, solve(problem).certificate.primal, tmp_path)


def test_a_hard_tube_has_an_upper_bound_only_from_inside():
    qp, optimum = matrices(problem_of("svr_hard", "linear")), optimum_of("svr_hard", "linear")
    narrower = by_osqp(matrices(problem_of("svr_hard", "linear", epsilon=2.5 - 1e-7)))
    certificate = qp.certify(*narrower[:2])
    assert [certificate.dual, certificate.primal] == pytest.approx([optimum] * 2, rel=1e-5)
    wider = by_osqp(matrices(problem_of("svr_hard", "linear", epsilon=2.6)))
    assert qp.certify(*wider[:2]).primal == np.inf


def test_a_constant_in_the_objective_is_kept(tmp_path):
    problem = Problem(X, y, Convex(lambda xi: xi.sum() + 7), C=2)
    optimum = solve(Problem(X, y, C=2)).certificate.primal + 14
    assert_round_trips(problem, "primal", optimum, tmp_path)


def test_two_points_by_hand():
    qp = matrices(Problem([[-1.0], [3.0]], [-1, 1], C=5))
    order = [qp.names.index(name) for name in ("w_0", "b", "xi_0", "xi_1")]
    assert qp.P.toarray()[np.ix_(order, order)].tolist() == np.diag([1, 0, 0, 0]).tolist()
    assert qp.q[order].tolist() == [0, 0, 5, 5]
    # −y (w x − b) − ξ ≤ −1, and then ξ ≥ 0.
    wanted = [[-1, -1, -1, 0], [-3, 1, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert qp.A.toarray()[:, order].tolist() == wanted
    assert (qp.l.tolist(), qp.u.tolist()) == ([-np.inf] * 2 + [0] * 2, [-1] * 2 + [np.inf] * 2)
    assert {name: at.tolist() for name, at in qp.rows.items()} == {
        "margin": [0, 1],
        "bound": [2, 3],
    }


def test_the_file_holds_the_names_and_every_digit(tmp_path):
    qp = matrices(Problem(X, y, "squared_sum", C=1 / 3), "dual")
    lp = read_by_highs(qp, tmp_path).getLp()
    assert list(lp.col_names_) == qp.names and "delta" in qp.names
    matrix = lp.a_matrix_
    A = sp.csc_array((matrix.value_, matrix.index_, matrix.start_), (lp.num_row_, lp.num_col_))
    assert (qp.A[: lp.num_row_] != A).nnz == 0


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_x_alone_is_enough(form, kernel):
    qp = matrices(Problem(X, y, "squared_sum", kernel=kernel), form)
    x, _, _ = by_osqp(qp)
    assert qp.certify(x).relative_gap <= 1e-6
    assert qp.certify(x + np.random.default_rng(0).random(len(x))).relative_gap > 1e-3


@pytest.mark.slow
@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from(["primal", "dual"]))
def test_no_vector_moves_the_bounds_past_the_optimum(seed, form):
    problem, random = Problem(X, y), np.random.default_rng(seed)
    qp, truth = matrices(problem, form), solve(problem).certificate
    certificate = qp.certify(random.normal(size=len(qp.q)), random.normal(size=len(qp.l)))
    assert certificate.dual <= truth.primal and truth.dual <= certificate.primal


@pytest.mark.parametrize("penalty", [General(sigma=1.5), General(Exp(20))])
def test_what_is_not_a_qp_is_refused(penalty):
    with pytest.raises(UnsupportedProblem, match="not a QP"):
        matrices(Problem(X, y, penalty))


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda qp: qp.certify([1.0]), "has 1 entries"),
        (lambda qp: qp.certify([None] * len(qp.q)), "Did the solver find"),
        (lambda qp: qp.certify("abc"), "must hold numbers"),
        (lambda qp: qp.certify(qp.q, [1.0]), "needs 80 or 40"),
        (lambda qp: qp.write_mps("no/such/folder.mps"), "does not exist"),
        (lambda qp: matrices(qp.problem, "both"), "form must be"),
        (lambda qp: matrices(X), "Expected a Problem"),
    ],
)
def test_bad_input_is_named(act, words):
    with pytest.raises(InputError, match=words):
        act(matrices(Problem(X, y)))
