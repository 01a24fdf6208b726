"""Every public name is in the reference, keeps its place in pickles, and has a whole docstring."""

import dataclasses
import inspect
from enum import Enum
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import svmqp

PUBLIC = {name: getattr(svmqp, name) for name in svmqp.__all__ if name != "plots"}
PUBLIC |= {f"plots.{name}": getattr(svmqp.plots, name) for name in svmqp.plots.__all__}
CLASSES = {name: thing for name, thing in PUBLIC.items() if inspect.isclass(thing)}


def documented(thing, *sections):
    parsed = NumpyDocString(inspect.getdoc(thing))
    entries = [entry.name or entry.type for section in sections for entry in parsed[section]]
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


def test_the_reference_lists_every_public_name():
    words = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8").split()
    assert set(PUBLIC) - set(words) == set()


@pytest.mark.parametrize("name", CLASSES)
def test_a_public_class_is_named_after_the_package_alone(name):
    assert CLASSES[name].__module__ == "svmqp"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_covers_every_parameter_and_the_result(name):
    thing = PUBLIC[name]
    assert thing.__doc__
    if name in CLASSES and (issubclass(thing, Enum | Exception) or name == "Solver"):
        return
    parameters = {each for each in inspect.signature(thing).parameters if not each.startswith("_")}
    sections = ["Parameters"] + ["Attributes"] * dataclasses.is_dataclass(thing)
    assert parameters - documented(thing, *sections) == set()
    if name not in CLASSES and inspect.signature(thing).return_annotation != "None":
        assert documented(thing, "Returns")
