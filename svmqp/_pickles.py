"""Keeps pickles loadable. A pickle names each class by its module, and private modules move."""

from __future__ import annotations

import copyreg
import sys
from abc import ABC
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from importlib.util import find_spec
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from svmqp._text import for_stdout

Class = TypeVar("Class", bound=type)

#: Each module that a released pickle may name, and where its classes are now.
_MOVED: dict[str, dict[str, str]] = {
    "_tools.estimator": {"SVM": "SVM"},
    "_terms.kernels": {"Kernel": "_kernels.kernel.Kernel"},
    "_kernels.grams": {"PolynomialGram": "_kernels.polynomial.PolynomialGram"},
    "_terms.outer": {
        **{name: name for name in ("Power", "Exp", "Huber")},
        "UserOuter": "_penalties.outer.UserOuter",
    },
    "_terms.penalties": {"General": "General", "Penalty": "_pickles.ReleasedPenalty"},
    "_proof.certificate": {
        "Certificate": "Certificate",
        "Residuals": "_certificate.certificate.Residuals",
    },
    "_solve.summary": {
        "Summary": "_driver.summary.Summary",
        "Facts": "_driver.summary.PairSummary",
    },
    "_estimators.calibration": {"Calibration": "_model.calibration.Calibration"},
    "_estimators.scaling": {"Scaling": "_model.scaling.Scaling"},
    "_io.layout": {name: f"_data.layout.{name}" for name in ("Column", "Format", "Layout", "Role")},
    "_io.models.model": {"FileModel": "_store.model.FileModel"},
    "_io.tables.encoding": {"encode": "_data.tables.encoding.encode"},
}


class ReleasedPenalty(ABC):  # noqa: B024
    """A ``problem.penalty`` from when one class stood for them all. It becomes its own class.

    Python changes an object's class only to one of the same layout, so it has ``Penalty``'s base.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        module = import_module("svmqp._penalties.penalties")
        self.__class__ = type(module.NAMED["hard"]) if state.pop("hard") else module.SlackSum
        if self.has_delta:  # type: ignore[attr-defined]
            self.__setstate__(state)  # Now that of its own class.
        else:
            vars(self).update(name=state["name"])


def public(cls: Class) -> Class:
    """Give a class what all of ``svmqp``'s have: pickles that outlast a move, and text that prints.

    Its ``__module__`` stays true, since that is how editors and ``inspect`` find its source.
    """
    members: dict[str, Any] = {"__str__": cls.__str__} if issubclass(cls, Exception) else {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("svmqp."):
            members |= vars(base)
    for name, member in members.items():
        if isinstance(member, property) and _gives_text(name, member.fget):
            setattr(cls, name, member.getter(_printing_anywhere(member.fget)))
        elif callable(member) and _gives_text(name, member):
            setattr(cls, name, _printing_anywhere(member))
    cls.__reduce_ex__ = _by_public_name(cls)  # type: ignore[method-assign, assignment]
    return cls


def _gives_text(name: str, function: Any) -> bool:
    if name.startswith("_") or not isinstance(function, FunctionType):
        return name in ("__repr__", "__str__")
    return function.__annotations__.get("return") in (str, "str")


def _printing_anywhere(method: Any) -> Callable[..., str]:
    @wraps(method)
    def text(*arguments: Any, **keywords: Any) -> str:
        return for_stdout(method(*arguments, **keywords))

    return text


def _by_public_name(cls: type) -> Callable[[Any, int], Any]:
    method: Any = cls.__reduce_ex__

    @wraps(method)
    def reduced(self: Any, protocol: int) -> Any:
        maker, arguments, *rest = method(self, max(protocol, 2))
        if maker is cls:
            return (called, (cls.__name__, *arguments), *rest)
        if maker is copyreg.__newobj__ and arguments[0] is cls:  # type: ignore[attr-defined]
            return (blank, (cls.__name__, *arguments[1:]), *rest)
        return (maker, arguments, *rest)  # A user's subclass goes by its own name.

    return reduced


# Released pickles name these two functions, so they must stay here.


def called(name: str, *arguments: Any) -> Any:
    return _find({name: name}, name)(*arguments)


def blank(name: str, *arguments: Any) -> Any:
    cls = _find({name: name}, name)
    return cls.__new__(cls, *arguments)


def upgraded_state(state: dict[str, Any]) -> dict[str, Any]:
    """An ``SVM``'s attributes under today's names."""
    state = {name: value for name, value in state.items() if name != "certificates_"}
    if "_kernel" in state:
        state["kernel_"] = state.pop("_kernel")
    return state


def register_old_modules() -> None:
    """Stand in for the moved modules. They import nothing until a pickle asks for a class."""
    for old, places in _MOVED.items():
        module = sys.modules[f"svmqp.{old}"] = ModuleType(f"svmqp.{old}")
        vars(module)["__getattr__"] = partial(_find, places)
        package = "svmqp"
        for part in old.split(".")[:-1]:
            package = f"{package}.{part}"
            if package not in sys.modules and find_spec(package) is None:  # It is gone too.
                sys.modules[package] = ModuleType(package)
                sys.modules[package].__path__ = []


def forwarding(**places: str) -> Callable[[str], Any]:
    """The ``__getattr__`` of a module that still exists, for the classes that have left it."""
    return partial(_find, places)


def _find(places: dict[str, str], name: str) -> Any:
    if name not in places:
        raise AttributeError(name)
    module, _, attribute = f"svmqp.{places[name]}".rpartition(".")
    return getattr(import_module(module), attribute)
