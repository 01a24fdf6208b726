"""Who gets the credit for an answer, and which cause a warning names."""

import numpy as np
import pytest

from svmqp import Attempt, InputError, NotSeparableError, Point, Problem, UncertifiedWarning, solve
from tests.family import data, problem_of
from tests.reference import blobs, breast_cancer

X, y = blobs()


def test_a_polished_answer_keeps_the_solvers_own_gap():
    problem, options = Problem(*breast_cancer(scaled=True)), {"max_iter": 100}
    found = solve(problem, "osqp", "primal", solver_options=options)
    assert found.polished and found.certificate.relative_gap < 1e-9 < 1e-5 < found.solver_gap
    assert "polish" in str(found.summary())
    with pytest.warns(UncertifiedWarning, match="osqp stopped at its limit of iterations"):
        own = solve(problem, "osqp", "primal", solver_options=options, polish=False)
    assert not own.polished and own.certificate.relative_gap == own.solver_gap > 1e-5


def test_without_the_polish_the_point_is_the_solvers_own():
    class Fixed:
        def refusal(self, problem, form):
            return None

        def run(self, problem, form, limits):
            return Attempt(Point(w=[0.5, 0.5, 0.5], b=0.125, lam=np.full(40, 0.25)))

    with pytest.warns(UncertifiedWarning, match="called its answer optimal"):
        found = solve(Problem(X + 100, y), Fixed(), polish=False)
    assert (list(found.w), found.b, set(found.lam)) == ([0.5] * 3, 0.125, {0.25})


@pytest.mark.parametrize("solver", ["clarabel", "interior"])
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("task", [{}, {"task": "regression"}, {"nu": 0.5}])
def test_a_solvers_own_offsets_belong_to_the_callers_rows(solver, form, kernel, task):
    rows, t, labels, _ = data()
    problem = Problem(rows + 1000, t if "task" in task else labels, kernel=kernel, **task)
    own = solve(problem, solver, form, tol=1e-5, polish=False)
    assert own.status == "certified" and own.b_interval == (own.b, own.b)


@pytest.mark.parametrize("solver", ["interior", "smo", "coordinate"])
def test_a_users_limit_of_iterations_is_not_called_a_stall(solver):
    with pytest.warns(UncertifiedWarning, match="stopped at its limit of iterations"):
        solve(Problem(*breast_cancer()), solver, solver_options={"max_iter": 1})


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["auto", "smo", "clarabel"])
def test_a_nu_that_leaves_no_model_says_which_way_it_is_wrong(solver):
    rows, labels = blobs(60, distance=0.5)
    with pytest.raises(InputError, match=r"nu=0\.05 is too small.*w = 0"):
        solve(Problem(rows, labels, nu=0.05), solver)
    with pytest.raises(InputError, match=r"nu is infeasible.*at most 0\.2"):
        Problem(rows, np.arange(60) < 6, nu=0.21)


@pytest.mark.parametrize("solver", ["auto", "smo", "clarabel"])
@pytest.mark.parametrize("task", [{"task": "one_class"}, {}, {"task": "regression"}])
def test_a_nu_of_one_puts_every_row_in_the_support(task, solver):
    found = solve(Problem(X, y, kernel="rbf", nu=1, **task), solver)
    assert found.status == "certified"
    assert found.lam.sum() == pytest.approx(40)


@pytest.mark.parametrize("penalty", ["l1", "hard", "squared_sum"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_targets_that_fit_in_the_tube_need_no_support_vector(penalty, kernel):
    found = solve(Problem(X, y + 5, penalty, kernel=kernel, task="regression", epsilon=1))
    proof = found.certificate
    assert (proof.primal, proof.dual, proof.relative_gap, len(found.support)) == (0, 0, 0, 0)
    assert np.array_equal(found.predict(X), np.full(40, 5))


def test_a_tube_that_holds_no_model_is_refused():
    with pytest.raises(NotSeparableError, match="epsilon"):
        solve(problem_of("svr_hard", "linear", epsilon=0.01))
