"""The built-in functions, each of which serves as F or as a loss; their registry and spelling."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Outer
from svmqp._pickles import public
from svmqp._rounding import unwrapped
from svmqp._validation import number

#: The name in a model file of a user's function. It is code, so only a few values are stored.
OWN = "callable"
#: Where those values are taken. They are part of the file's format.
PROBES = (0.5, 3.0, 40.0, 1000.0)
SIGNED_PROBES = (*PROBES, *(-u for u in PROBES))


@public
class Power(Outer):
    """F(u) = u^p / p, for ``General``, as its F or its loss.

    Parameters
    ----------
    p : float
        At least 1.
    """

    parameters = ("p",)
    is_even = True

    def __init__(self, p: float = 2.0) -> None:
        self.p = p

    def check(self, role: str) -> None:
        if number("Power's p", self.p) < 1:
            raise InputError(f"{role} = Power({self.p}) is not convex. Use p of 1 or more.")

    def value(self, u: Any) -> Any:
        return self.slope(u) * u / self.p

    def slope(self, u: Any) -> Any:
        if self.p == 1 and isinstance(u, float):  # L1 asks for this often.
            return 1.0
        with np.errstate(over="ignore"):
            return unwrapped(np.power(u, self.p - 1.0))

    def expression(self, u: Any) -> Any:
        import cvxpy as cp

        return u if self.is_linear else cp.power(u, self.p) / self.p

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        if self.is_linear:
            return 0.0, [t <= 1]
        return Power(self.p / (self.p - 1)).expression(t), []

    def notation(self, u: str) -> Notation:
        if self.is_linear:
            return Notation(f"C {u}")
        if self.p == 2:
            return Notation(f"½ C ({u})²", ("δ²/(2C)",))
        p, q = self.p, self.p / (self.p - 1)
        return Notation(f"C ({u})^{p:g}/{p:g}", (f"C (δ/C)^{q:g}/{q:g}",))

    @property
    def is_linear(self) -> bool:
        return self.p == 1

    @property
    def max_slope(self) -> float:
        return 1.0 if self.is_linear else math.inf


@public
class Exp(Outer):
    """F(u) = scale·(e^(u/scale) − 1), for ``General``, as its F or its loss.

    Parameters
    ----------
    scale : float
        As F, choose it near the total slack that you expect; as a loss, near one large slack.
    """

    parameters = ("scale",)

    def __init__(self, scale: float = 1.0) -> None:
        self.scale = scale

    def check(self, role: str) -> None:
        number(
            "Exp's scale",
            self.scale,
            above=0,
            cure=f"Otherwise {role} is not convex and increasing.",
        )

    def value(self, u: Any) -> Any:
        with np.errstate(over="ignore"):
            return unwrapped(self.scale * np.expm1(u / self.scale))

    def slope(self, u: Any) -> Any:
        with np.errstate(over="ignore"):
            return unwrapped(np.exp(u / self.scale))

    def growth(self, u: float) -> float:
        return 1 / self.scale

    def expression(self, u: Any) -> Any:
        import cvxpy as cp

        return self.scale * (cp.exp(u / self.scale) - 1)

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        # F* is zero up to t = 1, so nothing is lost by starting there.
        return self.scale * (-cp.entr(t) - t + 1), [t >= 1]


@public
class Huber(Outer):
    """F(u) = u²/2 up to ``threshold``, and linear beyond it, for ``General``, as its F or its loss.

    Parameters
    ----------
    threshold : float
        Above zero. As F it is a total slack, and as a loss it is one row's slack.
    """

    parameters = ("threshold",)
    is_even = True

    def __init__(self, threshold: float = 1.0) -> None:
        self.threshold = threshold

    def check(self, role: str) -> None:
        number(
            "Huber's threshold",
            self.threshold,
            above=0,
            cure=f"Otherwise {role} is not increasing.",
        )

    def value(self, u: Any) -> Any:
        slope = self.slope(u)
        return slope * (u - slope / 2)

    def slope(self, u: Any) -> Any:
        return unwrapped(np.minimum(u, self.threshold))

    def expression(self, u: Any) -> Any:
        import cvxpy as cp

        return cp.huber(u, self.threshold) / 2

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        return cp.square(t) / 2, [t <= self.threshold]

    @property
    def max_slope(self) -> float:
        return float(self.threshold)


#: By the name that flags, suites and model files use.
FUNCTIONS: dict[str, type[Outer]] = {"power": Power, "exp": Exp, "huber": Huber}


def checked_function(given: Any, role: str, own: Callable[[Any], Outer]) -> Outer:
    """A user's F or loss, checked. ``own`` wraps a function of a cvxpy expression."""
    if isinstance(given, Outer):
        return given.checked(role)
    if isinstance(given, type) and issubclass(given, Outer):
        name = given.__name__
        raise InputError(f"{role} is the class {name} itself. Give it a value, as in {name}(2).")
    if callable(given):  # cvxpy's atoms, such as cp.exp, are classes.
        return own(given).checked(role)
    calls = [f"{kind.__name__}({', '.join(kind.parameters)})" for kind in FUNCTIONS.values()]
    raise InputError(
        f"{role} must be {', '.join(calls)} or a function of a cvxpy expression, not {given!r}."
    )


def function_from_text(text: str, role: str = "F") -> Outer:
    """From text such as "power:2", "exp:200" or "huber:150"."""
    name, *numbers = text.lower().split(":")
    try:
        return FUNCTIONS[name](*(float(each) for each in numbers if each))
    except (KeyError, TypeError, ValueError):
        *first, last = (
            ":".join([name, *map(str.upper, kind.parameters)]) for name, kind in FUNCTIONS.items()
        )
        raise InputError(
            f"{role} must be {', '.join(first)} or {last}, such as power:2, not {text!r}."
        ) from None


def function_name(function: Outer) -> str | None:
    """By exact class. A subclass may be another function, and so counts as a user's own."""
    return next((name for name, kind in FUNCTIONS.items() if type(function) is kind), None)


def stored_function(function: Outer, is_signed: bool = False) -> dict[str, Any]:
    if name := function_name(function):
        return {"name": name} | {key: getattr(function, key) for key in function.parameters}
    places = SIGNED_PROBES if is_signed else PROBES
    return {"name": OWN, "values": {f"{u:g}": function.value(u) for u in places}}


def function_from_stored(stored: Mapping[str, Any], functions: Iterator[Any]) -> Any:
    if stored["name"] == OWN:
        return next(functions)
    kind = FUNCTIONS[stored["name"]]
    function = kind(*(number(key, stored[key]) for key in kind.parameters))
    function.check("F")
    return function
