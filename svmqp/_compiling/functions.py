"""Functions that numba compiles at their first call. Until then, numba is not even imported."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from svmqp._compiling.clock import compiler

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Those that are still to be linked, which must come before any code that calls them is loaded.
_ROUTINES: list[Lapack] = []


class Compiled:
    """A function that Python and other compiled functions can call, with positional arguments."""

    def __init__(self, function: Callable[..., Any], fastmath: tuple[str, ...]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.options: dict[str, Any] = _OPTIONS | {"fastmath": fastmath}

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @functools.cached_property
    def dispatcher(self) -> Any:
        with compiler.working():
            from svmqp._compiling.disk_cache import DiskCache

            while _ROUTINES:
                _ROUTINES.pop().link()
            dispatcher = self._jitted()
            dispatcher._cache = DiskCache(self)
            dispatcher._compile_for_args = compiler.working()(dispatcher._compile_for_args)
            return dispatcher

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """What numba sees where compiled code names this function."""
        from svmqp._compiling.callees import CALLEE_OPTIONS

        self._callee = self._jitted(**CALLEE_OPTIONS)  # The type refers to it only weakly.
        return self._callee._numba_type_

    def _jitted(self, **options: Any) -> Any:
        from numba import njit

        flags = set(self.options["fastmath"])
        return njit(self.function, **self.options | options | {"fastmath": flags})


def compiled(function: Callable[..., Any]) -> Any:
    return Compiled(function, ("contract",))


def compiled_in_any_order(function: Callable[..., Any]) -> Any:
    """Its sums may be reordered, so that they vectorise. No bound may rest on them."""
    return Compiled(function, ("contract", "reassoc"))


class Lapack:
    """One of SciPy's routines, for compiled code to call with a pointer for each argument.

    ``numpy.linalg`` would copy the matrix twice, and take longer to compile than its caller.
    """

    def __init__(self, name: str, arguments: int) -> None:
        self.name, self.arguments = name, arguments
        _ROUTINES.append(self)

    def __repr__(self) -> str:
        return f"Lapack({self.name!r}, {self.arguments})"

    def link(self) -> None:
        from llvmlite.binding import add_symbol
        from numba.extending import get_cython_function_address

        address = get_cython_function_address("scipy.linalg.cython_lapack", self.name)
        add_symbol(f"svmqp_{self.name}", address)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from numba import types

        pointers = [types.voidptr] * self.arguments
        return types.ExternalFunction(f"svmqp_{self.name}", types.void(*pointers))
