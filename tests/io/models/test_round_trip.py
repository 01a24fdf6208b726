import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.pipeline import make_pipeline

from svmqp import SVM, Exp, General, Huber, InputError, Power, UncertifiedWarning, audit, load, save
from svmqp._estimators.attributes import set_summary
from svmqp._kernels.kernel import dense
from tests.io.models.commands import SVM_TRAIN, VERSION_1, Shell, clusters

X, y = clusters()
PENALTIES = ["l1", "squared_sum", "squared_hinge", *map(General, [Power(3), Exp(20), Huber(2)])]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model"


def reloaded(model, path, **functions):
    save(model, path)
    return load(path, **functions)


@settings(max_examples=30)
@given(
    penalty=st.sampled_from(PENALTIES),
    kernel=st.sampled_from(["linear", "rbf", "poly", "precomputed"]),
    classes=st.integers(2, 4),
    container=st.sampled_from([np.asarray, sp.csr_array]),
    shape=st.sampled_from(["ovr", "ovo"]),
    seed=st.integers(0, 100),
)
@pytest.mark.slow
def test_scores_are_identical_after_loading(path, penalty, kernel, classes, container, shape, seed):
    rows, labels = clusters(32, 4, classes, seed=seed)
    rows = rbf_kernel(rows, rows[:20], gamma=0.02) if kernel == "precomputed" else rows
    train, test = container(rows[:20]), container(rows[20:])
    model = SVM(penalty, 0.5, kernel, coef0=1.0, decision_function_shape=shape)
    loaded = reloaded(model.fit(train, labels[:20]), path)
    assert loaded.decision_function(test).tobytes() == model.decision_function(test).tobytes()
    assert loaded.summary() == model.summary()
    assert vars(loaded).keys() == vars(model).keys()
    for name in ("support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_"):
        expected = dense(getattr(model, name))
        np.testing.assert_array_equal(dense(getattr(loaded, name)), expected, strict=True)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([3, 200], np.uint8),
        np.array([-1, 2**62 + 1]),
        np.array([-1.0, 1.0], np.float32),
        np.array(["да", "нет\n"]),
        np.array(["1", "10"], object),
        np.array(["2020-01-01", "2021-06-30"], "datetime64[D]"),
    ],
    ids=lambda classes: classes.dtype.name,
)
def test_labels_keep_their_type(path, classes):
    model = SVM().fit(X, classes[y])
    np.testing.assert_array_equal(reloaded(model, path).predict(X), model.predict(X), strict=True)


def test_settings_survive_for_a_later_fit(path):
    weights = {np.int64(1): np.float64(3)}
    model = SVM("hard", kernel="rbf", gamma=2, tol=1e-7, time_limit=60, class_weight=weights)
    model.set_params(warm_start=True)
    loaded = reloaded(model.fit(X, y), path)
    assert loaded.get_params() == model.get_params()
    assert clone(loaded).fit(X, y).certificate_.primal == pytest.approx(model.certificate_.primal)


def test_feature_names_are_still_checked(path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    loaded = reloaded(SVM().fit(frame, y), path)
    with pytest.raises(ValueError, match="feature names should match"):
        loaded.predict(frame[["c", "b", "a"]])


def test_uncertified_model_with_an_infinite_bound(path):
    with pytest.warns(UncertifiedWarning):
        model = SVM(tol=1e-17).fit(X, y)
    (pair,) = model.summary().pairs
    pair = replace(pair, certificate=replace(pair.certificate, primal=np.inf), margin=np.inf)
    set_summary(model, replace(model.summary(), pairs=(pair,)))
    assert reloaded(model, path).summary() == model.summary()


@pytest.mark.slow
def test_own_F_is_needed_only_beyond_prediction(path):
    def F(u):
        return u + 0.1 * u**2

    model = SVM(General(F, 2)).fit(X, y)
    bare = reloaded(model, path)
    np.testing.assert_array_equal(bare.decision_function(X), model.decision_function(X))
    for use in (lambda: audit(bare, X, y), lambda: clone(bare).fit(X, y), lambda: save(bare, path)):
        with pytest.raises(InputError, match=r"F=\.\.\."):
            use()
    with pytest.raises(InputError, match="another F"):
        load(path, F=lambda u: u + 0.2 * u**2)
    assert audit(load(path, F=F), X, y).excess < 1e-6


def test_own_kernel_must_be_passed_again(path):
    model = SVM(kernel=laplacian_kernel).fit(X, y)
    loaded = reloaded(model, path, kernel=laplacian_kernel)
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    with pytest.raises(InputError, match=r"load\(path, kernel="):
        load(path)
    with pytest.raises(InputError, match="another kernel"):
        load(path, kernel=rbf_kernel)


@pytest.mark.parametrize("function", ["F", "kernel"])
def test_a_function_that_the_model_does_not_take_is_refused(path, function):
    with pytest.raises(InputError, match=f"Leave out {function}"):
        reloaded(SVM().fit(X, y), path, **{function: rbf_kernel})


def test_what_cannot_be_saved(path):
    changed = SVM().fit(X, y).set_params(penalty="squared_sum")
    cases = {
        "not fitted": SVM(),
        "joblib or skops": make_pipeline(PCA(), SVM()).fit(X, y),
        "after the fit": changed,
    }
    for message, model in cases.items():
        with pytest.raises(InputError, match=message):
            save(model, path)


def test_the_file_can_be_used_without_svmqp(path):
    model = SVM(kernel="rbf").fit(X, y)
    save(model, path)
    with np.load(path) as file:
        K = rbf_kernel(X, file["vectors"], gamma=json.loads(file["model.json"])["kernel"]["gamma"])
        scores = K @ file["dual_coef"][0] + file["intercept"][0]
    np.testing.assert_allclose(scores, model.decision_function(X), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "data"), [("table", VERSION_1 / "table.csv"), ("sparse", SVM_TRAIN / "two.svm")]
)
def test_version_1_files_still_predict_and_prove(tmp_path, name, data):
    shutil.copy(VERSION_1 / f"{name}.svmqp", tmp_path / "model")
    shutil.copy(data, tmp_path / "data")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert json.loads(archive.read("model.json"))["version"] == 1
    svmqp = Shell(tmp_path)
    now = svmqp("predict model data --scores")
    then = replace(now, out=(VERSION_1 / f"{name}.scores").read_text(encoding="utf-8"))
    assert now.labels == then.labels
    np.testing.assert_allclose(now.scores, then.scores, rtol=1e-12)
    assert svmqp("gap model data --json").json["relative_gap"] < 1e-6


def test_version_1_file_with_own_functions():
    model = load(VERSION_1 / "own.svmqp", F=lambda u: u**2 / 2, kernel=lambda A, B: A @ B.T)
    frame = pd.DataFrame({"x": [-2.0, 3.0]})
    # On x = y = ±1, the squared sum has w = 4C / (1 + 4C).
    assert model.decision_function(frame) == pytest.approx([-1, 1.5])
    assert model.predict(frame).tolist() == [False, True]
