"""A judged answer to one problem."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from svmqp._certificate.certificate import Certificate, Proof
from svmqp._driver.summary import PairSummary, Summary
from svmqp._exceptions import InputError
from svmqp._kernels.predict import kernel_scores
from svmqp._pickles import public
from svmqp._problem.inputs import checked_rows
from svmqp._problem.problem import Problem

# A slack below this is rounding or the solver's tolerance: the row is on the margin.
_ON_MARGIN = 1e-6


@public
class Status(StrEnum):
    """The certificate's verdict on a run."""

    CERTIFIED = "certified"
    INACCURATE = "inaccurate"
    TIME_LIMIT = "time_limit"
    NOT_SEPARABLE = "not_separable"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"


@public
@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The model, the multipliers and the proof. Vectors follow ``problem.rows``.

    Attributes
    ----------
    problem : Problem
    status : {"certified", "inaccurate", "time_limit"}
    certificate : Certificate
    solver, form : str
        What produced the answer.
    w : ndarray or None
        None for a kernel model, which is Σ β_i K(x_i, ·).
    beta : ndarray
        y·λ, up to the stretch that makes the model feasible.
    b : float
        The classifier is <w, x> − b.
    b_interval : (float, float)
        Every b in it is as good; ``b`` is its middle.
    xi, lam : ndarray
        The slacks, and the multipliers of the margin constraints.
    gamma : ndarray or None
        The multipliers of ξ ≥ 0. None for the hard margin.
    delta : float or None
        The effective C. None for the hard margin.
    margin : float
        The width of the margin, 2/‖w‖.
    history : tuple of (int, float)
        The solver's running estimate of the relative gap, by iteration.
    """

    problem: Problem
    status: Status
    certificate: Certificate
    solver: str
    form: str
    w: np.ndarray | None
    beta: np.ndarray
    b: float
    b_interval: tuple[float, float]
    xi: np.ndarray
    lam: np.ndarray
    gamma: np.ndarray | None
    delta: float | None
    margin: float
    history: tuple[tuple[int, float], ...]
    _margins: np.ndarray

    @property
    def support(self) -> np.ndarray:
        """The positions of the support vectors."""
        return np.flatnonzero(self.beta)

    @property
    def kinds(self) -> np.ndarray:
        """For each support vector, "on_margin", "inside" or "misclassified"."""
        xi = self.xi
        if self.problem.penalty.boxed and self.gamma is not None:
            # A multiplier below its bound puts its row on the margin, whatever slack tol allows.
            xi = np.where((self.gamma > _ON_MARGIN * self.lam) & (xi < 1e-3), 0.0, xi)
        return kinds_of(xi[self.support])

    def decision_function(self, X: Any) -> np.ndarray:
        """f(x) for each row. With a precomputed kernel, X is K(new rows, the caller's rows)."""
        X, problem = checked_rows(X, self.problem.kernel), self.problem
        width = problem.given_rows if problem.kernel.is_precomputed else problem.X.shape[1]
        if X.shape[1] != width:
            raise InputError(f"X has {X.shape[1]} columns, and the problem has {width}.")
        if self.w is not None:
            return X @ self.w - self.b
        support = self.support
        if problem.kernel.is_precomputed:
            return X[:, problem.rows[support]] @ self.beta[support] - self.b
        groups = [(np.arange(len(support)), self.beta[support])]
        return kernel_scores(problem.kernel, problem.X[support], groups, X)[0] - self.b

    def predict(self, X: Any) -> np.ndarray:
        return self.problem.classes[(self.decision_function(X) > 0).astype(int)]

    def summary(self) -> Summary:
        """The bounds, the margin and the support vectors, as text and as a notebook table."""
        problem = self.problem
        return Summary(
            problem.penalty.name, problem.C, str(problem.kernel), (self._pair_summary(),)
        )

    def _pair_summary(self) -> PairSummary:
        kinds, problem = self.kinds, self.problem
        return PairSummary(
            classes=(str(problem.classes[0]), str(problem.classes[1])),
            rows=problem.n,
            status=str(self.status),
            solver=self.solver,
            form=self.form,
            certificate=self.certificate,
            margin=self.margin,
            delta=self.delta,
            b=self.b,
            b_interval=self.b_interval,
            on_margin=int((kinds == "on_margin").sum()),
            inside=int((kinds == "inside").sum()),
            misclassified=int((kinds == "misclassified").sum()),
            history=self.history,
        )

    def __repr__(self) -> str:
        return (
            f"Solution({self.status} by {self.solver}, objective={self.certificate.primal:.10g}, "
            f"relative_gap={self.certificate.relative_gap:.1e})"
        )


def kinds_of(xi: np.ndarray) -> np.ndarray:
    return np.where(xi <= _ON_MARGIN, "on_margin", np.where(xi < 1, "inside", "misclassified"))


def solution_of(
    problem: Problem,
    proof: Proof,
    status: Status,
    solver: str,
    form: str,
    history: tuple[tuple[int, float], ...] = (),
) -> Solution:
    model, lam, delta = proof.model, proof.bound.lam, proof.bound.delta
    xi, linear = np.maximum(1 - model.margins, 0), problem.kernel.is_linear
    gamma = None
    if delta is not None:
        # For σ > 1 the penalty has no slope at ξ = 0, so ξ ≥ 0 needs no multiplier.
        boxed = problem.penalty.boxed
        gamma = np.maximum(delta * problem.weights - lam, 0) if boxed else np.zeros(problem.n)
    return Solution(
        problem=problem,
        status=status,
        certificate=proof.certificate(),
        solver=solver,
        form=form,
        w=model.coefficients if linear else None,
        beta=problem.y * lam if linear else model.coefficients,
        b=model.b,
        b_interval=model.b_interval,
        xi=xi,
        lam=lam,
        gamma=gamma,
        delta=delta,
        margin=2 / math.sqrt(model.expansion.norm) if model.expansion.norm else math.inf,
        history=history,
        _margins=model.margins,
    )
