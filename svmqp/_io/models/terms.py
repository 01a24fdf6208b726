"""A model's penalty and kernel in a model file.

A user's function is code, and is not stored. A few of its values are, to recognise it later.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.models.fields import Fields, storable
from svmqp._kernels.kernel import KERNELS, Kernel, Matrix
from svmqp._penalties.outer import Exp, Huber, Power
from svmqp._penalties.penalties import NAMED, Convex, General, PenaltyLike, TopK, resolve_penalty

OWN = "callable"
OUTERS: dict[str, tuple[Any, str]] = {
    "power": (Power, "p"),
    "exp": (Exp, "scale"),
    "huber": (Huber, "threshold"),
}
F_PROBES = (0.5, 3.0, 40.0, 1000.0)
KERNEL_PROBES = 4  # support vectors
SAME_FUNCTION = 1e-6  # relative


def penalty_to_json(given: PenaltyLike, rows: int) -> dict[str, Any]:
    """``rows`` is a number of slacks that a ``Convex`` penalty is known to take."""
    match given:
        case str():
            return {"name": given}
        case TopK():
            return {"name": "top_k", "k": float(given.k)}
        case Convex():
            values = list(map(storable, _convex_probe(given.P, rows)))
            return {"name": "convex", "F": {"name": OWN, "rows": rows, "values": values}}
    penalty = resolve_penalty(given)
    F: dict[str, Any] = {
        "name": OWN,
        "values": {f"{u:g}": storable(penalty.F.value(u)) for u in F_PROBES},
    }
    for name, (kind, parameter) in OUTERS.items():
        if type(penalty.F) is kind:
            F = {"name": name, parameter: float(getattr(penalty.F, parameter))}
    return {"name": "general", "sigma": penalty.sigma, "F": F}


def penalty_from_json(stored: Fields, own_F: Any) -> PenaltyLike:
    name = stored.word("name", (*NAMED, "hinge", "general", "top_k", "convex"))
    kind = stored.part("F").word("name", (*OUTERS, OWN)) if name in ("general", "convex") else None
    if own_F is not None and kind != OWN:
        raise InputError(f"{stored.path}: the file holds its own penalty. Leave out F.")
    if name == "top_k":
        return TopK(stored.number("k", above=0))
    if name == "convex":
        return Convex(absent_F if own_F is None else _checked_P(stored.part("F"), own_F))
    if kind is None:
        return name
    sigma = stored.number("sigma")
    stored.require(sigma >= 1, "sigma")
    if kind != OWN:
        outer, parameter = OUTERS[kind]
        F = outer(stored.part("F").number(parameter))
        with stored.judging("F"):
            F.check()
        return General(F, sigma)
    if own_F is None:
        return General(absent_F, sigma)
    given, values = resolve_penalty(General(own_F, sigma)).F, stored.part("F").part("values")
    if not _same([given.value(u) for u in F_PROBES], [values.bound(f"{u:g}") for u in F_PROBES]):
        raise InputError(f"{stored.path}: the model was fitted with another F. Pass that one.")
    return General(own_F, sigma)


def _convex_probe(P: Any, rows: int) -> list[float]:
    weights = np.ones(rows)
    penalty = resolve_penalty(Convex(P)).on_rows(weights, 1)
    slacks = np.arange(1, rows + 1) / rows
    return [penalty.value(size * slacks, weights, 1.0) for size in F_PROBES]


def _checked_P(stored: Fields, P: Any) -> Any:
    values, rows = stored.get("values", list), stored.count("rows", least=1)
    stored.require(len(values) == len(F_PROBES) and rows <= limits.MAX_MODEL_BYTES // 8, "F")
    with stored.judging("F"):
        values = list(map(float, values))
    if not _same(_convex_probe(P, rows), values):
        raise InputError(f"{stored.path}: the model was fitted with another P. Pass that one as F.")
    return P


def lacks_F(penalty: object) -> bool:
    return absent_F in (getattr(penalty, "F", None), getattr(penalty, "P", None))


def absent_F(u: Any) -> Any:
    """Stands in for a user's F or P, which predictions do not need."""
    raise InputError("F was not saved with the model; pass it as svmqp.load(path, F=...)")


def kernel_to_json(kernel: Kernel, vectors: Matrix) -> dict[str, Any]:
    shape = {"gamma": float(kernel.gamma), "degree": kernel.degree, "coef0": kernel.coef0}
    probes = {"values": _probe(kernel, vectors)} if kernel.name == OWN else {}
    return {"name": kernel.name, **shape, **probes}


def kernel_from_json(
    stored: Fields, vectors: Matrix, function: Callable[[Any, Any], Any] | None
) -> Kernel:
    name = stored.word("name", (*KERNELS, OWN))
    if name == OWN and not callable(function):
        raise InputError(
            f"{stored.path}: the model's kernel is a function, which a file cannot hold. "
            "Pass it again in Python: svmqp.load(path, kernel=...)."
        )
    if name != OWN and function is not None:
        raise InputError(f"{stored.path}: the file holds its own kernel, {name}. Leave out kernel.")
    shape = stored.number("gamma", above=0), stored.count("degree"), stored.number("coef0")
    kernel = Kernel(name, *shape, function)
    if name == OWN:
        values = _probe(kernel, vectors)
        if not _same(values, stored.items("values", float, len(values))):
            raise InputError(
                f"{stored.path}: the model was fitted with another kernel. Pass that one."
            )
    return kernel


def _probe(kernel: Kernel, vectors: Matrix) -> list[float]:
    if not vectors.shape[0]:
        return []
    rows = vectors[np.arange(KERNEL_PROBES) * (vectors.shape[0] - 1) // (KERNEL_PROBES - 1)]
    return kernel.call(rows, rows).ravel().tolist()


def _same(values: list[float], stored: list[float]) -> bool:
    # An entry near zero is the difference of larger terms, and rounds as they do.
    floor = SAME_FUNCTION**2 * max((abs(v) for v in stored if np.isfinite(v)), default=0.0)
    return np.allclose(values, stored, rtol=SAME_FUNCTION, atol=floor)
