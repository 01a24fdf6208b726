"""Signed losses in plain cvxpy, which shares no code with svmqp's programs."""

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from svmqp import General, Huber, Pinball, Power
from tests.sparse_weights.reference import rows

X, Y, TARGETS, S = rows(50, 5)
THREE = np.digitize(TARGETS, [-0.5, 0.5])
C, GAMMA = 0.4, 0.2


def insensitive(xi):
    return cp.pos(cp.abs(xi) - 0.3)


def off_centre(xi):
    return cp.square(xi - 0.5) + 2


def exponential(xi):
    return cp.exp(xi - 1)


def own(loss, F=None):
    return General(F, loss=loss, signed=True)


#: Each penalty as svmqp spells it, and as a function of the shortfalls.
PENALTIES = {
    "least_squares": ("least_squares", lambda v: S @ cp.square(v)),
    "logistic": ("logistic", lambda v: S @ cp.logistic(v - 1)),
    "pinball": (Pinball(0.3), lambda v: S @ cp.maximum(v, -0.3 * v)),
    "huber": (own(Huber(0.5)), lambda v: S @ cp.huber(v, 0.5) / 2),
    "insensitive": (own(insensitive), lambda v: S @ insensitive(v)),
    "off_centre": (own(off_centre), lambda v: S @ off_centre(v)),
    "exponential": (own(exponential), lambda v: S @ exponential(v)),
    "under_F": (own(cp.abs, Power(2)), lambda v: cp.square(S @ cp.abs(v)) / 2),
}


def optimum(cost, kernel="linear", margins=1.0, intercept=True, constrain=lambda w: []):
    """The objective and the scores. ``cost`` maps the shortfalls to their price, or is None."""
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=GAMMA))
    features = X if kernel == "linear" else vectors * np.sqrt(np.maximum(values, 0))
    w = cp.Variable(features.shape[1])
    scores = features @ w - (cp.Variable() if intercept else 0)
    shortfall = margins - cp.multiply(Y, scores)
    objective = cp.sum_squares(w) / 2 + (C * cost(shortfall) if cost else 0)
    program = cp.Problem(cp.Minimize(objective), constrain(w) if cost else [shortfall <= 0])
    value = program.solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    return value, scores.value
