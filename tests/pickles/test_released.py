import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from svmqp import SVM, solve, verify
from tests.pickles.make_family import estimators, problems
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


def samples(names):
    """Those of each release that had this kind of thing."""
    folders = [Path(__file__).parent / release for release in ("2d9e7b8", "1450661")]
    files = [file for folder in folders for file in sorted(folder.iterdir()) if file.stem in names]
    assert {file.stem for file in files} == set(names)
    return pytest.mark.parametrize(
        "file", files, ids=lambda file: f"{file.parent.name} {file.stem}"
    )


@samples([*estimators(), *problems(), "file_model", "search"])
def test_each_kind_of_fitted_thing_opens_whole(file):
    old, seen = pickle.loads(file.read_bytes())
    for thing in (old, pickle.loads(pickle.dumps(old))):
        assert thing.predict(seen["rows"]).tolist() == pytest.approx(seen["predict"], abs=1e-9)
        for method, numbers in seen["numbers"].items():
            np.testing.assert_allclose(getattr(thing, method)(seen["rows"]), numbers, atol=1e-9)
        assert [each for each in seen["attributes"] if not hasattr(thing, each)] == []
        assert repr(thing)


@samples(estimators())
def test_a_pickled_estimator_keeps_its_proof_and_its_parameters(file):
    (old, _), (fresh, X, y) = pickle.loads(file.read_bytes()), estimators()[file.stem]
    assert "certified" in str(old.summary())
    assert verify(old, X, y).relative_gap <= 1e-6
    assert clone(old).get_params().keys() == fresh.get_params().keys()


@samples(problems())
def test_a_pickled_solution_holds_a_problem_that_can_be_solved_again(file):
    old, _ = pickle.loads(file.read_bytes())
    assert "certified" in str(old.summary())
    assert solve(old.problem).certificate.primal == pytest.approx(old.certificate.primal, rel=2e-6)
