"""Penalties and gamma as they are written in flags and in settings files."""

from __future__ import annotations

from collections.abc import Sequence

from svmqp._exceptions import InputError
from svmqp._penalties.outer import Exp, Huber, Outer, Power
from svmqp._penalties.penalties import NAMED, General, resolve_penalty
from svmqp._validation import choice

OUTERS = {"power": Power, "exp": Exp, "huber": Huber}


def outer_from_text(text: str) -> Outer:
    """F from text such as "power:2", "exp:200" or "huber:150"."""
    kind, _, value = text.lower().partition(":")
    try:
        return OUTERS[kind](*([float(value)] if value else []))
    except (KeyError, ValueError):
        raise InputError(
            f"F must be power:P, exp:SCALE or huber:THRESHOLD, such as power:2, not {text!r}."
        ) from None


def penalties_from_text(
    names: Sequence[str], F: str | None = None, sigma: float | None = None
) -> list[str | General]:
    """F and sigma shape "general", and imply it when no penalty is named."""
    shaped = F is not None or sigma is not None
    names = list(dict.fromkeys(names)) or (["general"] if shaped else [])
    if shaped and "general" not in names:
        raise InputError("F and sigma shape the general penalty. Add --penalty general.")
    general = General(Power(2), 1.5)
    if shaped:
        general = General(outer_from_text(F or "power:1"), 1.0 if sigma is None else sigma)
    for name in names:
        if name != "l2":  # That one has an explanation of its own.
            choice("penalty", name, (*NAMED, "general"))
        resolve_penalty(general if name == "general" else name)
    return [general if name == "general" else name for name in names]


def gamma_from_text(text: str) -> float | str:
    try:
        return text if text in ("scale", "auto") else float(text)
    except ValueError:
        raise InputError(f"gamma must be a number, 'scale' or 'auto', not {text!r}.") from None
