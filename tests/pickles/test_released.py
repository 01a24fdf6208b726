import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from svmqp import SVM
from tests.pickles.make_samples import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_model_pickled_by_a_release_predicts_reports_and_refits(name):
    _, X, y = SAMPLES[name]
    old, seen = pickle.loads((Path(__file__).parent / "0.1.0" / f"{name}.pickle").read_bytes())
    for model in (old, pickle.loads(pickle.dumps(old))):
        assert type(model) is SVM
        np.testing.assert_allclose(model.decision_function(X), seen["scores"], atol=1e-12)
        assert model.predict(X).tolist() == seen["labels"]
        assert model.certificate_.primal == seen["primal"]
        assert "certified" in str(model.summary())
    np.testing.assert_allclose(clone(old).fit(X, y).decision_function(X), seen["scores"], atol=1e-4)
