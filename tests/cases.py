"""Data large enough for the fast paths, and checks that share no code with them."""

import numpy as np
import pytest
import scipy.sparse as sp

from tests.reference import PENALTIES, objective

#: The penalties whose F is quick to evaluate.
BUILT_IN = [name for name in PENALTIES if not name.startswith("own")]
#: Long double is plain float64 on some platforms.
needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).eps > 1e-18, reason="there is no extended precision here"
)


def scattered(n, d, filled=1.0, noise=0.5, seed=0):
    """Rows with a share ``filled`` of nonzeros, and labels ±1 from a plane off the origin."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < filled)
    scores = X @ rng.normal(size=d)
    return X, np.where(scores / scores.std() + noise * rng.normal(size=n) > 0.2, 1.0, -1.0)


def csr(X, index=np.int32):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    return X


def frozen(X):
    """A read-only copy, like those that joblib maps into its workers."""
    X = X.copy()
    for array in (X.data, X.indices, X.indptr) if sp.issparse(X) else (X,):
        array.flags.writeable = False
    return X


def exact_gram(X, kernel, gamma=1.0, degree=3, coef0=0.0):
    """K in extended precision."""
    X = X.astype(np.longdouble)
    if kernel == "rbf":
        return np.exp(-gamma * sum((column[:, None] - column) ** 2 for column in X.T))
    return X @ X.T if kernel == "linear" else (gamma * (X @ X.T) + coef0) ** degree


def true_objective(solution, name, K=None):
    """The objective of the model that predicts. A linear model needs no K."""
    problem = solution.problem
    if solution.w is None:
        scores = K @ solution.beta
        norm = solution.beta @ scores
    else:
        scores, norm = problem.X @ solution.w, solution.w @ solution.w
    return objective(name, problem.C, norm, problem.y * (scores - solution.b), problem.weights)


def assert_same_optimum(first, second):
    """Both are certified, and neither's lower bound passes the other's objective."""
    assert (first.status, second.status) == ("certified", "certified")
    assert first.certificate.dual <= second.certificate.primal
    assert second.certificate.dual <= first.certificate.primal


def calls_of(monkeypatch, owner, name):
    """A list that gains the arguments of each later call of ``owner.name``."""
    calls, real = [], getattr(owner, name)

    def recorded(*arguments, **keywords):
        calls.append(arguments)
        return real(*arguments, **keywords)

    monkeypatch.setattr(owner, name, recorded)
    return calls
