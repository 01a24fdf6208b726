import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from svmqp import SVM, InputError, audit
from tests.reference import PENALTIES, blobs, blobs_for, breast_cancer, gram, objective

X, y = blobs()
ROWS, CODES = make_blobs([15, 20, 25], 3, cluster_std=4, random_state=0)
FRAME, LABELS = pd.DataFrame(ROWS / 4, columns=list("abc")), np.array(["z", "a", "m"])[CODES]
TASKS = {
    "binary": (X, y),
    "sparse": (sp.csr_matrix(X * (X > -0.5)), y),
    "multiclass": (FRAME, LABELS),
}


def weights_for(labels):
    return np.random.default_rng(0).integers(0, 4, len(labels)).astype(float)


@pytest.mark.slow
def test_svc_stops_short_on_raw_breast_cancer():
    X, y = breast_cancer()
    model = SVC(kernel="linear").fit(X, y)
    report = audit(model, X, y)
    w = model.coef_[0]
    true = objective("l1", 1.0, w @ w, y * (X @ w + model.intercept_))

    assert report.objective == pytest.approx(true, rel=1e-9)
    assert report.certificate.primal == pytest.approx(48.876, abs=5e-4)
    assert report.excess == pytest.approx(true / report.certificate.primal - 1, abs=1e-6)
    assert report.differing_predictions == (model.predict(X) != SVM().fit(X, y).predict(X)).sum()
    assert report.verdict.startswith("Not optimal")
    assert f"{report.excess:.1%} above the optimum" in repr(report)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="linear", C=0.5, tol=1e-10),
        SVC(kernel="rbf", tol=1e-10, break_ties=True),
        SVC(kernel="poly", degree=2, coef0=1, tol=1e-10),
        LinearSVC(C=0.5, tol=1e-10),
        LinearSVC(loss="hinge", intercept_scaling=3, tol=1e-9, max_iter=10**6, random_state=0),
        LinearSVC(fit_intercept=False, tol=1e-10),
        SVM("squared_sum", kernel="rbf"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_converged_model_is_optimal_for_its_own_problem(model, class_weight, task):
    X, y = TASKS[task]
    model.set_params(class_weight=class_weight).fit(X, y, weights_for(y))
    report = audit(model, X, y, weights_for(y), tol=1e-5)
    assert report.verdict.startswith("Optimal")
    assert report.objective == pytest.approx(report.certificate.primal, rel=1e-5)
    assert report.differing_predictions == 0
    assert len(report.findings) == (3 if task == "multiclass" else 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", PENALTIES)
def test_an_svm_is_held_to_its_own_penalty(name):
    X, y = blobs_for(name, n=20)
    model = SVM(PENALTIES[name][0]).fit(X, y)
    assert audit(model, X, y).excess < 1e-6
    model.intercept_ += 0.3
    value = objective(name, 1.0, (model.coef_**2).sum(), y * model.decision_function(X))
    report = audit(model, X, y)
    assert report.objective == pytest.approx(value, rel=1e-9)
    assert report.verdict.startswith("Not optimal")


def test_linear_svc_is_held_to_a_penalised_intercept_and_the_report_says_so():
    far = X + 10
    w, b = cp.Variable(3), cp.Variable()
    loss = cp.sum_squares(cp.pos(1 - cp.multiply(y, far @ w + b)))
    optimum = cp.Problem(cp.Minimize((cp.sum_squares(w) + b**2) / 2 + loss)).solve("CLARABEL")
    report = audit(LinearSVC().fit(far, y), far, y)
    assert report.certificate.primal == pytest.approx(optimum, rel=1e-6)
    assert optimum > 1.1 * SVM("squared_hinge").fit(far, y).certificate_.primal
    assert "penalises its intercept" in repr(report)


def test_the_worst_pair_leads():
    model = SVC(tol=1e-10).fit(FRAME, LABELS)
    model.intercept_[2] += 1
    report = audit(model, FRAME, LABELS)
    assert [finding.excess > 1e-3 for finding in report.findings] == [False, False, True]
    assert report.excess == report.findings[2].excess
    assert "on m vs z, the worst of 3" in report.verdict


def test_a_model_that_was_stopped_early_is_caught():
    with pytest.warns(ConvergenceWarning):
        model = SVC(max_iter=3, gamma=0.3).fit(X, y)
    beta, vectors = model.dual_coef_[0], model.support_vectors_
    norm = beta @ gram(vectors, vectors, "rbf", gamma=0.3) @ beta
    report = audit(model, X, y)
    assert report.objective == pytest.approx(
        objective("l1", 1, norm, y * model.decision_function(X))
    )
    assert report.excess > 0.1


def test_a_pipeline_or_a_search_is_audited_on_what_its_last_step_saw():
    scaled = StandardScaler().fit_transform(FRAME)
    expected = audit(SVC().fit(scaled, LABELS), scaled, LABELS).objective
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), SVC())
    for model in (pipeline, make_pipeline(pipeline), GridSearchCV(pipeline, {"svc__C": [1.0]})):
        assert audit(model.fit(FRAME, LABELS), FRAME, LABELS).objective == pytest.approx(expected)


def test_an_infinite_C_is_the_hard_margin():
    rows = [[-2.0], [2.0], [5.0]]
    report = audit(SVC(kernel="linear", C=np.inf).fit(rows, [0, 1, 1]), rows, [0, 1, 1])
    assert (report.objective, report.certificate.dual) == pytest.approx((1 / 8, 1 / 8))


def test_a_gamma_of_zero_is_the_constant_kernel():
    report = audit(SVC(gamma=0.0).fit(X, y), X, y)
    assert (report.objective, report.certificate.dual) == pytest.approx((40, 40))


@pytest.mark.parametrize("weights", [np.ones(40), weights_for(y)], ids=["plain", "some zero"])
def test_a_precomputed_svc_is_judged_as_it_predicts(weights):
    K = gram(X, X, "rbf")
    model = SVC(kernel="precomputed", tol=1e-10).fit(K, y, weights)
    beta, support = model.dual_coef_[0], model.support_
    norm, margins = beta @ K[np.ix_(support, support)] @ beta, y * model.decision_function(K)
    report = audit(model, K, y, weights)
    assert report.objective == pytest.approx(objective("l1", 1.0, norm, margins, weights))
    assert (report.excess > 1e-3) == ("wrong columns" in " ".join(report.notes))


def test_without_time_to_find_the_optimum_the_verdict_is_undecided():
    X, y = breast_cancer()
    assert audit(SVC().fit(X, y), X, y, time_limit=1e-9).verdict.startswith("Undecided")


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), SVM(), SVM(kernel="rbf")], ids=repr)
@pytest.mark.parametrize(
    "other", [(X + 1, y), (X, -y), (X[:20], y[:20]), (X[::-1], y[::-1]), (X[:, :2], y)]
)
def test_other_data_is_not_blamed_on_the_model(model, other):
    with pytest.raises(InputError, match="not the model's training data"):
        audit(model.fit(X, y), *other)


def test_forgotten_weights_and_shuffled_columns_are_noticed():
    with pytest.raises(InputError, match=r"exceed C times the weights.*sample_weight"):
        audit(SVC().fit(X, y, weights_for(y) + 1), X, y)
    with pytest.raises(InputError, match="another order"):
        audit(LinearSVC().fit(FRAME, LABELS), FRAME[["c", "b", "a"]], LABELS)


@pytest.mark.parametrize("model", [SVC(), LinearSVC()], ids=repr)
def test_a_class_without_weight_is_explained(model):
    weights = 1.0 * (LABELS != "a")
    with pytest.raises(InputError, match="class 'a' has no row of positive weight"):
        audit(model.fit(FRAME, LABELS, weights), FRAME, LABELS, weights)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (LogisticRegression(), "not LogisticRegression"),
        (SVC(kernel="sigmoid"), "semidefinite"),
        (LinearSVC(multi_class="crammer_singer"), "cannot audit"),
    ],
)
def test_a_model_of_another_problem_is_refused(model, words):
    with pytest.raises(InputError, match=words):
        audit(model.fit(X, y), X, y)


@pytest.mark.parametrize("model", [SVC(), SVM(), make_pipeline(StandardScaler(), SVC())], ids=str)
def test_an_unfitted_model_is_refused(model):
    with pytest.raises(InputError, match="not fitted"):
        audit(model, X, y)
