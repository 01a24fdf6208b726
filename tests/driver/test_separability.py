import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.datasets import load_iris

from svmqp import SVM, NotSeparableError, separability
from tests.reference import blobs, breast_cancer, gram

XOR = np.array([[-1.0, -1], [1, 1], [-1, 1], [1, -1]]), np.array([-1, -1, 1, 1])


def assert_convex_combinations_meet(weights, K, y):
    assert (weights >= 0).all()
    assert (weights[y > 0].sum(), weights[y < 0].sum()) == pytest.approx((1, 1), abs=1e-12)
    assert abs((weights * y) @ K @ (weights * y)) <= 1e-13 * K.max()


def separable_by_linear_program(X, y):
    rows = -y[:, None] * np.column_stack([X, np.ones(len(y))])
    return linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(y)), bounds=(None, None)).success


@settings(max_examples=60)
@given(seed=st.integers(0, 10**6), n=st.integers(2, 14), d=st.integers(1, 5), sparse=st.booleans())
@pytest.mark.slow
def test_the_answer_is_that_of_a_linear_program_and_its_evidence_holds(seed, n, d, sparse):
    # On a small grid, rows often repeat or line up, and the hulls just touch.
    X = np.random.default_rng(seed).integers(-2, 3, (n, d)).astype(float)
    y = np.resize([-1, 1], n)
    answer = separability(sp.csr_array(X) if sparse else X, y)
    assert answer.separable is bool(answer) is bool(separable_by_linear_program(X, y))
    if answer:
        assert (y * (X @ answer.model.w - answer.model.b)).min() >= 1 - 1e-12
        assert answer.margin == pytest.approx(2 / np.linalg.norm(answer.model.w))
    else:
        weights = answer.witness.weights
        assert_convex_combinations_meet(weights, X @ X.T, y)
        assert answer.witness.point == pytest.approx(weights[y > 0] @ X[y > 0], abs=1e-12)


def test_raw_breast_cancer_is_separable_by_a_thin_margin():
    X, y = breast_cancer()
    answer = separability(X, y)
    assert answer.margin == pytest.approx(2 / np.sqrt(2 * 2.92126e8), rel=1e-5)
    assert (y * answer.model.decision_function(X)).min() >= 1 - 1e-9
    assert repr(answer).startswith("Separable, by a margin of width 8.274")


@pytest.mark.parametrize("gap", [1e-6, 1e-10, 1e-13])
def test_a_thin_margin_is_not_taken_for_rounding(gap):
    assert separability([[0, 0], [1, 1], [0.5, 0.5 + gap], [0, 1]], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("shape", "separable"),
    [
        ({"kernel": "linear"}, False),
        ({"kernel": "rbf", "gamma": 1}, True),
        ({"kernel": "poly", "gamma": 1, "degree": 2, "coef0": 1}, True),
        ({"kernel": "poly", "gamma": 1, "degree": 3, "coef0": 0}, False),
        ({"kernel": "poly", "gamma": 1, "degree": 1, "coef0": 1}, False),
    ],
)
def test_xor_under_each_kernel_named_precomputed_or_callable(shape, separable):
    X, y = XOR
    K = gram(X, X, **shape)
    for answer in (
        separability(X, y, **shape),
        separability(K, y, "precomputed"),
        separability(X, y, lambda A, B: gram(A, B, **shape)),
    ):
        assert answer.separable is separable
        if separable:
            assert (y * (K @ answer.model.beta - answer.model.b)).min() >= 1 - 1e-12
        else:
            assert_convex_combinations_meet(answer.witness.weights, K, y)


def test_equal_rows_with_opposite_labels_defeat_the_rbf_kernel():
    answer = separability([[0.0], [1.0], [2.0], [-0.0]], [0, 0, 1, 1], "rbf")
    assert answer.witness.weights.tolist() == [1, 0, 0, 1]
    assert "as 2 rows show" in repr(answer)


@pytest.mark.parametrize(("n", "d", "offset"), [(20_000, 10, 0), (40, 3, 1e8), (900, 320, 0)])
def test_a_witness_is_found_on_tall_far_and_wide_data(n, d, offset):
    X, y = blobs(n, d, distance=0.5)
    X += offset
    weights = separability(X, y).witness.weights
    assert (weights[y > 0].sum(), weights.min()) == pytest.approx((1, 0))
    assert (weights * y) @ (X - offset) == pytest.approx(0, abs=1e-11)


def test_without_evidence_the_answer_is_undecided():
    # The rows are distinct, so a margin exists, but it is far thinner than float64 can show.
    answer = separability(np.linspace(0, 1, 30)[:, None], np.arange(30) % 2, "rbf", gamma=1)
    assert (answer.separable, answer.model, answer.witness) == (None, None, None)
    assert not answer
    assert repr(answer).startswith("Undecided")


def test_the_hard_margins_error_carries_a_witness_in_the_callers_numbering():
    X, labels = load_iris(return_X_y=True)
    weights = np.arange(150) != 50
    with pytest.raises(NotSeparableError, match=r"Classes 1 and 2.*soft penalty") as caught:
        SVM("hard").fit(X, labels, weights)
    witness = pickle.loads(pickle.dumps(caught.value)).witness  # As it comes from a worker.
    assert not witness.weights[:51].any()
    assert_convex_combinations_meet(witness.weights, X @ X.T, np.where(labels == 2, 1, -1))


@pytest.mark.parametrize("form", ["named", "precomputed", "callable"])
def test_a_column_of_times_does_not_hide_the_one_that_separates(form):
    random, y = np.random.default_rng(0), np.arange(60) % 2
    X = random.normal(size=(60, 21))
    X[:, 0], X[:, 1] = 1.7e9 + random.uniform(0, 3e7, 60), 2 * y - 1
    shape = {"kernel": "poly", "gamma": 1e-18, "degree": 3, "coef0": 1}
    if form == "named":
        answer = separability(X, y, **shape)
    elif form == "precomputed":
        answer = separability(gram(X, X, **shape), y, "precomputed")
    else:
        answer = separability(X, y, lambda A, B: gram(A, B, **shape))
    assert answer.separable is not False


@pytest.mark.parametrize("gap", [1e-15, 2e-16])
def test_a_margin_below_rounding_is_not_called_none(gap):
    answer = separability([[0, 0], [1, 1], [0.5, 0.5 + gap], [0, 1]], [0, 0, 1, 1])
    assert answer.separable is not False


@pytest.mark.parametrize("shape", [{}, {"kernel": "poly", "coef0": 1}])
def test_columns_that_are_rounded_sums_of_others_still_have_a_witness(shape):
    X, y = blobs(300, 2, distance=0.5)
    X = np.hstack([X, X @ [[0.3, 0.7], [1.1, -0.9]]])
    assert separability(X, y, **shape).separable is False
