import json
import sys

import numpy as np
import onnx
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds
from sklearn import svm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from svmqp import SVC, SVM, SVR, InputError, NuSVC, NuSVR, OneClassSVM, export, load
from svmqp._store.exports import to_onnx
from tests.io.exports.peers import onnx_run, svm_predict
from tests.io.models.commands import SVM_TRAIN, VERSION_1, Shell, clusters

pytestmark = pytest.mark.filterwarnings("ignore:Scale the rows first")

X, CODES = clusters(40, classes=4)
NEW = clusters(200, classes=4, distance=1, seed=1)[0]
TWO, MANY, TARGETS = 7 * (CODES % 2) - 2, 3 * CODES - 4, X[:, 0] - np.sin(X[:, 1])
CLOSE = {"rtol": 1e-10, "atol": 1e-10}
MODELS = {
    "linear": (SVM(), TWO),
    "rbf": (SVM("squared_sum", kernel="rbf"), TWO),
    "poly": (SVC(kernel="poly", degree=2, coef0=0.3), TWO),
    "nu": (NuSVC(), TWO),
    "bounds": (SVM(constraints=[Bounds(0, 0.2)], fit_intercept=False), TWO),
    "many linear": (SVM(), MANY),
    "many rbf": (SVC(C=3), MANY),
    "many nu": (NuSVC(kernel="poly", coef0=1), MANY),
    "svr": (SVR(), TARGETS),
    "linear svr": (SVR(kernel="linear"), TARGETS),
    "no vectors": (SVR(epsilon=100), TARGETS),
    "nu svr": (NuSVR(), TARGETS),
    "one class": (OneClassSVM(nu=0.3), None),
    "scaled linear": (make_pipeline(StandardScaler(), SVM()), MANY),
    "scaled rbf": (make_pipeline(MinMaxScaler(), SVC()), MANY),
    "scaled twice": (make_pipeline(MaxAbsScaler(), StandardScaler(), SVR()), TARGETS),
}


def scores_of(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


def assert_both_agree(folder, model, rows):
    export(model, folder / "m.onnx")
    outputs = onnx_run(folder / "m.onnx", rows)
    np.testing.assert_allclose(outputs[0], model.predict(rows), **CLOSE)
    np.testing.assert_allclose(outputs[-1], scores_of(model, rows), **CLOSE)
    export(model, folder / "m.model")
    last = model[-1] if hasattr(model, "steps") else model
    predicted, scores, _ = svm_predict(folder / "m.model", rows)
    np.testing.assert_allclose(predicted, model.predict(rows), **CLOSE)
    last.decision_function_shape = "ovo"
    # LIBSVM has no threshold but 0, so a one-class model's goes into its offset.
    shift = 1e-9 * abs(last.offset_) if hasattr(last, "offset_") else 0
    np.testing.assert_allclose(scores - shift, scores_of(model, rows), **CLOSE)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_libsvm_and_onnxruntime_predict_as_we_do(tmp_path, name):
    model, y = MODELS[name]
    assert_both_agree(tmp_path, clone(model).fit(X, y), NEW)
    assert (tmp_path / "m.model.range").exists() == (name in ("scaled rbf", "scaled twice"))


@pytest.mark.slow
@settings(max_examples=12, deadline=None)
@given(st.integers(1, 3), st.integers(2, 5), st.sampled_from(["linear", "rbf", "poly"]))
def test_any_shape_of_model(tmp_path_factory, features, classes, kernel):
    rows, y = clusters(20, features, classes)
    model = make_pipeline(StandardScaler(), SVC(kernel=kernel, coef0=0.7, gamma=0.37))
    assert_both_agree(tmp_path_factory.mktemp("any"), model.fit(rows, y), NEW[:, :features])


def test_sparse_and_precomputed_models(tmp_path):
    assert_both_agree(tmp_path, SVC().fit(sp.csr_array(X * (X > 2)), MANY), NEW)
    assert_both_agree(tmp_path, SVC(kernel="precomputed").fit(X @ X.T / 9, TWO), NEW @ X.T / 9)


def test_a_score_of_zero_goes_to_the_same_class(tmp_path):
    model = SVM(fit_intercept=False).fit(X, TWO)
    assert_both_agree(tmp_path, model, np.zeros((2, 3)))


@pytest.mark.parametrize("settings", [{"multi_class": "ovr"}, {"break_ties": True}])
def test_onnx_holds_what_libsvm_refuses(tmp_path, settings):
    model = SVM(kernel="rbf", C=30, gamma=0.02, **settings).fit(X, MANY)
    export(model, tmp_path / "m", "onnx")
    labels, scores = onnx_run(tmp_path / "m", NEW)
    assert np.array_equal(labels, model.predict(NEW))
    np.testing.assert_allclose(scores, model.decision_function(NEW), **CLOSE)
    with pytest.raises(InputError, match=r"one-against-rest|break_ties"):
        export(model, tmp_path / "m", "libsvm")


def test_labels_that_are_words(tmp_path):
    model = SVM().fit(X, np.array(["no", "ja", "sí", "ne"])[CODES])
    export(model, tmp_path / "m.onnx")
    assert onnx_run(tmp_path / "m.onnx", NEW)[0].tolist() == model.predict(NEW).tolist()
    with pytest.warns(UserWarning, match="0 is ja, 1 is ne, 2 is no, 3 is sí"):
        export(model, tmp_path / "m")
    numbers = svm_predict(tmp_path / "m", NEW)[0].astype(int)
    assert model.classes_[numbers].tolist() == model.predict(NEW).tolist()


@pytest.mark.parametrize("format", ["libsvm", "onnx"])
def test_what_no_format_holds_is_refused_by_name(tmp_path, format):
    rows, labels = clusters(60, 2)
    on_monomials = SVC(kernel="poly", gamma=1, coef0=1).fit(30 * rows, labels)
    cases = {
        "a callable kernel": SVC(kernel=lambda A, B: A @ B.T).fit(X, TWO),
        "higher precision": SVC(gamma=0.1).fit(X + 1e7, TWO),
        "monomials": on_monomials,
        "step PCA": make_pipeline(PCA(), SVM()).fit(X, TWO),
        "without clip": make_pipeline(MinMaxScaler(clip=True), SVM()).fit(X, TWO),
        "not sklearn's SVC": svm.SVC().fit(X, TWO),
        "not fitted": SVM(),
    }
    for message, model in cases.items():
        with pytest.raises(InputError, match=message):
            export(model, tmp_path / "m", format)
    assert not list(tmp_path.iterdir())


def test_other_refusals(tmp_path, monkeypatch):
    model = make_pipeline(StandardScaler(), SVC()).fit(X + 1e11, TWO)
    with pytest.raises(InputError, match="spread is so small"):
        export(model, tmp_path / "m")
    with pytest.raises(InputError, match="libsvm or onnx, not 'pmml'"):
        export(model, tmp_path / "m", "pmml")
    monkeypatch.setattr(to_onnx, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="2 GiB"):
        export(model, tmp_path / "m.onnx")
    monkeypatch.delitem(sys.modules, to_onnx.__name__)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r"svmqp\[onnx\]"):
        export(model, tmp_path / "m.onnx")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("y", "flags"),
    [(TWO, "--kernel rbf --scale-range"), (MANY, "--scale"), (MANY, "--multi-class ovr")],
)
def test_the_command_exports_probabilities(tmp_path, y, flags):
    svmqp = Shell(tmp_path)
    svmqp.write_table("data.csv", X, y)
    svmqp(f"fit data.csv -o model --probability --cv 2 {flags}")
    model = load(tmp_path / "model")
    assert svmqp("export model -o m.onnx").out == "Wrote m.onnx.\n"
    labels, _, probabilities = onnx_run(tmp_path / "m.onnx", NEW)
    assert labels.tolist() == model.predict(NEW).tolist()
    np.testing.assert_allclose(probabilities, model.predict_proba(NEW), **CLOSE)
    if "ovr" in flags:
        assert "model: LIBSVM's format cannot" in svmqp.refusal("export model -o m")
        return
    assert ("m.range" in svmqp("export model --format libsvm -o m").out) == ("rbf" in flags)
    _, theirs, order = svm_predict(tmp_path / "m", NEW, "-b 1")
    # LIBSVM couples the pairs by an iteration that stops at 0.005 / classes.
    room = 1e-10 if y is TWO else 5e-3
    np.testing.assert_allclose(theirs[:, np.argsort(order)], probabilities, atol=room)


def test_the_command_says_what_the_export_needs(tmp_path):
    svmqp, table = Shell(tmp_path), VERSION_1 / "table.svmqp"
    names = load(table).layout.feature_names
    err = svmqp(f"export {table} -o m.onnx").err
    assert f"The features are {', '.join(names)}." in err and "not filled in" in err
    facts = {each.key: each.value for each in onnx.load(tmp_path / "m.onnx").metadata_props}
    assert tuple(json.loads(facts["feature_names"])) == names
    svmqp.write("zero.svm", "1 0:1 1:2\n-1 0:3\n")
    svmqp("fit zero.svm -o m.range --kernel rbf --scale")
    assert "index 0" in svmqp.refusal("export m.range -o other")
    svmqp(f"fit {SVM_TRAIN / 'two.svm'} -o m.range --kernel rbf --scale")
    for output in ("m", "m.range"):
        assert "would replace the model" in svmqp.refusal(f"export m.range -o {output}")


@pytest.mark.parametrize(
    ("data", "flags"), [("three.svm", "--kernel rbf"), ("gram.svm", "--kernel precomputed")]
)
def test_an_exported_model_comes_back(tmp_path, data, flags):
    svmqp, data = Shell(tmp_path), SVM_TRAIN / data
    fitted = svmqp(f"fit {data} -o model --json {flags}").json
    svmqp("export model -o m")
    ours, back = (svmqp(f"predict {name} {data} --scores") for name in ("model", "m"))
    assert list(map(int, back.labels)) == list(map(int, ours.labels))
    np.testing.assert_allclose(back.scores, ours.scores, **CLOSE)
    proof = svmqp(f"gap m {data} --C 1 --json").json
    assert proof["pairs"][0]["primal"] == pytest.approx(fitted["pairs"][0]["primal"])


@pytest.mark.filterwarnings("ignore:Scale the rows")
def test_a_range_file_is_replaced_only_if_svmqp_wrote_it(tmp_path):
    model = make_pipeline(StandardScaler(), SVC()).fit([[0.0], [1.0], [3.0]], [0, 0, 1])
    export(model, tmp_path / "m")
    _, ranges = export(model, tmp_path / "m")
    ranges.write_text("x\n-1 1\n1 0 3\n")
    with pytest.raises(InputError, match=r"m\.range: svmqp did not write"):
        export(model, tmp_path / "m")
    assert ranges.read_text() == "x\n-1 1\n1 0 3\n"


def test_onnxruntime_keeps_a_lone_spread_that_is_nearly_one(tmp_path):
    x = np.array([[-1.0], [1.0]] * 3) * (1 + 2e-8)
    model = make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(x, x[:, 0] > 0)
    (path,) = export(model, tmp_path / "m.onnx")
    np.testing.assert_allclose(onnx_run(path, x)[1], model.decision_function(x), rtol=1e-12)
