import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

import svmqp
from svmqp import SVM, InputError, TopK, audit
from tests.estimators.test_twins import CLASSES, NAMES, TARGETS, WEIGHTS, X, labels_for
from tests.reference import gram


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", NAMES)
def test_each_twin_is_near_the_optimum_that_ours_proves(name, kernel):
    y, rows = labels_for(name), sp.csr_array(X) if kernel == "linear" else X
    ours = getattr(svmqp, name)(kernel=kernel).fit(rows, y, WEIGHTS)
    theirs = getattr(svm, name)(kernel=kernel, tol=1e-7).fit(rows, y, WEIGHTS)
    for model, allowed in ((ours, 1e-6), (theirs, 1e-4)):
        report = audit(model, rows, y, WEIGHTS)
        assert report.excess <= allowed and report.differing_predictions == 0
        optima = [finding.certificate.dual for finding in report.findings]
        assert optima == pytest.approx([each.dual for each in ours.certificates_], rel=2e-6)


@pytest.mark.parametrize("name", NAMES)
def test_a_fit_that_was_cut_short_is_found_out(name):
    with pytest.warns(ConvergenceWarning):
        model = getattr(svm, name)(max_iter=3).fit(X, labels_for(name))
    report = audit(model, X) if name == "OneClassSVM" else audit(model, X, labels_for(name))
    assert report.verdict.startswith("Not optimal") and report.excess > 1e-2
    assert report.differing_predictions > 0


def test_the_objective_of_a_regression_is_the_plain_sum():
    model = svm.SVR(C=2, epsilon=0.3, gamma=0.5, tol=0.5).fit(X, TARGETS)
    (beta,), K = model.dual_coef_, gram(*[model.support_vectors_] * 2, "rbf", gamma=0.5)
    slack = np.maximum(np.abs(model.predict(X) - TARGETS) - 0.3, 0).sum()
    assert audit(model, X, TARGETS).objective == pytest.approx(beta @ K @ beta / 2 + 2 * slack)


@pytest.mark.parametrize("name", NAMES)
def test_other_rows_are_noticed(name):
    with pytest.raises(InputError, match="not the model's training data"):
        audit(getattr(svm, name)().fit(X, labels_for(name)), X + 1, labels_for(name))


def test_the_class_weights_that_nusvc_ignores_are_noted():
    model = svm.NuSVC(class_weight={"a": 2}, tol=1e-7).fit(X, CLASSES)
    report = audit(model, X, CLASSES)
    assert report.excess < 1e-4 and "ignores class_weight" in report.notes[0]


@pytest.mark.parametrize(
    "settings",
    [{}, {"fit_intercept": False}, {"constraints": [Bounds(-0.3, 0.3)]}, {"penalty": TopK(30)}],
    ids=str,
)
def test_the_options_of_svm_are_part_of_the_problem(settings):
    report = audit(SVM(multi_class="ovr", **settings).fit(X, CLASSES), X, CLASSES)
    assert report.excess <= 2e-6
    assert [finding.name for finding in report.findings] == [f"{c} vs the rest" for c in "abc"]


@pytest.mark.parametrize("make", [svm.SVR, svmqp.SVR])
def test_a_kernel_on_objects(make):
    def kernel(A, B):
        return gram(X[list(map(int, A))], X[list(map(int, B))], "rbf")

    names = list(map(str, range(len(X))))
    assert audit(make(kernel=kernel, tol=1e-7).fit(names, TARGETS), names, TARGETS).excess < 1e-5
