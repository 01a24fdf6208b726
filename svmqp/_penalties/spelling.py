"""Penalties and gamma as they are written in flags and in settings files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from svmqp._exceptions import InputError, option, setting
from svmqp._penalties.penalties import ALIASES, PENALTIES, PenaltyLike, refuse_l2, resolve_penalty
from svmqp._validation import choice


def shaping_keys() -> list[str]:
    return [key for kind in PENALTIES.values() for key in kind.shaped_by]


def penalties_from_text(names: Sequence[str], **flags: Any) -> list[PenaltyLike]:
    """The named penalties, each for every combination of the values of the flags that shape it.

    ``flags`` holds every such flag of the command: a value, a list of values, or None. When no
    penalty is named, a flag implies the one that it shapes.
    """
    lists = {key: each if isinstance(each, list) else [each] for key, each in flags.items()}
    given = {key: values for key, values in lists.items() if values not in ([], [None])}
    offered = [name for name, kind in PENALTIES.items() if _is_offered(kind.shaped_by, flags)]
    shaped = [name for name in offered if given.keys() & set(PENALTIES[name].shaped_by)]
    names = list(dict.fromkeys(ALIASES.get(name, name) for name in names)) or shaped
    for name in shaped:
        if name not in names:
            keys = [key for key in PENALTIES[name].shaped_by if key in given]
            words = " and ".join(map(option, keys))
            verb = "shape" if len(keys) > 1 else "shapes"
            raise InputError(f"{words} {verb} the {name} penalty. Add {setting('penalty', name)}.")
    found = []
    for name in names:
        refuse_l2(name)
        keys = [
            key for key in PENALTIES[choice("penalty", name, offered)].shaped_by if key in given
        ]
        for values in product(*(given[key] for key in keys)):
            found.append(_penalty(name, dict(zip(keys, values, strict=True))))
    return found


def penalty_from_table(table: Mapping[str, Any]) -> PenaltyLike:
    """The one penalty that all of the table's keys shape."""
    shaped = {name: kind.shaped_by for name, kind in PENALTIES.items() if kind.shaped_by}
    for name, keys in shaped.items():
        if table.keys() <= set(keys):
            return _penalty(name, table)
    kinds = ", or ".join(" and ".join(keys) for keys in shaped.values())
    raise InputError(f"A penalty's table holds {kinds}: not a mixture.")


def _is_offered(keys: tuple[str, ...], flags: Mapping[str, Any]) -> bool:
    """A command cannot spell a penalty for which it has no flag."""
    return not keys or any(key in flags for key in keys)


def _penalty(name: str, spelled: Mapping[str, Any]) -> PenaltyLike:
    kind = PENALTIES[name]
    penalty: PenaltyLike = kind.from_spelling(spelled) if kind.shaped_by else name
    resolve_penalty(penalty)  # A bad value is refused before any data is read.
    return penalty


def gamma_from_text(text: str) -> float | str:
    try:
        return text if text in ("scale", "auto") else float(text)
    except ValueError:
        raise InputError(f"gamma must be a number, 'scale' or 'auto', not {text!r}.") from None
