"""When a small fit is worth the loading of the compiled loops.

Loading them takes most of a second, and compiling them, once for each installation, takes many
seconds. A command or a first example that fits one small model should wait for neither. So the
first small fits of a process go to ``interior``, whose polished answer is the same to about nine
digits. Fits are counted and not timed, so a program gives the same results on every run.
"""

from __future__ import annotations

import itertools
import math
import sys

from svmqp import _costs
from svmqp._solvers.contract import Limits

_SPARED_FITS = 2
_small_fits = itertools.count()


def sparing_first_fits(limits: Limits, rows: float, is_linear: bool) -> Limits:
    """The limits for a fit whose problems have this many rows each."""
    if f"{__package__}.small_loops" in sys.modules:
        return limits
    if rows > _costs.SMALL_KERNEL_SYSTEM and not is_linear:  # Its other routes compile too.
        return limits
    # No time limit could interrupt the compiler.
    is_spared = limits.seconds_left() < math.inf or next(_small_fits) < _SPARED_FITS
    return limits.without_compiling() if is_spared else limits
