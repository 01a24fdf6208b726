"""Every model as a small problem, beside its optimum from a program that is written out here."""

from functools import cache

import cvxpy as cp
import numpy as np
from scipy.optimize import Bounds, LinearConstraint

from svmqp import Convex, General, Huber, Problem, TopK
from tests.reference import gram

C, NU, EPSILON, GAMMA = 0.8, 0.55, 0.2, 0.3
BAND = np.array([2.0, -1.0, 0.5, 0.0])

#: By name: the settings of the Problem, and P(ξ) given the weights.
MODELS = {
    "svr": ({"task": "regression"}, lambda xi, s: s @ xi),
    "svr_squared_sum": (
        {"task": "regression", "penalty": "squared_sum"},
        lambda xi, s: cp.square(s @ xi) / 2,
    ),
    "svr_squared_hinge": (
        {"task": "regression", "penalty": "squared_hinge"},
        lambda xi, s: s @ cp.square(xi),
    ),
    "svr_huber_1.5": (
        {"task": "regression", "penalty": General(Huber(4), 1.5)},
        lambda xi, s: cp.huber(s @ cp.power(xi, 1.5), 4) / 2,
    ),
    "svr_hard": ({"task": "regression", "penalty": "hard", "epsilon": 2.5}, None),
    "svr_no_intercept": ({"task": "regression", "fit_intercept": False}, lambda xi, s: s @ xi),
    "nu_svr": ({"task": "regression", "nu": NU}, lambda xi, s: s @ xi),
    "nu_svc": ({"nu": NU}, lambda xi, s: s @ xi),
    "one_class": ({"task": "one_class", "nu": NU}, lambda xi, s: s @ xi),
    "no_intercept": ({"fit_intercept": False}, lambda xi, s: s @ xi),
    "no_intercept_1.5": (
        {"fit_intercept": False, "penalty": General(sigma=1.5)},
        lambda xi, s: s @ cp.power(xi, 1.5),
    ),
}
NATIVE = list(MODELS)


def _repeated(xi, s):
    """Whole weights, as copies of the slacks."""
    return xi[np.repeat(np.arange(len(s)), s.astype(int))]


MODELS |= {
    "top_k": ({"penalty": TopK(25)}, lambda xi, s: cp.sum_largest(_repeated(xi, s), 25)),
    "svr_top_k": (
        {"task": "regression", "penalty": TopK(3)},
        lambda xi, s: cp.sum_largest(_repeated(xi, s), 3),
    ),
    "convex_mix": (
        {"penalty": Convex(lambda xi, s: s @ xi + cp.sum_squares(xi))},
        lambda xi, s: s @ xi + cp.sum_squares(xi),
    ),
    "convex_kinked": (
        {"penalty": Convex(lambda xi, s: s @ xi + 20 * cp.max(xi))},
        lambda xi, s: s @ xi + 20 * cp.max(xi),
    ),
    "convex_power": (
        {"penalty": Convex(lambda xi, s: s @ cp.power(xi, 1.5))},
        lambda xi, s: s @ cp.power(xi, 1.5),
    ),
    "svr_convex_norm": (
        {"task": "regression", "penalty": Convex(lambda xi, s: 5 * cp.norm(xi, 2))},
        lambda xi, s: 5 * cp.norm(xi, 2),
    ),
    "signs": ({"constraints": [Bounds(0, np.inf)]}, lambda xi, s: s @ xi),
    "band_and_box": (
        {"constraints": [LinearConstraint(BAND, -0.1, 0.1), Bounds(-0.3, 0.6)]},
        lambda xi, s: s @ xi,
    ),
    "svr_equality": (
        {"task": "regression", "constraints": [LinearConstraint(np.ones(4), 1, 1), Bounds(0, 1)]},
        lambda xi, s: s @ xi,
    ),
}
CASES = [
    (name, kernel)
    for name, (settings, _) in MODELS.items()
    for kernel in ("linear", "rbf")
    if kernel == "linear" or "constraints" not in settings
]


def data(n=60, seed=0):
    """Rows off the origin, targets, labels and whole weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    t = X @ [1, -0.7, 0.4, 0] + np.sin(2 * X[:, 0]) + 0.5 * rng.normal(size=n) + 3
    return X + 1, t, np.where(t > np.median(t), 1.0, -1.0), rng.integers(1, 3, n).astype(float)


def problem_of(name, kernel, n=60, **changes):
    X, t, y, s = data(n)
    settings = {"C": C, "gamma": GAMMA, "epsilon": EPSILON} | MODELS[name][0] | changes
    target = t if settings.get("task") == "regression" else y
    return Problem(X, target, kernel=kernel, sample_weight=s, **settings)


@cache
def optimum_of(name, kernel):
    (X, t, y, s), (settings, P) = data(), MODELS[name]
    if kernel == "rbf":
        values, vectors = np.linalg.eigh(gram(X, X, "rbf", gamma=GAMMA))
        X = vectors * np.sqrt(values.clip(0))
    w, b, rho = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable()
    xi = cp.Variable(len(s), nonneg=True)
    f = X @ w - b * settings.get("fit_intercept", True)
    reward, has_nu = C * NU * s.sum(), "nu" in settings
    match settings.get("task"):
        case "regression":
            tube = rho if has_nu else settings.get("epsilon", EPSILON)
            constraints, extra = [cp.abs(f - t) <= tube + xi], reward * rho * has_nu
        case "one_class":
            constraints, extra = [f >= -xi], -reward * b
        case _:
            margin = rho if has_nu else 1
            constraints, extra = [cp.multiply(y, f) >= margin - xi], -reward * rho * has_nu
    for each in settings.get("constraints", []):
        value = each.A @ w if isinstance(each, LinearConstraint) else w
        constraints += [value >= each.lb, value <= np.minimum(each.ub, 1e3)]
    constraints += [] if P else [xi == 0]
    objective = cp.sum_squares(w) / 2 + (C * P(xi, s) if P else 0) + extra
    tight = {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "tol_feas": 1e-9}
    return cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL", **tight)
