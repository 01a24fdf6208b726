"""Fit one of the sweep's problems, and hold what its certificate claims to ball arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any
from unittest import mock

import numpy as np
from flint import arb, ctx

import svmqp
from benchmarks.sweep.families import Arguments
from benchmarks.sweep.own_penalties import general_penalty, own_P_penalty
from svmqp._audit.claims import estimator_claims, solution_claim, terms_of
from svmqp._audit.training_data import training_rows
from svmqp._store.reading import read_fitted
from svmqp._training import subproblems
from svmqp._verify.bounds import ModelClaim, above, enclose, objective
from svmqp._verify.products import balls

TOL = 1e-6
BATCH = "batch"
# The certificate's bound is for λ less a few roundings. Where λ lies on a kink of the conjugate,
# such as the slope of a kinked loss, that point can be better than λ itself.
_SHRUNK = 1 - 2.0**-50


@dataclass(frozen=True, eq=False)
class Fitted:
    """One binary problem of a fit: what it claims, and how it scores rows of the data."""

    claim: ModelClaim
    certificate: svmqp.Certificate
    X: Any
    scores: Callable[[Any], np.ndarray]
    keeps_lam: bool
    route: str
    single_rows: int  # How many support vectors to score in calls of their own.
    #: A gap that leaves out a large P(0) rests on the dual point with δ = C·F′(0).
    at_least_delta: ModelClaim | None = None


def fit_problem(arguments: Arguments, solver: str, time_limit: float) -> list[Fitted]:
    problem = svmqp.Problem(**arguments)
    solution = svmqp.solve(problem, solver, tol=TOL, time_limit=time_limit)
    claim, at_least_delta = solution_claim(solution), None
    if problem.penalty.has_delta and problem.baseline:
        at_least_delta = _in_closed_form(claim, arguments, problem.C * problem.penalty.F.slope(0.0))
    fitted = Fitted(
        claim=_in_closed_form(claim, arguments, solution.delta),
        certificate=solution.certificate,
        X=arguments["X"],
        scores=solution.decision_function,
        keeps_lam=True,
        route=solution.solver,
        single_rows=8,
        at_least_delta=at_least_delta,
    )
    return [fitted]


def fit_estimator(arguments: Arguments, solver: str, time_limit: float) -> list[Fitted]:
    data = X, _, _ = arguments["X"], arguments["y"], arguments["sample_weight"]
    model = arguments["estimator"].set_params(solver=solver, tol=TOL, time_limit=time_limit)
    solved_alone = _fit_and_watch(model, data)
    read = read_fitted(model)
    rows, layout = training_rows(read, *data), read.model.layout
    method = getattr(model, "decision_function", model.predict)
    all_scores = method(X).reshape(X.shape[0], -1)

    def scores(number: int, members: np.ndarray, some: Any) -> np.ndarray:
        if some.shape[0] == len(members):
            return layout.sign * all_scores[members, number]
        return layout.sign * method(some).reshape(some.shape[0], -1)[:, number]

    fits = []
    for number, claim in enumerate(estimator_claims(read, terms_of(read), rows)):
        certificate, members = model.certificates_[number], layout.members(number, rows.codes)
        route = solved_alone.get((certificate.primal, certificate.dual), BATCH)
        fitted = Fitted(
            claim=claim,
            certificate=certificate,
            X=X[members],
            scores=partial(scores, number, members),
            # A batch neither repairs λ nor rescales the model, so its coefficients are y·λ.
            keeps_lam=route == BATCH and "nu" not in arguments,
            route=route,
            single_rows=2 if number < 15 else 0,
        )
        fits.append(fitted)
    return fits


def _fit_and_watch(model: Any, data: tuple) -> dict[tuple[float, float], str]:
    """The solver of each problem that was solved alone, by its bounds. The rest were batched."""
    solvers, run_routes = {}, subproblems.run_routes

    def watched(*arguments: Any, **settings: Any) -> Any:
        outcome = run_routes(*arguments, **settings)
        certificate = outcome.solution.certificate
        solvers[certificate.primal, certificate.dual] = outcome.solution.solver
        return outcome

    with mock.patch.object(subproblems, "run_routes", watched):
        model.fit(*data)
    return solvers


def false_bounds(fitted: Fitted) -> Iterator[str]:
    """Each way in which a certificate claims more than ball arithmetic proves."""
    claim, claimed, proven = fitted.claim, fitted.certificate, enclose(fitted.claim)
    if claimed.dual > proven.dual and claim.r is None:
        proven = max(
            proven, enclose(replace(claim, lam=claim.lam * _SHRUNK)), key=attrgetter("dual")
        )
    # Without the fit's own λ, a lower bound can be refuted only by a model below it.
    lower = proven.dual if fitted.keeps_lam else proven.primal
    if not claimed.dual <= lower:
        yield f"claims the lower bound {claimed.dual!r}, and has {lower!r}"
    if not claimed.primal >= proven.primal:
        yield f"claims the objective {claimed.primal!r}, and has {proven.primal!r}"
    # The quotient is rounded to the nearest, three times. Above one it no longer grows with the
    # bounds, and at w = 0 it may be 0/0, which no ball around an irrational P(0) can show.
    gap = min(proven.relative_gap, 1) if fitted.keeps_lam and proven.norm != 0 else 0
    if claimed.relative_gap < gap and fitted.at_least_delta:
        gap = min(gap, enclose(fitted.at_least_delta).relative_gap)
    if not claimed.relative_gap * (1 + 2.0**-51) >= gap:
        yield f"claims the gap {claimed.relative_gap!r}, and has {proven.relative_gap!r}"
    # The scores as they are returned: in one call, and then a few support vectors on their own.
    together = fitted.scores(fitted.X)
    alone, support = together.copy(), np.flatnonzero(claim.lam) % len(together)
    for row in np.random.default_rng(0).permutation(support)[: fitted.single_rows]:
        alone[row] = fitted.scores(fitted.X[[row]])[0]
    calls = {"all rows": together}
    if (alone != together).any():
        calls["single rows"] = alone
    for how, scores in calls.items():
        with ctx.workprec(proven.bits):
            seen = above(objective(claim, _decisions(claim, balls(scores)), proven.norm))
        if not claimed.primal >= seen:
            yield f"claims the objective {claimed.primal!r}, and the scores of {how} give {seen!r}"


def _decisions(claim: ModelClaim, scores: np.ndarray) -> np.ndarray:
    """<w, x> − b, from scores that one class has lowered by ρ, and ν-SVC has divided by it."""
    if claim.r is None or len(claim.y) > len(scores):
        return scores
    return scores * arb(claim.rho) if claim.has_intercept else scores + arb(claim.rho)


def _in_closed_form(claim: ModelClaim, arguments: Arguments, delta: float) -> ModelClaim:
    given, C = arguments["penalty"], arguments["C"]
    if isinstance(given, svmqp.General) and (callable(given.F) or callable(given.loss)):
        return replace(claim, penalty=partial(general_penalty, claim, given, C, delta))
    if hasattr(given, "P"):
        return replace(claim, penalty=partial(own_P_penalty, claim, given.P, C))
    return claim
