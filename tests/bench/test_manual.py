"""What ships beside the code: the parts of the manual that are not Python, and the templates."""

import inspect
import json
import re
import tomllib
from pathlib import Path

import pytest
from sklearn.datasets import load_wine

from svmqp import Run, bench
from svmqp._bench.suites.plan import plan_of
from svmqp._bench.suites.suite import DEFAULTS, suite_of
from tests.bench.made_up import stored
from tests.compare.command import svmqp_here as svmqp_here
from tests.test_api import documented

DOCS = Path(__file__).parents[2] / "docs"
BENCH, COMPARE = ((DOCS / f"{name}.md").read_text("utf-8") for name in ("bench", "compare"))


def block(page, language, holding):
    return next(b for b in re.findall(f"```{language}\n(.*?)```", page, re.DOTALL) if holding in b)


@pytest.mark.usefixtures("no_workers", "no_page")
@pytest.mark.slow
def test_the_manuals_solver_appears_in_both_commands_as_they_are_written(svmqp_here, tmp_path):
    (tmp_path / "mine.py").write_text(block(COMPARE, "python", "class Lbfgs"))
    load_wine(as_frame=True).frame.to_csv(tmp_path / "wine.csv", index=False)
    compare, bench = (line.split()[1:] for line in block(COMPARE, "sh", "mine:").splitlines())
    runs = json.loads(svmqp_here(*compare, "--json", "--time-limit", "inf").out)["runs"]
    assert [run["solver"] for run in runs] == ["lbfgs"] * 2 + ["interior"] * 2
    assert runs[0]["primal"] == pytest.approx(runs[3]["dual"], rel=1e-2)
    assert re.search(r"\nlbfgs +primal +1 ", svmqp_here(*bench).out)
    of_a_run = documented(Run, "Attributes")
    assert all(f"`{field}`" in COMPARE for field in runs[0].keys() - of_a_run)
    assert all(f"`{field}`" in BENCH for field in stored(tmp_path / "mine")[0].keys() - of_a_run)


def test_the_manuals_suite_is_valid(tmp_path):
    (tmp_path / "suite.toml").write_text(block(BENCH, "toml", "[[data]]"))
    (tmp_path / "wine.csv").write_text("x,kind\n0,a\n1,b\n")
    tasks = plan_of(suite_of(tmp_path / "suite.toml", None, {})).tasks
    assert len(tasks) == ((2 + 2) * 2 + 2) * 3
    arguments = list(inspect.signature(bench).parameters)
    assert set(arguments[arguments.index("solvers") : arguments.index("trace") + 1]) == set(
        DEFAULTS
    )


@pytest.mark.parametrize("name", ["quick", "standard"])
def test_the_manual_has_the_sizes_of_the_built_in_suites(name):
    plan = plan_of(suite_of(name, None, {"solvers": "auto"}))
    assert f"| `{name}` | {len(plan.tasks)} | {plan.settings.time_limit:g} s |" in BENCH


def test_every_template_and_suite_is_declared_for_the_wheel():
    root = DOCS.parent
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    declared = {
        path
        for package, patterns in project["tool"]["setuptools"]["package-data"].items()
        for pattern in patterns
        for path in root.joinpath(*package.split(".")).glob(pattern)
    }
    needed = {
        path for path in root.glob("svmqp/_bench/*/*.*") if path.suffix not in (".py", ".pyc")
    }
    assert len(needed) >= 4 and needed <= declared
