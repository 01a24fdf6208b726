import json
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline

from svmqp import General, Huber, Power, load, verify
from tests.io.models.commands import clusters

VERSION_3 = Path(__file__).parent / "version_3"
X, y = clusters(classes=3)
FRAME = pd.DataFrame(X, columns=["p", "q", "r"])
#: Each file's class, and the parameters in it that earlier versions could not hold.
SAMPLES = {
    "loss": ("SVM", {"penalty": General(Power(1.0), loss=Huber(0.5))}),
    "quantile": ("SVR", {"quantile": 0.9}),
    "linear_svc": ("LinearSVC", {"loss": "hinge", "intercept_scaling": 2.0}),
    "linear_svr": ("LinearSVR", {"loss": "squared_epsilon_insensitive", "dual": False}),
    "probability": ("SVM", {"probability": True, "random_state": 3}),
    "pipeline": ("Pipeline", {"svm__probability": True}),
}


def answers(model, rows):
    found = {"scores": getattr(model, "decision_function", model.predict)(rows)}
    if hasattr(model, "predict_proba"):
        found["probabilities"] = model.predict_proba(rows)
    if isinstance(model, Pipeline):
        model, rows = model[-1], model[:-1].transform(rows)
    if "decision_function_shape" in getattr(model, "get_params", dict)():  # Then always by pair.
        model = copy(model).set_params(decision_function_shape="ovo")
    return found | {"bounds": np.array(model.score_bounds(rows))}


def assert_answers_as_then(name, model, rows):
    then, now = json.loads((VERSION_3 / "answers.json").read_text())[name], answers(model, rows)
    assert now.keys() == then.keys()
    for key, values in then.items():
        np.testing.assert_allclose(now[key], values, rtol=1e-9, atol=1e-9, err_msg=key)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_saved_estimator_still_answers_and_proves(name):
    model, (kind, parameters) = load(VERSION_3 / f"{name}.svmqp"), SAMPLES[name]
    assert type(model).__name__ == kind
    assert repr({key: model.get_params()[key] for key in parameters}) == repr(parameters)
    rows = FRAME if name == "pipeline" else X
    assert_answers_as_then(name, model, rows[:4])
    assert verify(model, rows, y).relative_gap <= 1e-6


def test_a_model_of_a_table_still_reads_its_signs_and_markers():
    model = load(VERSION_3 / "table.svmqp")
    assert (model.layout.missing_as, model.layout.columns[0].unit_sign) == (("none",), "$")
    data = model.read(VERSION_3 / "table.csv")
    assert_answers_as_then("table", model, data)
    assert verify(model, data).relative_gap <= 1e-6
