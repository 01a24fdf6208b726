import json

import pytest

from svmqp import General, Huber, Problem, compare
from svmqp._solvers import capabilities, through_cvxpy
from svmqp._solvers.registry import SOLVERS
from tests.compare.command import svmqp_here as svmqp_here
from tests.reference import blobs


def test_the_table_lists_every_solver_within_100_columns(svmqp_here):
    status, out, _ = svmqp_here("solvers")
    lines = out.splitlines()
    assert status == 0 and max(map(len, lines)) <= 100
    assert [line.split()[0] for line in lines[1 : len(SOLVERS) + 1]] == list(SOLVERS)
    assert "scipy" not in out  # cvxpy lists it, but it solves only linear programs.


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("hard", {"penalty": "hard"}),
        ("squared_sum", {"penalty": "squared_sum"}),
        ("any_F", {"penalty": General(Huber(2), 2)}),
        ("any_sigma", {"penalty": General(sigma=2.5)}),
        ("kernels", {"kernel": "poly"}),
    ],
)
@pytest.mark.slow
def test_the_table_tells_what_the_solvers_then_do(svmqp_here, kind, settings):
    runs = compare(Problem(*blobs(n=12, distance=8), **settings), list(SOLVERS), tol=1e-3).runs
    for row in json.loads(svmqp_here("solvers", "--json").out):
        own = [run for run in runs if run.solver == row["solver"]]
        answered = [run.form for run in own if run.relative_gap is not None]
        assert answered == {"both": ["primal", "dual"], "no": []}.get(row[kind], [row[kind]])


def test_a_solver_that_is_not_installed_is_said_to_be(svmqp_here, monkeypatch):
    without = through_cvxpy.installed() - {"ecos"}
    for module in (through_cvxpy, capabilities):
        monkeypatch.setattr(module, "installed", lambda: without)
    assert "Not installed: ecos." in svmqp_here("solvers").out
    (run,) = compare(Problem(*blobs()), "ecos", forms="dual").runs
    assert run.status == "unsupported" and "pip install ecos" in run.message
