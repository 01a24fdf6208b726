"""``compare`` judges what a solver gave, and says what it had to supply."""

import json

import numpy as np
import pytest
from scipy.optimize import Bounds
from sklearn.datasets import load_iris

from svmqp import (
    Attempt,
    Point,
    Problem,
    certify,
    compare,
    plots,
    solve,
    trace,
)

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


def test_a_supplied_intercept_is_marked_everywhere(best):
    result = compared(Gives(w=best.w, lam=best.lam), trace=True)
    (run,) = result.runs
    assert run.status == "certified" and run.supplied == run.trace.supplied == ("b",)
    assert "intercept" in run.message and "+b the best intercept was supplied" in words(result)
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
    assert 1e-6 < distance < 1e-2 and run.dual == rival.dual
    assert (run.status, run.false_claim) == ("inaccurate", "optimal")
    gaps = [run.relative_gap, run.trace.relative_gap[-1], trace(PROBLEM, solver).relative_gap[-1]]
    assert gaps == pytest.approx([distance] * 3, abs=1e-7)
    assert "distance from the best lower bound" in words(result)
    assert f"~{distance:.0e}" in result.details()
    labels = [line.get_label() for line in plots.traces(result).lines]
    assert "mine (to the best lower bound)" in labels


def test_a_crash_is_not_called_falling_short():
    class Crashes(Gives):
        def run(self, problem, form, limits):
            raise RuntimeError("no licence")

    verdict = compared(Crashes()).verdict
    assert "gave no answer: mine (RuntimeError: no licence)" in verdict and "short" not in verdict


def test_interior_claims_no_intercept_that_it_has_not_proven():
    runs = compare(Problem(X[:100], y[:100], C=1e6), ["interior"]).runs
    assert [(run.status, run.false_claim) for run in runs] == [("certified", None)] * 2


@pytest.mark.parametrize("seed", [0, 1])
def test_a_search_on_delta_reports_the_value_of_its_multipliers(seed):
    wide = np.random.default_rng(seed).normal(size=(40, 400)) * 100
    problem = Problem(wide, np.arange(40) % 2, "squared_sum", C=100)
    (run,) = compare(problem, ["interior"], forms="dual").runs
    assert run.reported == pytest.approx(run.dual, rel=1e-5) and run.false_claim is None
