"""Sparse weights through the estimators, the judges, the files, the studies and the command."""

from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV

import svmqp
from svmqp import SVM, SVR, InputError, LinearSVC, Problem, audit, load, save, solve, verify
from tests.io.exports.peers import linear_train, onnx_run, svm_predict
from tests.io.models.commands import Shell
from tests.sparse_weights.reference import optimum, rows

X, Y, TARGETS, S = rows()
THREE = np.digitize(TARGETS, [-0.5, 0.5])
TIGHT = {"penalty": "l1", "C": 0.1, "tol": 1e-10, "max_iter": 10**6}
MODELS = {
    "net": (SVM(C=0.15, l1_ratio=0.5), X, Y),
    "lasso in sparse pairs": (SVM("squared_hinge", 0.1, l1_ratio=1), sp.csr_array(X), THREE),
    "against the rest": (SVM(C=0.3, l1_ratio=0.9, multi_class="ovr"), X, THREE),
    "regression": (SVR(kernel="linear", C=0.1, l1_ratio=1, quantile=0.4), X, TARGETS),
    "LinearSVC": (LinearSVC("l1", C=0.1), X, THREE),
}


@pytest.mark.parametrize("y", [Y, THREE])
def test_LinearSVC_has_the_weights_and_the_zeros_of_scikit_learn(y):
    stated = {"class_weight": "balanced", "intercept_scaling": 2}
    ours = LinearSVC("l1", C=0.1, **stated).fit(X, y, S)
    theirs = svm.LinearSVC(**TIGHT, **stated).fit(X, y, S)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)
    assert np.array_equal(ours.coef_ == 0, theirs.coef_ == 0) and (ours.coef_ == 0).any()


def test_SelectFromModel_keeps_the_columns_that_matter():
    chosen = SelectFromModel(LinearSVC("l1", C=0.01)).fit(*rows(400)[:2])
    assert chosen.get_support(indices=True).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_verified_and_audited_after_a_round_trip(tmp_path, name):
    model, data, y = MODELS[name]
    save(model.fit(data, y, S), tmp_path / "m.svmqp")
    loaded = load(tmp_path / "m.svmqp")
    assert loaded.get_params() == model.get_params()
    assert np.array_equal(loaded.predict(data), model.predict(data))
    assert "l1_ratio = " in str(loaded.summary())
    exact = verify(loaded, data, y, sample_weight=S)
    assert exact.relative_gap <= 1e-6
    assert audit(loaded, data, y, S).verdict.startswith("Optimal")


@pytest.mark.parametrize("ratio", [0.5, 1])
def test_verify_encloses_the_optimum_and_sees_a_worse_model(ratio):
    best, *_ = optimum(X, Y, lambda xi: 0.15 * np.ones(len(Y)) @ xi, ratio)
    model = SVM(C=0.15, l1_ratio=ratio).fit(X, Y)
    exact = verify(model, X, Y)
    assert exact.dual <= best * (1 + 1e-8) and exact.primal == pytest.approx(best, rel=1e-6)
    # Multipliers that are optimal for ½‖w‖² are too large for ‖w‖₁, and must be paid for.
    other = verify(SVM(C=0.15).fit(X, Y).set_params(l1_ratio=ratio), X, Y)
    assert other.dual < best < other.primal and other.relative_gap > 0.01


def test_audit_measures_scikit_learns_fit():
    assert audit(svm.LinearSVC(**TIGHT).fit(X, THREE), X, THREE).verdict.startswith("Optimal")
    loose = svm.LinearSVC(**TIGHT | {"tol": 0.3}, random_state=0).fit(X, Y)
    found = audit(loose, X, Y)
    xi = np.maximum(1 - Y * loose.decision_function(X), 0)
    by_hand = np.abs(loose.coef_).sum() + abs(loose.intercept_[0]) + 0.1 * xi @ xi
    assert found.objective == pytest.approx(by_hand) and found.excess > 1e-5
    assert found.optimal_model.penalty == "l1"


def test_score_bounds_hold_below_a_ratio_of_one_and_are_refused_at_it():
    *_, scores = optimum(X, Y, lambda xi: 0.15 * np.ones(len(Y)) @ xi**2, 0.9)
    loose = SVM(
        "squared_hinge", 0.15, l1_ratio=0.9, solver="newton", solver_options={"max_iter": 1}
    )
    with pytest.warns(svmqp.UncertifiedWarning):
        loose.fit(X, Y)
    low, high = loose.score_bounds(X)
    assert np.abs(loose.decision_function(X) - scores).max() > 1e-3
    assert ((low < scores) & (scores < high)).all() and np.isfinite(high).all()
    with pytest.raises(InputError, match="l1_ratio below 1"):
        SVM(l1_ratio=1).fit(X, Y).score_bounds(X)


def test_exports_predict_from_the_sparse_weights(tmp_path):
    model = SVM(C=0.15, l1_ratio=1).fit(X, THREE)
    svmqp.export(model, tmp_path / "m.onnx")
    svmqp.export(model, tmp_path / "m.model")
    assert np.array_equal(onnx_run(tmp_path / "m.onnx", X)[0].ravel(), model.predict(X))
    assert np.array_equal(svm_predict(tmp_path / "m.model", X)[0], model.predict(X))


def test_a_stored_sample_still_answers_and_proves():
    model = load(Path(__file__).parents[1] / "io/models/version_4/sparse_weights.svmqp")
    fresh = LinearSVC("l1", C=0.1).fit(X, THREE)
    assert model.penalty == "l1" and verify(model, X, THREE).relative_gap <= 1e-6
    np.testing.assert_allclose(model.coef_, fresh.coef_, atol=1e-6)


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_the_matrices_of_the_linear_program_can_be_solved_elsewhere(form):
    qp = svmqp.matrices(Problem(X, Y, C=0.15, l1_ratio=1), form)
    x = cp.Variable(len(qp.q))
    low, high = qp.A @ x >= qp.l.clip(-1e4), qp.A @ x <= qp.u.clip(max=1e4)
    cp.Problem(cp.Minimize(qp.q @ x), [low, high]).solve(cp.HIGHS)
    assert not qp.P.nnz
    for sign in (1, -1):
        assert qp.certify(x.value, sign * (high.dual_value - low.dual_value)).relative_gap < 1e-6


@pytest.mark.parametrize("ratio", [0.5, 1])
def test_a_path_runs_from_no_weight_to_all(ratio):
    problem = Problem(X * 1e-3, Y, "squared_hinge", l1_ratio=ratio)
    solutions = svmqp.path(problem).solutions
    used = [np.count_nonzero(each.w) for each in solutions]
    assert used[0] == 0 and used[-1] >= 11 and used.count(0) < 8
    middle = solutions[len(used) // 2]
    np.testing.assert_allclose(middle.w, solve(middle.problem).w, rtol=1e-3)


def test_the_search_scores_each_ratio_as_separate_fits_do():
    grid = {"C": [0.01, 0.1], "l1_ratio": [0, 0.5, 1]}
    ours, plain = (
        search(SVM("squared_hinge"), grid, cv=2, scoring="roc_auc").fit(X, Y).cv_results_
        for search in (svmqp.PathSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours["mean_test_score"], plain["mean_test_score"])
    assert len(set(ours["mean_test_score"])) > 3


@pytest.mark.slow
def test_compare_and_bench_pose_the_same_problem(tmp_path):
    problem = Problem(X, Y, "squared_hinge", 0.1, l1_ratio=1, fit_intercept=False)
    best = solve(problem).certificate.primal
    runs = svmqp.compare(problem, ["newton", "piqp", "liblinear"], time_limit=60).runs
    solved = {run.solver: run.primal for run in runs if run.primal is not None}
    assert solved == pytest.approx(dict.fromkeys(["newton", "piqp", "liblinear"], best), rel=1e-5)
    svmqp.bench(tmp_path, data={"mine": problem}, solvers=["newton"], repeats=1)
    assert "l1_ratio=1" in (tmp_path / "results.jsonl").read_text()


def test_the_command_searches_the_ratio_and_checks_the_saved_model(tmp_path):
    shell = Shell(tmp_path)
    shell.write_table("rows.csv", X, Y, ",".join([*"abcdefghijkl", "y"]))
    found = shell("fit rows.csv --C 0.1 --l1-ratio 0,0.5,1 --cv 2 --json").json
    assert [trial["l1_ratio"] for trial in found["cv"]["trials"]] == [0, 0.5, 1]
    used = np.count_nonzero(SVM(C=0.1, l1_ratio=1).fit(X, Y).coef_)
    assert f"uses {used} of the 12" in shell("fit rows.csv --C 0.1 --l1-ratio 1 -o m").out
    assert shell("gap m rows.csv --rigorous --json").json["certified"]
    assert "--kernel linear" in shell.refusal("fit rows.csv --l1-ratio 1 --kernel rbf")
    assert "takes no --l1-ratio" in shell.refusal("fit rows.csv --l1-ratio 1 --nu 0.5")


def test_the_command_measures_a_sparse_model_of_liblinear(tmp_path):
    shell = Shell(tmp_path)
    shell.write_libsvm("rows", X, Y.astype(int))
    linear_train(tmp_path / "m", X, Y, "-s 5 -c 0.1 -e 1e-9")
    assert shell("gap m rows --C 0.1 --tol 1e-5 --json").json["certified"]


def test_a_max_iter_that_is_never_reached_changes_nothing():
    random = np.random.default_rng(0)
    X = random.normal(size=(700, 6))
    targets = X[:, 0] + random.normal(size=700)
    free = SVR(kernel="linear", l1_ratio=0.5).fit(X, targets)
    limited = SVR(kernel="linear", l1_ratio=0.5, max_iter=10**6).fit(X, targets)
    np.testing.assert_array_equal(limited.coef_, free.coef_)
