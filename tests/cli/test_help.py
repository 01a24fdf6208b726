import re
import shlex
import subprocess
import sys

import pytest
import typer

from svmqp._cli.app import app
from tests.io.models.commands import Shell

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.slow
def test_help_loads_no_numerical_library():
    """Their imports take seconds, and are all that could make help slow."""
    command = [sys.executable, "-X", "importtime", "-m", "svmqp", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "sklearn", "matplotlib", "cvxpy", "numba"}
    assert all(name in run.stdout for name in ("fit", "predict", "gap"))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(tmp_path, name):
    text = Shell(tmp_path)(f"{name} --help").out
    examples = re.findall(rf"^ +svmqp {name}\b(.*)", text.replace("\\\n", ""), re.M)
    assert examples
    for example in examples:
        arguments = shlex.split(example.partition(">")[0], comments=True)
        COMMANDS[name].make_context(name, arguments)
