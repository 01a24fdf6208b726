import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from svmqp import SVM, SVR, InputError, Problem, UnsupportedProblem
from tests.reference import blobs, gram

X, y = blobs(12)
K = gram(X, X, "rbf")


def spoiled(array, position, value):
    array = np.array(array, dtype=type(value) if isinstance(value, float) else object)
    array[position] = value
    return array


@pytest.mark.parametrize("take", [SVM().fit, Problem], ids=["SVM", "Problem"])
@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"X": spoiled(X, (3, 1), np.nan)}, "NaN at row 3, column 1"),
        ({"X": sp.csr_array(spoiled(X, (3, 1), np.inf))}, "infinity at row 3, column 1"),
        ({"X": X * 1e200}, "would overflow"),
        ({"X": spoiled(X, (0, 0), "tall")}, "table of numbers.*tall"),
        ({"X": X[:, 0]}, "Expected 2D array"),
        ({"X": pd.DataFrame(X).assign(day=pd.Timestamp(0))}, "column 'day' holds dates"),
        ({"y": np.c_[y, y]}, "1d array of labels"),
        ({"y": [[0]] * 11 + [[0, 1]]}, "unequal lengths"),
        ({"sample_weight": np.ones(12) + 1j}, "not real numbers"),
        ({"y": None}, "y is None"),
        ({"y": y[1:]}, "12 rows and 11 labels"),
        ({"y": np.ones(12)}, "only one class"),
        ({"y": spoiled(y, 4, np.nan)}, "NaN or None at row 4"),
        ({"y": spoiled(y, 4, np.inf)}, "infinity at row 4"),
        ({"y": spoiled(y, 4, "yes")}, "mixes labels"),
        ({"sample_weight": spoiled(np.ones(12), 2, -1.0)}, "negative at row 2"),
        ({"sample_weight": np.zeros(12)}, "weights are zero"),
        ({"sample_weight": y > 0}, "zero weight, y has only one class"),
        ({"sample_weight": np.ones(3)}, "one weight for each of 12 rows"),
        ({"sample_weight": np.nan}, "finite weight"),
        ({"sample_weight": 1e300}, "would overflow"),
    ],
)
def test_bad_data_is_refused_with_the_cause(take, given, words):
    with pytest.raises(InputError, match=words):
        take(**{"X": X, "y": y} | given)


def test_a_continuous_target_is_refused():
    with pytest.raises(InputError, match=r"continuous.*whole numbers or as text"):
        SVM().fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"C": 0}, "C must be a positive"),
        ({"C": np.inf}, "penalty='hard'"),
        ({"tol": 1}, "below 1"),
        ({"time_limit": -1}, "time_limit must be a positive"),
        ({"form": "both"}, "form must be one of"),
        ({"solver": 3}, "solver must be a name"),
        ({"solver_options": "fast"}, "must be a dict"),
        ({"n_jobs": 0}, "n_jobs must be a count"),
        ({"n_jobs": "all"}, "n_jobs must be a count"),
        ({"decision_function_shape": "ova"}, "decision_function_shape must be one of"),
        ({"class_weight": "equal"}, "class_weight must be a dict"),
        ({"class_weight": {"1": 2}}, "names '1'"),
        ({"class_weight": {1: -2}}, "not negative"),
        ({"class_weight": {1: 0}}, "only one class"),
        ({"kernel": "gauss"}, "kernel must be one of"),
        ({"kernel": "sigmoid"}, "not positive semidefinite"),
        ({"kernel": "rbf", "gamma": -1}, "gamma must be a positive"),
        ({"kernel": "poly", "degree": 2.5}, "degree must be a whole number"),
        ({"kernel": "poly", "gamma": 1e3, "degree": 200}, "overflows"),
        ({"kernel": "poly", "degree": 2, "coef0": -1}, "semidefinite.*coef0"),
        ({"kernel": "precomputed"}, "square matrix"),
        ({"kernel": lambda a, b: np.dot(a, b)}, "two sets of rows"),
        ({"kernel": lambda A, B: 1.0}, "one value for each pair of rows"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, "gave NaN"),
        ({"kernel": lambda A, B: np.tanh(A @ B.T)}, "not positive semidefinite"),
        ({"kernel": lambda A, B: np.exp(A @ np.triu(np.ones((3, 3))) @ B.T)}, "not symmetric"),
    ],
)
def test_a_bad_setting_is_refused_with_the_cause(setting, words):
    with pytest.raises(InputError, match=words):
        SVM(**setting).fit(X, y)


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (spoiled(K, (0, 1), 0.9), "not symmetric"),
        (-K, "not positive semidefinite"),
        (1 - K, "not positive semidefinite"),
        ((X @ X.T - 0.01 * np.eye(len(X))).astype(np.float32), "not positive semidefinite"),
    ],
)
def test_a_precomputed_matrix_must_be_a_kernel(matrix, words):
    with pytest.raises(InputError, match=words):
        SVM(kernel="precomputed").fit(matrix, y)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["clarabel", "interior"])
def test_a_route_too_large_for_memory_is_refused_before_it_allocates(solver):
    with pytest.raises(UnsupportedProblem, match="GB of memory"):
        SVM(kernel="rbf", solver=solver).fit(*blobs(1_000_000, 1))


def test_new_rows_are_checked_too():
    model = SVM(kernel="poly").fit(X, y)
    with pytest.raises(InputError, match="NaN at row 0"):
        model.predict(X * np.nan)
    with pytest.raises(InputError, match="overflows"):
        model.predict(X * 1e99)
    with pytest.raises(ValueError, match="2 features, but SVM is expecting 3"):
        model.predict(X[:, :2])


@pytest.mark.parametrize(
    ("targets", "words"),
    [
        (y + 1j, "not real numbers"),
        (np.array(["2020-01-01"] * 11 + ["NaT"], dtype="M8[D]"), "not real numbers"),
        (["1"] * 11 + ["nan"], "NaN or None at row 11"),
    ],
)
def test_targets_that_a_cast_would_spoil_are_refused(targets, words):
    with pytest.raises(InputError, match=words):
        SVR().fit(X, targets)


@pytest.mark.parametrize(
    ("settings", "classes", "words"),
    [
        ({"kernel": K}, 2, "kernel='precomputed'"),
        ({"constraints": np.eye(2)}, 2, "Bounds and LinearConstraint"),
        ({"constraints": np.eye(2)}, 3, "multi_class='ovr'"),
        ({"cache_size": "large"}, 3, "cache_size must be"),
        ({"break_ties": "no"}, 3, "True or False"),
    ],
)
def test_a_setting_of_the_wrong_type_is_refused(settings, classes, words):
    with pytest.raises(InputError, match=words):
        SVM(**settings).fit(X, np.arange(12) % classes)


def test_refused_column_names_leave_the_earlier_fit_whole():
    model = SVM().fit(X, y)
    with pytest.raises(TypeError, match="string names"):
        model.fit(pd.DataFrame(X).assign(named=1.0), y)
    assert model.n_features_in_ == X.shape[1]
