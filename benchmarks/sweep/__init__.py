"""The sweep: seeded, awkward problems, each held to ball arithmetic. Start with ``trials``."""

import os

from benchmarks.sweep import long_double

if long_double.VARIABLE in os.environ:
    long_double.narrow()
