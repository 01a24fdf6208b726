import json
import time
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import svmqp
from svmqp import Attempt, Entry, Exp, General, InputError, Point, Problem, compare, plots, trace
from svmqp._compare import traces
from svmqp._solvers.registry import SOLVERS, left_out
from tests.compare.outsiders import Honest
from tests.family import optimum_of, problem_of
from tests.reference import blobs

PROBLEM = Problem(*blobs(), C=2.0)
TWO = Problem([[-1.0], [1.0]], [-1, 1], C=10)


class Halving:
    """On TWO, λ = (1 − 2⁻ᵏ)/2 at iteration k. It changes one array in place."""

    def __init__(self, records=True, tick=lambda: None):
        self.records, self.tick = records, tick

    def refusal(self, problem, form):
        return None

    def run(self, problem, form, limits):
        lam = np.zeros(2)
        for k in range(1, limits.options.get("steps", 8) + 1):
            self.tick()
            lam[:] = (1 - 0.5**k) / 2
            if self.records:
                limits.record(k, Point(lam=lam))
            if limits.seconds_left() <= 0:
                break
        return Attempt(Point(lam=lam), "limit", iterations=k)


def assert_by_hand(steps):
    """The dual value is w − w²/2, at w = 2λ."""
    w = 1 - 0.5**steps.iterations
    assert steps.lower == pytest.approx(w - w**2 / 2)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when ``clock(seconds)`` says so."""
    now = [time.perf_counter() // 1 + 1]  # After any compiling, which time limits leave out.
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    return lambda seconds=1.0: now.__setitem__(0, now[0] + seconds)


def test_recorded_points_are_copied_and_proven_off_the_clock(clock, monkeypatch):
    def slowly(function):
        return lambda *arguments: (clock(100), function(*arguments))[1]

    monkeypatch.setattr(traces, "prove_as_given", slowly(traces.prove_as_given))
    monkeypatch.setattr(traces, "deepcopy", slowly(traces.deepcopy))
    (run,) = compare(TWO, [Halving(tick=clock)], forms="dual", trace=True).runs
    assert run.trace.seconds.tolist() == run.trace.iterations.tolist() == [*range(1, 9), 8]
    assert run.seconds == 8
    assert_by_hand(run.trace)


def test_a_solver_with_an_iteration_option_is_run_again_at_each_limit(clock):
    solver = Halving(records=False, tick=clock)
    solver.iteration_option = "steps"
    steps = trace(TWO, solver)
    assert steps.seconds.tolist() == steps.iterations.tolist() == list(range(1, 9))
    assert_by_hand(steps)


def test_any_other_is_run_again_at_rising_time_limits(clock):
    steps = trace(TWO, Halving(records=False, tick=clock))
    assert {1, 2, 4, 8} <= set(steps.iterations) and (steps.seconds == steps.iterations).all()
    assert_by_hand(steps)


def test_one_that_heeds_no_limit_is_run_only_once_more():
    class Counted(Honest):
        calls = count(1)

        def run(self, problem, form, limits):
            next(self.calls)
            return super().run(problem, form, limits)

    assert len(trace(PROBLEM, Counted()).seconds) == 1 and next(Counted.calls) == 3


def test_a_long_run_keeps_few_points():
    assert len(trace(TWO, Entry(Halving(), {"steps": 20_000})).seconds) < 120


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
def test_every_solvers_bounds_close_on_the_optimum(solver):
    if "not installed" in left_out(PROBLEM).get(solver, ""):
        pytest.skip("not installed")
    steps = trace(problem_of("svr", "linear"), solver, "dual")
    optimum = optimum_of("svr", "linear")
    assert (steps.lower <= optimum * (1 + 1e-8)).all() and (
        steps.upper >= optimum * (1 - 1e-8)
    ).all()
    assert steps.relative_gap[-1] <= 1e-6 and len(steps.seconds) > 1
    for rising in (steps.seconds, steps.iterations, steps.lower, -steps.upper):
        assert (np.diff(rising) >= 0).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "solver"),
    [
        (Problem(*blobs(), kernel="rbf"), "interior"),
        (Problem(np.random.default_rng(0).normal(size=(10, 30)), [0, 1] * 5), "interior"),
        (Problem(np.random.default_rng(0).normal(size=(9000, 2)), [0, 0, 1] * 3000), "interior"),
        (Problem(*blobs(), General(Exp(10))), "piqp"),
    ],
)
def test_the_points_of_a_restated_problem_are_mapped_back(problem, solver):
    (run,) = compare(problem, [solver], forms="primal", trace=True).runs
    assert run.message == "" and run.trace.relative_gap[-2] < 1e-5 < run.trace.relative_gap[0]


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 9), st.floats(-1e3, 1e3)), min_size=1, max_size=6))
def test_no_recorded_point_moves_a_bound_past_the_optimum(points):
    class Wild(Halving):
        def run(self, problem, form, limits):
            for iteration, value in points:
                limits.record(iteration, Point(w=[value], lam=[value, 1.0]))
            return Attempt(None, "error")

    steps = trace(TWO, Wild())
    assert (steps.lower <= 0.5).all() and (steps.upper >= 0.5).all()
    assert len(steps.seconds) == len(points) and (np.diff(steps.iterations) >= 0).all()


def test_a_bad_point_is_named_and_left_out():
    class Careless(Halving):
        def run(self, problem, form, limits):
            limits.record(0, Point(lam=[1.0]))
            return super().run(problem, form, limits)

    (run,) = compare(TWO, [Careless()], forms="dual", trace=True).runs
    assert "iteration 0 is not in the trace" in run.message and run.trace.iterations[0] == 1


@pytest.mark.slow
def test_a_trace_comes_back_from_a_worker():
    (run,) = compare(TWO, [Halving()], forms="dual", trace=True, time_limit=60).runs
    assert_by_hand(run.trace)


def test_json_holds_a_trace_whole():
    steps = replace(trace(TWO, Halving()), upper=np.array([np.inf] + [1.0] * 8))
    again = traces.trace_from_dict(json.loads(json.dumps(steps.to_dict(), allow_nan=False)))
    assert again.to_frame().equals(steps.to_frame())


def test_what_cannot_be_traced_raises_as_solve_does():
    with pytest.raises(svmqp.NotSeparableError):
        trace(PROBLEM.replace(penalty="hard"))
    with pytest.raises(svmqp.UnsupportedProblem):
        trace(PROBLEM, "smo", "primal")
    with pytest.raises(svmqp.SolverFailure, match="max_iter"):
        trace(PROBLEM, "interior[nonsense=1]")


def test_the_plots_draw_the_traces_own_figures():
    result = compare(TWO, [Entry(Halving(), label="_$a$"), "interior"], forms="dual", trace=True)
    ax, steps = plots.traces(result, Figure().subplots()), result.runs[0].trace
    assert ax.lines[0].get_xdata().tolist() == steps.seconds.tolist()
    assert ax.lines[0].get_ydata().tolist() == steps.relative_gap.tolist()
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == [r" _\$a\$ (b supplied)", "interior"]
    upper, lower = plots.bounds(steps, Figure().subplots()).lines
    assert (upper.get_ydata() == steps.upper).all() and (lower.get_ydata() == steps.lower).all()
    with pytest.raises(InputError, match="trace=True"):
        plots.traces(compare(TWO, ["interior"]))


@pytest.mark.slow
def test_convergence_has_a_real_line_for_a_solver_that_does_not_report():
    solution = svmqp.solve(PROBLEM, "osqp", solver_options={"max_iter": 30}, tol=0.99)
    line, _ = plots.convergence(solution, Figure().subplots()).lines
    assert line.get_xdata()[-1] <= 30 and len(set(line.get_ydata())) > 3
