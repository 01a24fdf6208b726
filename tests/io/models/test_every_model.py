import json
from dataclasses import is_dataclass
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint
from sklearn import svm
from sklearn.base import clone

from svmqp import (
    SVC,
    SVM,
    SVR,
    Convex,
    InputError,
    NuSVC,
    NuSVR,
    OneClassSVM,
    TopK,
    audit,
    load,
    save,
)
from svmqp._kernels.kernel import dense
from tests.io.models.commands import Shell, clusters

X, y = clusters(classes=3)
BAND = [Bounds(-1, [1, 0.1, np.inf]), LinearConstraint(sp.csr_array([[1, 1, 0]]), -0.1, 0.1)]
MODELS = {
    "svc": SVC(max_iter=500, random_state=3, class_weight={1: 2}),
    "hard": SVC(C=np.inf, gamma=1),
    "nu_svc": NuSVC(kernel="linear", nu=0.6),
    "svr": SVR(penalty="squared_sum", epsilon=0.3),
    "flat": SVR(epsilon=10.0),
    "nu_svr": NuSVR(C=2.0),
    "one_class": OneClassSVM(nu=0.2),
    "ovr": SVM(kernel="rbf", multi_class="ovr", fit_intercept=False),
    "top_k": SVM(TopK(15)),
    "constraints": SVM(constraints=BAND, multi_class="ovr"),
}
VERSION_2 = Path(__file__).parent / "version_2"


def scores(model):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.slow
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("name", MODELS)
def test_everything_comes_back(tmp_path, name, container):
    model = clone(MODELS[name]).fit(container(X), y)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model) and vars(loaded).keys() == vars(model).keys()
    assert scores(loaded).tobytes() == scores(model).tobytes()
    assert loaded.summary() == model.summary()
    for key, value in vars(model).items():
        assert type(vars(loaded)[key]) is type(value), key
        if is_dataclass(value) and key != "_summary":
            np.testing.assert_equal(vars(vars(loaded)[key]), vars(value), key)
        elif key not in ("penalty", "constraints", "_summary"):
            np.testing.assert_equal(dense(vars(loaded)[key]), dense(value), key)
    refitted = clone(loaded).fit(container(X), y)
    assert refitted.certificates_[0].primal == pytest.approx(model.certificates_[0].primal)


@pytest.mark.parametrize("name", ["nu_svc", "svr", "one_class", "constraints"])
def test_version_2_files_still_predict_and_prove(name):
    model = load(VERSION_2 / f"{name}.svmqp")
    then = json.loads((VERSION_2 / "scores.json").read_text())[name]
    np.testing.assert_allclose(scores(model), then, rtol=1e-10, atol=1e-12)
    assert audit(model, X, y).excess < 2e-6


def test_the_summary_of_many_classes_comes_back(tmp_path):
    save(model := SVC().fit(X, np.arange(len(X)) % 8), tmp_path / "model")
    assert load(tmp_path / "model").summary() == model.summary()


def test_constraints_are_saved_only_if_they_are_those_of_the_fit(tmp_path):
    save(model := SVM(constraints=[Bounds()]).fit(X, y > 0), tmp_path / "model")
    with pytest.raises(InputError, match="changed after the fit"):
        save(model.set_params(constraints=BAND), tmp_path / "model")


def test_the_precision_is_kept(tmp_path):
    model = SVC(gamma=0.1).fit(X + 1e7, y)
    assert model.precision_.all()
    save(model, tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").precision_, model.precision_)


@pytest.mark.slow
def test_a_convex_penalty_is_passed_again(tmp_path):
    def P(xi):
        return 3 * cp.norm(xi)

    path = tmp_path / "model"
    save(model := SVM(Convex(P)).fit(X, y), path)
    assert np.array_equal(scores(load(path)), scores(model))
    for use in (lambda: load(path).fit(X, y), lambda: save(load(path), path)):
        with pytest.raises(InputError, match=r"F=\.\.\."):
            use()
    with pytest.raises(InputError, match="another P"):
        load(path, F=cp.norm)
    assert audit(load(path, F=P), X, y).excess < 2e-6


@pytest.mark.parametrize(
    ("rows", "index"),
    [
        (list(map(str, range(30))), int),
        (np.arange(30).astype(str), int),
        (np.arange(30), int),
        (np.arange(30)[:, None], lambda row: row[0]),
        ([{"id": k} for k in range(30)], lambda row: row["id"]),
    ],
)
def test_the_rows_of_an_own_kernel_need_not_be_features(tmp_path, rows, index):
    def kernel(A, B):
        return X[list(map(index, A))] @ X[list(map(index, B))].T

    save(model := SVC(kernel=kernel).fit(rows, y), tmp_path / "model")
    loaded = load(tmp_path / "model", kernel=kernel)
    assert np.array_equal(loaded.decision_function(rows), model.decision_function(rows))


def test_what_a_file_cannot_hold(tmp_path):
    sets = SVC(kernel=lambda A, B: [[len(a & b) for b in B] for a in A]).fit([{1}, {2}], [0, 1])
    with pytest.raises(InputError, match="Use pickle"):
        save(sets, tmp_path / "model")
    with pytest.raises(InputError, match="not sklearn's SVC"):
        save(svm.SVC().fit(X, y), tmp_path / "model")


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_the_command_takes_every_model(tmp_path, name):
    svmqp, model = Shell(tmp_path), clone(MODELS[name]).fit(X, y)
    svmqp.write_table("data.csv", X, y)
    save(model, tmp_path / "model")
    result = svmqp("predict model data.csv --scores")
    np.testing.assert_allclose(result.scores, scores(model), atol=1e-12)
    np.testing.assert_allclose(np.array(result.labels, float), model.predict(X))
    svmqp.write_table("reversed.csv", X[::-1], y[::-1])
    for flag in ("", "--rigorous"):
        proof = svmqp(f"gap model reversed.csv --json {flag}").json
        assert proof["relative_gap"] <= 1e-6 and not proof["notices"]


def test_the_command_says_when_one_class_is_always_predicted(tmp_path):
    svmqp = Shell(tmp_path)
    svmqp.write_table("data.csv", clusters(200, distance=0)[0], ["rare"] * 20 + ["usual"] * 180)
    (notice,) = svmqp("fit data.csv --scale --C 0.1 --json").json["notices"]
    assert "usual, is always predicted" in notice and "--class-weight balanced" in notice
    assert "--class-weight balanced" in svmqp("fit data.csv --scale --C 0.1").out


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_a_polynomial_on_its_monomials_predicts_saves_and_proves(tmp_path, classes):
    svmqp, (rows, labels) = Shell(tmp_path), clusters(60, 2, classes)
    rows = rows * 30
    model = SVC(kernel="poly", gamma=1, coef0=1, decision_function_shape="ovo").fit(rows, labels)
    assert np.isfinite(model.monomial_coef_).any() and not hasattr(model, "coef_")
    save(model, tmp_path / "model")
    values = load(tmp_path / "model").decision_function(rows)
    assert np.array_equal(values, model.decision_function(rows))
    first = values if classes == 2 else -values[:, 0]
    slack = np.maximum(1 - np.where(labels == 1, first, -first), 0)[labels < 2].sum()
    objective, proof = (model.monomial_coef_[0] ** 2).sum() / 2 + slack, model.certificates_[0]
    assert proof.dual <= objective <= proof.primal
    assert audit(model, rows, labels).excess < 2e-6
    svmqp.write_table("data.csv", rows, labels)
    assert svmqp("gap model data.csv --json").json["relative_gap"] <= 1e-6
