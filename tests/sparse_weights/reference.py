"""The elastic net in plain cvxpy, which shares no code with svmqp's programs."""

import cvxpy as cp
import numpy as np

from svmqp import General, Huber, TopK

#: Each penalty as svmqp spells it, and as a function of the slacks and the weights.
PENALTIES = {
    "l1": ("l1", lambda xi, s: s @ xi),
    "squared_hinge": ("squared_hinge", lambda xi, s: s @ cp.square(xi)),
    "squared_sum": ("squared_sum", lambda xi, s: cp.square(s @ xi) / 2),
    "huber": (General(loss=Huber(0.5)), lambda xi, s: s @ cp.huber(xi, 0.5) / 2),
    "top_k": (TopK(30), lambda xi, s: cp.sum_largest(xi, 30)),
}


def rows(n=70, d=12, seed=0):
    """Only the first three columns matter. It gives X, labels, targets and weights."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    targets = X[:, :3] @ [1, -0.7, 0.4] + 0.5 * random.normal(size=n)
    return X, np.where(targets > 0.3, 1.0, -1.0), targets, random.uniform(0.5, 2, n)


def optimum(X, y, cost, ratio, epsilon=None, intercept=True, constrain=lambda w: []):
    """The objective, w and the scores. ``cost`` maps the slacks to their price, or is None."""
    w, xi = cp.Variable(X.shape[1]), cp.Variable(len(y), nonneg=True)
    scores = X @ w - (cp.Variable() if intercept else 0)
    shortfall = 1 - cp.multiply(y, scores) if epsilon is None else cp.abs(scores - y) - epsilon
    size = (1 - ratio) * cp.sum_squares(w) / 2 + ratio * cp.norm1(w)
    constraints = [shortfall <= (xi if cost else 0), *constrain(w)]
    program = cp.Problem(cp.Minimize(size + (cost(xi) if cost else 0)), constraints)
    value = program.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    return value, w.value, scores.value
