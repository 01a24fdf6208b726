"""Advice names only settings that the model has, and that would help."""

import re

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.preprocessing import scale

from svmqp import (
    SVC,
    SVR,
    Attempt,
    InputError,
    NuSVC,
    OneClassSVM,
    Point,
    Problem,
    UncertifiedWarning,
    solve,
)
from svmqp._driver.progress import Printer

RANDOM = np.random.default_rng(0)
X, Y = scale(RANDOM.normal(size=(18, 2))), np.arange(18) % 2


def warning_of(fit, *arguments, **settings):
    with pytest.warns(UncertifiedWarning) as caught:
        fit(*arguments, **settings)
    return str(caught[0].message)


def test_a_nu_classifier_whose_margin_is_lost_is_told_of_nu_and_not_of_C():
    rows, y = make_moons(200, noise=0.3, random_state=0)
    said = warning_of(NuSVC(nu=0.1, gamma=0.1, solver="interior").fit, scale(rows), y)
    assert "raise nu" in said.lower()
    assert "raise gamma" in said.lower()
    assert not re.search(r"\bC\b|scale", said)


def test_a_high_degree_on_scaled_rows_is_not_told_to_scale_them():
    model = SVC(kernel="poly", degree=100, solver="interior", tol=1e-15)
    said = warning_of(model.fit, X, Y).lower()
    assert "lower degree" in said
    assert "scale" not in said


def test_unscaled_rows_are_told_to_be_scaled():
    said = warning_of(SVC(kernel="linear", tol=1e-16).fit, 1e4 * X, Y)
    assert "scale the features" in said
    assert "degree" not in said


def test_targets_too_far_for_float64_are_named():
    targets = 1e14 + np.random.default_rng(1).normal(size=18)
    said = warning_of(SVR(kernel="linear", C=100, epsilon=0.013).fit, X[:4], targets[:4], None)
    assert "subtract the targets' mean" in said.lower()


def test_a_hard_tube_of_no_width_is_told_to_widen():
    problem = Problem(X, X[:, 0] ** 2, "hard", kernel="rbf", gamma=5, task="regression", epsilon=0)
    assert "Raise epsilon above zero" in warning_of(solve, problem)


def test_a_solver_that_gives_no_multipliers_is_told_so():
    class PrimalOnly:
        def refusal(self, problem, form):
            return None

        def run(self, problem, form, limits):
            return Attempt(Point(w=solve(Problem(X, Y)).w))

    assert "gave no multipliers" in warning_of(solve, Problem(X, Y), PrimalOnly())


def test_equal_rows_are_refused_under_a_polynomial_kernel():
    rows = np.full((16, 1), 106.83)
    with pytest.raises(InputError, match="same mean"):
        solve(Problem(rows, np.arange(16) % 2, kernel="poly", gamma=1, degree=4, coef0=1, nu=0.5))


def test_centred_rows_are_not_told_to_raise_nu():
    with pytest.raises(InputError, match=r"at every nu.*'rbf'") as caught:
        OneClassSVM(kernel="linear").fit(X)
    assert "raise nu" not in str(caught.value).lower()


def test_no_second_solver_runs_once_w_is_seen_to_vanish(monkeypatch):
    finished = []

    def watch(self, solver, iteration, gap):
        if iteration == -1:
            finished.append(solver)

    monkeypatch.setattr(Printer, "__call__", watch)
    with pytest.raises(InputError, match=r"too small.*Raise nu"):
        OneClassSVM(kernel="linear", nu=0.2, verbose=True).fit(X + 0.1)
    assert finished == ["interior"]
    assert OneClassSVM(kernel="linear", nu=1).fit(X + 0.1).certificate_.relative_gap <= 1e-6


def test_the_largest_feasible_nu_is_taken_however_it_was_rounded():
    for seed in range(30):
        weights = 10 ** np.random.default_rng(seed).uniform(-2, 2, 18)
        smaller = min(weights[Y == 0].sum(), weights[Y == 1].sum())
        largest = 2 * smaller / weights.sum()
        assert Problem(X, Y, nu=largest, sample_weight=weights).nu == largest
        with pytest.raises(InputError, match="infeasible"):
            Problem(X, Y, nu=largest * (1 + 1e-14), sample_weight=weights)
