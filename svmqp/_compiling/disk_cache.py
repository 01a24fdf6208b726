"""Compiled code on disk, under the hash of all that went into it. Importing this imports numba.

numba's own cache watches only the file that holds a function, so it would run the old code of a
callee or a constant from another file. It also raises when the disk is full or a file is damaged.
Here any such trouble only means compiling again.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from svmqp._compiling.functions import Compiled

# Beyond this many files, those that have gone unused the longest are deleted.
_MOST_FILES = 1000
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class DiskCache(NullCache):
    """A file for each signature of one function. It holds a checksum, and then the code."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context.codegen())
        for folder in _folders():
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == _checksum(name, code):
                    with suppress(OSError):
                        os.utime(folder / name)
                    return CompileResult._rebuild(target_context, *pickle.loads(code))
        _announce()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # Its addresses mean nothing to another process.
            return
        name, code = self._file_name(sig, cres.codegen), serialize.dumps(cres._reduce())
        for folder in _folders():
            with suppress(OSError):
                _write(folder / name, _checksum(name, code) + code)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        machine = codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT
        key = tools, machine, list(map(_layout, signature)), list(_ingredients(self.compiled))
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return f"{self.compiled.function.__name__}-{digest[:32]}.nbc"


def _layout(kind: Any) -> Any:
    """numba's name for a named tuple leaves out its fields."""
    members = getattr(kind, "types", ())
    return str(kind), getattr(kind, "fields", None), [_layout(each) for each in members]


def _ingredients(value: Any, names: tuple[str, ...] = ()) -> Iterator[Any]:
    """The code of a function and of its callees, and each constant that they read.

    These are read from memory, so they are what is compiled even if the files have been replaced.
    ``names`` are those that the code in hand uses, which may be attributes of a module.
    """
    if isinstance(value, Compiled):
        function = value.function
        yield function.__module__, function.__qualname__, function.__defaults__
        yield value.options
        yield from _ingredients(function.__code__)
        names = _names(function.__code__)
        for name in names:
            yield from _ingredients(function.__globals__.get(name), names)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable
        for constant in value.co_consts:
            yield from _ingredients(constant)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.startswith("svmqp."):
            for name in names:
                yield from _ingredients(getattr(value, name, None), names)
    elif isinstance(value, type):
        yield value.__module__, value.__qualname__, getattr(value, "_fields", None)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.tolist()
    elif callable(value):
        yield getattr(value, "__module__", None), value.__name__
    else:
        yield value


def _names(code: CodeType) -> tuple[str, ...]:
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return sum(map(_names, nested), code.co_names)


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _folders() -> list[Path]:
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "svmqp")]
    return [Path(user_cache_dir("svmqp", appauthor=False)), Path(__file__).with_name("__pycache__")]


def _write(path: Path, content: bytes) -> None:
    """Readers see a whole file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    files = list(path.parent.glob("*.nbc"))
    if len(files) > _MOST_FILES:
        for unused in sorted(files, key=os.path.getmtime)[: _MOST_FILES // 2]:
            unused.unlink(missing_ok=True)


@cache
def _announce() -> None:
    with suppress(AttributeError, OSError, ValueError):  # There may be no standard error.
        sys.stderr.write(
            "svmqp: compiling its loops for this machine, which takes a few seconds.\n"
        )
