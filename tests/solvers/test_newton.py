"""The Newton solver, against the interior point, cvxpy and LIBSVM, on each of its systems."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.svm import SVC, SVR, OneClassSVM

from svmqp import General, Limits, Point, Problem, UncertifiedWarning, solve
from svmqp._penalties.power_loss import PowerLoss
from svmqp._solvers.newton import linear_model, models
from svmqp._solvers.newton.proximal import Proximal
from svmqp._solvers.newton.solver import Newton
from tests import family
from tests.cases import BUILT_IN, assert_same_optimum, calls_of, scattered
from tests.reference import PENALTIES


def newton(problem, **options):
    """Its own answer, which no polish has helped."""
    solution = solve(problem, "newton", polish=False, **options)
    assert solution.status == "certified"
    return solution


def words(n, d, seed=0):
    """Counts of words with Zipf's frequencies, and noisy labels."""
    rng, share = np.random.default_rng(seed), 1 / np.arange(1, d + 1)
    drawn = rng.choice(d, 12 * n, p=share / share.sum())
    X = sp.csr_array((np.ones(12 * n), (np.repeat(np.arange(n), 12), drawn)), (n, d))
    scores = X @ rng.normal(size=d)
    return X, scores + rng.normal(size=n) > np.median(scores)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", family.NATIVE)
def test_every_model_reaches_the_optimum_of_its_program(name, kernel):
    primal = newton(family.problem_of(name, kernel)).certificate.primal
    assert primal == pytest.approx(family.optimum_of(name, kernel), rel=2e-6, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(("kernel", "d"), [("linear", 4), ("linear", 150), ("rbf", 4)])
@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "hard"])
def test_every_penalty_agrees_with_the_interior_point(name, kernel, d):
    weights = np.random.default_rng(0).uniform(0.2, 3, 80)
    problem = Problem(*scattered(80, d), PENALTIES[name][0], 2, kernel, sample_weight=weights)
    assert_same_optimum(newton(problem), solve(problem, "interior"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("peer", "task"),
    [
        (SVC(C=100), {"C": 100}),
        (SVR(C=10), {"C": 10, "task": "regression"}),
        (OneClassSVM(nu=0.3), {"nu": 0.3, "task": "one_class"}),
    ],
)
def test_scores_and_zeros_are_those_of_libsvm_when_rows_are_set_aside(monkeypatch, peer, task):
    X, y = scattered(900, 3)
    y = np.sin(X[:, 0]) + y / 4 if task.get("task") == "regression" else y
    kept = calls_of(monkeypatch, models.KernelModel, "keep_to")
    problem = Problem(X, y, kernel="rbf", gamma=0.3, **task)
    solution, peer = newton(problem, tol=1e-8), peer.set_params(gamma=0.3, tol=1e-7).fit(X, y)
    theirs = peer.predict(X) if task.get("task") == "regression" else peer.decision_function(X)
    assert solution.decision_function(X) == pytest.approx(theirs, abs=5e-3)
    assert len(np.setxor1d(solution.support, peer.support_)) <= 10
    assert len(kept[-1][1]) < problem.n / 2


@pytest.mark.slow
def test_a_hard_margin_on_noisy_rows_is_reached_through_soft_ones():
    problem = Problem(*scattered(650, 5), "hard", kernel="rbf", gamma=0.3)
    solution = solve(problem, "newton")
    assert solution.margins.min() >= 1
    assert_same_optimum(solution, solve(problem, "interior"))


@pytest.mark.slow
def test_a_kernel_system_beyond_the_cache_is_solved_iteratively(monkeypatch):
    problem = Problem(*scattered(900, 6, noise=1), "squared_hinge", 5, "rbf", gamma=0.2)
    factored = calls_of(monkeypatch, models, "factor_by_rows")
    iterated = calls_of(monkeypatch, models, "iterate_by_rows")
    assert_same_optimum(newton(problem, cache_size=1), solve(problem, "smo"))
    assert iterated and all(len(K) <= 500 for *_, K in factored)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "d", "system"), [(1500, 3000, "iterate_by_rows"), (4000, 520, "iterate_by_features")]
)
def test_a_large_linear_system_is_solved_iteratively(monkeypatch, n, d, system):
    problem, calls = Problem(*words(n, d), C=0.2), calls_of(monkeypatch, linear_model, system)
    assert_same_optimum(newton(problem, cache_size=1), solve(problem, "coordinate"))
    assert calls


@pytest.mark.slow
@pytest.mark.parametrize("size", [1e3, 1e7])
@pytest.mark.parametrize("container", [sp.csr_array, np.asarray])
def test_raw_columns_beside_wide_data_do_not_stall_it(container, size):
    X, y = words(200, 400)
    raw = np.random.default_rng(1).lognormal(size=(200, 2)) * (1 + y[:, None]) * [size, 100]
    problem = Problem(container(np.hstack([X.toarray(), raw])), y)
    assert_same_optimum(newton(problem), solve(problem, "interior", "primal"))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_start_from_a_nearby_C_saves_steps(kernel):
    problem = Problem(*scattered(300, 4, noise=1), C=100, kernel=kernel)
    near = newton(problem.replace(C=90))
    starts = None, Point(w=near.w, lam=near.lam, delta=near.delta)
    cold, warm = (Newton().run(problem, "dual", Limits(start=each)) for each in starts)
    assert (cold.claim, warm.claim) == ("optimal", "optimal")
    assert warm.iterations < cold.iterations


def test_it_stops_at_max_iter_with_the_best_model_so_far():
    problem = Problem(*scattered(300, 4), C=100, kernel="rbf")
    with pytest.warns(UncertifiedWarning, match="limit of iterations"):
        solution = solve(problem, "newton", solver_options={"max_iter": 3}, polish=False)
    assert solution.iterations == 3
    assert 1e-6 < solution.certificate.relative_gap <= 1


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from([1.01, 1.2, 1.5, 2, 3, 7.3]), st.integers(-4, 4), st.integers(-4, 4))
def test_the_proximal_map_solves_its_equation(sigma, log_tau, log_cost):
    v, ones = np.array([-2, 1e-3, 0.5, 3, 40.0]), np.ones(5)
    proximal = Proximal(
        0 * ones, ones * 10.0**log_tau, ones * 10.0**log_cost / sigma, PowerLoss(sigma)
    )
    with np.errstate(all="ignore"):
        lam = proximal.multipliers(v)
    xi = (lam / (sigma * proximal.cost)) ** (1 / (sigma - 1))
    assert lam / proximal.tau + xi == pytest.approx(np.maximum(v, 0), rel=1e-7)


@pytest.mark.slow
@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.integers(0, 999), st.integers(-4, 5), st.sampled_from([1, 1.01, 1.5, 2, 3]), st.booleans()
)
def test_any_C_and_sigma_is_certified(seed, log_C, sigma, linear):
    kernel = "linear" if linear else "rbf"
    problem = Problem(*scattered(40, 3, seed=seed), General(sigma=sigma), 10.0**log_C, kernel)
    assert_same_optimum(solve(problem, "newton"), solve(problem, "interior"))


def test_nu_on_large_raw_columns_starts_from_no_model():
    X, y = scattered(30, 3)
    problem = Problem(X * 1e5, X[:, 0] + y, C=100, task="regression", nu=0.5)
    assert_same_optimum(solve(problem, "newton"), solve(problem, "interior"))


def test_a_spare_round_on_linear_data_gains_digits_for_the_score_bounds(monkeypatch):
    sets = [make_classification(8000, 60, flip_y=0.2, random_state=seed) for seed in range(3)]

    def total_gap():
        return sum(newton(Problem(*data)).certificate.relative_gap for data in sets)

    with_spare_round = total_gap()
    monkeypatch.setattr("svmqp._solvers.newton.solver._ENOUGH_DIGITS", 1.0)
    assert with_spare_round < total_gap() / 2
