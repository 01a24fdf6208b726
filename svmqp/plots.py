"""Pictures of solutions. Each function draws on the ``Axes`` that it is given, and returns it."""

from svmqp._plots.classifier import boundary, margins, penalties
from svmqp._plots.progress import convergence, gaps, path, times
from svmqp._plots.search import heat_map
from svmqp._plots.traces import bounds, traces

__all__ = [
    "boundary",
    "bounds",
    "convergence",
    "gaps",
    "heat_map",
    "margins",
    "path",
    "penalties",
    "times",
    "traces",
]
