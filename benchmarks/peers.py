"""Large certified fits against other tools' uncertified ones.

    python -m benchmarks.peers [--data FOLDER] [--only linear rbf ...] [--match magic04]

A ratio is the peer's time over svmqp's. *Excess* is how far the peer's objective lies above the
proven optimum, as a share of it. scikit-learn-intelex, the ``peers`` extra, is used if installed.
"""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from sklearn import svm

import svmqp
from benchmarks import harness, workloads
from benchmarks.harness import Table, in_turns, power_of_ten
from benchmarks.workloads import GROUPS, Work

CLARABEL_ENTRIES = 2_000_000

Peer = Callable[[Work, Any, np.ndarray], Any]


def twin(work: Work, X: Any, y: np.ndarray) -> Any:
    """scikit-learn's class of the same name. That of ``SVM`` is ``SVC``."""
    return work.estimator(getattr(svm, work.model, svm.SVC)).fit(X, y)


def intelex(work: Work, X: Any, y: np.ndarray) -> Any:
    from sklearnex.svm import SVC

    return work.estimator(SVC).fit(X, y)


def liblinear(work: Work, X: Any, y: np.ndarray) -> svmqp.Point:
    model = svm.LinearSVC(loss="hinge", C=work.settings["C"], random_state=0).fit(X, y)
    return svmqp.Point(w=model.coef_, b=-model.intercept_[0])


def clarabel(work: Work, X: Any, y: np.ndarray) -> svmqp.Point:
    """The problem as anyone would write it in cvxpy."""
    w, b, signs = cp.Variable(X.shape[1]), cp.Variable(), np.where(y == y.max(), 1.0, -1.0)
    slack = cp.sum(cp.pos(1 - cp.multiply(signs, X @ w - b)))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + work.settings["C"] * slack)).solve("CLARABEL")
    return svmqp.Point(w=w.value, b=b.value)


def peers_of(group: str) -> dict[str, Peer]:
    if group == "linear":
        return {"`LinearSVC`": liblinear, "Clarabel": clarabel}
    if group == "wide":
        return {"`LinearSVC`": liblinear}
    if group == "rbf" and importlib.util.find_spec("sklearnex"):
        return {"`SVC`": twin, "intelex": intelex}
    return {"scikit-learn": twin}


def excess(work: Work, X: Any, y: np.ndarray, ours: Any, theirs: Any) -> float:
    if work.model == "LinearSVC":
        return _squared_hinge_excess(X, y, ours, theirs)
    problem = svmqp.Problem(X, y, **work.settings)
    if not isinstance(theirs, svmqp.Point):
        beta = np.zeros(len(y))
        beta[theirs.support_] = sp.csr_array(theirs.dual_coef_).toarray().ravel()
        theirs = svmqp.Point(beta=beta, b=-theirs.intercept_[0])
    return svmqp.certify(problem, theirs).primal / ours.certificate_.dual - 1


def _squared_hinge_excess(X: Any, y: np.ndarray, ours: Any, theirs: svm.LinearSVC) -> float:
    """In the worst of the classes against the rest."""
    positives = theirs.classes_[-len(theirs.coef_) :]
    signs = np.where(y[:, None] == positives, 1.0, -1.0)
    slacks = np.maximum(1 - signs * (X @ theirs.coef_.T + theirs.intercept_), 0)
    squares = (theirs.coef_**2).sum(axis=1) + theirs.intercept_**2
    objectives = squares / 2 + (slacks**2).sum(axis=0)
    return float(np.max(objectives / [each.dual for each in ours.certificates_]) - 1)


def against_peers(title: str, works: list[Work], peers: dict[str, Peer]) -> None:
    has_excess = all(work.model in ("SVM", "LinearSVC") for work in works)
    heads = ["data", "svmqp s", "gap"]
    for name in peers:
        heads += [f"{name} s", "ratio", "excess"] if has_excess else [f"{name} s", "ratio"]
    if len(peers) > 1:
        heads.append("ratio to the faster")
    with Table(title, heads) as table:
        for work in works:
            X, y = work.make()
            calls = {name: partial(peer, work, X, y) for name, peer in peers.items()}
            if X.size > CLARABEL_ENTRIES:
                calls.pop("Clarabel", None)
            times = in_turns({"svmqp": partial(work.estimator().fit, X, y), **calls})
            ours = times.pop("svmqp")
            cells = [work.name, ours, power_of_ten(ours.result.certificate_.relative_gap)]
            for name in peers:
                if name not in times:
                    cells += ["not run", "", ""]
                    continue
                cells += [times[name], times[name].over(ours)]
                if has_excess:
                    cells.append(power_of_ten(excess(work, X, y, ours.result, times[name].result)))
            if len(peers) > 1:
                cells.append(min(theirs.over(ours) for theirs in times.values()))
            table.row(*cells)


def against_slow_peer(title: str, works: list[Work], patience: float) -> None:
    with Table(title, ["data", "svmqp s", "gap", "scikit-learn s", "ratio"]) as table:
        for work in works:
            X, y = work.make()
            ours = harness.timed(partial(work.estimator().fit, X, y))
            theirs = harness.timed_within(partial(twin, work, X, y), patience)
            gap = power_of_ten(ours.result.certificate_.relative_gap)
            table.row(work.name, ours, gap, theirs, theirs.over(ours))


def main() -> None:
    flags = harness.Flags(__doc__, GROUPS)
    flags.add_argument(
        "--patience", type=float, default=20, help="seconds for SVC at a large C, or inf"
    )
    options = flags.options()
    harness.require_certificates()
    workloads.warm_up()
    small = next(workloads.warm_ups())
    for name in options.only:
        group, peers = GROUPS[name], peers_of(name)
        works = [work for work in group.works(options.data) if options.wants(work.name)]
        for peer in peers.values():  # This loads its libraries.
            peer(small, *small.make())
        if name == "large-C":
            against_slow_peer(group.title, works, options.patience)
        else:
            against_peers(group.title, works, peers)


if __name__ == "__main__":
    main()
