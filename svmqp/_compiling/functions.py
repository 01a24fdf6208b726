"""Functions that numba compiles at their first call. Until then, numba is not even imported."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from svmqp._compiling.clock import compiler

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


class Compiled:
    """A function that Python and other compiled functions can call, with positional arguments."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function, self.options = function, _OPTIONS | options
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._dispatcher or self.dispatcher())(*arguments)

    def dispatcher(self) -> Any:
        with compiler.working():
            if self._dispatcher is None:
                from numba import njit

                from svmqp._compiling.disk_cache import DiskCache

                dispatcher = njit(self.function, **self.options)
                if not self.options.get("no_cpython_wrapper"):  # Else it is part of its callers.
                    dispatcher._cache = DiskCache(self)
                dispatcher._compile_for_args = compiler.working()(dispatcher._compile_for_args)
                self._dispatcher = dispatcher
        return self._dispatcher

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher()._numba_type_


def compiled(function: Callable[..., Any]) -> Any:
    return Compiled(function)


def inner(function: Callable[..., Any]) -> Any:
    """For a function that only compiled code calls. It needs no entry from Python."""
    return Compiled(function, no_cpython_wrapper=True)
