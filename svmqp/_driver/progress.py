"""Following a solve while it runs."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable

#: Receives the solver's name, the iteration and the gap as the solver estimates it.
Watcher = Callable[[str, int, float], None]


class Printer:
    """Prints a line when the gap has halved, and at least every few seconds."""

    def __init__(self) -> None:
        self.prefix, self.began = "", time.perf_counter()
        self.shown_gap, self.shown_at = math.inf, self.began

    def __call__(self, solver: str, iteration: int, gap: float) -> None:
        now = time.perf_counter()
        if gap < self.shown_gap / 2 or now > self.shown_at + 2 or iteration < 0:
            self.shown_gap, self.shown_at = (math.inf if iteration < 0 else gap), now
            stage = "proven" if iteration < 0 else f"iteration {iteration}"
            line = f"{self.prefix}{solver}  {stage:<15}  gap {gap:.1e}  {now - self.began:.2f} s"
            print(line, file=sys.stderr)


def reporter(
    name: str, steps: list[tuple[int, float]], watcher: Watcher | None
) -> Callable[[int, float], None]:
    """A ``Limits.report`` that adds to ``steps``, and tells the watcher."""

    def report(iteration: int, gap: float) -> None:
        # A search on δ runs its solver several times, and each run counts from zero.
        position = max(iteration, steps[-1][0] + 1) if steps else iteration
        steps.append((position, gap))
        if watcher:
            watcher(name, position, gap)

    return report
