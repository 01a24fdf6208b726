import pickle
from pathlib import Path

import numpy as np
import pytest

from svmqp import load, verify
from tests.io.models.commands import clusters
from tests.model.test_weights import documents

VERSION_4 = Path(__file__).parent / "version_4"


def test_a_linear_model_without_its_rows_still_answers_and_proves():
    model, (X, y) = load(VERSION_4 / "linear_svc.svmqp"), clusters(classes=3)
    assert model.support_vectors_.shape == (0, 3)
    then = np.loadtxt(VERSION_4 / "linear_svc.scores")
    np.testing.assert_allclose(model.decision_function(X[:4]), then, rtol=1e-9)
    assert verify(model, X, y).relative_gap <= 1e-6


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["hashed.svmqp", "many_pairs.svmqp", "many_pairs.pickle"])
def test_a_model_of_hashed_text_still_answers_and_proves(name):
    path = VERSION_4 / name
    model = load(path) if path.suffix == ".svmqp" else pickle.loads(path.read_bytes())
    _, X, y, _ = documents([5, 5] if path.stem == "hashed" else [4] * 15)
    then = np.loadtxt(path.with_suffix(".scores"))
    np.testing.assert_allclose(model.decision_function(X[:4]), then, rtol=1e-9)
    assert {pair.status for pair in model.summary().pairs} == {"certified"}
    assert np.isfinite(model.score_bounds(X)).all()
    assert verify(model, X, y).relative_gap <= 1e-6
