import os
import signal
import threading

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain

from svmqp import (
    Attempt,
    General,
    InputError,
    Limits,
    NotSeparableError,
    Point,
    Problem,
    SolverFailure,
    UncertifiedWarning,
    UnsupportedProblem,
    certify,
    dual,
    solve,
)
from svmqp._solvers.backends import Backend
from svmqp._solvers.registry import SOLVERS
from svmqp._solvers.through_cvxpy import CvxpySolver
from tests.reference import CVXPY_SOLVERS, PENALTIES, blobs, blobs_for, breast_cancer, needs_ecos

ECOS = pytest.param("ecos", marks=needs_ecos)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, 20)
PLAIN = Problem(*blobs(20))

every_solver = pytest.mark.parametrize("solver", CVXPY_SOLVERS)
both_forms = pytest.mark.parametrize("form", ["primal", "dual"])


def problem_of(name, kernel="linear"):
    return Problem(*blobs_for(name, n=20), PENALTIES[name][0], 0.1, kernel, sample_weight=WEIGHTS)


def assert_optimal(problem, solver, form):
    """The solver's own answer, before any retry or polish, and the value that it reports."""
    attempt = SOLVERS[solver].run(problem, form, Limits())
    certificate = certify(problem, attempt.point)
    if (solver, form, attempt.claim) == ("ecos", "dual", "inaccurate"):
        # Where ECOS breaks down in its last steps depends on the CPU, so the polish may finish.
        certificate = solve(problem, solver, form).certificate
    assert certificate.relative_gap <= 1e-6
    assert attempt.reported == pytest.approx(certificate.primal, rel=1e-6)


@pytest.mark.slow
@every_solver
@both_forms
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", ["hard", "l1", "squared_sum", "squared_hinge"])
def test_every_solver_solves_the_quadratic_programs(name, kernel, form, solver):
    assert_optimal(problem_of(name, kernel), solver, form)


@pytest.mark.slow
@both_forms
@pytest.mark.parametrize("solver", ["osqp", ECOS, "clarabel", "piqp"])
@pytest.mark.parametrize("penalty", ["l1", "squared_sum", "squared_hinge"])
def test_the_settings_reach_tol_on_real_data(penalty, solver, form):
    X, y = breast_cancer(scaled=True)
    assert_optimal(Problem(X[:270, :13], y[:270], penalty), solver, form)


@pytest.mark.slow
@both_forms
@pytest.mark.parametrize("solver", ["osqp", "piqp", "highs"])
@pytest.mark.parametrize("name", ["power_3", "exp", "power_2_sigma_2", "own"])
def test_qp_solvers_take_any_F_through_the_search_on_delta(name, solver, form):
    assert_optimal(problem_of(name), solver, form)


@pytest.mark.slow
@both_forms
@pytest.mark.parametrize("solver", [ECOS, "clarabel", "scs"])
@pytest.mark.parametrize("name", ["sigma_1.5", "power_1.5_sigma_3", "exp", "huber", "own_kinked"])
def test_cone_solvers_take_any_penalty(name, solver, form):
    solution = solve(problem_of(name), solver, form)
    assert (solution.status, solution.solver, solution.form) == ("certified", solver, form)


@pytest.mark.parametrize("sigma", [1.0001, np.sqrt(2)])
def test_a_sigma_that_is_no_small_fraction_is_not_rounded_to_another_problem(sigma):
    assert_optimal(PLAIN.replace(penalty=General(sigma=sigma)), "clarabel", "primal")


@every_solver
@pytest.mark.parametrize(("offset", "C"), [(1e7, 1.0), (0.0, 1e-9)])
def test_far_rows_and_a_tiny_C_are_conditioned_away(solver, offset, C):
    X, y = blobs(20)
    expected = solve(Problem(X, y, C=C)).certificate.primal
    found = solve(Problem(X + offset, y, C=C), solver).certificate.primal
    assert found == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("solver", "penalty", "words"),
    [
        ("osqp", General(sigma=1.5), "sigma must be 1 or 2"),
        ("piqp", General(sigma=3), "sigma must be 1 or 2"),
        ("highs", General(sigma=3), "sigma must be 1 or 2"),
        pytest.param("ecos", General(sigma=1.0001), "power cones", marks=needs_ecos),
        ("scipy", "l1", "quadratic objective"),
    ],
)
def test_a_refusal_names_the_solvers_that_can(solver, penalty, words):
    with pytest.raises(UnsupportedProblem, match=f"{words}.*These can:.*clarabel"):
        solve(PLAIN.replace(penalty=penalty), solver)


def test_a_solver_that_is_not_installed_says_so():
    with pytest.raises(UnsupportedProblem, match=r"not installed \(pip install absent\)"):
        solve(PLAIN, CvxpySolver(Backend("absent")))
    with pytest.raises(InputError, match=r"no solver 'absent'.*'clarabel'"):
        solve(PLAIN, "absent")


@pytest.mark.parametrize("name", ["clarabel", "piqp"])
def test_a_solver_with_no_settings_of_ours_runs_by_its_cvxpy_name(name, monkeypatch):
    monkeypatch.delitem(SOLVERS, name)
    solution = solve(problem_of("exp"), name.upper())
    assert (solution.status, solution.solver) == ("certified", name)


@every_solver
def test_an_unknown_option_is_named(solver):
    with pytest.raises(InputError, match=f"{solver} rejects its options.*nonsense"):
        solve(PLAIN, solver, solver_options={"nonsense": 1})


@pytest.mark.parametrize("value", [-1, "many"])
@pytest.mark.parametrize(
    ("solver", "option"),
    [("osqp", "max_iter"), ("piqp", "max_iter"), ("scs", "max_iters"), ("clarabel", "max_iter")],
)
def test_a_bad_value_is_blamed_on_its_option(solver, option, value):
    with pytest.raises(InputError, match=f"{solver} rejects its options: with '{option}' set to"):
        solve(PLAIN, solver, solver_options={"verbose": False, option: value})


@pytest.mark.parametrize(
    ("solver", "option"), [("osqp", "max_iter"), ("piqp", "max_iter"), ("scs", "max_iters")]
)
def test_raw_options_override_ours(solver, option):
    attempt = SOLVERS[solver].run(PLAIN, "primal", Limits(options={option: 2}))
    assert attempt.iterations == 2


@every_solver
def test_a_run_that_is_out_of_time_still_bounds_the_optimum(solver):
    problem = Problem(*breast_cancer())
    with pytest.warns(UncertifiedWarning, match="time limit"):
        solution = solve(problem, solver, time_limit=1e-9)
    assert solution.status == "time_limit"
    assert solution.certificate.dual < 48.8757 < solution.certificate.primal


@every_solver
def test_a_generous_time_limit_changes_nothing(solver):
    limited, free = (solve(PLAIN, solver, time_limit=seconds) for seconds in (1e4, None))
    assert limited.w == pytest.approx(free.w, abs=1e-9)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("osqp", {"max_iter": 10**9, "eps_abs": 1e-300, "eps_rel": 0.0, "time_limit": 60.0}),
        ("scs", {"max_iters": 10**9, "eps_abs": 0.0, "eps_rel": 0.0, "time_limit_secs": 60.0}),
    ],
)
def test_ctrl_c_inside_a_solver_is_not_taken_for_its_failure(solver, options, monkeypatch):
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    solve_via_data = SolvingChain.solve_via_data

    def with_timer(*arguments):
        timer.start()
        return solve_via_data(*arguments)

    monkeypatch.setattr(SolvingChain, "solve_via_data", with_timer)
    problem = Problem(*breast_cancer(), C=1e4)
    try:
        with pytest.raises(KeyboardInterrupt):
            SOLVERS[solver].run(problem, "primal", Limits(options=options))
    finally:
        timer.cancel()


@every_solver
@both_forms
def test_an_inseparable_hard_margin_is_refused_with_a_witness(solver, form):
    with pytest.raises(NotSeparableError) as caught:
        solve(Problem(*blobs(), "hard"), solver, form)
    assert caught.value.witness.distance < 1e-12


class Own:
    name = "own"

    def __init__(self, run):
        self.run = run

    def refusal(self, problem, form):
        return None if form == "dual" else "it knows only the dual"


def test_an_own_solver_plugs_in():
    def run(problem, form, limits):
        declared = dual(problem)
        declared.program.solve(cp.CLARABEL)
        return Attempt(Point(lam=declared.lam.value))

    solution = solve(PLAIN, Own(run))
    assert (solution.solver, solution.form) == ("own", "dual")
    assert solution.w == pytest.approx(solve(PLAIN).w, abs=1e-7)
    with pytest.raises(UnsupportedProblem, match="knows only the dual"):
        solve(PLAIN, Own(run), "primal")


def test_a_solver_that_says_optimal_is_not_believed():
    wrong = Point(w=[9, -9, 9], lam=np.ones(PLAIN.n))
    liar = Own(lambda problem, form, limits: Attempt(wrong, "optimal", 0.0))
    with pytest.warns(UncertifiedWarning, match="called its answer optimal"):
        assert solve(PLAIN, liar).status == "inaccurate"


def test_a_solver_that_calls_separable_rows_infeasible_is_not_believed():
    doubter = Own(lambda problem, form, limits: Attempt(None, "infeasible"))
    with pytest.raises(SolverFailure, match="no fact about the problem"):
        solve(Problem(*breast_cancer(), "hard"), doubter)
