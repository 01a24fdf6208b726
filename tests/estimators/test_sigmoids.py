import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from svmqp import SVC, SVM, Limits
from svmqp._training import calibration
from svmqp._training.sigmoids import HeldOut, fit_sigmoids


def chances_by_logistic_regression(scores, positive, weights):
    """A target between 0 and 1 is the row twice, once in each class."""
    above, below = positive.sum(), (~positive).sum()
    target = np.where(positive, (above + 1) / (above + 2), 1 / (below + 2))
    u = ((scores - scores.mean()) / scores.std())[:, None]
    fit = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky").fit(
        np.vstack([u, u]),
        np.repeat([0, 1], len(u)),
        np.concatenate([1 - target, target]) * np.tile(weights, 2),
    )
    return fit.predict_proba(u)[:, 1]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.sampled_from([0, 1, 30]), st.sampled_from([1e-8, 1, 1e8]))
def test_each_sigmoid_is_the_logistic_regression_of_its_own_rows(seed, apart, unit):
    random = np.random.default_rng(seed)
    problems = random.permutation(np.repeat(np.arange(4), [3, 10, 40, 300]))
    positive = random.random(len(problems)) < np.array([0.5, 0.5, 0.9, 0.03])[problems]
    scores = unit * (random.standard_t(3, len(problems)) + apart * positive + 100 * problems)
    weights = random.uniform(0.1, 5, len(problems))
    found, finished = fit_sigmoids(HeldOut(problems, scores, positive, weights), Limits())
    assert finished
    for number in range(4):
        own = problems == number
        expected = chances_by_logistic_regression(scores[own], positive[own], weights[own])
        chances = expit(found.slope[number] * scores[own] + found.offset[number])
        assert chances == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("score", [0.0, 0.1, -1e9 / 3])
def test_constant_scores_give_the_mean_target_whatever_the_score(score):
    rows = HeldOut(np.zeros(7, int), np.full(7, score), np.arange(7) < 2, np.ones(7))
    found, _ = fit_sigmoids(rows, Limits())
    assert found.slope[0] == 0
    assert expit(found.offset[0]) == pytest.approx((2 * 3 / 4 + 5 * 1 / 7) / 7)


def test_sigmoids_that_run_out_of_time_say_so_and_keep_their_first_step(monkeypatch):
    monkeypatch.setattr(Limits, "seconds_left", lambda self: 0.0)
    scores = np.linspace(-1, 1, 50)
    found, finished = fit_sigmoids(
        HeldOut(np.zeros(50, int), scores, scores > 0, np.ones(50)), Limits()
    )
    assert not finished and found.slope[0] > 0


@pytest.mark.parametrize("model", [SVC(kernel="linear"), SVM(kernel="rbf", multi_class="ovr")])
def test_each_problem_learns_from_the_held_out_scores_of_its_own_rows(model, monkeypatch):
    monkeypatch.setattr("svmqp._model.fitted_model._BLOCK_SCORES", 20)
    random, y = np.random.default_rng(0), np.arange(60) % 4
    X = random.normal(size=(4, 3))[y] + random.normal(size=(60, 3))
    tests = [np.arange(start, start + 20) for start in (0, 20, 40)]
    splits = [(np.setdiff1d(np.arange(60), test), test) for test in tests]
    monkeypatch.setattr(calibration, "_splits", lambda *_: splits)
    if isinstance(model, SVC):
        model.set_params(decision_function_shape="ovo")
        sides = [(i, (y == i) | (y == j)) for i in range(4) for j in range(i + 1, 4)]
    else:
        sides = [(i, y >= 0) for i in range(4)]
    scores = np.vstack([model.fit(X[a], y[a]).decision_function(X[b]) for a, b in splits])
    found = model.set_params(probability=True).fit(X, y)._calibration
    for number, (favoured, own) in enumerate(sides):
        column = scores[own, number]
        expected = chances_by_logistic_regression(column, y[own] == favoured, np.ones(own.sum()))
        chances = expit(found.slope[number] * column + found.offset[number])
        assert chances == pytest.approx(expected, abs=1e-5)
