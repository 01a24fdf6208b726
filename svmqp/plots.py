"""Pictures of solutions. Each function draws on the ``Axes`` that it is given, and returns it."""

from svmqp._plots.classifier import boundary, margins, penalties
from svmqp._plots.progress import convergence, gaps, path, times
from svmqp._plots.search import heat_map

__all__ = ["boundary", "convergence", "gaps", "heat_map", "margins", "path", "penalties", "times"]
