"""``compare`` judges what a solver gave, and says what it had to supply."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import Bounds
from sklearn.datasets import load_iris

from svmqp import (
    Attempt,
    Entry,
    Point,
    Problem,
    certify,
    compare,
    plots,
    solve,
    trace,
)
from svmqp._compare import traces

X, y = load_iris(return_X_y=True)
PROBLEM = Problem(X[50:], y[50:], C=10)


@pytest.fixture(scope="module")
def best():
    return solve(PROBLEM, tol=1e-10)


class Gives:
    name = "mine"

    def __init__(self, **parts):
        self.point = Point(**parts)

    def refusal(self, problem, form):
        return None

    def run(self, problem, form, limits):
        limits.record(1, self.point)
        return Attempt(self.point, claim="optimal", iterations=1)


def compared(solver, *others, problem=PROBLEM, **options):
    return compare(problem, [solver, *others], forms="dual", **options)


def words(text):
    return " ".join(str(text).split())


def test_a_whole_point_has_nothing_supplied(best):
    result = compared(Gives(w=best.w, b=best.b, lam=best.lam))
    assert (result.runs[0].status, result.runs[0].supplied) == ("certified", ())
    assert "upplied" not in f"{result}{result.details()}"


def test_a_wrong_intercept_is_not_put_right(best):
    solver = Gives(w=best.w, b=-best.b, lam=best.lam)
    result = compared(solver, trace=True)
    (run,) = result.runs
    own = certify(PROBLEM, solver.point).primal
    assert (run.status, run.false_claim) == ("inaccurate", "optimal")
    assert [run.primal, *run.trace.upper] == pytest.approx([own] * 3)
    assert "intercept is off" in run.message and "intercept is off" in words(result.details())


def test_a_model_of_the_wrong_length_is_not_rescaled():
    problem = Problem([[-1.0], [1.0]], [-1, 1], C=1e4)
    (run,) = compared(Gives(w=[0.995], b=0.0, lam=[0.5, 0.5]), problem=problem).runs
    assert run.primal == pytest.approx(0.995**2 / 2 + 1e4 * 0.01)


def test_a_supplied_intercept_is_named_in_the_details_and_the_record(best):
    result = compared(Gives(w=best.w, lam=best.lam), trace=True)
    (run,) = result.runs
    assert run.status == "certified" and run.supplied == run.trace.supplied == ("b",)
    assert "intercept" in run.message and "upplied" not in str(result)
    assert "Supplied for mine dual: the best intercept." in result.details()
    (stored,) = json.loads(json.dumps(result.to_dict()))["runs"]
    assert stored["supplied"] == stored["trace"]["supplied"] == ["b"]


@pytest.mark.parametrize(
    ("settings", "parts", "supplied"),
    [
        ({}, {"lam": [0.5, 0.5]}, ("w", "b")),
        ({"fit_intercept": False}, {"w": [1.0], "lam": [0.5, 0.5]}, ()),
        ({"penalty": "hard"}, {"w": [3.0], "b": 0.0, "lam": [0.5, 0.5]}, ("scale",)),
        ({"C": 1e4}, {"w": [0.995], "lam": [0.5, 0.5]}, ("b", "scale")),
        ({"nu": 0.5}, {"w": [1.0], "b": 0.0, "lam": [0.5, 0.5]}, ("b", "rho")),
        (
            {"constraints": [Bounds(-9, 0.5)]},
            {"w": [0.7], "b": 0.0, "lam": [1.0, 1.0]},
            ("projection", "mu"),
        ),
    ],
)
def test_each_supplied_part_is_named(settings, parts, supplied):
    problem = Problem([[-1.0], [1.0]], [-1, 1], **settings)
    (run,) = compared(Gives(**parts), problem=problem).runs
    assert (run.status, run.supplied) == ("certified", supplied)


@pytest.mark.parametrize("others", [(), ("interior",)])
def test_an_exact_model_without_multipliers_makes_no_false_claim(best, others):
    run = compared(Gives(w=best.w, b=best.b), *others).runs[0]
    assert (run.status, run.false_claim, run.supplied) == ("certified", None, ("lam",))


@pytest.mark.slow
def test_a_model_without_multipliers_shows_its_distance_from_the_best_bound(best):
    solver = Gives(w=best.w * 1.001, b=best.b * 1.001)
    distance = 1 - best.certificate.dual / certify(PROBLEM, solver.point).primal
    result = compared(solver, "interior", trace=True)
    run, rival = result.runs
    assert 1e-6 < distance < 1e-2 and run.dual >= rival.dual
    assert (run.status, run.false_claim) == ("inaccurate", "optimal")
    gaps = [run.relative_gap, run.trace.relative_gap[-1], trace(PROBLEM, solver).relative_gap[-1]]
    assert gaps == pytest.approx([distance] * 3, abs=1e-7)
    assert "distance from the best lower bound" in words(result.details())
    assert run.primal_excess == pytest.approx(distance, rel=1e-2) and run.dual_shortfall is None
    assert f"~{distance:.0e}" in result.details()
    labels = [line.get_label() for line in plots.traces(result).lines]
    assert "mine (to the best lower bound)" in labels


def test_a_crash_is_not_called_falling_short():
    class Crashes(Gives):
        def run(self, problem, form, limits):
            raise RuntimeError("no licence")

    result = compared(Crashes())
    line = Crashes.run.__code__.co_firstlineno + 1
    cause = f"mine (RuntimeError: no licence, at test_own_point.py, line {line}, in run)"
    assert f"gave no answer: {cause}" in words(result.verdict) and "short" not in result.verdict
    assert result.runs[0].traceback.startswith(f"test_own_point.py, line {line}, in run\n  raise")
    assert 'raise RuntimeError("no licence")' in result.details()


def test_interior_claims_no_intercept_that_it_has_not_proven():
    runs = compare(Problem(X[:100], y[:100], C=1e6), ["interior"]).runs
    assert [(run.status, run.false_claim) for run in runs] == [("certified", None)] * 2


@pytest.mark.parametrize("seed", [0, 1])
def test_a_search_on_delta_reports_the_value_of_its_multipliers(seed):
    wide = np.random.default_rng(seed).normal(size=(40, 400)) * 100
    problem = Problem(wide, np.arange(40) % 2, "squared_sum", C=100)
    (run,) = compare(problem, ["interior"], forms="dual").runs
    assert run.reported == pytest.approx(run.dual, rel=1e-5) and run.false_claim is None


def test_each_bound_has_its_own_distance_from_the_optimum():
    # The optimum is 1/2. This model's objective is 2, and this λ has the value 3/8.
    problem = Problem([[-1.0], [1.0]], [-1, 1], C=10)
    result = compared(Gives(w=[2.0], b=0.0, lam=[0.25, 0.25]), problem=problem)
    (run,) = result.runs
    assert [run.primal_excess, run.dual_shortfall] == pytest.approx([3, 0.25])
    sides = "objective is off by 300% of the optimum, and its dual value is off by 25%."
    assert sides in words(result.verdict) and "seems" not in run.message


@pytest.mark.parametrize(
    ("slipped", "named"),
    [
        (lambda s: {"lam": -s.lam}, ["lam seems to be negated"]),
        (lambda s: {"lam": s.beta}, ["not y·λ"]),
        (lambda s: {"lam": -s.beta, "w": s.w, "b": s.b}, ["not y·λ"]),
        (lambda s: {"lam": s.lam / 10}, ["λ/C"]),
        (lambda s: {"w": -s.w, "b": -s.b}, ["model seems to be negated"]),
        (lambda s: {"beta": -s.beta, "b": -s.b, "lam": -s.lam}, ["lam seems", "model seems"]),
        (lambda s: {"beta": s.lam, "lam": s.lam}, ["lack the labels' signs"]),
        (lambda s: {"w": s.w[::-1], "b": s.b, "lam": s.lam[::-1]}, []),
    ],
)
def test_a_usual_slip_is_named_and_no_other(best, slipped, named):
    result = compared(Gives(**slipped(best)))
    message = result.runs[0].message
    assert message.count("seems") == len(named) and "intercept is off" not in message
    assert all(each in words(result.verdict) for each in named)


def test_a_claim_in_capitals_is_still_a_claim():
    class Shouts(Gives):
        def run(self, problem, form, limits):
            return Attempt(self.point, claim="Optimal")

    assert compared(Shouts(lam=np.full(100, 0.01))).runs[0].false_claim == "optimal"


def test_a_solver_that_takes_nothing_says_why():
    assert "Took no problem: liblinear (it penalises its" in words(compared("liblinear").verdict)


def test_a_traced_comparison_ranks_by_the_time_to_the_gap(best, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(traces, "time", SimpleNamespace(perf_counter=lambda: now[0]))

    class Takes(Gives):
        def run(self, problem, form, limits):
            now[0] += limits.options["before"]
            attempt = super().run(problem, form, limits)
            now[0] += limits.options["after"]
            return attempt

    solver = Takes(w=best.w, b=best.b, lam=best.lam)
    lingers = Entry(solver, {"before": 1, "after": 9}, "lingers")
    stops = Entry(solver, {"before": 2, "after": 0}, "stops")
    assert "fastest first: stops, lingers." in compared(lingers, stops).verdict
    traced = compared(lingers, stops, trace=True)
    assert "to that gap: lingers, stops." in traced.verdict
    assert [traced.runs[0].trace.seconds_to(gap) for gap in (1e-6, 1e-30)] == [1, np.inf]
