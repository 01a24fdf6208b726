"""A model's penalty and kernel in a model file.

A user's function is code, and is not stored. A few of its values are, to recognise it later.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from svmqp._data import limits
from svmqp._data.source import quoted
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.registry import KERNELS, kernel_class
from svmqp._penalties.functions import OWN, PROBES, SIGNED_PROBES
from svmqp._penalties.penalties import (
    ALIASES,
    NAMED,
    PENALTIES,
    PenaltyLike,
    registered_name,
    resolve_penalty,
)
from svmqp._store import schema
from svmqp._store.archive import Stored
from svmqp._store.schema import storable

SAME_FUNCTION = 1e-6  # relative


def stored_penalty(given: PenaltyLike, label: str, rows: int) -> schema.StoredPenalty:
    """``rows`` is a number of slacks that the penalty is known to take."""
    penalty = resolve_penalty(given)
    if isinstance(given, str):
        return schema.StoredPenalty(given, label)
    name = registered_name(penalty)
    if name is None:
        raise InputError(
            f"A model file cannot hold the penalty {type(penalty).__name__}, which is not one of "
            "svmqp's. Save the model with joblib, or write the penalty as Convex(P)."
        )
    stored = schema.StoredPenalty(name, label, **penalty.stored(rows))
    for function in own_functions(stored).values():
        values = function["values"]
        if isinstance(values, dict):
            function["values"] = {place: storable(each) for place, each in values.items()}
        else:
            function["values"] = [storable(each) for each in values]
    return stored


def own_functions(stored: schema.StoredPenalty) -> dict[str, Any]:
    """The entries that stand for a user's F or P, and for a user's loss."""
    entries = {"F": stored.F, "loss": stored.loss}
    return {key: each for key, each in entries.items() if each and each.get("name") == OWN}


def penalty_from_file(file: Stored, given: Any) -> PenaltyLike:
    """``given`` is the user's own function, or the pair (F, loss) if the model has both."""
    stored = file.document.penalty
    if ALIASES.get(stored.name, stored.name) not in PENALTIES:
        raise InputError(
            f"{file.path}: the model's penalty is {quoted(stored.name)}, which this release of "
            "svmqp does not have. Upgrade svmqp, or if the file is damaged, copy it again."
        )
    count = len(own_functions(stored))
    if given is None:
        return _penalty_with(file, repeat(absent_F))
    if not count:
        raise InputError(f"{file.path}: the file holds its own penalty. Leave out F.")
    functions = list(given) if isinstance(given, tuple | list) else [given]
    if len(functions) != count:
        wanted = "one function, as F=function" if count == 1 else "two functions, as F=(F, loss)"
        raise InputError(f"{file.path}: the model's penalty needs {wanted}.")
    penalty = _penalty_with(file, iter(functions))
    _check_functions(file, penalty)
    return penalty


def _penalty_with(file: Stored, functions: Iterator[Any]) -> PenaltyLike:
    stored = file.document.penalty
    keys = {key: each for key, each in msgspec.structs.asdict(stored).items() if each is not None}
    name = ALIASES.get(stored.name, stored.name)
    if name in NAMED and keys.keys() == {"name", "label"}:
        return stored.name
    with file.judging("F" if stored.F else "penalty"):
        penalty: PenaltyLike = PENALTIES[name].from_stored(keys, functions)
    return penalty


def _check_functions(file: Stored, penalty: PenaltyLike) -> None:
    """The given functions must have the values that the file holds."""
    stored = file.document.penalty
    for key, entry in own_functions(stored).items():
        places = SIGNED_PROBES if key == "loss" and stored.signed else PROBES
        with file.judging(key):
            wanted, rows = _probed(entry, places), int(entry.get("rows", 1))
        file.require(len(wanted) == len(places) and 0 < rows <= limits.MAX_MODEL_BYTES // 8, key)
        found = resolve_penalty(penalty).stored(rows)[key]
        if found["name"] != OWN or not _same(_probed(found, places), wanted):
            role = "P" if "rows" in entry else key
            raise InputError(
                f"{file.path}: the model was fitted with another {role}. Pass that one as F."
            )


def _probed(entry: Any, places: tuple[float, ...]) -> list[float]:
    values = entry["values"]
    if isinstance(values, dict):
        values = [values[f"{u:g}"] for u in places]
    return [float(each) for each in values]


def lacks_F(penalty: object) -> bool:
    """Whether the settings came from a file, without a function that it could not hold."""
    return any(each is absent_F for each in getattr(penalty, "__dict__", {}).values())


def absent_F(u: Any) -> Any:
    """Stands in for a user's F, loss or P, which predictions do not need."""
    raise InputError("F was not saved with the model; pass it as svmqp.load(path, F=...)")


def stored_kernel(kernel: Kernel, vectors: Matrix) -> schema.StoredKernel:
    name = kernel_class(kernel).name
    return schema.StoredKernel(
        name, kernel.gamma, kernel.degree, kernel.coef0, kernel.probe(vectors)
    )


def stored_kernel_class(file: Stored) -> type[Kernel]:
    name = file.document.kernel.name
    if name not in KERNELS:
        raise InputError(
            f"{file.path}: the model's kernel is {quoted(name)}, which this release of svmqp does "
            "not have. Upgrade svmqp, or if the file is damaged, copy it again."
        )
    return KERNELS[name]


def kernel_from_file(
    file: Stored, vectors: Matrix, function: Callable[[Any, Any], Any] | None
) -> Kernel:
    stored, kind = file.document.kernel, stored_kernel_class(file)
    if kind.is_callable and not callable(function):
        raise InputError(
            f"{file.path}: the model's kernel is a function, which a file cannot hold. "
            "Pass it again in Python: svmqp.load(path, kernel=...)."
        )
    if not kind.is_callable and function is not None:
        raise InputError(
            f"{file.path}: the file holds its own kernel, {kind.name}. Leave out kernel."
        )
    kernel = kind(stored.gamma, stored.degree, stored.coef0, function)
    values = kernel.probe(vectors)
    if values is not None:
        file.require(len(stored.values or []) == len(values), "kernel")
        if not _same(values, stored.values or []):
            raise InputError(
                f"{file.path}: the model was fitted with another kernel. Pass that one."
            )
    return kernel


def _same(values: list[float], stored: list[float]) -> bool:
    # An entry near zero is the difference of larger terms, and rounds as they do.
    floor = SAME_FUNCTION**2 * max((abs(v) for v in stored if np.isfinite(v)), default=0.0)
    return np.allclose(values, stored, rtol=SAME_FUNCTION, atol=floor)
