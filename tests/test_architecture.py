"""The two lists under "The life of one fit" are what a default fit really calls."""

import re
import sys
from pathlib import Path

import pytest
from sklearn.datasets import make_classification

import svmqp

PACKAGE = Path(svmqp.__file__).parent
PAGE = (Path(__file__).parent.parent / "docs" / "architecture.md").read_text("utf-8")
TWO_CLASSES, SIX_CLASSES = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)


def stacks_of_a_fit(classes):
    """For each call inside the package, its callers there and then itself, by name and file."""
    X, y = make_classification(600, 10, n_informative=8, n_classes=classes, random_state=0)
    model, stacks = svmqp.SVC().fit(X, y), []

    def watch(frame, event, _):
        stack = []
        while event == "call" and frame:
            path = Path(frame.f_code.co_filename)
            if path.is_relative_to(PACKAGE):
                stack.append((frame.f_code.co_qualname, path.relative_to(PACKAGE).as_posix()))
            frame = frame.f_back
        if stack:
            stacks.append(stack[::-1])

    sys.setprofile(watch)
    try:
        model.fit(X, y)
    finally:
        sys.setprofile(None)
    return stacks


@pytest.mark.parametrize(("classes", "listed"), [(2, TWO_CLASSES), (6, SIX_CLASSES)], ids="26")
def test_each_line_is_called_in_its_turn_under_its_callers(classes, listed):
    later_stacks, callers = iter(stacks_of_a_fit(classes)), []
    for line in listed.splitlines():
        call = tuple(line.split()[:2])
        del callers[(len(line) - len(line.lstrip())) // 2 :]
        stack = next((stack for stack in later_stacks if stack[-1] == call), None)
        assert stack and set(callers) <= set(stack), line
        callers.append(call)


def test_the_solver_is_within_twelve_frames():
    assert min(len(stack) for stack in stacks_of_a_fit(2) if stack[-1][0] == "Smo.run") <= 12
