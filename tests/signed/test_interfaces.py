"""Signed losses through the estimators, the files, the studies, the plots and the command."""

import pickle
from pathlib import Path

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV

import svmqp
from svmqp import SVM, InputError, Pinball, Problem, audit, load, plots, save, solve, verify
from tests.io.exports.peers import onnx_run, svm_predict
from tests.io.models.commands import Shell
from tests.signed.reference import GAMMA, PENALTIES, THREE, C, S, X, Y, insensitive, optimum, own

SEVEN = np.arange(50) % 7
MODELS = {
    "logistic": (SVM("logistic", kernel="rbf"), Y),
    "least squares against the rest": (SVM("least_squares", multi_class="ovr"), THREE),
    "pinball in batches": (SVM(Pinball(0.3), kernel="rbf"), SEVEN),
    "least squares in batches": (SVM("least_squares", kernel="poly"), SEVEN),
    "logistic in batches": (SVM("logistic"), SEVEN),
    "huber": (SVM(PENALTIES["huber"][0], class_weight="balanced"), THREE),
    "sparse weights": (SVM("logistic", 0.2, l1_ratio=1), Y),
}


@pytest.mark.parametrize("rows", [X, sp.random_array((50, 900), density=0.05, rng=0).tocsr()])
@pytest.mark.parametrize(
    ("penalty", "peer"),
    [
        ("logistic", LogisticRegression(C=C, tol=1e-10)),
        ("least_squares", RidgeClassifier(1 / (2 * C), tol=1e-10)),
    ],
)
def test_the_scores_are_scikit_learns(penalty, peer, rows):
    ours = SVM(penalty, C, tol=1e-10).fit(rows, Y, S).decision_function(rows)
    np.testing.assert_allclose(ours, peer.fit(rows, Y, S).decision_function(rows), atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_verified_and_audited_after_a_round_trip(tmp_path, name):
    model, y = MODELS[name]
    save(model.fit(X, y, S), tmp_path / "m.svmqp")
    for loaded in (load(tmp_path / "m.svmqp"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(loaded.predict(X), model.predict(X))
        assert str(loaded.summary()) == str(model.summary())
        assert verify(loaded, X, y, sample_weight=S).relative_gap <= 2e-6
    assert audit(loaded, X, y, S).verdict.startswith("Optimal")


def test_a_file_knows_its_own_loss_on_both_sides_of_the_margin(tmp_path):
    save(SVM(own(insensitive)).fit(X, Y), tmp_path / "m.svmqp")
    assert verify(load(tmp_path / "m.svmqp", F=insensitive), X, Y).relative_gap <= 2e-6
    with pytest.raises(InputError, match="another loss"):
        load(tmp_path / "m.svmqp", F=lambda xi: cp.pos(xi - 0.3))


def test_a_stored_sample_still_answers_and_proves():
    model = load(Path(__file__).parents[1] / "io/models/version_4/pinball.svmqp")
    assert model.penalty.tau == 0.3 and verify(model, X, Y).relative_gap <= 1e-6


def test_verify_sees_a_model_of_another_loss():
    best, _ = optimum(PENALTIES["pinball"][1])
    hinge = SVM(C=C).fit(X, Y, S).set_params(penalty=Pinball(0.3))
    exact = verify(hinge, X, Y, sample_weight=S)
    assert exact.dual < best < exact.primal and exact.relative_gap > 0.01


@pytest.mark.parametrize("name", ["least_squares", "logistic", "pinball", "insensitive"])
def test_score_bounds_hold_for_an_unfinished_fit(name):
    penalty, cost = PENALTIES[name]
    _, scores = optimum(cost)
    loose = SVM(penalty, C, solver="coordinate", solver_options={"max_iter": 3})
    with pytest.warns(svmqp.UncertifiedWarning):
        low, high = loose.fit(X, Y, S).score_bounds(X)
    assert np.abs(loose.decision_function(X) - scores).max() > 1e-3
    assert ((low < scores) & (scores < high)).all() and np.isfinite(high).all()


def test_exports_predict_as_the_model_does(tmp_path):
    model = SVM("least_squares", kernel="rbf").fit(X, THREE)
    svmqp.export(model, tmp_path / "m.onnx")
    svmqp.export(model, tmp_path / "m.model")
    assert np.array_equal(onnx_run(tmp_path / "m.onnx", X)[0].ravel(), model.predict(X))
    assert np.array_equal(svm_predict(tmp_path / "m.model", X)[0], model.predict(X))


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_the_matrices_can_be_solved_elsewhere(form):
    qp = svmqp.matrices(Problem(X, Y, Pinball(0.3), C), form)
    x = cp.Variable(len(qp.q))
    low, high = qp.A @ x >= qp.l.clip(-1e4), qp.A @ x <= qp.u.clip(max=1e4)
    objective = cp.quad_form(x, cp.psd_wrap(qp.P)) / 2 + qp.q @ x
    cp.Problem(cp.Minimize(objective), [low, high]).solve(cp.CLARABEL)
    assert qp.certify(x.value, high.dual_value - low.dual_value).relative_gap < 1e-5


@pytest.mark.parametrize("name", ["logistic", "pinball", "under_F"])
def test_a_path_has_the_solutions_of_separate_solves(name):
    solutions = svmqp.path(Problem(X, Y, PENALTIES[name][0])).solutions
    assert {str(each.status) for each in solutions} == {"certified"}
    middle = solutions[len(solutions) // 2]
    np.testing.assert_allclose(middle.w, solve(middle.problem).w, atol=2e-3)


def test_the_search_scores_each_tau_as_separate_fits_do():
    grid, model = {"C": [0.1, 1], "penalty__tau": [0, 0.5]}, SVM(Pinball(), kernel="rbf", tol=1e-9)
    ours, plain = (
        search(clone(model), grid, cv=2, scoring="roc_auc").fit(X, Y).cv_results_
        for search in (svmqp.PathSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours["mean_test_score"], plain["mean_test_score"])


@pytest.mark.slow
def test_compare_and_bench_certify_each_loss(tmp_path):
    problem, penalties = Problem(X, Y, C=C, kernel="rbf", gamma=GAMMA), ["logistic", Pinball(0.3)]
    runs = svmqp.compare(problem, ["newton", "clarabel"], penalties=penalties).runs
    assert sum(run.status == "certified" for run in runs) == 6
    spelled = [*penalties, {"tau": 0.5}, {"loss": "huber:1", "signed": True}]
    result = svmqp.bench(tmp_path, data={"mine": problem}, solvers=["newton"], penalties=spelled)
    table = result.to_frame()
    assert table[table["status"] == "certified"]["penalty"].nunique() == 4


def test_the_shapes_and_the_boundary_show_the_rows_beyond_the_margin():
    one, _ = plots.shapes([Pinball(0.5), "logistic"])
    margins, pinball = one.lines[0].get_data()
    np.testing.assert_allclose(pinball, np.maximum(1 - margins, (margins - 1) / 2), atol=1e-9)
    np.testing.assert_allclose(one.lines[1].get_ydata(), np.logaddexp(0, -margins))
    model = SVM(Pinball(0.5)).fit(X[:, :2], Y)
    beyond = np.count_nonzero(Y * model.decision_function(X[:, :2]) > 1.001)
    names = plots.boundary(model, X[:, :2], Y).get_legend_handles_labels()[1]
    assert f"beyond the margin ({beyond})" in names
    plots.path(svmqp.path(Problem(X, Y, "least_squares"), [0.1, 1]), show="lam")
    plt.close("all")


def test_the_command_searches_tau_and_checks_the_saved_model(tmp_path):
    shell = Shell(tmp_path)
    shell.write_table("rows.csv", X, Y, "a,b,c,d,e,y")
    assert len(shell("fit rows.csv --tau 0.1,0.5 --cv 2 --json").json["cv"]["trials"]) == 2
    for flags in ("--penalty logistic", "--tau 0.3", "--loss huber:0.5 --signed"):
        assert "beyond the margin" in shell(f"fit rows.csv {flags} -o m").out
        assert shell("gap m rows.csv --rigorous --json").json["certified"]
    assert "--tau" in shell.refusal("fit rows.csv --penalty pinball")
    assert "--loss" in shell.refusal("fit rows.csv --signed")
    assert "squared_hinge" in shell.refusal("fit rows.csv --task regression --penalty logistic")
