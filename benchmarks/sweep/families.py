"""The sweep's families of awkward problems. A family and a seed give a ``Problem``'s arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.optimize import Bounds, LinearConstraint
from scipy.spatial.distance import cdist

import svmqp
from benchmarks.sweep.cancelling import Cancelling, Summed
from benchmarks.sweep.own_penalties import CONVEX, LOSSES, SIGNED_LOSSES, own_F

Arguments = dict[str, Any]

KERNELS = ("linear", "rbf", "poly", "precomputed", "callable")
PENALTIES = ("hard", "l1", "squared_sum", "squared_hinge", "power", "exp", "huber", "own")
SIGMAS = (1, 1.01, 1.5, 2, 3, 7.3)
#: A user's F is slow to evaluate, so outside the general family it is rare.
FEW_OWN = (0.1, 0.2, 0.15, 0.14, 0.14, 0.13, 0.13, 0.01)


def rows(random: Generator, shapes: tuple = (0.5, 0.3, 0.12, 0.08)) -> tuple[Any, np.ndarray]:
    shape = random.choice(["small", "medium", "wide", "rare"], p=shapes)
    n, d = {
        "small": (random.integers(4, 40), random.integers(1, 8)),
        "medium": (random.integers(50, 400), random.integers(2, 30)),
        "wide": (random.integers(4, 25), random.integers(100, 1000)),
        "rare": (1001, random.integers(2, 10)),
    }[shape]
    positives = 1 if shape == "rare" else max(1, int(n * random.uniform(0.1, 0.6)))
    y = random.permutation(np.where(np.arange(n) < positives, 1, -1))
    direction = random.standard_normal(d)
    apart = random.choice([0.0, 1.0, 3.0, 8.0]) * direction / np.linalg.norm(direction)
    X = random.standard_normal((n, d)) + np.outer(y > 0, apart)
    if random.random() < 0.15:
        X = X.round()
    if random.random() < 0.15:
        X[:, random.integers(d)] = random.standard_normal()
    if random.random() < 0.6:  # One scale for all columns, or one for each.
        X *= 10 ** random.uniform(-6, 6, random.choice([1, d]))
    if random.random() < 0.3:
        X += random.choice([-1, 1], d) * 10 ** random.uniform(0, 8, random.choice([1, d]))
    for sign, chance in ((1, 0.25), (-1, 0.15)):  # Repeated rows, then contradictory ones.
        if random.random() < chance:
            again = random.integers(n, size=random.integers(1, 2 + min(n // 5, 20)))
            X, y = np.vstack([X, X[again]]), np.append(y, sign * y[again])
    return X, y


def few_rows(random: Generator) -> tuple[Any, np.ndarray]:
    return rows(random, (0.88, 0.07, 0.05, 0))


def plain_rows(random: Generator, most: int = 60) -> tuple[Any, np.ndarray]:
    """Two Gaussian classes, of unit scale."""
    n, d = random.integers(4, most), random.integers(1, 7)
    y = random.permutation(np.resize([1, -1], n))
    return random.standard_normal((n, d)) + y[:, None] * random.choice([0, 0.4, 2]), y


def penalised(
    random: Generator, X: Any, y: Any, shares: Any = FEW_OWN, sigmas: Any = SIGMAS
) -> Arguments:
    weights = 10 ** random.uniform(-2, 2, len(y)) if random.random() < 0.2 else np.ones(len(y))
    name, sigma = str(random.choice(PENALTIES, p=shares)), random.choice(sigmas)
    size = float(weights.sum() * 10 ** random.uniform(-1, 0))
    outers = {
        "power": svmqp.Power(float(random.choice([1, 1.5, 2, 3]))),
        "exp": svmqp.Exp(size),
        "huber": svmqp.Huber(size / 10),
        "own": own_F,
    }
    penalty = svmqp.General(outers[name], sigma) if name in outers else name
    C = 10 ** random.uniform(-8, 8)
    return {"X": X, "y": y, "penalty": penalty, "C": C, "sample_weight": weights}


def with_kernel(
    random: Generator, arguments: Arguments, shares: tuple = (0.5, 0.25, 0.13, 0.06, 0.06)
) -> Arguments:
    X, kernel = arguments["X"], str(random.choice(KERNELS, p=shares))
    width = np.abs(X - X.mean(axis=0)).sum(axis=1).mean() or 1.0

    def laplacian(A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(A, B, "cityblock") / width)

    if kernel == "precomputed":
        return arguments | {"X": laplacian(X, X), "kernel": kernel}
    if kernel == "callable":
        return arguments | {"kernel": laplacian}
    shape = {"kernel": kernel, "degree": int(random.integers(2, 5))}
    shape["coef0"] = float(random.integers(2))
    if kernel == "rbf" and random.random() < 0.5:
        shape["gamma"] = 10 ** random.uniform(-2, 2) / (X.var(axis=0).sum() or 1.0)
    if random.random() < 0.1:
        shape["X"] = sp.csr_array(X)
    return arguments | shape


def general(random: Generator) -> Arguments:
    """Every penalty and kernel, with scales from 1e-6 to 1e6 and C from 1e-8 to 1e8."""
    return with_kernel(random, penalised(random, *rows(random), shares=None))


def copies(random: Generator) -> Arguments:
    """Many copies of few rows, on which roundings all fall the same way."""
    X, y = plain_rows(random, most=12)
    X += random.choice([0, 1e3, 1e6]) * (random.random((len(y), 1)) < 0.8)
    each = int(10 ** random.uniform(1, 2.5 if random.random() < 0.97 else 3.5))
    order = np.repeat(np.arange(len(y)), each)
    order = random.permutation(order) if random.random() < 0.3 else order
    arguments = penalised(random, X[order], y[order]) | {"C": 10 ** random.uniform(-2, 3) / each}
    return with_kernel(random, arguments, (0.65, 0.25, 0.1, 0, 0))


def clusters(random: Generator) -> Arguments:
    """Clusters so far apart that no one centre serves them all."""
    X, y = plain_rows(random)
    centres = random.standard_normal((random.integers(2, 5), X.shape[1]))
    X += (centres * 10 ** random.uniform(2, 12))[random.integers(len(centres), size=len(y))]
    arguments = with_kernel(random, penalised(random, X, y), (0.45, 0.45, 0.1, 0, 0))
    arguments["C"] = 10 ** random.uniform(-3, 4)
    return arguments | ({"gamma": 0.5} if arguments["kernel"] == "rbf" else {})


def offsets(random: Generator) -> Arguments:
    """Rows of unit scale, up to 1e15 from the origin."""
    X, y = plain_rows(random)
    d = X.shape[1]
    X += random.choice([-1, 1], d) * 10 ** random.uniform(6, 15, random.choice([1, d]))
    arguments = penalised(random, X, y) | {"C": 10 ** random.uniform(-3, 4)}
    return with_kernel(random, arguments, (0.6, 0.3, 0.06, 0.02, 0.02))


def sigma(random: Generator) -> Arguments:
    """σ from 10 to 1e4, where ξ^σ magnifies each rounding σ times."""
    sigmas = [1e4, *10 ** random.uniform(1, 4, 3)]
    shares = (0, 0, 0, 0, 0.6, 0.2, 0.2, 0)
    return with_kernel(random, penalised(random, *plain_rows(random), shares, sigmas))


def _regression(random: Generator, arguments: Arguments) -> Arguments:
    """Targets of any scale and offset. The widest tubes hold them all."""
    X, n = arguments["X"], len(arguments["y"])
    signal = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300) @ random.standard_normal(X.shape[1])
    t = signal / np.sqrt(X.shape[1]) + random.choice([0, 0.1, 1]) * random.standard_normal(n)
    t = t.round() if random.random() < 0.1 else t
    scale = 10 ** random.uniform(-4, 4) if random.random() < 0.3 else 1.0
    offset = 10 ** random.uniform(0, 12) if random.random() < 0.2 else 0.0
    epsilon = scale * random.choice([0, 0.01, 0.1, 0.5, 10], p=[0.15, 0.2, 0.4, 0.2, 0.05])
    return arguments | {"y": scale * (t + offset), "task": "regression", "epsilon": epsilon}


def regression(random: Generator) -> Arguments:
    arguments = penalised(random, *few_rows(random)) | {"C": 10 ** random.uniform(-5, 5)}
    return with_kernel(random, _regression(random, arguments))


def losses(random: Generator) -> Arguments:
    """The general family, or one time in four the regressions, with a loss in place of a power."""
    is_regression = random.random() < 0.25
    X, y = few_rows(random) if is_regression else rows(random)
    arguments = penalised(random, X, y, (0, 0, 0, 0, 0.4, 0.3, 0.3, 0))
    built_in = [
        svmqp.Huber(10 ** random.uniform(-2, 1)),
        svmqp.Power(float(random.choice([1, 1.5, 3]))),
        svmqp.Exp(10 ** random.uniform(-0.5, 1)),
    ]
    every = [*built_in, *LOSSES]
    F = arguments["penalty"].F if random.random() < 0.5 else None
    arguments["penalty"] = svmqp.General(F, loss=every[random.integers(len(every))], signed=False)
    if is_regression:
        arguments = _regression(random, arguments | {"C": 10 ** random.uniform(-5, 5)})
    return with_kernel(random, arguments)


def signed(random: Generator) -> Arguments:
    """The general family under signed losses; some with sparse weights, or in many classes."""
    kind = random.choice(["plain", "no_intercept", "sparse", "classes"], p=[0.7, 0.1, 0.1, 0.1])
    arguments = penalised(random, *rows(random), (0, 0, 0, 0, 0.4, 0.3, 0.3, 0))
    tau = float(random.choice([0, 1, random.uniform(0, 1)], p=[0.1, 0.1, 0.8]))
    penalty = ["least_squares", "logistic", svmqp.Pinball(tau)][random.integers(3)]
    if random.random() < 0.4:
        built_in = svmqp.Huber(10 ** random.uniform(-2, 1)), svmqp.Power(random.choice([1, 1.5, 3]))
        every = [*built_in, *SIGNED_LOSSES]
        F = arguments["penalty"].F if random.random() < 0.4 and kind != "classes" else None
        penalty = svmqp.General(F, loss=every[random.integers(len(every))], signed=True)
    if kind == "classes":
        arguments = many_classes(random)
        arguments = {key: arguments[key] for key in arguments.keys() - {"nu", "estimator"}}
        return _with_estimator(random, arguments | {"penalty": penalty})
    arguments |= {"penalty": penalty, "fit_intercept": kind != "no_intercept"}
    if kind == "sparse":
        ratio = float(random.choice([1, random.uniform(0.01, 0.99)]))
        return arguments | {"kernel": "linear", "l1_ratio": ratio, "C": 10 ** random.uniform(-4, 4)}
    return with_kernel(random, arguments)


def _with_nu(random: Generator) -> Arguments:
    nu = random.choice([random.uniform(0.02, 1), 0.5, 1.0, 1e-3], p=[0.8, 0.1, 0.05, 0.05])
    return penalised(random, *few_rows(random)) | {"penalty": "l1", "C": 1.0, "nu": float(nu)}


def one_class(random: Generator) -> Arguments:
    arguments = _with_nu(random) | {"task": "one_class", "y": None}
    return with_kernel(random, arguments, (0.25, 0.5, 0.13, 0.06, 0.06))


def nu_svc(random: Generator) -> Arguments:
    """ν is mostly feasible, and now and then the largest that is."""
    arguments = _with_nu(random)
    s, y = arguments["sample_weight"], arguments["y"]
    if random.random() < 0.95:
        arguments["nu"] *= 2 * min(s[y > 0].sum(), s[y < 0].sum()) / s.sum()
    return with_kernel(random, arguments)


def nu_svr(random: Generator) -> Arguments:
    arguments = _with_nu(random) | {"C": 10 ** random.uniform(-4, 4)}
    return with_kernel(random, _regression(random, arguments))


def _either_task(random: Generator, arguments: Arguments) -> Arguments:
    arguments = arguments | {"C": 10 ** random.uniform(-4, 4)}
    return _regression(random, arguments) if random.random() < 0.25 else arguments


def no_intercept(random: Generator) -> Arguments:
    arguments = _either_task(random, penalised(random, *few_rows(random)))
    return with_kernel(random, arguments | {"fit_intercept": False})


def _small_rows(random: Generator) -> tuple[Any, np.ndarray]:
    """For the families that only cvxpy's solvers take."""
    return plain_rows(random, 40) if random.random() < 0.6 else rows(random, (1, 0, 0, 0))


def constraints(random: Generator) -> Arguments:
    """Signs, a box that leaves out w = 0, a band and an equality."""
    arguments = _either_task(random, penalised(random, *_small_rows(random)))
    size = 1 / (arguments["X"].std(axis=0) + 1e-6)
    a = random.standard_normal(len(size)) / size
    choices = [
        [Bounds(0, np.inf)],
        [Bounds(0.1 * size, size)],
        [LinearConstraint(a, -0.1, 0.1)],
        [LinearConstraint(a, 0.3, 0.3)],
        [Bounds(-np.inf, 0), LinearConstraint(a, -0.1, np.inf)],
    ]
    chosen = {"constraints": choices[random.integers(len(choices))]}
    return arguments | chosen | {"kernel": "linear", "fit_intercept": bool(random.random() < 0.8)}


def top_k(random: Generator) -> Arguments:
    arguments = _either_task(random, penalised(random, *_small_rows(random)))
    k = random.choice([1, random.integers(1, len(arguments["y"]) + 3)], p=[0.2, 0.8])
    return with_kernel(random, arguments | {"penalty": svmqp.TopK(int(k))})


def sparse_weights(random: Generator) -> Arguments:
    """An ``l1_ratio`` under every kind of penalty, with constraints and without an intercept."""
    kind = random.choice(["plain", "loss", "constraints", "top_k"], p=[0.7, 0.15, 0.1, 0.05])
    ratio = random.choice([1, random.uniform(0.01, 0.99), 1e-6, 1 - 1e-6], p=[0.5, 0.4, 0.05, 0.05])
    if kind == "constraints":
        return constraints(random) | {"l1_ratio": float(ratio)}
    arguments = _either_task(random, penalised(random, *rows(random)))
    if kind == "loss":
        every = [svmqp.Huber(0.5), *LOSSES]
        arguments["penalty"] = svmqp.General(loss=every[random.integers(len(every))], signed=False)
    if kind == "top_k":
        arguments["penalty"] = svmqp.TopK(int(random.integers(1, len(arguments["y"]) + 3)))
    if random.random() < 0.15:
        arguments["X"] = sp.csr_array(arguments["X"])
    has_intercept = bool(random.random() < 0.85)
    return arguments | {
        "kernel": "linear",
        "l1_ratio": float(ratio),
        "fit_intercept": has_intercept,
    }


def convex(random: Generator) -> Arguments:
    arguments = _either_task(random, penalised(random, *_small_rows(random)))
    penalty = svmqp.Convex(list(CONVEX)[random.integers(len(CONVEX))])
    return with_kernel(random, arguments | {"penalty": penalty, "sample_weight": None})


def cancelling(random: Generator) -> Arguments:
    """A user's F, loss or P whose terms cancel, at a C large enough for that to matter."""
    role, function = (
        random.choice(["F", "loss", "P"], p=[0.4, 0.45, 0.15]),
        Cancelling.drawn(random),
    )
    arguments = penalised(random, *_small_rows(random), (0, 0, 0, 0, 0.4, 0.3, 0.3, 0))
    arguments = _either_task(random, arguments) | {"C": 10 ** random.uniform(-3, 12)}
    if role == "F":
        arguments["penalty"] = svmqp.General(function, random.choice([1, 1, 1.5, 2]))
    elif role == "loss":
        F = arguments["penalty"].F if random.random() < 0.3 else None
        arguments["penalty"] = svmqp.General(F, loss=function, signed=False)
    else:
        arguments |= {"penalty": svmqp.Convex(Summed(function)), "sample_weight": None}
    return with_kernel(random, arguments)


def quantiles(random: Generator) -> Arguments:
    """Regressions that weigh the two sides of the tube differently, some through the estimator."""
    arguments = penalised(random, *few_rows(random)) | {"C": 10 ** random.uniform(-5, 5)}
    kind = random.random()
    if kind < 0.25:
        arguments["penalty"] = svmqp.General(loss=list(LOSSES)[random.integers(len(LOSSES))])
    elif kind < 0.3:
        arguments["penalty"] = svmqp.TopK(int(random.integers(1, len(arguments["y"]) + 3)))
    tail = 10 ** random.uniform(-6, -1) if random.random() < 0.3 else random.uniform(0.05, 0.5)
    arguments["quantile"] = float(random.choice([tail, 1 - tail]))
    arguments = with_kernel(random, _regression(random, arguments))
    return _with_estimator(random, arguments) if random.random() < 0.2 else arguments


def large(random: Generator) -> Arguments:
    """Over 6,000 sparse rows and features, beyond the reach of the dense solvers."""
    n, d = random.integers(6001, 8000, 2)
    X = sp.random_array((n, d), density=8 / d, format="csr", rng=random)
    scores = X @ random.standard_normal(d) + 0.3 * random.standard_normal(n)
    if random.random() < 0.4:  # One raw column beside the words.
        raw = 10 ** random.uniform(0, 4) * (1 + random.random((n, 1)))
        X = sp.hstack([X, sp.csr_array(raw)], format="csr")
    shares = (0, 0.3, 0.2, 0.2, 0.1, 0.1, 0.1, 0)
    arguments = penalised(random, X, np.where(scores > 0, 1, -1), shares)
    arguments |= {"kernel": "linear", "C": 10 ** random.uniform(-3, 0)}
    return arguments | ({"y": scores, "task": "regression"} if random.random() < 0.2 else {})


def estimators(random: Generator) -> Arguments:
    """The other families through the estimators, with up to six classes."""
    plain = [clusters, offsets, sigma, no_intercept, nu_svc, regression, nu_svr, one_class]
    arguments = random.choice(plain, p=[0.2, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1])(random)
    if "task" not in arguments:
        y = arguments["y"]
        arguments["y"] = (y > 0) + 2 * random.integers(random.integers(1, 4), size=len(y))
    return _with_estimator(random, arguments)


def many_classes(random: Generator) -> Arguments:
    """Seven to ten small classes, whose pairs are solved and certified in batches."""
    count, d = random.integers(7, 11), random.integers(1, 7)
    y = random.permutation(np.repeat(np.arange(count), random.integers(1, 12, count)))
    centres = random.choice([0, 1, 4]) * random.standard_normal((count, d))
    X = random.standard_normal((len(y), d)) + centres[y]
    if random.random() < 0.15:
        X = X.round()
    if random.random() < 0.3:
        X *= 10 ** random.uniform(-3, 3, random.choice([1, d]))
    if random.random() < 0.3:
        X += random.choice([-1, 1], d) * 10 ** random.uniform(0, 8)
    arguments = penalised(random, X, y, (0, 0.55, 0.05, 0.25, 0.15, 0, 0, 0))
    arguments["C"] = 10 ** random.uniform(-4, 4)
    if random.random() < 0.15:  # A ν that the most unequal pair can take.
        totals = np.bincount(y, arguments["sample_weight"])
        most = 2 * totals.min() / (totals.min() + totals.max())
        arguments |= {"penalty": "l1", "C": 1.0, "nu": random.uniform(0.5, 1) * most}
    return _with_estimator(random, with_kernel(random, arguments, (0.3, 0.4, 0.15, 0.08, 0.07)))


def estimator_of(arguments: Arguments) -> Any:
    """The estimator for this task, with those of the arguments that it takes."""
    task = arguments.get("task", "classification")
    if "nu" in arguments:
        name = {"classification": "NuSVC", "regression": "NuSVR"}.get(task, "OneClassSVM")
    else:
        name = "SVR" if task == "regression" else "SVM"
    return _with_settings(getattr(svmqp, name)(), arguments)


def _with_settings(model: Any, settings: Arguments) -> Any:
    known = model.get_params()
    return model.set_params(**{key: value for key, value in settings.items() if key in known})


def _with_estimator(random: Generator, arguments: Arguments) -> Arguments:
    model = estimator_of(arguments)
    name = type(model).__name__
    more = {"multi_class": random.choice(["ovo", "ovo", "ovr"]), "decision_function_shape": "ovo"}
    if more["multi_class"] == "ovr" and name == "SVM":
        more["decision_function_shape"] = "ovr"
    if random.random() < 0.2 and name == "SVM":
        more["class_weight"] = "balanced"
    return arguments | {"estimator": _with_settings(model, more)}


#: Each family, and its number of problems in a whole sweep.
FAMILIES: dict[str, tuple[Callable[[Generator], Arguments], int]] = {
    draw.__name__: (draw, count)
    for draw, count in [
        (general, 2000),
        (copies, 600),
        (clusters, 900),
        (offsets, 1000),
        (sigma, 800),
        (losses, 800),
        (signed, 800),
        (regression, 1200),
        (one_class, 550),
        (nu_svc, 550),
        (nu_svr, 550),
        (no_intercept, 550),
        (constraints, 240),
        (top_k, 240),
        (sparse_weights, 600),
        (convex, 100),
        (cancelling, 500),
        (quantiles, 500),
        (large, 20),
        (estimators, 700),
        (many_classes, 100),
    ]
}


def case(family: str, seed: int) -> Arguments:
    return FAMILIES[family][0](np.random.default_rng(seed))
