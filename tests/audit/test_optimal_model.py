"""The optimal model that an audit hands back, and the rows on which it differs."""

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmqp import SVC, audit, load, save, verify
from tests.io.models.commands import Shell, clusters

X, CODES = clusters(45, classes=3, distance=1.5)
FRAME, y = pd.DataFrame(X / 4, columns=list("pqr")), np.array(["z", "a", "m"])[CODES]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        svm.SVC(class_weight="balanced"),
        svm.NuSVC(kernel="poly"),
        svm.LinearSVC(loss="hinge", class_weight={"a": 3}, intercept_scaling=2, random_state=0),
        make_pipeline(StandardScaler(), svm.SVC(kernel="linear")),
        make_pipeline(StandardScaler().set_output(transform="pandas"), svm.SVC()),
    ],
    ids=["SVC", "NuSVC", "LinearSVC", "pipeline", "pipeline of frames"],
)
def test_it_predicts_as_a_tight_fit_does_and_differs_on_the_rows_listed(tmp_path, model):
    prefix = "svc__" if hasattr(model, "steps") else ""
    tight = clone(model).set_params(**{f"{prefix}tol": 1e-10, f"{prefix}max_iter": 10**6})
    model.set_params(**{f"{prefix}max_iter": 1}).fit(FRAME, y)
    report = audit(model, FRAME, y)
    best = report.optimal_model.predict(FRAME)
    assert best.tolist() == tight.fit(FRAME, y).predict(FRAME).tolist()
    assert report.differing_rows == tuple(np.flatnonzero(best != model.predict(FRAME)))
    assert report.differing_predictions == len(report.differing_rows) > 0
    save(report.optimal_model, tmp_path / "model")
    assert verify(load(tmp_path / "model"), FRAME, y).relative_gap < 1e-6


def test_of_the_optimal_intercepts_it_takes_the_nearest():
    # Both multipliers are at C, so w = 0.2, and every intercept from -0.8 to 0.8 costs the same.
    rows, labels = [[-1.0], [1.0]], [0, 1]
    model = SVC(kernel="linear", C=0.1).fit(rows, labels)
    for given, nearest in [(0.5, 0.5), (3.0, 0.8)]:
        model.intercept_[0] = given
        best = audit(model, rows, labels).optimal_model
        assert (best.coef_.item(), best.intercept_.item()) == pytest.approx((0.2, nearest))


def test_that_of_a_file_model_reads_the_same_files(tmp_path):
    FRAME.assign(label=[9, 10, 11] * 15).to_csv(tmp_path / "data.csv", index=False)
    Shell(tmp_path)("fit data.csv -o model --scale")
    model = load(tmp_path / "model")
    data = model.read(tmp_path / "data.csv")
    assert audit(model, data).optimal_model.predict(data).tolist() == model.predict(data).tolist()
