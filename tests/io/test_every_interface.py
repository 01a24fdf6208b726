"""Each kind of model gives the same label on every row, through every interface."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from svmqp import SVC, SVM, SVR, InputError, NuSVC, NuSVR, OneClassSVM, export, load, save
from svmqp._estimators.attributes import record_of
from tests.io.exports.peers import onnx_run, svm_predict
from tests.io.models.commands import Shell, clusters

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Scale the rows first")]

#: Each kind's estimator, and its number of classes.
KINDS = {
    "two classes": (SVM("squared_sum"), 2),
    "pairs": (SVC(decision_function_shape="ovo"), 4),
    "broken ties": (SVC(break_ties=True), 4),
    "against the rest": (SVM(multi_class="ovr"), 3),
    "a batch of pairs": (SVC(), 9),
    "nu classes": (NuSVC(nu=0.4), 3),
    "calibrated": (SVC(probability=True, random_state=0), 2),
    "calibrated pairs": (SVM(probability=True), 3),
    "regression": (SVR(), 2),
    "nu regression": (NuSVR(), 2),
    "one class": (OneClassSVM(nu=0.2), 2),
}
NOT_FOR_LIBSVM = ("broken ties", "against the rest")
#: Each kernel meets dense and sparse rows, and each scaler, in one of the rounds.
ROUNDS = {
    "linear": [(sp.csr_array, None), (np.asarray, MinMaxScaler())],
    "rbf": [(np.asarray, None), (np.asarray, StandardScaler()), (sp.csr_array, MaxAbsScaler())],
    "poly": [(sp.csr_array, None), (np.asarray, StandardScaler())],
    "precomputed": [(np.asarray, None)],
}
#: As a share of the size of a score's terms: some thousands of units in the last place.
ROUNDING = 1e-12


def rows_for(kernel, classes, seed):
    """Training rows with many zeros, their classes, and those rows followed by new ones."""
    X, codes = clusters(max(32, 6 * classes), 3, classes, seed=seed)
    rows = np.vstack([X, clusters(30, 3, classes, distance=1, seed=seed + 1)[0]])
    rows = np.where(rows > 1, rows / 4, 0.0)
    if kernel == "precomputed":
        rows = np.exp(-((rows[:, None] - rows[: len(X)]) ** 2).sum(axis=2))
    return rows[: len(X)], codes, rows


def within_rounding_of_threshold(model, rows):
    if isinstance(model, Pipeline):
        model, rows = model[-1], model[:-1].transform(rows)
    record = record_of(model)
    scores = record.scores(rows)
    room = ROUNDING * (np.abs(record.dual_coef).sum() + np.abs(scores).max())
    if record.layout.one_against_rest:
        return np.diff(np.sort(scores)[:, -2:]).ravel() <= room
    return (np.abs(scores - record.threshold) <= room).any(axis=1)


def through_every_interface(folder, model, rows, has_libsvm_form):
    """Each interface's predictions, and the probabilities of those that give them in full."""
    svmqp, calibrated = Shell(folder), hasattr(model, "predict_proba")
    save(model, folder / "model")
    copies = {"pickle": pickle.loads(pickle.dumps(model)), "file": load(folder / "model")}
    labels = {name: copy.predict(rows) for name, copy in copies.items()}
    svmqp.write_table("rows.csv", rows)
    printed = svmqp(f"predict model rows.csv {'--probability' if calibrated else ''}")
    labels["command"] = np.array(printed.labels, float)
    export(model, folder / "model.onnx")
    outputs = onnx_run(folder / "model.onnx", rows)
    labels["ONNX"] = outputs[0]
    if has_libsvm_form:
        export(model, folder / "model.txt")
        labels["LIBSVM"] = svm_predict(folder / "model.txt", rows)[0]
    else:
        with pytest.raises(InputError, match="Export to ONNX"):
            export(model, folder / "model.txt")
    if not calibrated:
        return labels, {}
    chances = {name: copy.predict_proba(rows) for name, copy in copies.items()}
    return labels, chances | {"command": printed.scores, "ONNX": outputs[-1]}


@pytest.mark.parametrize("kernel", ROUNDS)
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=1, derandomize=True, deadline=None, phases=[Phase.generate])
@given(seed=st.integers(0, 2**16))
def test_every_interface_gives_the_same_labels(tmp_path_factory, kind, kernel, seed):
    estimator, classes = KINDS[kind]
    X, codes, rows = rows_for(kernel, classes, seed + list(KINDS).index(kind))
    y = X[:, 0] - np.sin(X[:, 1]) if is_regressor(estimator) else 3 * codes - 4
    for container, scaler in ROUNDS[kernel]:
        model = clone(estimator).set_params(kernel=kernel, coef0=1.0, degree=2)
        if scaler is not None:
            model = make_pipeline(clone(scaler), model)
        expected = model.fit(container(X), y).predict(rows)
        labels, chances = through_every_interface(
            tmp_path_factory.mktemp("interfaces"), model, rows, kind not in NOT_FOR_LIBSVM
        )
        for name, found in labels.items():
            if is_regressor(estimator):
                np.testing.assert_allclose(found, expected, atol=1e-10, err_msg=name)
            else:
                assert within_rounding_of_threshold(model, rows)[found != expected].all(), name
        for name, found in chances.items():
            np.testing.assert_allclose(found, model.predict_proba(rows), atol=1e-10, err_msg=name)
