"""The bounds hold with this platform's long double, and where that is float64."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.sweep.long_double import FLAG

ROOT = Path(__file__).parents[2]


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("flags", [[], [FLAG]])
def test_a_slice_of_the_sweep_has_no_fault(flags):
    families = ["copies", "offsets", "regression", "nu_svc", "many_classes", "cancelling"]
    said = run("-m", "benchmarks.sweep", "--family", *families, "--seeds", "1", "4", *flags)
    assert "12 problems, 0 faults" in said


def test_the_tests_of_rounding_pass_where_long_double_is_float64():
    files = ["tests/certificate/test_rounding.py", "tests/certificate/test_verify_models.py"]
    narrowed = (
        "from benchmarks.sweep.long_double import narrow; narrow(); import sys, pytest; "
        "from svmqp._rounding import LONG_UNIT, UNIT; assert LONG_UNIT == UNIT; "
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    assert " passed" in run(
        "-c", narrowed, "-q", "-m", "not slow", "-p", "no:cacheprovider", *files
    )
