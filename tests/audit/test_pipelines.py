"""Steps that hand the SVM other rows in a fit than in a prediction."""

import numpy as np
import pytest
from imblearn import pipeline as imbalanced
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import TomekLinks
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from svmqp import SVC, InputError, audit, load, save, verify

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 20))
y = (X[:, 0] + X[:, 1] + RNG.normal(size=60) > 0.8).astype(int)
CATEGORIES = np.digitize(X[:, :2], [-1, 0, 1])
APPROXIMATE_PCA = PCA(3, svd_solver="randomized", iterated_power=0, n_oversamples=1, random_state=0)


@pytest.mark.filterwarnings("ignore::FutureWarning")  # TargetEncoder's seed is moving to its cv.
@pytest.mark.parametrize(
    ("step", "rows"),
    [
        (PCA(5), X),
        (PCA(5), X.astype(np.float32)),
        (APPROXIMATE_PCA, X),
        (TargetEncoder(random_state=0), CATEGORIES),
    ],
    ids=["PCA", "float32", "approximate PCA", "TargetEncoder"],
)
def test_a_pipeline_is_judged_on_the_rows_of_its_fit(step, rows):
    model = make_pipeline(step, SVC()).fit(rows, y)
    optimum = model[-1].certificate_.primal
    assert verify(model, rows, y).primal == pytest.approx(optimum, rel=1e-5)
    assert audit(model, rows, y).objective == pytest.approx(optimum, rel=1e-5)
    assert audit(make_pipeline(step, svm.LinearSVC(tol=1e-9)).fit(rows, y), rows, y).excess < 1e-5


@pytest.mark.parametrize("other", [2 * X, X + 1e-5, X[:, :5]], ids=["doubled", "moved", "narrow"])
def test_other_rows_are_refused_although_a_new_scaler_would_undo_the_change(other):
    model = make_pipeline(StandardScaler(), SVC()).fit(X, y)
    for judge in (audit, verify):
        with pytest.raises(InputError, match="not the model's training data"):
            judge(model, other, y)


@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), TomekLinks()], ids=str)
def test_a_resampler_draws_its_rows_again(tmp_path, sampler):
    model = imbalanced.make_pipeline(StandardScaler(), sampler, SVC()).fit(X, y)
    report = audit(model, X, y)
    assert report.objective == pytest.approx(model[-1].certificate_.primal)
    assert "0 of 60 predictions" in report.verdict
    assert verify(model, X, y).relative_gap < 1e-6
    save(model, tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").decision_function(X), model.decision_function(X))


def test_a_resampler_without_a_seed_is_refused():
    with pytest.raises(InputError, match="SMOTE has no seed"):
        audit(imbalanced.make_pipeline(SMOTE(), svm.LinearSVC()).fit(X, y), X, y)


def test_the_verdict_counts_the_boundary_rows_that_it_leaves_out():
    model = svm.OneClassSVM(nu=0.1, tol=1e-8).fit(X)
    on_boundary = np.abs(model.decision_function(X)) < 1e-6
    outside = (model.predict(X)[on_boundary] < 0).sum()
    report = audit(model, X)
    assert report.differing_predictions == 0 < outside
    assert f"leaving out {outside} more on its boundary" in report.verdict


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_linear_svr_is_held_to_its_own_objective(loss):
    targets = X[:, 0] + 3
    model = svm.LinearSVR(loss=loss, epsilon=0.2, intercept_scaling=2, tol=1e-9, max_iter=10**5)
    slack = np.maximum(np.abs(model.fit(X, targets).predict(X) - targets) - 0.2, 0)
    norm = model.coef_ @ model.coef_ + (model.intercept_[0] / 2) ** 2
    report = audit(model, X, targets, tol=1e-4)
    assert report.objective == pytest.approx(norm / 2 + (slack ** (2 if "sq" in loss else 1)).sum())
    assert report.verdict.startswith("Optimal")
