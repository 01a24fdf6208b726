"""The proof for a ν form's model, when there is no time to evaluate any feasible λ."""

from __future__ import annotations

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._certificate.lower import Bound, floor_of
from svmqp._certificate.model import model_of
from svmqp._certificate.point import Point
from svmqp._certificate.upper import upper_bound
from svmqp._kernels.predict import Precision
from svmqp._problem.problem import Problem


def prove_model_alone(problem: Problem, lam: np.ndarray, tol: float) -> Proof:
    """The objective of the model y·λ, beside a lower bound that does not rest on λ."""
    point = Point(lam=lam)
    model = model_of(problem, point, Precision.FAST, Precision.FAST)
    lower = floor_of(problem)
    if problem.is_homogeneous:
        # The optimum is −½‖w‖², and ‖w‖ ≤ Σλ·max ‖x‖. Leaving out the ½ covers all rounding.
        lower = -(float(problem.r[-1] * problem.gram.lengths.max()) ** 2)
    bound = Bound(lower, lam, problem.C)
    return Proof(problem, point, model, upper_bound(problem, model), bound, tol)
