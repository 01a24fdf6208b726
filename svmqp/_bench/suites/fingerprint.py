"""Digests that are equal from one process to the next, which pickles are not."""

from __future__ import annotations

import dis
import hashlib
import inspect
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import scipy.sparse as sp

_DEEPEST = 12
_PLAIN = (str, bytes, int, float, tuple, list, dict, np.ndarray)


def fingerprint(value: Any) -> str:
    """Of data by its numbers, and of users' objects by their attributes and their code."""
    return _digest(value, {}, 0)[:16]


def _digest(value: Any, known: dict[int, tuple[Any, str]], depth: int) -> str:
    if isinstance(value, int | float | np.floating | np.integer) and -(2**53) < value < 2**53:
        value = float(value)
    if value is None or isinstance(value, str | bytes | int | float):
        return hashlib.sha256(ascii(value).encode()).hexdigest()
    if isinstance(value, np.ndarray) and value.dtype != object:
        shape = f"{value.dtype.str}{value.shape}".encode()
        return hashlib.sha256(shape + value.tobytes()).hexdigest()
    if id(value) not in known:
        # Holding the value keeps its id from being reused, and the empty digest ends a cycle.
        known[id(value)] = value, ""
        parts = [_digest(each, known, depth + 1) for each in _parts(value) if depth < _DEEPEST]
        text = "".join(sorted(parts) if isinstance(value, Set | Mapping) else parts)
        known[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
    return known[id(value)][1]


def _parts(value: Any) -> list[Any]:
    if sp.issparse(value):
        X = sp.csr_array(value)
        return [X.shape, X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Set | list | tuple | np.ndarray):
        return list(value)
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, type):
        members = [vars(base) for base in value.__mro__ if _is_users(base)]
        kept = (FunctionType, staticmethod, classmethod, property, *_PLAIN)
        return [value.__name__] + [
            (name, each)
            for table in members
            for name, each in table.items()
            if isinstance(each, kept) and (callable(each) or not name.startswith("__"))
        ]
    if isinstance(value, FunctionType):
        return [value.__name__, *(_function_parts(value) if _is_users(value) else ())]
    if isinstance(value, property):
        return [value.fget]
    if hasattr(value, "__wrapped__"):  # A static method, or a function compiled by numba.
        return [value.__wrapped__]
    try:
        reduced = inspect.unwrap(type(value).__reduce_ex__)(value, 4)
    except Exception:  # What cannot be pickled holds no setting that a worker would see.
        return [type(value)]
    return [reduced] if isinstance(reduced, str) else list(reduced[:3])


def _function_parts(function: FunctionType) -> Iterator[Any]:
    """Its code, what it closes over, and the constants and helpers beside it that it names."""
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents
    for name in _globals_used(function.__code__):
        found = function.__globals__.get(name)
        if isinstance(found, _PLAIN) or getattr(found, "__module__", "") == function.__module__:
            yield found


def _globals_used(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_used(inner)


def _is_users(thing: Any) -> bool:
    """The versions in each record stand for the code of these packages."""
    package = str(thing.__module__).partition(".")[0]
    return package not in {"svmqp", "builtins", "typing", "numpy", "scipy", "sklearn", "cvxpy"}
