"""Which solver ``auto`` picks for each shape."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

from svmqp import Problem, solve
from svmqp._driver import routes
from svmqp._driver.solve import with_cache
from tests.cases import assert_same_optimum, calls_of, scattered


def order(n, d, kernel, form="auto"):
    problem = Problem(sp.eye_array(n, d, format="csr"), np.arange(n) % 2, kernel=kernel)
    return [f"{route.name} {route.form}" for route in routes.routes(problem, "auto", form)]


@pytest.mark.parametrize(
    ("n", "d", "kernel", "expected"),
    [
        (100, 5, "linear", ["interior primal", "interior dual", "newton dual"]),
        (50, 1000, "linear", ["interior dual", "interior primal", "newton dual"]),
        (100_000, 50, "linear", ["newton dual", "interior primal"]),
        (5000, 50, "linear", ["interior primal", "newton dual"]),
        (50, 100_000, "linear", ["interior dual", "newton dual"]),
        (20_000, 1000, "linear", ["coordinate dual", "newton dual", "interior primal"]),
        (20_000, 50_000, "linear", ["coordinate dual", "newton dual"]),
        (100, 5, "rbf", ["interior dual", "interior primal", "newton dual"]),
        (1000, 5, "rbf", ["smo dual", "newton dual", "interior dual", "interior primal"]),
        (20_000, 5, "rbf", ["smo dual", "newton dual"]),
    ],
)
def test_the_shape_decides_the_order_of_solvers(n, d, kernel, expected):
    assert order(n, d, kernel) == expected


@pytest.mark.parametrize(
    ("kernel", "form", "expected"),
    [
        ("rbf", "primal", ["interior primal"]),
        ("rbf", "dual", ["smo dual", "newton dual", "interior dual"]),
        ("linear", "primal", ["interior primal"]),
        ("linear", "dual", ["coordinate dual", "newton dual", "interior dual"]),
    ],
)
def test_a_form_that_was_asked_for_is_kept(kernel, form, expected):
    assert order(1000, 5, kernel, form) == expected


@pytest.mark.parametrize(("density", "first"), [(0.01, "coordinate"), (1.0, "smo")])
def test_wide_rows_get_their_kernel_matrix_only_if_they_are_dense(density, first):
    X = sp.random_array((500, 600), density=density, format="csr", rng=0)
    problem = with_cache(Problem(X, np.arange(500) % 2), 100)
    assert routes.runs_compiled(problem)
    assert routes.routes(problem, "auto", "auto")[0].name == first


def test_a_system_that_will_not_fit_in_memory_is_left_out(monkeypatch):
    monkeypatch.setattr("svmqp._solvers.interior.solver.memory_shortage", lambda _: "is too large")
    assert order(1000, 5, "rbf") == ["smo dual", "newton dual"]


@pytest.mark.slow
@pytest.mark.parametrize(("C", "winner"), [(1, "smo"), (1e5, "newton")])
def test_smo_hands_its_point_over_only_when_it_is_slow(monkeypatch, C, winner):
    problem = Problem(*scattered(500, 2, noise=2), C=C, kernel="rbf", gamma=0.5)
    runs = calls_of(monkeypatch, type(routes.SOLVERS["newton"]), "run")
    solution = solve(problem)
    assert solution.solver == winner
    assert [limits.start.lam.any() for *_, limits in runs] == [True] * (winner == "newton")
    assert_same_optimum(solution, solve(problem, "interior"))


@pytest.mark.slow
def test_the_first_fit_of_a_process_is_the_same_as_any_other_and_needs_no_cvxpy():
    script = """
import sys
import numpy as np
from svmqp import SVC
X, y = np.random.default_rng(0).normal(size=(200, 4)), np.arange(200)
for classes in (2, 3):
    fits = [SVC().fit(X, y % classes) for _ in range(3)]
    print({(fit.solver_, fit.dual_coef_.tobytes()) for fit in fits[1:]} == {
        ("smo", fits[0].dual_coef_.tobytes())
    })
print("cvxpy" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["True", "True", "False"], result.stderr
