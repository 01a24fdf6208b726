"""Every fit ends: at the time limit, on a stall, or at Ctrl-C. And it can show its progress."""

import re
import signal

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from svmqp import SVM, Attempt, InputError, Point, UncertifiedWarning
from svmqp._solvers.ascent.smo import Smo
from tests.reference import blobs, breast_cancer, gram, objective

X, y = blobs()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", ["l1", "squared_sum", "squared_hinge"])
def test_out_of_time_the_model_is_usable_and_its_gap_is_honest(name, kernel):
    rows, labels = breast_cancer(scaled=True)
    shape = {"kernel": kernel} | ({"gamma": 0.05} if kernel == "rbf" else {})
    optimum = SVM(name, **shape).fit(rows, labels).certificate_
    with pytest.warns(UncertifiedWarning, match="time limit.*Raise time_limit"):
        model = SVM(name, **shape, time_limit=1e-9).fit(rows, labels)
    if kernel == "linear":
        norm = (model.coef_**2).sum()
    else:
        K = gram(rows, rows, "rbf", gamma=0.05)[np.ix_(model.support_, model.support_)]
        norm = model.dual_coef_[0] @ K @ model.dual_coef_[0]
    value = objective(name, 1.0, norm, labels * model.decision_function(rows))
    assert model.certificate_.primal == pytest.approx(value, rel=1e-9)
    assert model.certificate_.dual <= optimum.dual <= model.certificate_.primal


def test_many_pairs_out_of_time_give_one_convergence_warning():
    rows, labels = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="worst of 3 such pairs") as caught:
        model = SVM(kernel="rbf", time_limit=1e-9).fit(rows, labels)
    assert [each.filename for each in caught] == [__file__]
    assert set(model.predict(rows)) <= {0, 1, 2}


def test_a_tolerance_beyond_float64_ends_with_a_warning_and_a_good_model():
    with pytest.warns(UncertifiedWarning, match="Rounding in float64"):
        model = SVM(tol=1e-18).fit(X, y)
    assert model.certificate_.relative_gap < 1e-9


def test_auto_goes_on_when_its_first_route_stalls(monkeypatch):
    expected, runs = SVM().fit(X, y), []
    solver = Smo
    real = solver.run

    def stalls_once(*arguments):
        runs.append(arguments)
        return real(*arguments) if len(runs) > 1 else Attempt(Point(w=[9, -9, 9]))

    monkeypatch.setattr(solver, "run", stalls_once)
    assert SVM().fit(X, y).coef_ == pytest.approx(expected.coef_, abs=1e-6)
    assert runs


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_ctrl_c_stops_a_fit_and_leaves_the_earlier_model_whole(kernel, monkeypatch):
    model = SVM(kernel=kernel).fit(X, y)
    scores = model.decision_function(X)

    class Keyboard:
        def write(self, text):
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("sys.stderr", Keyboard())  # The first line of progress presses it.
        model.set_params(verbose=True).fit(*breast_cancer())
    assert np.array_equal(model.decision_function(X), scores)


def test_a_refused_fit_leaves_the_earlier_model_whole():
    model = SVM("hard").fit(*blobs(d=2, distance=8))
    with pytest.raises(InputError):
        model.fit(X, y)
    assert model.score(*blobs(d=2, distance=8)) == 1


def test_verbose_shows_the_gap_closing_and_otherwise_nothing_is_printed(capfd):
    SVM().fit(*breast_cancer())
    assert capfd.readouterr() == ("", "")
    model = SVM(verbose=True).fit(*breast_cancer())
    out, err = capfd.readouterr()
    gaps = [float(gap) for gap in re.findall(r"gap (\S+)", err)]
    assert out == ""
    assert len(gaps) > 2
    assert gaps[0] > 1e-3
    assert gaps[-1] == pytest.approx(model.certificate_.relative_gap, rel=0.05, abs=0)
    assert "proven" in err.splitlines()[-1]
