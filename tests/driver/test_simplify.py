"""Equal rows as weights, and polynomials on their monomials, against the problem as given."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

from svmqp import SVC, Problem, UncertifiedWarning, path, solve, verify
from svmqp._kernels.gram import Gram
from svmqp._kernels.repeats import repeats_of
from tests import family
from tests.cases import assert_same_optimum, calls_of, exact_gram, needs_long_double, scattered


def repeated(n, distinct, seed=0):
    """Copies of a few rows, with whole targets that differ between copies."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(distinct, 3))[rng.integers(distinct, size=n)]
    return X, (X[:, 0] + rng.normal(size=n) / 2).round()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 40), st.booleans(), st.sampled_from([0, 1e17]))
def test_rows_are_grouped_only_with_their_equals(seed, distinct, sparse, offset):
    X = repeated(100, distinct, seed)[0] + [offset, 0, 0]  # An offset makes the hashes collide.
    repeats = repeats_of(sp.csr_array(X) if sparse else X)
    if repeats:
        assert np.array_equal(X[repeats.first][repeats.group], X)
    assert offset or len(repeats.first) == len(np.unique(X, axis=0))


def test_distinct_rows_are_left_alone():
    assert repeats_of(scattered(300, 3)[0]) is None


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", [name for name in family.NATIVE if name != "svr_hard"])
def test_merged_rows_give_the_optimum_of_all_rows(name, kernel):
    (X, t), task = repeated(220, 12), family.MODELS[name][0] | {"kernel": kernel, "C": 0.3}
    weights = np.random.default_rng(0).uniform(0.5, 2, 220)
    y = t if task.get("task") == "regression" else t > 0
    problem = Problem(X + 2, y, sample_weight=weights, **task)
    solution = solve(problem)
    assert len(solution.lam) == problem.n
    assert_same_optimum(solution, solve(problem, "newton"))


def test_a_hard_margin_keeps_one_copy_of_each_support_vector():
    X, _ = repeated(300, 20)
    solution = solve(Problem(X, X[:, 0] > 0, "hard", kernel="rbf"))
    assert solution.status == "certified"
    assert len(np.unique(X[solution.support], axis=0)) == len(solution.support)


def test_a_path_starts_merged_problems_from_each_other():
    X, t = repeated(1500, 400)
    problem = Problem(X, t > 0, kernel="rbf")
    assert_same_optimum(path(problem, [1, 2])[1], solve(problem.replace(C=2), "smo"))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_many_copies_cost_the_kernel_values_of_the_distinct_rows(monkeypatch, task):
    (X, t), new = repeated(5000, 32), np.random.default_rng(1).normal(size=(300, 3))
    y = t > 0 if task == "classification" else t + np.random.default_rng(1).normal(size=5000)
    problem = Problem(X, y, C=0.1, kernel="rbf", gamma=0.5, task=task)
    sides = calls_of(monkeypatch, type(problem.gram), "side")
    solution = solve(problem)
    assert solution.status == "certified"
    assert max(len(np.arange(5000)[rows]) for _, rows in sides) < 300
    K = np.exp(-0.5 * ((new[:, None] - X) ** 2).sum(axis=2))
    assert solution.decision_function(new) == pytest.approx(K @ solution.beta - solution.b)


@pytest.mark.parametrize("name", ["svr", "nu_svc", "one_class", "no_intercept"])
def test_few_monomials_give_the_kernel_model_where_that_is_certified(monkeypatch, name):
    problem = family.problem_of(name, "poly", degree=2, coef0=1.0)
    squares = calls_of(monkeypatch, Gram, "square")
    solution = solve(problem)
    assert solution.w is None and not squares
    assert_same_optimum(solution, solve(problem, "interior"))
    K = exact_gram(problem.X, "poly", family.GAMMA, 2, 1.0).astype(float)
    expected = (K @ solution.beta - solution.b) / (solution.rho or 1.0)
    assert solution.decision_function(problem.X) == pytest.approx(expected, abs=1e-8)


@needs_long_double
@pytest.mark.parametrize("copies", [1, 3])
def test_raw_columns_predict_from_their_monomials(copies):
    Z, y = scattered(100, 2)
    X, y = np.tile(Z * [300, 40] + [2000, 500], (copies, 1)), np.tile(y, copies)
    model = SVC(kernel="poly", degree=2, gamma=1.0, coef0=1.0).fit(X, y)
    assert model.monomial_coef_.shape == (1, 6)
    proof = verify(model, X, y)
    assert proof.primal <= model.certificate_.primal and proof.relative_gap <= 1e-6
    root = np.sqrt(2)
    features = PolynomialFeatures(2).fit_transform(X) * [1, root, root, 1, root, 1]
    linear = solve(Problem(features, y))
    assert model.certificate_.primal == pytest.approx(linear.certificate.primal, rel=2e-6)
    assert model.decision_function(X) == pytest.approx(linear.decision_function(features), abs=1e-3)


@needs_long_double
def test_a_fit_warns_when_its_dual_coefficients_cannot_give_its_scores():
    X, y = [[4.0, 2], [5, 3], [6, 2], [5, 4], [7, 3], [5, 3]], [0, 0, 0, 1, 1, 1]
    with pytest.warns(UncertifiedWarning, match="Only monomial_coef_ is certified"):
        model = SVC(kernel="poly", degree=6, gamma=300.0).fit(X, y)
    # The two equal rows of opposite classes share a slack of two, and the others have none.
    assert model.certificate_.primal == pytest.approx(2, rel=1e-6)
