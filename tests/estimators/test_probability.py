import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import StratifiedKFold

from svmqp import SVC, SVM, InputError, NuSVC, UncertifiedWarning
from svmqp._training import calibration

random = np.random.default_rng(0)
X = random.normal(size=(60, 3))
noisy = X[:, 0] + 0.5 * random.normal(size=60)
TWO = np.where(noisy > 0.3, "yes", "no")
THREE = np.digitize(noisy, [-0.4, 0.4])


@pytest.mark.parametrize("ours, theirs", [(SVC, svm.SVC), (NuSVC, svm.NuSVC), (SVM, svm.SVC)])
def test_two_classes_get_platts_sigmoid_on_the_seeded_folds(ours, theirs):
    model = ours(kernel="rbf", gamma=0.3, probability=True, random_state=7).fit(X, TWO)
    folds = StratifiedKFold(5, shuffle=True, random_state=7)
    peer = CalibratedClassifierCV(theirs(gamma=0.3, tol=1e-9), cv=folds, ensemble=False)
    expected = peer.fit(X, TWO).predict_proba(X)
    assert model.predict_proba(X) == pytest.approx(expected, abs=1e-3)
    assert model.predict_log_proba(X) == pytest.approx(np.log(expected), abs=2e-2)


def test_the_seed_moves_the_probabilities_and_not_the_model():
    plain = SVC().fit(X, THREE)
    default, zero, other = (SVC(probability=True, random_state=s) for s in (None, 0, 1))
    for model in (default, zero, other):
        assert (model.fit(X, THREE).decision_function(X) == plain.decision_function(X)).all()
    assert (default.predict_proba(X) == zero.predict_proba(X)).all()
    assert np.abs(other.predict_proba(X) - zero.predict_proba(X)).max() > 1e-4
    assert (pickle.loads(pickle.dumps(other)).predict_proba(X) == other.predict_proba(X)).all()


def test_every_form_of_the_same_kernel_gives_the_same_probabilities():
    expected = SVC(kernel="linear", probability=True).fit(X, THREE).predict_proba(X)
    assert expected.sum(axis=1) == pytest.approx(1)
    forms = [("linear", sp.csr_array(X)), ("precomputed", X @ X.T), (lambda A, B: A @ B.T, X)]
    for kernel, rows in forms:
        found = SVC(kernel=kernel, probability=True).fit(rows, THREE).predict_proba(rows)
        assert found == pytest.approx(expected, abs=1e-3)


def test_rows_and_classes_without_weight_are_left_out():
    kept = THREE > 0
    expected = SVC(gamma=0.3, probability=True).fit(X[kept], THREE[kept]).predict_proba(X)
    by_row = SVC(gamma=0.3, probability=True).fit(X, THREE, sample_weight=kept)
    by_class = SVC(gamma=0.3, probability=True, class_weight={0: 0}).fit(X, THREE)
    for model in (by_row, by_class):
        assert model.predict_proba(X) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_a_class_of_one_row_gets_probabilities(y):
    found = SVC(probability=True).fit(X[: len(y)], y).predict_proba(X)
    assert found.shape == (60, max(y) + 1) and (found > 0).all()


def test_a_nu_that_only_the_whole_data_allows_gets_probabilities():
    y = X[:20, 0] > np.sort(X[:20, 0])[-8]  # 7 of 20 rows, and 5 of 16 in some folds.
    model = NuSVC(nu=0.69, probability=True).fit(X[:20], y)
    assert model.predict_proba(X[:20])[y, 1].mean() > model.predict_proba(X[:20])[~y, 1].mean()


def test_folds_that_fall_short_warn(monkeypatch):
    solve = calibration.solve_all
    monkeypatch.setattr(
        calibration, "solve_all", lambda *job: replace(solve(*job), warning="short")
    )
    with pytest.warns(UncertifiedWarning, match="folds"):
        SVC(probability=True).fit(X, TWO)


def test_the_methods_follow_the_parameter():
    assert not hasattr(SVC(), "predict_proba") and not hasattr(SVM(), "predict_log_proba")
    with pytest.raises(NotFittedError):
        SVC(probability=True).predict_proba(X)
    model = SVC(probability=True).fit(X, TWO).set_params(probability=False).fit(X, TWO)
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)


@pytest.mark.parametrize("bad", [{"probability": "yes"}, {"random_state": -1}])
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        SVC(**{"probability": True} | bad).fit(X, TWO)


def test_the_warning_for_a_fold_names_its_cause(monkeypatch):
    def with_no_steps(limits, *turns):
        return replace(limits, options={"max_iter": 0})

    monkeypatch.setattr(calibration, "for_turn", with_no_steps)
    with pytest.warns(UncertifiedWarning, match="probabilities may be off.*limit of iterations"):
        model = SVC(kernel="linear", probability=True).fit(X, TWO)
    assert model.certificate_.relative_gap <= model.tol
