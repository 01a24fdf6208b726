import pickle

import pytest

from svmqp import SVM, General, NotSeparableError, Problem, UnsupportedProblem, solve
from svmqp._exceptions import setting
from svmqp._text import settings_as_flags


def after_pickling(kind, work):
    with pytest.raises(kind) as caught:
        work()
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == str(caught.value)
    return error


def test_a_refusal_keeps_its_reason_and_cure_apart():
    problem = Problem([[0.0], [1.0]], [0, 1], General(sigma=1.5))
    error = after_pickling(UnsupportedProblem, lambda: solve(problem, "osqp"))
    assert "sigma" in error.reason and "clarabel" in error.cure and "clarabel" not in error.reason


def test_overlapping_classes_are_named_and_can_be_renamed():
    X, y = [[0.0], [2.0], [1.0], [9.0]], ["a", "a", "b", "c"]
    error = after_pickling(NotSeparableError, lambda: SVM("hard").fit(X, y))
    assert error.classes == ("a", "b") and error.witness.point == pytest.approx(1)
    error.name_classes("x", "y")
    assert str(error).startswith("Classes x and y: The rows are not separable")


def test_a_setting_is_spelled_for_its_reader():
    def spelled():
        return [setting("solver", "auto"), setting("tol", 1e-6), setting("time_limit")]

    with settings_as_flags():
        assert spelled() == ["--solver auto", "--tol 1e-06", "--time-limit"]
    assert spelled() == ["solver='auto'", "tol=1e-06", "time_limit"]
