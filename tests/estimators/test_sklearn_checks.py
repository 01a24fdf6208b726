import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmqp import SVC, SVM, SVR, General, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, Power

SOFT = ["l1", "squared_sum", "squared_hinge", General(Power(2), 1.5)]


@parametrize_with_checks([SVM(each, kernel=name) for each in SOFT for name in ("linear", "rbf")])
@pytest.mark.slow
def test_scikit_learn_check(estimator, check):
    check(estimator)


@parametrize_with_checks([LinearSVC(), LinearSVR()])
@pytest.mark.slow
def test_scikit_learn_check_on_the_linear_twins(estimator, check):
    check(estimator)


def exemptions(estimator):
    """scikit-learn exempts each one's twin from these too."""
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    reasons = dict.fromkeys(names, "gamma='scale' ignores the weights")
    if isinstance(estimator, NuSVC):
        return dict.fromkeys([*reasons, "check_class_weight_classifiers"], "nu is infeasible")
    return reasons


@parametrize_with_checks(
    [make() for make in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)], expected_failed_checks=exemptions
)
@pytest.mark.slow
def test_scikit_learn_check_on_the_twins(estimator, check):
    check(estimator)
