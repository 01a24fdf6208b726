"""What ships beside the code: the parts of the manual that are not Python, and the templates."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from svmqp._bench.suites.plan import plan_of
from svmqp._bench.suites.suite import DEFAULTS, suite_of
from tests.bench.made_up import stored
from tests.compare.command import svmqp_here as svmqp_here

DOCS = Path(__file__).parents[2] / "docs"
BENCH, COMPARE = ((DOCS / f"{name}.md").read_text("utf-8") for name in ("bench", "compare"))


def block(page, language, holding):
    return next(b for b in re.findall(f"```{language}\n(.*?)```", page, re.DOTALL) if holding in b)


@pytest.mark.usefixtures("no_workers", "no_page")
@pytest.mark.slow
def test_the_manuals_solver_appears_in_both_commands_as_they_are_written(svmqp_here, tmp_path):
    (tmp_path / "mine.py").write_text(block(COMPARE, "python", "class Libsvm"))
    compare, bench = (line.split()[1:] for line in block(COMPARE, "sh", "mine:").splitlines())
    runs = json.loads(svmqp_here(*compare, "--json", "--time-limit", "inf").out)["runs"]
    assert [run["solver"] for run in runs] == ["libsvm"] * 2 + ["interior"] * 2
    assert runs[1]["dual"] == pytest.approx(runs[3]["primal"], rel=1e-2)
    assert re.search(r"\nlibsvm +dual +6 ", svmqp_here(*bench).out)
    assert all(
        f"`{field}`" in COMPARE or field in ("penalty", "solver", "form") for field in runs[0]
    )
    assert all(f"`{field}`" in BENCH for field in stored(tmp_path / "mine")[0])


def test_the_manuals_suite_is_valid(tmp_path):
    (tmp_path / "suite.toml").write_text(block(BENCH, "toml", "[[data]]"))
    (tmp_path / "train.csv").write_text("kind,x\na,0\nb,1\n")
    tasks = plan_of(suite_of(tmp_path / "suite.toml", None, {})).tasks
    assert len(tasks) == ((2 + 3) * 3 + 2) * 2 * 5 * 3
    assert all(f"| `{key}` |" in BENCH for key in DEFAULTS)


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
