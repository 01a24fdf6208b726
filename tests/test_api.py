"""Every public name is in the reference, keeps its place in pickles, and has a whole docstring."""

import dataclasses
import inspect
import io
import pickle
import re
from contextlib import redirect_stdout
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
def test_the_source_of_a_public_class_is_found(name):
    assert f"class {name}" in inspect.getsource(CLASSES[name])


@pytest.mark.parametrize("name", CLASSES)
def test_a_pickle_does_not_say_where_a_public_class_is_defined(name):
    cls = CLASSES[name]
    if name == "Solver":  # A protocol has no instances.
        return
    thing = next(iter(cls)) if issubclass(cls, Enum) else cls.__new__(cls)
    thing = cls("cause") if issubclass(cls, Exception) else thing
    maker, arguments, *_ = thing.__reduce_ex__(4)
    assert cls.__module__.encode() not in pickle.dumps((maker, arguments))
    assert type(maker(*arguments)) is cls


class Mine(svmqp.SVC):
    pass


def test_a_users_subclass_is_pickled_as_itself():
    assert type(pickle.loads(pickle.dumps(Mine(C=2)))) is Mine


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_results_print_on_a_narrow_code_page(encoding):
    X, y = [[0.0], [1.0], [2.0], [4.0]] * 2, ["да", "да", "нет", "нет"] * 2
    problem = svmqp.Problem(X, y, "squared_sum")
    comparison = svmqp.compare(problem, ["interior"])
    out = io.TextIOWrapper(io.BytesIO(), encoding)
    with redirect_stdout(out):
        print(svmqp.NuSVC().fit(X, y).summary())
        print(comparison, comparison.details(), comparison.verdict, svmqp.path(problem, [1]))
        print(svmqp.primal(problem), svmqp.dual(problem), svmqp.InputError("ν ≥ 1"))
    out.seek(0)
    text = out.read()
    assert re.search(r"^effective C \((delta|δ)\)  \d", text, re.M)
    assert re.search("nu (>=|≥) 1", text)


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


def test_a_problem_and_its_limits_show_only_what_their_pages_describe():
    for thing in (svmqp.Problem([[0.0], [1.0]], [0, 1]), svmqp.Limits()):
        for name in (name for name in dir(thing) if not name.startswith("_")):
            member = getattr(type(thing), name, None)
            is_described = callable(member) and member.__doc__
            assert is_described or re.search(rf"\b{name}\b", type(thing).__doc__), name
