"""A ν form under a time limit that is too short for its first step."""

import numpy as np
import pytest

from svmqp import Problem, UncertifiedWarning, solve


@pytest.mark.parametrize("task", ["one_class", "classification", "regression"])
def test_the_model_of_a_sample_is_judged_on_every_row(task, monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = X[:, 0] if task == "regression" else X[:, 0] + X[:, 1] ** 3 > 0
    problem = Problem(X, y, kernel="rbf", task=task, nu=0.5)
    best = solve(problem).certificate
    monkeypatch.setattr(problem.gram, "entry_cost", 1e9)
    with pytest.warns(UncertifiedWarning, match="time limit"):
        found = solve(problem, time_limit=1000)
    assert found.status == "time_limit" and 0 < len(found.support) <= 100
    assert found.certificate.dual <= best.dual and best.primal < found.certificate.primal < np.inf
    if task == "classification":
        assert np.mean(found.predict(X) == y) > 0.85


def test_a_precomputed_kernel_is_sampled_in_rows_and_columns(monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y, K = X[:, 0] > 0, X @ X.T
    problem = Problem(K, y, kernel="precomputed", nu=0.5)
    monkeypatch.setattr(problem.gram, "entry_cost", 1e9)
    with pytest.warns(UncertifiedWarning, match="time limit"):
        found = solve(problem, "interior", time_limit=1000)
    assert np.mean(found.predict(K) == y) > 0.85


def test_a_kernel_is_fitted_whole_if_there_is_time():
    X = np.random.default_rng(0).normal(size=(300, 2))
    problem = Problem(X, X[:, 0] > 0, kernel="rbf", nu=0.5)
    assert solve(problem, time_limit=1e5).status == "certified"
