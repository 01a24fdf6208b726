"""Guards for what all threads share: the warning filters and the handler of Ctrl-C."""

from __future__ import annotations

import ctypes
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_silent: ContextVar[tuple[type[Warning], ...]] = ContextVar("silent", default=())


class _ByThread(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return category is cls or issubclass(category, _silent.get())


class _Silenced(Warning, metaclass=_ByThread):
    """In a filter, it matches the categories that the warning's own thread has silenced."""


@contextmanager
def silenced(category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore this thread's warnings of a category.

    ``warnings.catch_warnings`` swaps one global list, so it silences the other threads too, and for
    good if two of them overlap. This filter is never removed, and matches nothing outside a block.
    """
    warnings.simplefilter("ignore", _Silenced)
    token = _silent.set((*_silent.get(), category))
    try:
        yield
    finally:
        _silent.reset(token)


class _Sigint:
    """OSQP, ECOS and SCS each swap in a handler and keep the old one in a global, so two runs that
    overlap lose Python's. ``signal.signal`` could put it back only from the main thread.
    """

    def __init__(self) -> None:
        address, number = ctypes.c_void_p, ctypes.c_int
        self.get = ctypes.PYFUNCTYPE(address, number)(("PyOS_getsig", ctypes.pythonapi))
        self.set = ctypes.PYFUNCTYPE(address, number, address)(("PyOS_setsig", ctypes.pythonapi))
        self.lock = threading.Lock()
        self.holders, self.handler = 0, None

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The last thread to leave restores the handler that the first one found."""
        with self.lock:
            if self.holders == 0:
                self.handler = self.get(signal.SIGINT)
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                if self.holders == 0 and self.get(signal.SIGINT) != self.handler:
                    self.set(signal.SIGINT, self.handler)


sigint = _Sigint()
