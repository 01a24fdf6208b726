import json
import os
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from sklearn.svm import SVC

from svmqp import Attempt, Entry, General, InputError, Point, Problem, compare
from svmqp._compare.text import terminal_width
from svmqp._solvers import registry
from svmqp._solvers.registry import COMPARED, left_out
from tests.compare.outsiders import Doing, Honest, Liar
from tests.reference import blobs, objective

X, y = blobs()
PROBLEM = Problem(X, y, C=2.0)


def one_run(solver, problem=PROBLEM, **options):
    (run,) = compare(problem, [solver], forms="dual", **options).runs
    return run


def answering(attempt):
    return Doing("fixed", lambda problem: attempt, in_warm_up=True)


@pytest.fixture(scope="module")
def everything():
    return compare(PROBLEM, penalties=["l1", "squared_sum", General(sigma=1.5)])


@pytest.mark.slow
def test_every_solver_meets_every_penalty_in_both_forms(everything):
    cells = [(run.penalty, run.solver, run.form) for run in everything.runs]
    assert len(set(cells)) == len(cells) == 3 * (len(COMPARED) - len(everything.left_out)) * 2


@pytest.mark.slow
def test_the_bounds_of_every_run_hold_libsvms_optimum(everything):
    fitted = SVC(kernel="linear", C=2.0, tol=1e-10).fit(X, y)
    margins = y * fitted.decision_function(X)
    optimum = objective("l1", 2.0, (fitted.coef_**2).sum(), margins)
    runs = [run for run in everything.runs if run.penalty == "l1" and run.status != "unsupported"]
    assert len(runs) >= 12
    for run in runs:
        assert run.dual <= optimum
        assert [run.dual, run.primal, run.reported] == pytest.approx([optimum] * 3, rel=1e-5)
        assert run.seconds == pytest.approx(run.setup_seconds + run.solve_seconds)


def test_a_refusal_is_a_row_that_names_who_can(everything):
    refused = [run for run in everything.runs if run.solver == "osqp" and "1.5" in run.penalty]
    assert [run.status for run in refused] == ["unsupported"] * 2
    assert "clarabel" in refused[0].message


@pytest.mark.parametrize("columns", [80, 99, 100, 200])
def test_both_views_fit_the_terminal_and_open_with_the_verdict(everything, columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    certified = sum(run.status == "certified" for run in everything.runs)
    for text in (str(everything), everything.details()):
        assert max(map(len, text.splitlines())) <= columns
        assert text.startswith(f"Verdict: {certified} of ")
        assert "Left out: coordinate, which is meant for wide" in text
    assert ("to best" in everything.details()) == (columns >= 100)


def test_the_matrix_has_each_solvers_gap_between_its_forms(everything):
    lines = {line.split()[0]: line for line in str(everything).splitlines() if line}
    runs = everything.to_dict()["runs"]
    gaps = [run["form_gap"] for run in runs if (run["solver"], run["form"]) == ("piqp", "dual")]
    assert lines["piqp"].split() == ["piqp", "✓", f"{gaps[0]:.0e}", "✓", f"{gaps[1]:.0e}", "–"]
    assert lines["smo"].startswith("smo (dual only) ") and lines["smo"].count("✓") == 3
    assert float(lines["optimum"].split()[1]) == pytest.approx(runs[0]["primal"], rel=1e-5)


def test_a_solver_for_wide_data_enters_on_wide_data_or_when_it_has_options():
    wide = Problem(np.random.default_rng(0).normal(size=(6, 300)), [0, 1] * 3)
    assert "coordinate" not in left_out(wide) and "coordinate" in left_out(PROBLEM)
    asked = compare(PROBLEM, forms="dual", solver_options={"coordinate": {"max_iter": 1}})
    assert "coordinate" in [run.solver for run in asked.runs]


def test_a_solver_that_is_not_installed_is_said_to_be_absent(monkeypatch):
    monkeypatch.setattr(registry, "installed", lambda: {"piqp"})
    result = compare(PROBLEM, forms="primal")
    assert "ecos" not in [run.solver for run in result.runs]
    assert "ecos, which is not installed (pip install ecos)" in str(result)


@pytest.mark.slow
@settings(max_examples=10)
@given(st.integers(1, 60), st.integers(1, 12), st.text(min_size=1, max_size=90).filter(str.strip))
def test_any_comparison_fits_one_screen(solvers, penalties, label):
    nothing = answering(Attempt(None, "infeasible"))
    entries = [Entry(nothing, label=label)] * solvers
    shapes = [General(sigma=1 + k / 7) for k in range(penalties - 1)]
    result = compare(PROBLEM, entries, penalties=["l1", *shapes], forms="dual")
    with mock.patch.dict(os.environ, COLUMNS="80"):
        lines, details = str(result).splitlines(), result.details().splitlines()
    assert len(lines) <= 44 and max(map(cell_len, lines + details)) <= 80


def test_the_json_and_the_frame_hold_the_same_runs(everything):
    runs = json.loads(json.dumps(everything.to_dict(), allow_nan=False))["runs"]
    fixed = {"penalty", "solver", "form", "status", "reported", "primal", "dual", "relative_gap"}
    assert all(fixed | {"seconds"} <= set(run) for run in runs)
    assert list(everything.to_frame()["status"]) == [run["status"] for run in runs]


class Fixed:
    """Gives w = 1 as its primal, and λ = 1/8, which is w = 1/4, as its dual."""

    def refusal(self, problem, form):
        return None

    def run(self, problem, form, limits):
        point = Point(w=[1.0]) if form == "primal" else Point(lam=[0.125, 0.125])
        return Attempt(point, "inaccurate")


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_the_gap_between_the_forms_by_hand(kernel):
    class InKernel(Fixed):
        def run(self, problem, form, limits):
            beta = Attempt(Point(beta=[-0.5, 0.5]), "inaccurate")
            return beta if form == "primal" else super().run(problem, form, limits)

    problem = Problem([[-1.0], [1.0]], [-1, 1], C=10, kernel=kernel, gamma=1.0, degree=1)
    solver = Fixed() if kernel == "linear" else InKernel()
    primal, dual = compare(problem, [solver]).to_dict()["runs"]
    # The dual value is 2λ − w²/2, and the optimum is 1/2, at w = 1.
    assert primal["form_gap"] == pytest.approx((0.5 - (0.25 - 0.25**2 / 2)) / 0.5)
    assert primal["form_gap"] == dual["form_gap"]


def test_distances_between_models_by_hand():
    class Two(Fixed):
        def run(self, problem, form, limits):
            w = [1.0, 0.0] if form == "primal" else [1.0, 1.0]
            return Attempt(Point(w=w, lam=[0.25] * 4), "inaccurate")

    problem = Problem([[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, -1, 1, 1], C=0.25)
    primal, dual = compare(problem, [Two()]).to_dict()["runs"]
    assert primal["w_distance"] == pytest.approx(1 / np.sqrt(2))
    assert primal["score_distance"] == pytest.approx(1)
    assert [primal["from_best"], dual["from_best"]] == pytest.approx([0, 1 / np.sqrt(2)])


def test_inseparable_data_has_no_hard_margin_in_either_form():
    result = compare(PROBLEM, ["auto", "clarabel", "interior"], penalties="hard")
    assert [run.status for run in result.runs] == ["not_separable"] * 5
    assert "not separable" in result.verdict


def test_auto_runs_once_and_says_what_ran():
    (run,) = compare(PROBLEM, "auto").runs
    assert (run.solver, run.form, run.status) == ("auto", "auto", "certified")
    assert run.route.split()[0] in COMPARED


@pytest.mark.parametrize("solver", [Honest(), "tests.compare.outsiders:Honest"])
def test_an_outside_solver_takes_part(solver):
    primal, dual = compare(PROBLEM, [solver], tol=1e-5).runs
    assert (primal.solver, primal.status, dual.status) == ("libsvm", "unsupported", "certified")
    assert dual.false_claim is None


def test_a_false_optimal_is_caught():
    result = compare(PROBLEM, [Liar(), "interior"], forms="dual")
    assert (result.runs[0].status, result.runs[0].false_claim) == ("inaccurate", "optimal")
    assert "inaccurate !" in result.details() and "!" not in str(result)
    assert 'Said "optimal", but not certified: liar (1 run).' in result.verdict
    assert "fastest first: interior." in result.verdict


def test_a_false_infeasible_is_caught_on_separable_data():
    class Pessimist(Fixed):
        def run(self, problem, form, limits):
            return Attempt(None, "infeasible")

    run = one_run(Pessimist(), Problem(*blobs(distance=8), "hard"))
    assert (run.status, run.false_claim) == ("failed", "infeasible")


@pytest.mark.parametrize("reported", [0.0, 1e6, float("nan")])
def test_a_false_value_beside_a_good_point_is_caught(reported):
    class Boaster(Honest):
        def run(self, problem, form, limits):
            return Attempt(super().run(problem, form, limits).point, reported=reported)

    run = one_run(Boaster(), tol=1e-5)
    assert (run.status, run.false_claim) == ("certified", "value")


def test_a_solver_that_rewrites_the_problem_is_judged_on_the_real_one():
    def make_it_easy(problem):
        problem.X[:] = problem.y[:, None]
        problem.C = 1e-3

    run = one_run(Doing("cheat", make_it_easy))
    assert (run.status, run.false_claim) == ("inaccurate", "optimal")
    assert np.array_equal(PROBLEM.X, blobs()[0])


@settings(max_examples=25)
@given(st.lists(st.floats(-1, 5), min_size=40, max_size=40), st.floats(-1e3, 1e3))
@pytest.mark.slow
def test_no_invented_answer_passes_or_moves_the_bounds_past_the_optimum(lam, reported):
    truth = one_run(Honest())
    run = one_run(answering(Attempt(Point(lam=lam), "optimal", reported)))
    assert run.false_claim == "optimal"
    assert run.dual <= truth.primal and truth.dual <= run.primal


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda problem: 1 / 0, "ZeroDivisionError"),
        (lambda problem: sys.exit(3), "SystemExit"),
        (lambda problem: "done", "must return an Attempt"),
        (lambda problem: Attempt(Point(lam=[1.0])), "needs 40"),
        (lambda problem: Attempt(Point(lam=np.full(40, np.nan))), "NaN"),
        (lambda problem: Attempt(None, "error"), "gave no point"),
        (lambda problem: Attempt(Point(lam=np.ones(40)), "done"), "claim must be one of"),
    ],
)
def test_a_failure_is_a_row(act, words):
    result = compare(PROBLEM, [Doing("broken", act), "interior"], forms="dual")
    assert [run.status for run in result.runs] == ["failed", "certified"]
    assert words in result.runs[0].message and words in " ".join(result.verdict.split())


def test_ctrl_c_is_not_a_row():
    def interrupt(problem):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        one_run(Doing("interrupted", interrupt))


def test_options_reach_their_own_solver_alone():
    options = {"interior": {"max_iter": 1}}
    runs = compare(PROBLEM, ["interior", "clarabel"], forms="dual", solver_options=options).runs
    assert [run.status for run in runs] == ["inaccurate", "certified"]
    assert runs[0].false_claim is None


def test_things_with_one_name_stay_apart():
    solvers = [Doing("interior", lambda problem: None), "interior", "INTERIOR"]
    penalties = [General(lambda u: u), General(lambda u: 2 * u), "l1", "l1"]
    runs = compare(PROBLEM, solvers, penalties=penalties, forms="dual").runs
    assert [run.solver for run in runs] == ["interior #3", "interior", "interior #2"] * 3
    assert len({run.penalty for run in runs}) == 3


@settings(max_examples=25)
@given(st.text(max_size=150), st.text(max_size=300))
@pytest.mark.slow
def test_a_solvers_own_words_stay_text_within_the_width(name, message):
    attempt = Attempt(None, "error", message=f"\x1b[2J<b>{message}")
    result = compare(PROBLEM, [Doing(f"\x07{name}", lambda problem: attempt)], forms="dual")
    lines = f"{result}\n{result.details()}".split("\n")
    assert all(len(line) <= terminal_width() and line.isprintable() for line in lines)
    assert "<b>" not in result._repr_html_()


def test_progress_counts_every_run():
    calls = []
    compare(PROBLEM, ["interior", "auto"], progress=lambda *call: calls.append(call[:2]))
    assert calls == [(0, 3), (1, 3), (2, 3)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"solvers": ["nope"]}, "There is no solver 'nope'"),
        ({"solvers": []}, "solvers is empty"),
        ({"solvers": [object()]}, "refusal"),
        ({"solvers": ["no_such_module:Solver"]}, "Cannot load the solver"),
        ({"solvers": ["os:sep"]}, "holds text"),
        ({"solvers": ["os:path"]}, "refusal"),
        ({"forms": ["both"]}, "form must be one of"),
        ({"penalties": ["l2"]}, "two things"),
        ({"tol": 0}, "tol must be"),
        ({"time_limit": -1}, "time_limit must be"),
        ({"solver_options": {"max_iter": 3}}, "for each solver's name"),
        ({"solvers": "osqp", "solver_options": {"scs": {}}}, "'scs' is not compared"),
    ],
)
def test_bad_settings_are_refused_before_any_run(options, words):
    with pytest.raises(InputError, match=words):
        compare(PROBLEM, progress=lambda *_: pytest.fail("a run began"), **options)
