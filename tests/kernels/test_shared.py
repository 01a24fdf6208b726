import numpy as np
import pytest
from scipy.spatial.distance import cdist

from svmqp import Problem
from svmqp._kernels.columns import Columns
from svmqp._kernels.shared import SharedGram


@pytest.mark.parametrize("count", [60, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("shuffled", [False, True])
def test_products_stay_within_their_bounds_when_the_stored_values_are_off(count, shuffled):
    random = np.random.default_rng(0)
    X = random.normal(size=(count * 5 // 4, 3))
    K = np.exp(-cdist(X, X, "sqeuclidean"))
    rows = random.choice(len(X), count, replace=False)
    rows = rows if shuffled else np.sort(rows)
    own = Problem(X[rows], np.arange(count) % 2, kernel="rbf", gamma=1.0).gram
    gram = SharedGram(own, K + 1e-9, np.full(len(X), 1.01e-9), rows).with_cache(2**24)
    beta, true = random.random(count), K[np.ix_(rows, rows)]

    found = gram.expand(beta)
    missed = np.abs(found.scores - true @ beta)
    assert (missed <= found.score_error).all() and (missed > found.score_error / 2).all()
    few = np.arange(0, count, 9)
    columns = Columns(gram, few, np.empty(count**2))
    columns.keeping_cost = 0
    for _ in range(2):  # The second product reads what the first one kept.
        np.testing.assert_allclose(columns.times(few, beta[few]), gram.square(few) @ beta[few])
    np.testing.assert_allclose(gram.square(few), true[np.ix_(few, few)], atol=2e-9)
