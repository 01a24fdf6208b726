"""Checks on single settings, with messages that name the setting."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

from svmqp._exceptions import InputError


def number(name: str, value: Any, *, above: float = -math.inf, cure: str = "") -> float:
    """Return ``value`` as a finite float64 greater than ``above``."""
    if type(value) is float and above < value < math.inf:
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):  # A whole number may be too large for a float.
            real = float(value)
            if above < real < math.inf:
                return real
    kind = {-math.inf: "a finite number", 0: "a positive, finite number"}
    wanted = kind.get(above, f"a finite number above {above:g}")
    raise InputError(f"{name} must be {wanted}, not {value!r}. {cure}".rstrip())


def whole(name: str, value: Any, *, least: int) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return value
    raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")


def listed(name: str, values: Any) -> list[Any]:
    """One value or several, as a list that is not empty."""
    if getattr(values, "ndim", None) == 0:
        return [values.item()]
    several = isinstance(values, Iterable) and not isinstance(values, str)
    items = list(values) if several else [values]
    if not items:
        raise InputError(f"{name} is empty. Give at least one.")
    return items


def flag(name: str, value: Any) -> bool:
    if isinstance(value, Hashable) and value in (True, False):
        return bool(value)
    raise InputError(f"{name} must be True or False, not {value!r}.")
