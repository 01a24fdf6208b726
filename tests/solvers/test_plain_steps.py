"""Plain Newton steps for smooth losses, and the Hessian that they keep."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_classification

from svmqp import SVM, General, Huber, Power, Problem, solve
from svmqp._kernels.linear import LinearGram
from svmqp._solvers.newton.hessian import Hessian
from svmqp._solvers.newton.lagrangian import Lagrangian
from svmqp._solvers.newton.plain import PlainSteps
from tests.cases import assert_same_optimum, calls_of, scattered

SMOOTH = {
    "squared hinge": "squared_hinge",
    "Huber": General(loss=Huber(0.5)),
    "cube": General(sigma=3),
    "under F": General(Power(2), 2),
}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", SMOOTH)
def test_a_smooth_loss_needs_no_augmented_lagrangian(monkeypatch, name, task, kernel):
    X, y = scattered(60, 3)
    y = X[:, 0] + y / 2 if task == "regression" else y
    weights = np.random.default_rng(0).uniform(0.5, 2, 60)
    problem = Problem(X, y, SMOOTH[name], 0.5, kernel, task=task, sample_weight=weights)
    rounds = calls_of(monkeypatch, Lagrangian, "round")
    solution = solve(problem, "newton", polish=False)
    assert solution.status == "certified" and not rounds
    best = solve(problem, "clarabel").certificate.primal
    assert solution.certificate.primal == pytest.approx(best, rel=2e-6)


@pytest.mark.parametrize("loss", [lambda xi: xi + cp.square(xi), lambda xi: cp.pos(xi - 0.3)])
def test_a_loss_with_a_kink_is_not_taken_for_smooth(loss):
    assert not Problem(*scattered(10, 2), General(loss=loss)).penalty.loss.is_smooth


def test_steps_that_are_cut_short_hand_over_to_the_augmented_lagrangian(monkeypatch):
    X, y = load_digits(return_X_y=True)
    problem = Problem(X[:600], y[:600] == 4, "squared_hinge", C=100)
    rounds = calls_of(monkeypatch, Lagrangian, "round")
    assert_same_optimum(solve(problem, "newton"), solve(problem, "interior"))
    assert rounds


@pytest.mark.parametrize("reach", [1.0, 1e-3])
def test_rows_that_were_wrongly_set_aside_come_back(monkeypatch, reach):
    problem = Problem(*make_classification(4000, 8, class_sep=2, random_state=0), "squared_hinge")
    monkeypatch.setattr("svmqp._solvers.newton.plain._REACH", reach)
    kept = calls_of(monkeypatch, PlainSteps, "_keep_to")
    assert_same_optimum(solve(problem, "newton"), solve(problem, "interior"))
    assert min(len(rows) for _, rows, _ in kept) < problem.n / 2


def test_classes_against_the_rest_share_the_first_hessian(monkeypatch):
    monkeypatch.setattr("svmqp._training.against_rest._MOST_ROWS", 0)  # As for many rows.
    monkeypatch.setattr("svmqp._training.against_rest._costs.SMALL_LINEAR_SYSTEM", 50)
    X, y = make_classification(900, 6, n_informative=5, n_redundant=0, n_classes=4, random_state=0)
    summed = calls_of(monkeypatch, LinearGram, "moments")
    model = SVM("squared_hinge", multi_class="ovr").fit(sp.csr_array(X), y)
    assert model.certificate_.relative_gap <= 1e-6
    assert sum(np.count_nonzero(weights) == len(y) for _, weights in summed) == 1


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.booleans(), st.integers(0, 2), st.sampled_from([1, 1e9]))
def test_the_updated_hessian_is_the_sum_over_the_free_rows(seed, sparse, offsets, outlier):
    random = np.random.default_rng(seed)
    Z, A = random.normal(size=(40, 5)) * (random.random((40, 5)) < 0.25), np.ones((40, offsets))
    Z[0] = outlier
    hessian = Hessian(LinearGram(sp.csr_array(Z) if sparse else Z, np.zeros(5)), A)
    D, rows = np.full(40, 2.0), np.hstack([Z, -A])
    for _ in range(6):
        D = np.where(random.random(40) < 0.2, random.choice([0, 0, 2, 3], 40), D)
        assert hessian.at(D) == pytest.approx(rows.T * D @ rows, rel=1e-9, abs=1e-9)
