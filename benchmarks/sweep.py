"""Seeded, awkward problems: does any fit crash, hang or carry a false certificate?

Each fit, certified or not, is held to the second judge. The families take turns, and the table is
printed as it grows, so a run that is stopped still counts.

python -m benchmarks.sweep [--count 10000] [--family NAME ...] [--first 0] [--jobs 2]
"""

from __future__ import annotations

import argparse
import signal
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from flint import arb, ctx
from joblib import Parallel, delayed

import svmqp
from benchmarks.families import FAMILIES, Arguments, case
from benchmarks.own_penalties import own_F, own_F_penalty, own_P_penalty
from svmqp._audit.claims import estimator_claims, solution_claim, terms_of
from svmqp._audit.verify import training_data
from svmqp._certificate.verify.bounds import Claim, above, enclose, objective
from svmqp._certificate.verify.products import balls
from svmqp._problem.svc_layout import SVCLayout

TOL, TIME_LIMIT = 1e-6, 5.0
GRACE = 30.0  # A fit that ends this many seconds after its time limit counts as a hang.
SINGLE_ROWS = 8
FAULTS = ("crash", "hang", "false certificate", "silent")
EXPECTED_ERRORS = {
    svmqp.NotSeparableError: "not separable",
    svmqp.InputError: "refused",
    svmqp.SolverFailure: "no model",
}
UNSOLVABLE = ("not separable", "refused")


@dataclass(frozen=True)
class Result:
    family: str
    seed: int
    kernel: str
    outcome: str
    detail: str = ""
    seconds: float = 0.0  # of the fit
    cpu_seconds: float = 0.0  # of the fit and its check


@dataclass(frozen=True, eq=False)
class Fitted:
    """One binary problem of a fit: what it claims, and how it scores rows of the data."""

    claim: Claim
    certificate: svmqp.Certificate
    X: Any
    scores: Callable[[Any], np.ndarray]
    keeps_lam: bool


def trial(family: str, seed: int, solver: str = "auto", time_limit: float = TIME_LIMIT) -> Result:
    cpu, began, arguments = time.process_time(), time.perf_counter(), case(family, seed)
    kernel = arguments["kernel"] if isinstance(arguments["kernel"], str) else "callable"
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("error")
            warnings.simplefilter("always", svmqp.UncertifiedWarning)
            fit = fit_estimator if "estimator" in arguments else fit_problem
            parts = fit(arguments, solver, time_limit)
            seconds = time.perf_counter() - began
            fault = next((fault for part in parts for fault in false_bounds(part)), "")
    except Exception as error:
        kinds = (word for kind, word in EXPECTED_ERRORS.items() if isinstance(error, kind))
        outcome, seconds, detail = next(kinds, "crash"), time.perf_counter() - began, repr(error)
    else:
        detail = fault or (str(caught[0].message) if caught else "")
        if all(part.certificate.relative_gap <= TOL for part in parts):
            outcome = "certified"
        else:
            outcome = "silent" if not caught else "time limit" if seconds > time_limit else "warned"
        outcome = "false certificate" if fault else outcome
    outcome = "hang" if seconds > time_limit + GRACE else outcome
    return Result(family, seed, kernel, outcome, detail, seconds, time.process_time() - cpu)


def fit_problem(arguments: Arguments, solver: str, time_limit: float) -> list[Fitted]:
    problem = svmqp.Problem(**arguments)
    solution = svmqp.solve(problem, solver, tol=TOL, time_limit=time_limit)
    claim = _in_closed_form(solution_claim(solution), arguments, solution.delta)
    return [Fitted(claim, solution.certificate, arguments["X"], solution.decision_function, True)]


def fit_estimator(arguments: Arguments, solver: str, time_limit: float) -> list[Fitted]:
    data = X, _, _ = arguments["X"], arguments["y"], arguments["sample_weight"]
    model = arguments["estimator"].set_params(solver=solver, tol=TOL, time_limit=time_limit)
    rows, layout = training_data(model.fit(*data), *data), SVCLayout.of(model)
    method = getattr(model, "decision_function", model.predict)

    def scores(number: int, X: Any) -> np.ndarray:
        return layout.sign * method(X).reshape(X.shape[0], -1)[:, number]

    claims = estimator_claims(model, terms_of(model, X), rows)
    return [
        Fitted(claim, certificate, X[layout.members(k, rows.codes)], partial(scores, k), False)
        for k, (claim, certificate) in enumerate(zip(claims, model.certificates_, strict=True))
    ]


def false_bounds(fitted: Fitted) -> Iterator[str]:
    """Each way in which a certificate claims more than ball arithmetic proves."""
    claim, claimed, proven = fitted.claim, fitted.certificate, enclose(fitted.claim)
    # Without the fit's own λ, a lower bound can be refuted only by a model below it.
    if not claimed.dual <= (lower := proven.dual if fitted.keeps_lam else proven.primal):
        yield f"claims the lower bound {claimed.dual!r}, and has {lower!r}"
    if not claimed.primal >= proven.primal:
        yield f"claims the objective {claimed.primal!r}, and has {proven.primal!r}"
    # The quotient is rounded to the nearest, three times. Above one it no longer grows with the
    # bounds, and at w = 0 it may be 0/0, which no ball around an irrational P(0) can show.
    gap = min(proven.relative_gap, 1) if fitted.keeps_lam and proven.norm != 0 else 0
    if not claimed.relative_gap * (1 + 2.0**-51) >= gap:
        yield f"claims the gap {claimed.relative_gap!r}, and has {proven.relative_gap!r}"
    # The scores as they are returned: in one call, and then a few support vectors on their own.
    together = fitted.scores(fitted.X)
    alone, support = together.copy(), np.flatnonzero(claim.lam) % len(together)
    for row in np.random.default_rng(0).permutation(support)[
        : SINGLE_ROWS if fitted.keeps_lam else 2
    ]:
        alone[row] = fitted.scores(fitted.X[[row]])[0]
    calls = {"all rows": together} | ({} if (alone == together).all() else {"single rows": alone})
    for how, scores in calls.items():
        with ctx.workprec(proven.bits):
            seen = above(objective(claim, _decisions(claim, balls(scores)), proven.norm))
        if not claimed.primal >= seen:
            yield f"claims the objective {claimed.primal!r}, and the scores of {how} give {seen!r}"


def _decisions(claim: Claim, scores: np.ndarray) -> np.ndarray:
    """<w, x> − b, from scores that one class has lowered by ρ, and ν-SVC has divided by it."""
    if claim.r is None or len(claim.y) > len(scores):
        return scores
    return scores * arb(claim.rho) if claim.has_intercept else scores + arb(claim.rho)


def _in_closed_form(claim: Claim, arguments: Arguments, delta: float) -> Claim:
    given, C = arguments["penalty"], arguments["C"]
    if getattr(given, "F", None) is own_F:
        return replace(claim, penalty=partial(own_F_penalty, claim, float(given.sigma), C, delta))
    if hasattr(given, "P"):
        return replace(claim, penalty=partial(own_P_penalty, claim, given.P, C))
    return claim


def schedule(families: list[str], count: int, first: int) -> list[tuple[str, int]]:
    """``count`` problems in the families' proportions, mixed evenly."""
    total = sum(FAMILIES[name][1] for name in families)
    sizes = {name: max(round(count * FAMILIES[name][1] / total), 1) for name in families}
    turns = [(i / size, name, first + i) for name, size in sizes.items() for i in range(size)]
    return [(name, seed) for _, name, seed in sorted(turns)]


def report(results: list[Result]) -> None:
    groups = defaultdict(list)
    for each in sorted(results, key=lambda each: list(FAMILIES).index(each.family)):
        kind = "linear" if each.kernel == "linear" else "kernels"
        groups[f"general, {kind}" if each.family == "general" else each.family].append(each)
    print(f"\n{'family':17} problems  certified  CPU s  other outcomes")
    for name, group in groups.items():
        counts = Counter(each.outcome for each in group)
        share = counts.pop("certified", 0) / max(
            len(group) - sum(map(counts.__getitem__, UNSOLVABLE)), 1
        )
        cpu = sum(each.cpu_seconds for each in group)
        others = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        print(f"{name:17} {len(group):8}  {share:9.1%}  {cpu:5.0f}  {others}")
    faults = [f"{each.family} {each.seed}" for each in results if each.outcome in FAULTS]
    print(f"{len(results)} problems, {len(faults)} faults. {', '.join(faults[:20])}\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--first", type=int, default=0, help="each family's first seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--solver", default="auto")
    parser.add_argument("--time-limit", type=float, default=TIME_LIMIT, help="seconds for a fit")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run = delayed(partial(trial, solver=options.solver, time_limit=options.time_limit))
    tasks = (run(*turn) for turn in schedule(options.family, options.count, options.first))
    results: list[Result] = []
    try:
        for each in Parallel(options.jobs, return_as="generator_unordered")(tasks):
            results.append(each)
            if each.outcome not in ("certified", "not separable"):
                print(
                    each.family, each.seed, each.kernel, each.outcome, each.detail[:150], flush=True
                )
            if len(results) % 1000 == 0:
                report(results)
    finally:
        if len(results) % 1000:
            report(results)
    return int(any(result.outcome in FAULTS for result in results))


if __name__ == "__main__":
    # By its own name, so that workers import it. Ball arithmetic's ufuncs cannot be pickled.
    from benchmarks import sweep

    raise SystemExit(sweep.main())
