"""The clock of time limits, which stands still while loops are compiled or loaded."""

from __future__ import annotations

import gc
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from svmqp._threadsafe import kept_whole_across_forks


class _Compiler:
    """One thread compiles at a time, and a fork waits for it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        #: When each spell of work began and ended. One that is still going on ends at infinity.
        self._spells: list[tuple[float, float]] = []
        kept_whole_across_forks(self._lock)

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._lock:
            if self._spells and self._spells[-1][1] == math.inf:  # One function calls another.
                yield
                return
            began, collects = time.perf_counter(), gc.isenabled()
            try:
                gc.disable()  # The compiler makes so many objects that this saves it an eighth.
                self._spells.append((began, math.inf))
                yield
            finally:
                self._spells[-1] = began, time.perf_counter()
                if collects:
                    gc.enable()

    def seconds_between(self, start: float, stop: float) -> float:
        seconds = 0.0
        for began, ended in reversed(self._spells):
            if ended < start:
                break
            seconds += min(ended, stop) - max(began, start)
        return seconds


compiler = _Compiler()


@dataclass(frozen=True)
class Deadline:
    """``seconds`` after ``began``, which is a reading of ``time.perf_counter``."""

    began: float = 0.0
    seconds: float = math.inf

    @classmethod
    def after(cls, seconds: float) -> Deadline:
        return cls(time.perf_counter(), seconds)

    def seconds_left(self) -> float:
        if self.seconds == math.inf:
            return math.inf
        now = time.perf_counter()
        return self.seconds - (now - self.began) + compiler.seconds_between(self.began, now)

    def __reduce__(self) -> tuple[type[Deadline], tuple[float, float]]:
        """Another process knows only of its own compiling."""
        return Deadline, (time.perf_counter(), self.seconds_left())
