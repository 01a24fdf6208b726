"""Single precision proposes and one factor finishes: against dense algebra and ``newton``."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import NuSVC, Problem, UncertifiedWarning, solve
from svmqp._driver import loop
from svmqp._kernels.columns import Columns
from svmqp._kernels.rbf import RbfGram
from svmqp._solvers.ascent.bordered import BorderedFactor
from svmqp._solvers.ascent.finish import Finisher
from tests.cases import assert_same_optimum, calls_of, csr, scattered, true_objective
from tests.reference import gram

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1100, 5))
TARGETS = X[:, 0] * X[:, 1] + 0.5 * RANDOM.normal(size=len(X))
K = gram(X, X, "rbf", gamma=0.2)


def problem_of(task="classification", **model):
    y = TARGETS if task == "regression" else TARGETS > 0
    return Problem(X, y, kernel="rbf", gamma=0.2, task=task, **model)


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr("svmqp._costs.MOST_COMPILED_ROWS", 0)


@settings(max_examples=20)
@given(seed=st.integers(0, 999), offsets=st.integers(0, 2), single=st.booleans())
def test_a_bordered_factor_solves_as_a_fresh_system_would(seed, offsets, single):
    random, matrix = np.random.default_rng(seed), problem_of().gram
    signs = np.arange(len(X)) % 2
    groups = np.array([[], [signs >= 0], [signs, 1 - signs]][offsets], float).reshape(-1, len(X))
    shift = random.uniform(0.05, 0.1, len(X))
    factor = BorderedFactor(matrix.in_single() if single else matrix, np.arange(60), shift, groups)
    for _ in range(3):  # Later borders share lines with earlier ones.
        free = np.sort(random.choice(75, 65, replace=False))
        g, sums, E = random.normal(size=65), random.normal(size=offsets), groups[:, free]
        H = K[np.ix_(free, free)] + np.diag(shift[free])
        system = np.block([[H, E.T], [E, np.zeros((offsets, offsets))]])
        assert factor.has_room_for(free)
        assert np.concatenate(factor.solve(free, g, sums)) == pytest.approx(
            np.linalg.solve(system, np.append(g, sums)), abs=3e-3 if single else 1e-10
        )


@pytest.mark.parametrize("rows", [X, X + 1e3, csr(scattered(1100, 30, filled=0.2)[0])])
def test_single_precision_is_within_a_few_of_its_usual_errors(rows):
    double = Problem(rows, TARGETS > 0, kernel="rbf", gamma=0.2).gram
    single, every = double.in_single(), np.arange(1100)
    error = np.abs(single.matrix() - double.matrix())
    assert (error < 8 * single.entry_error).all()
    product = Columns(single).times(every, TARGETS)
    assert product == pytest.approx(double.matrix() @ TARGETS, abs=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        {"C": 300},
        {"C": 300, "fit_intercept": False},
        {"C": 300, "penalty": "squared_hinge"},
        {"nu": 0.3},
        {"task": "regression", "C": 30},
        {"task": "regression", "C": 30, "nu": 0.5},
    ],
    ids=str,
)
def test_a_finished_fit_has_the_optimum_of_newton(large, monkeypatch, model):
    finishes, problem = calls_of(monkeypatch, Finisher, "finish"), problem_of(**model)
    own = solve(problem, "smo")
    assert finishes
    assert_same_optimum(own, solve(problem, "newton"))


def test_double_precision_reads_the_support_about_once(large, monkeypatch):
    products = calls_of(monkeypatch, Columns, "times")
    solution = solve(problem_of(C=10))
    columns = {4: 0, 8: 0}
    for own, used, _ in products:
        columns[own.gram.dtype.itemsize] += len(used)
    assert len(solution.support) <= columns[8] < 1.5 * len(solution.support)


@pytest.mark.filterwarnings("ignore::svmqp.UncertifiedWarning")
@pytest.mark.parametrize("fault", [1.001, 1.5])
def test_no_number_in_single_precision_reaches_a_bound(large, monkeypatch, fault):
    right, in_single = solve(problem_of(C=10)), RbfGram.in_single

    def wrong(double):
        single = in_single(double)
        single.exponents = single.exponents * np.float32(fault)
        return single

    monkeypatch.setattr(RbfGram, "in_single", wrong)
    misled = solve(problem_of(C=10), "smo", solver_options={"max_iter": 200})
    assert misled.certificate.dual <= right.certificate.primal
    assert true_objective(misled, "l1", K) == pytest.approx(misled.certificate.primal, rel=1e-9)


def test_where_single_precision_cannot_tell_the_rows_apart_the_rounds_go_on_in_double(
    large, monkeypatch
):
    products = calls_of(monkeypatch, Columns, "times")
    problem = Problem(X, TARGETS > 0, C=1e5, kernel="rbf", gamma=0.003)
    assert solve(problem, "smo").status == "certified"
    own = [columns.gram.dtype for columns, *_ in products if columns.rows is not None]
    assert (own[0], own[-1]) == (np.float32, np.float64)


def test_few_free_rows_among_many_take_few_rounds():
    rows = np.random.default_rng(0).normal(size=(2000, 6))
    y = rows[:, 0] + np.random.default_rng(1).normal(size=2000) > 0
    solution = solve(Problem(rows, y, nu=0.7))
    assert (solution.solver, solution.status) == ("smo", "certified")
    assert solution.iterations < 500


def test_a_gap_that_is_mostly_rounding_is_given_up_after_one_solver(monkeypatch):
    random = np.random.default_rng(0)
    rows = random.normal(size=(768, 8))
    y = rows[:, 0] + 0.6 * rows[:, 1] + random.normal(size=768) > 0.6
    runs = calls_of(monkeypatch, loop, "_run")
    with pytest.warns(UncertifiedWarning, match="Rounding in float64.*Raise gamma"):
        NuSVC(nu=0.3, gamma=0.03 / 8).fit(rows, y)
    assert len(runs) == 1
