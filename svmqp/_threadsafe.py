"""Guards for what all threads share: locks, the warning filters and the handler of Ctrl-C."""

from __future__ import annotations

import ctypes
import logging  # noqa: F401  (a fork must take its lock after ours, so it registers first)
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from typing import Any

_silent: ContextVar[tuple[type[Warning], ...]] = ContextVar("silent", default=())
_NEW_LOCK: dict[type, Callable[[], Any]] = {
    type(new()): new for new in (threading.Lock, threading.RLock)
}


def kept_whole_across_forks(lock: Any, in_child: Callable[[], None] = lambda: None) -> None:
    """Make a fork wait for ``lock``, so that no child finds what it guards half changed."""

    def resume_child() -> None:
        lock.release()
        in_child()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=resume_child
        )


def _renew_locks() -> None:
    """A forked child has one thread, so a lock that another held would never be released.

    These are the package's module-level locks, and those that ``cached_property`` shares among all
    instances of a class up to Python 3.11.
    """
    for name, module in list(sys.modules.items()):
        if not name.startswith(f"{__package__}."):
            continue
        for label, value in list(vars(module).items()):
            if type(value) in _NEW_LOCK:
                setattr(module, label, _NEW_LOCK[type(value)]())
            elif isinstance(value, type) and value.__module__.startswith(__package__):
                for member in vars(value).values():
                    if isinstance(member, cached_property) and hasattr(member, "lock"):
                        member.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


class _ByThread(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return category is cls or issubclass(category, _silent.get())


class _Silenced(Warning, metaclass=_ByThread):
    """In a filter, it matches the categories that the warning's own thread has silenced."""


@contextmanager
def silenced(category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore this thread's warnings of a category.

    ``warnings.catch_warnings`` swaps one global list, so it silences the other threads too, and for
    good if two of them overlap. Here each block adds one filter to the list, and takes one away.
    """
    filters: Any = warnings.filters
    entry = ("ignore", None, _Silenced, None, 0)
    filters.insert(0, entry)
    token = _silent.set((*_silent.get(), category))
    try:
        yield
    finally:
        _silent.reset(token)
        with suppress(ValueError):  # The filters were reset meanwhile.
            filters.remove(entry)


class _Sigint:
    """OSQP, ECOS and SCS each swap in a handler and keep the old one in a global, so two runs that
    overlap lose Python's. ``signal.signal`` could put it back only from the main thread.
    """

    def __init__(self) -> None:
        address, number = ctypes.c_void_p, ctypes.c_int
        self.get = ctypes.PYFUNCTYPE(address, number)(("PyOS_getsig", ctypes.pythonapi))
        self.set = ctypes.PYFUNCTYPE(address, number, address)(("PyOS_setsig", ctypes.pythonapi))
        self.lock = threading.Lock()
        self.holders: list[int] = []
        self.handler = None
        kept_whole_across_forks(self.lock, self._forget_other_threads)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The last thread to leave restores the handler that the first one found."""
        with self.lock:
            if not self.holders:
                self.handler = self.get(signal.SIGINT)
            self.holders.append(threading.get_ident())
        try:
            yield
        finally:
            with self.lock:
                self.holders.remove(threading.get_ident())
                self._restore_if_last()

    def _restore_if_last(self) -> None:
        if not self.holders and self.get(signal.SIGINT) != self.handler:
            self.set(signal.SIGINT, self.handler)

    def _forget_other_threads(self) -> None:
        if self.holders:
            self.holders = [each for each in self.holders if each == threading.get_ident()]
            self._restore_if_last()


sigint = _Sigint()
