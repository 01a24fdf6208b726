import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmqp import SVM, General, Power

SOFT = ["l1", "squared_sum", "squared_hinge", General(Power(2), 1.5)]


@parametrize_with_checks([SVM(each, kernel=name) for each in SOFT for name in ("linear", "rbf")])
@pytest.mark.slow
def test_scikit_learn_check(estimator, check):
    check(estimator)
