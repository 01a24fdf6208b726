"""Whole certified fits against other tools' uncertified ones, as ratios from one run.

    python -m benchmarks.peers [--data FOLDER] [--only linear rbf ...] [--match magic04]

Without ``--data`` the rows are generated. scikit-learn-intelex is the ``peers`` extra.
``benchmarks.release`` times the same fits against another version of svmqp.
"""

from __future__ import annotations

import argparse
import importlib.util
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM

import svmqp
from benchmarks import workloads
from benchmarks.workloads import Work

CACHE_SIZE = 2000
# Short fits are repeated, in turns with their peers', until this many seconds have gone into each.
ENOUGH_SECONDS, MOST_REPEATS = 4.0, 7
CLARABEL_ENTRIES = 2_000_000
NU = 0.2

Fit = Callable[[Any, np.ndarray, dict[str, Any]], Any]


def ours(X: Any, y: np.ndarray, settings: dict[str, Any]) -> Any:
    return svmqp.SVM(**settings, cache_size=CACHE_SIZE).fit(X, y)


def svc(X: Any, y: np.ndarray, settings: dict[str, Any]) -> Any:
    return SVC(**settings, cache_size=CACHE_SIZE).fit(X, y)


def intelex(X: Any, y: np.ndarray, settings: dict[str, Any]) -> Any:
    from sklearnex.svm import SVC

    return SVC(**settings, cache_size=CACHE_SIZE).fit(X, y)


def linear_svc(X: Any, y: np.ndarray, settings: dict[str, Any]) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LinearSVC(loss="hinge", C=settings["C"], random_state=0).fit(X, y)
    return svmqp.Point(w=model.coef_, b=-model.intercept_[0])


def clarabel(X: Any, y: np.ndarray, settings: dict[str, Any]) -> Any:
    """The problem as anyone would write it in cvxpy."""
    w, b, signs = cp.Variable(X.shape[1]), cp.Variable(), np.where(y == y.max(), 1.0, -1.0)
    slack = cp.sum(cp.pos(1 - cp.multiply(signs, X @ w - b)))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + settings["C"] * slack)).solve("CLARABEL")
    return svmqp.Point(w=w.value, b=b.value)


def timed(calls: dict[str, Callable[[], Any]]) -> tuple[dict[str, float], dict[str, Any]]:
    """The median seconds of each call, and its result."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    results = {}
    for _ in range(MOST_REPEATS):
        for name, call in calls.items():
            if sum(seconds[name]) < ENOUGH_SECONDS:
                began = time.perf_counter()
                results[name] = call()
                seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(each) for name, each in seconds.items()}, results


def excess(problem: svmqp.Problem, model: Any, optimum: float) -> float:
    """How far a peer's objective is above the proven lower bound, relatively."""
    if not isinstance(model, svmqp.Point):
        beta, coefficients = np.zeros(problem.n), model.dual_coef_
        beta[model.support_] = getattr(coefficients, "toarray", lambda: coefficients)().ravel()
        model = svmqp.Point(beta=beta, b=-model.intercept_[0])
    return svmqp.certify(problem, model).primal / optimum - 1


def table(title: str, heads: Sequence[str]) -> None:
    print(f"\n{title}\n")
    line(heads)
    line(["---"] * len(heads))


def line(cells: Sequence[Any]) -> None:
    texts = [f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def means(ratios: dict[str, list[float]]) -> None:
    print()
    for name, each in ratios.items():
        if each:
            spread = f"from {min(each):.3g} to {max(each):.3g}"
            print(f"{name}: geometric mean {statistics.geometric_mean(each):.3g}, {spread}")


def against(title: str, works: list[Work], peers: dict[str, Fit]) -> None:
    heads = [head for name in peers for head in (f"{name} s", "ratio", "excess")]
    table(title, ["data", "svmqp s", "gap", *heads])
    ratios: dict[str, list[float]] = {name: [] for name in [*peers, "the faster peer"]}
    for work in works:
        X, y = work.make()
        fits = {"svmqp": ours, **peers}
        if X.size > CLARABEL_ENTRIES:
            fits.pop("Clarabel", None)
        seconds, models = timed({name: partial(fits[name], X, y, work.settings) for name in fits})
        own, proof = seconds.pop("svmqp"), models["svmqp"].certificate_
        cells = [work.name, own, f"{proof.relative_gap:.0e}"]
        for name in peers:
            if name not in seconds:
                cells += ["not run", "", ""]
                continue
            above = excess(svmqp.Problem(X, y, **work.settings), models[name], proof.dual)
            ratios[name].append(seconds[name] / own)
            cells += [seconds[name], ratios[name][-1], f"{above:.0e}"]
        if len(peers) > 1:
            ratios["the faster peer"].append(min(seconds.values()) / own)
        line(cells)
    means(ratios)


def fits_alone(title: str, works: list[Work], own: type, peer: type, **changes: Any) -> None:
    """Our estimator against scikit-learn's of the same arguments. A change to None drops one."""
    table(title, ["data", "svmqp s", "gap", f"{peer.__name__} s", "ratio"])
    ratios = []
    for work in works:
        X, y = work.make()
        settings = work.settings | changes | {"cache_size": CACHE_SIZE}
        settings = {name: value for name, value in settings.items() if value is not None}
        fits = {"svmqp": own(**settings).fit, "peer": peer(**settings).fit}
        seconds, models = timed({name: partial(fit, X, y) for name, fit in fits.items()})
        ratios.append(seconds["peer"] / seconds["svmqp"])
        gap = f"{models['svmqp'].certificate_.relative_gap:.0e}"
        line([work.name, seconds["svmqp"], gap, seconds["peer"], ratios[-1]])
    means({peer.__name__: ratios})


def fit_and_predict(works: list[Work]) -> None:
    table("Many classes: fit, then predict every row", ["data", "svmqp s", "SVC s", "ratio"])
    for work in works:
        X, y = work.make()

        def both(fit: Fit, X: Any = X, y: np.ndarray = y, work: Work = work) -> np.ndarray:
            return fit(X, y, work.settings).predict(X)

        seconds, _ = timed({"svmqp": partial(both, ours), "SVC": partial(both, svc)})
        line([work.name, *seconds.values(), seconds["SVC"] / seconds["svmqp"]])


def penalties(works: list[Work]) -> None:
    """The squared sum gets the C at which δ is L1's C, so that both have one solution."""
    table("Time over L1's", ["data", "kernel", "L1 s", "squared sum", "σ = 1.5"])
    ratios: dict[str, list[float]] = {"squared sum": [], "σ = 1.5": []}
    for work in works:
        X, y = work.make()
        slack = svmqp.solve(svmqp.Problem(X, y, **work.settings)).xi.sum()
        changes = {
            "L1": {},
            "squared sum": {"penalty": "squared_sum", "C": work.C / max(slack, 1e-3)},
            "σ = 1.5": {"penalty": svmqp.General(sigma=1.5)},
        }
        seconds, _ = timed({k: partial(ours, X, y, work.settings | v) for k, v in changes.items()})
        for name, each in ratios.items():
            each.append(seconds[name] / seconds["L1"])
        line([work.name, work.settings["kernel"], seconds["L1"], *(r[-1] for r in ratios.values())])
    means(ratios)


def paths(works: list[Work]) -> None:
    table("20 values of C, from 0.1 to 100", ["data", "path s", "20 fits s", "ratio"])
    Cs, ratios = np.geomspace(0.1, 100, 20), []

    def apart(problem: svmqp.Problem) -> None:
        for C in Cs:
            svmqp.solve(problem.replace(C=C), cache_size=CACHE_SIZE)

    for work in works:
        problem = svmqp.Problem(*work.make(), **work.settings)
        along = partial(svmqp.path, problem, Cs, cache_size=CACHE_SIZE)
        seconds, _ = timed({"path": along, "apart": partial(apart, problem)})
        ratios.append(seconds["apart"] / seconds["path"])
        line([work.name, *seconds.values(), ratios[-1]])
    means({"path": ratios})


def warm_up(kernel_peers: dict[str, Fit]) -> None:
    """Load every library and compiled loop. ``benchmarks.footprint`` times this cost."""
    ours(*workloads.clusters(500, 5), {"C": 1.0, "kernel": "rbf"})
    X, y = workloads.clusters(3100, 5)
    for fit in (ours, *kernel_peers.values()):
        fit(X, y, {"C": 1.0, "kernel": "rbf"})
    ours(X, y, {"C": 1e4, "kernel": "rbf"})
    for kernel in ("linear", "rbf"):
        ours(*workloads.embeddings(20, 30, 10, 1.0), {"C": 1.0, "kernel": kernel})
    for fit in (ours, linear_svc, clarabel):
        fit(X, y, {"C": 1.0})
    for width, kernel in ((300, "linear"), (300, "rbf"), (5000, "linear")):
        ours(*workloads.text(3100, width, 20), {"C": 1.0, "kernel": kernel})


def main() -> None:
    parts = ("linear", "rbf", "text", "multiclass", "penalties", "path")
    parts += ("large-C", "hard-linear", "many-classes", "regression", "many-free", "one-class")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of a9a.gz, magic04.gz and the rest")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--match", nargs="+", default=[""], help="only data with such a name")
    options = parser.parse_args()
    warnings.simplefilter("error", svmqp.UncertifiedWarning)

    def chosen(group: Callable[[Path | None], list[Work]]) -> list[Work]:
        return [each for each in group(options.data) if any(m in each.name for m in options.match)]

    kernel_peers: dict[str, Fit] = {"SVC": svc}
    if importlib.util.find_spec("sklearnex"):
        kernel_peers["intelex"] = intelex
    warm_up(kernel_peers)
    linear, rbf = chosen(workloads.linear), chosen(workloads.rbf)
    if "linear" in options.only:
        against("Linear", linear, {"LinearSVC": linear_svc, "Clarabel": clarabel})
    if "rbf" in options.only:
        against("RBF", rbf, kernel_peers)
    if "text" in options.only:
        against("Sparse text", chosen(workloads.sparse_text), {"LinearSVC": linear_svc})
    if "multiclass" in options.only:
        fit_and_predict(chosen(workloads.multiclass))
    if "penalties" in options.only:
        penalties(linear)
        penalties(rbf)
    if "path" in options.only:
        paths(rbf)
    if "large-C" in options.only:
        fits_alone("RBF at a large C", chosen(workloads.large_C), svmqp.SVC, SVC)
    if "hard-linear" in options.only:
        against("Hard linear problems", chosen(workloads.hard_linear), {"LinearSVC": linear_svc})
    if "many-classes" in options.only:
        fits_alone("Many small classes", chosen(workloads.many_classes), svmqp.SVC, SVC)
    if "regression" in options.only:
        fits_alone("RBF regression", chosen(workloads.regression), svmqp.SVR, SVR)
    if "many-free" in options.only:
        fits_alone("Many free support vectors", chosen(workloads.many_free), svmqp.SVR, SVR)
    if "one-class" in options.only:
        works = chosen(workloads.one_class)
        fits_alone("RBF, one class", works, svmqp.OneClassSVM, OneClassSVM, C=None, nu=NU)


if __name__ == "__main__":
    main()
