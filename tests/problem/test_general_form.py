"""Every model through every route, against programs that share no code with svmqp."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import Point, certify, compare, dual, path, primal, solve
from tests.cases import assert_same_optimum
from tests.family import CASES, NATIVE, optimum_of, problem_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(is being approximated|may be inaccurate)")
NATIVE_CASES = [case for case in CASES if case[0] in NATIVE]


def assert_optimal(solution, optimum):
    proof = solution.certificate
    assert solution.status == "certified"
    assert proof.dual <= optimum + 1e-7 * abs(optimum)
    assert proof.primal == pytest.approx(optimum, rel=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kernel"), CASES)
def test_auto_reaches_the_optimum(name, kernel):
    assert_optimal(solve(problem_of(name, kernel)), optimum_of(name, kernel))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kernel"), CASES)
@pytest.mark.parametrize("declare", [primal, dual])
def test_each_program_has_the_optimum_and_leads_to_a_certified_model(name, kernel, declare):
    problem, optimum = problem_of(name, kernel), optimum_of(name, kernel)
    assert declare(problem).program.solve("CLARABEL") == pytest.approx(optimum, rel=1e-5)
    assert_optimal(solve(problem, "clarabel", declare.__name__), optimum)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kernel"), NATIVE_CASES)
@pytest.mark.parametrize(
    ("solver", "form"), [("interior", "primal"), ("interior", "dual"), ("smo", "dual")]
)
def test_a_native_solver_needs_no_polish(name, kernel, solver, form):
    solution = solve(problem_of(name, kernel), solver, form)
    assert_optimal(solution, optimum_of(name, kernel))
    assert solution.solver_gap <= 1e-6 or name == "svr_hard"
    assert len(solution.support) < 60 or name.startswith("svr")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["svr", "svr_squared_hinge", "svr_no_intercept", "no_intercept"])
def test_coordinate_descent_takes_regression_and_no_intercept(name):
    assert_optimal(solve(problem_of(name, "linear"), "coordinate"), optimum_of(name, "linear"))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in NATIVE if name != "svr_hard"])
def test_shrinking_and_screening_keep_the_optimum(name):
    kernel = problem_of(name, "rbf", n=1100, C=0.1)
    found = solve(kernel, "smo", polish=False)
    assert found.status == "certified"
    assert found.certificate.primal == pytest.approx(
        solve(kernel, "smo", tol=1e-8).certificate.dual
    )
    tall = problem_of(name, "linear", n=7000, C=0.01)
    whole = solve(tall, "interior", solver_options={"max_iter": 500})  # An option turns it off.
    assert_same_optimum(solve(tall, "interior"), whole)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kernel"), [case for case in CASES if "convex" not in case[0]])
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32 - 1), size=st.sampled_from([1e-9, 1e-3, 1.0, 1e6]))
def test_no_point_passes_the_optimum(name, kernel, seed, size):
    problem, optimum, rng = (
        problem_of(name, kernel),
        optimum_of(name, kernel),
        np.random.default_rng(seed),
    )
    lam = solve(problem).lam * (1 + size) + size * rng.normal(size=problem.n)
    proof = certify(problem, Point(lam=lam))
    assert proof.dual <= optimum + 1e-7 * abs(optimum)
    assert proof.primal >= optimum - 1e-7 * abs(optimum)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["svr", "nu_svr", "one_class", "top_k", "signs"])
def test_compare_and_path_take_every_model(name):
    problem = problem_of(name, "linear")
    runs = compare(problem, ["clarabel", "interior"]).to_dict()["runs"]
    primal = "certified" if problem.is_native or problem.has_budget else "unsupported"
    dual = "unsupported" if problem.constraints else primal
    statuses = ["certified", "certified", primal, dual]
    assert [run["status"] for run in runs] == statuses
    assert runs[0]["form_gap"] <= 1e-6 and runs[0]["w_distance"] <= 1e-3
    for solution in path(problem, [0.1, 0.8, 3], solver="smo" if name in NATIVE else "auto"):
        assert_same_optimum(solution, solve(problem.replace(C=solution.problem.C)))


@pytest.mark.parametrize("name", ["signs", "band_and_box", "svr_equality"])
def test_a_duals_own_intercept_goes_with_the_constraints_share_of_w(name):
    comparison = compare(problem_of(name, "linear"), ["clarabel"], forms="dual", time_limit=np.inf)
    assert comparison.runs[0].status == "certified"
