"""What ``audit``, ``verify``, ``save`` and ``export`` all take, and what they all refuse."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from svmqp import SVC, SVR, InputError, LinearSVR, audit, export, load, save, verify
from tests.io.exports.peers import onnx_run
from tests.io.models.commands import SVM_TRAIN, Shell, clusters

X, CODES = clusters(classes=3)
y = np.array(["z", "a", "m"])[CODES]
FRAME = pd.DataFrame(X, columns=["p", "q", "r"])


class WithOwnDefaults(SVC):
    def __init__(self, *, C=3.0):
        super().__init__(C=C)


class WithOwnFit(SVC):
    def fit(self, X, y):
        return super().fit(X + 1, y)


class Reversing:
    def predict(self, X):
        return super().predict(X)[::-1]


class ReversedSVC(Reversing, SVC):
    pass


class ReversedTwin(Reversing, svm.SVC):
    pass


class ReversedPipeline(Reversing, Pipeline):
    pass


class ReversedSearch(Reversing, GridSearchCV):
    pass


@pytest.mark.parametrize(
    "model",
    [
        WithOwnDefaults(),
        make_pipeline(MinMaxScaler(), "passthrough", make_pipeline(StandardScaler(), SVC())),
        make_pipeline(make_pipeline(MaxAbsScaler()), GridSearchCV(SVC(), {"C": [2]}, cv=2)),
        GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [2]}, cv=2),
    ],
    ids=["subclass", "nested", "search in pipeline", "pipeline in search"],
)
def test_all_four_take_the_same_things(tmp_path, model):
    model.fit(X, y)
    save(model, tmp_path / "model")
    export(model, tmp_path / "model.onnx")
    loaded = load(tmp_path / "model")
    np.testing.assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-12)
    assert onnx_run(tmp_path / "model.onnx", X)[0].tolist() == model.predict(X).tolist()
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    for each in (model, loaded):
        assert audit(each, X, y).excess < 1e-6
        proof = verify(each, X, y)
        assert proof.relative_gap < 1e-6 and not proof.notes


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WithOwnFit(), "WithOwnFit has a fit of its own"),
        (ReversedSVC(), "ReversedSVC has a predict of its own"),
        (make_pipeline(StandardScaler(), ReversedTwin()), "ReversedTwin has a predict"),
        (ReversedPipeline([("svm", SVC())]), "ReversedPipeline has a predict"),
        (ReversedSearch(SVC(), {"C": [1]}, cv=2), "ReversedSearch has a predict"),
        (GridSearchCV(SVC(), {"C": [1]}, cv=2, refit=False), "refit=True"),
        (make_pipeline(StandardScaler(), "passthrough"), "does not end in an SVM"),
        (CalibratedClassifierCV(SVC(), cv=2), "probability=True"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_all_four_refuse_the_same_things(tmp_path, model, message):
    model.fit(X, y)
    for job in (audit, verify):
        with pytest.raises(InputError, match=message):
            job(model, X, y)
    for job in (save, export):
        with pytest.raises(InputError, match=message):
            job(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_model_from_the_command_is_checked_in_python(tmp_path):
    svmqp, frame = Shell(tmp_path), FRAME.assign(label=10 * CODES)
    frame.to_csv(tmp_path / "data.csv", index=False)
    svmqp("fit data.csv -o model --scale --kernel rbf")
    model = load(tmp_path / "model")
    for data in [(model.read(tmp_path / "data.csv"),), (frame[::-1],), (X, 10.0 * CODES)]:
        assert verify(model, *data).relative_gap < 1e-6
        assert audit(model, *data).excess < 1e-6
    with pytest.raises(InputError, match="its labels are 0, 1, 2, not 0, 10, 20"):
        verify(model, X, CODES)


def test_a_libsvm_file_is_sent_to_the_command():
    with pytest.raises(InputError, match=r"does not hold its C.*svmqp gap"):
        audit(SVM_TRAIN / "rbf.model", X, y)


def test_a_saved_pipeline_keeps_its_columns_and_serves_the_commands(tmp_path):
    svmqp = Shell(tmp_path)
    model = make_pipeline(MinMaxScaler(), SVC(probability=True)).fit(FRAME, y)
    save(model, tmp_path / "model")
    save(load(tmp_path / "model"), tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(FRAME), model.predict_proba(FRAME), atol=1e-12)
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(FRAME[["r", "q", "p"]])
    assert clone(loaded).fit(FRAME, y).predict(FRAME).tolist() == model.predict(FRAME).tolist()
    FRAME.assign(kind=y)[["r", "kind", "p", "q"]][::-1].to_csv(tmp_path / "data.csv", index=False)
    assert svmqp("predict model data.csv").labels == model.predict(FRAME)[::-1].tolist()
    assert svmqp("gap model data.csv --json").json["certified"]


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), MaxAbsScaler()], ids=str)
@pytest.mark.parametrize("write", [save, export])
def test_scalers_that_worked_in_float32_are_pointed_out(tmp_path, scaler, write):
    model = make_pipeline(scaler, SVR()).fit(X.astype(np.float32), X[:, 0])
    with pytest.warns(UserWarning, match="float32"):
        write(model, tmp_path / "model.onnx")


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_float32_is_pointed_out_for_a_model_that_keeps_no_rows(tmp_path, output):
    model = make_pipeline(StandardScaler(), LinearSVR()).set_output(transform=output)
    with pytest.warns(UserWarning, match="float32"):
        save(model.fit(X.astype(np.float32), X[:, 0]), tmp_path / "model")
    with warnings.catch_warnings(action="error"):
        save(model.fit(X, X[:, 0]), tmp_path / "model")


def test_onnx_scores_pairs_if_the_model_does(tmp_path):
    model = SVC(decision_function_shape="ovo").fit(X, np.arange(len(X)) % 4)
    export(model, tmp_path / "model.onnx")
    scores = onnx_run(tmp_path / "model.onnx", X)[1]
    np.testing.assert_allclose(scores, model.decision_function(X), atol=1e-10)
