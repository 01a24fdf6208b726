"""Pictures of solutions. Each function draws on the ``Axes`` that it is given, and returns it."""

from svmqp._bench.report.profile import profile
from svmqp._plots.boundary import boundary, margins
from svmqp._plots.path import path
from svmqp._plots.penalties import penalties, shapes, study
from svmqp._plots.progress import convergence, gaps, times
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
    "profile",
    "shapes",
    "study",
    "times",
    "traces",
]
