"""A model's penalty and kernel in a model file.

A user's function is code, and is not stored. A few of its values are, to recognise it later.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

import numpy as np

from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.models import schema
from svmqp._io.models.archive import Stored
from svmqp._io.models.schema import storable
from svmqp._io.source import quoted
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.registry import KERNELS, kernel_class
from svmqp._penalties.outer import Exp, Huber, Power
from svmqp._penalties.penalties import NAMED, Convex, General, PenaltyLike, TopK, resolve_penalty

OWN: Final = "callable"
OUTERS: dict[Any, tuple[Any, str]] = {
    "power": (Power, "p"),
    "exp": (Exp, "scale"),
    "huber": (Huber, "threshold"),
}
F_PROBES = (0.5, 3.0, 40.0, 1000.0)
SAME_FUNCTION = 1e-6  # relative


def stored_penalty(given: PenaltyLike, label: str, rows: int) -> schema.Penalty:
    """``rows`` is a number of slacks that a ``Convex`` penalty is known to take."""
    match given:
        case str():
            return schema.Penalty(given, label)
        case TopK():
            return schema.Penalty("top_k", label, k=float(given.k))
        case Convex():
            values = list(map(storable, _convex_probe(given.P, rows)))
            return schema.Penalty("convex", label, F=schema.Outer(OWN, rows=rows, values=values))
    penalty = resolve_penalty(given)
    F = schema.Outer(OWN, values={f"{u:g}": storable(penalty.F.value(u)) for u in F_PROBES})
    for name, (kind, parameter) in OUTERS.items():
        if type(penalty.F) is kind:
            given_as: Any = {parameter: float(getattr(penalty.F, parameter))}
            F = schema.Outer(name, **given_as)
    return schema.Penalty("general", label, float(penalty.sigma), F)


def penalty_from_file(file: Stored, own_F: Any) -> PenaltyLike:
    stored = file.document.penalty
    if own_F is not None and not (stored.F and stored.F.name == OWN):
        raise InputError(f"{file.path}: the file holds its own penalty. Leave out F.")
    match stored:
        case schema.Penalty(name="top_k", k=float(k)):
            return TopK(k)
        case schema.Penalty(name="convex", F=schema.Outer() as P):
            return Convex(absent_F if own_F is None else _checked_P(file, P, own_F))
        case schema.Penalty(name="general", sigma=float(sigma), F=schema.Outer() as F):
            return General(_outer(file, F, own_F), sigma)
    file.require(stored.name in (*NAMED, "hinge"), "penalty")
    return stored.name


def _outer(file: Stored, stored: Any, own_F: Any) -> Any:
    if stored.name != OWN:
        outer, parameter = OUTERS[stored.name]
        with file.judging("F"):
            F = outer(float(getattr(stored, parameter)))
            F.check()
        return F
    if own_F is None:
        return absent_F
    with file.judging("F"):
        values = [float(stored.values[f"{u:g}"]) for u in F_PROBES]
    given = resolve_penalty(General(own_F)).F
    if not _same([given.value(u) for u in F_PROBES], values):
        raise InputError(f"{file.path}: the model was fitted with another F. Pass that one.")
    return own_F


def _convex_probe(P: Any, rows: int) -> list[float]:
    weights = np.ones(rows)
    penalty = resolve_penalty(Convex(P)).on_rows(weights, 1)
    slacks = np.arange(1, rows + 1) / rows
    return [penalty.value(size * slacks, weights, 1.0) for size in F_PROBES]


def _checked_P(file: Stored, stored: Any, P: Any) -> Any:
    with file.judging("F"):
        values, rows = list(map(float, stored.values)), int(stored.rows)
    file.require(len(values) == len(F_PROBES) and rows <= limits.MAX_MODEL_BYTES // 8, "F")
    if not _same(_convex_probe(P, rows), values):
        raise InputError(f"{file.path}: the model was fitted with another P. Pass that one as F.")
    return P


def lacks_F(penalty: object) -> bool:
    return absent_F in (getattr(penalty, "F", None), getattr(penalty, "P", None))


def absent_F(u: Any) -> Any:
    """Stands in for a user's F or P, which predictions do not need."""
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
