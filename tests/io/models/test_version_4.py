from pathlib import Path

import numpy as np

from svmqp import load, verify
from tests.io.models.commands import clusters

VERSION_4 = Path(__file__).parent / "version_4"


def test_a_linear_model_without_its_rows_still_answers_and_proves():
    model, (X, y) = load(VERSION_4 / "linear_svc.svmqp"), clusters(classes=3)
    assert model.support_vectors_.shape == (0, 3)
    then = np.loadtxt(VERSION_4 / "linear_svc.scores")
    np.testing.assert_allclose(model.decision_function(X[:4]), then, rtol=1e-9)
    assert verify(model, X, y).relative_gap <= 1e-6
