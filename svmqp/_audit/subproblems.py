"""A fitted model of any library, as points in the binary problems that it set out to solve."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from svmqp._audit.support import other_data
from svmqp._audit.training_data import TrainingRows
from svmqp._certificate.certificate import Proof, prove_as_given
from svmqp._certificate.point import Point
from svmqp._driver.restatements.monomials import on_monomials
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, with_cache
from svmqp._kernels.empty_columns import few_used_columns
from svmqp._model.svc_layout import versus
from svmqp._problem.derived import on_columns
from svmqp._problem.problem import Problem
from svmqp._store.fitted import Fitted
from svmqp._training.training_set import TrainingSet, training_set

#: Relative. Some builds of LIBSVM hold C in single precision.
SAME_C = 1e-6


@dataclass(frozen=True, eq=False)
class Subproblem:
    """A binary problem, and the model as a point in it, or its ``objective`` if it is none."""

    sides: tuple[str, ...]  # The negative and the positive class, if there are classes.
    problem: Problem
    point: Point
    objective: float | None = None

    @property
    def name(self) -> str:
        return versus(self.sides) or self.problem.task

    def proof(self, tol: float) -> Proof:
        """What the model's own numbers prove. A polynomial's w is on its monomials."""
        problem = with_cache(self.problem, DEFAULT_CACHE_SIZE)
        if self.point.w is not None and not problem.kernel.is_linear:
            problem = on_monomials(problem) or problem
        return prove_as_given(problem, self.point, tol)


def subproblems(fitted: Fitted, rows: TrainingRows) -> list[Subproblem]:
    """One for each of the model's intercepts."""
    settings = replace(fitted.settings, class_weight=dict(enumerate(rows.class_weight)))
    y = rows.codes if rows.targets is None else rows.targets
    data = training_set(settings, rows.X, y, rows.sample_weight, tuple(map(str, rows.classes)))
    parts = [_part(fitted, data, rows.support, k) for k in range(len(fitted.model.intercept))]
    if fitted.given_rows is not None:
        _check_multipliers(parts)
    if reads_wrong_columns(fitted, rows):
        return [_as_it_predicts(part, data, rows.support, fitted.model.support) for part in parts]
    return parts


def reads_wrong_columns(fitted: Fitted, rows: TrainingRows) -> bool:
    """Whether scikit-learn has dropped rows, and looks up the kernel by the numbers that remain."""
    if fitted.given_rows is None or fitted.model.kernel.has_formula:
        return False
    return not np.array_equal(rows.support, fitted.model.support)


def _part(fitted: Fitted, data: TrainingSet, support: np.ndarray, number: int) -> Subproblem:
    model, problem = fitted.model, data.problem(number)
    own, values = model.beta(number)
    beta = np.bincount(support[own], values, len(data.y))[problem.rows]
    rho = _rho(fitted, problem, number, beta)
    level = rho or 1.0  # A ν-classifier has been divided by its ρ.
    w = level * model.w(number) if model.has_w[number] else None
    b = -level * model.layout.sign * float(model.intercept[number])
    if fitted.settings.bias and w is not None:  # LIBLINEAR's intercept is one more weight.
        w = np.append(w, -b / fitted.settings.bias)
        b = 0.0
    mu = None
    if problem.constraints and fitted.estimator is not None and fitted.estimator.mu_ is not None:
        mu = fitted.estimator.mu_[number]
    point = Point(
        w=w,
        beta=level * beta,
        b=b,
        lam=problem.penalty.clipped(problem.y * problem.unfold(level * beta)),
        rho=rho,
        mu=mu,
    )
    return Subproblem(data.sides(number), *_on_used_columns(problem, point))


def _on_used_columns(problem: Problem, point: Point) -> tuple[Problem, Point]:
    """All the parts are held at once, so none may be as wide as hashed text."""
    columns = few_used_columns(problem.X) if problem.linear and not problem.constraints else None
    if columns is None:
        return problem, point
    if point.w is not None:
        columns = np.union1d(columns, np.flatnonzero(point.w != 0))
        point = replace(point, w=point.w[columns])
    return on_columns(problem, columns), point


def _rho(fitted: Fitted, problem: Problem, number: int, beta: np.ndarray) -> float | None:
    """The second offset. ν-SVR's is no part of its predictions, and is left to be the best."""
    if problem.nu is None or not fitted.model.task.has_classes:
        return None
    if fitted.estimator is not None:
        return fitted.estimator.summary().pairs[number].rho
    return float(problem.r[1] / np.abs(beta).sum())  # Before the division by ρ, Σλ = ν S.


def _check_multipliers(parts: list[Subproblem]) -> None:
    for part in parts:
        ceiling = part.problem.C * part.problem.weights * (1 + SAME_C)
        if not part.problem.penalty.hard and (part.point.lam > ceiling).any():
            raise other_data("its multipliers exceed C times the weights")


def _as_it_predicts(
    part: Subproblem, data: TrainingSet, meant: np.ndarray, used: np.ndarray
) -> Subproblem:
    """The part with the objective of a model whose coefficients sit on the wrong rows."""
    problem, point = part.problem, part.point
    beta = np.zeros(len(data.y))
    beta[problem.rows] = point.beta
    w = data.kernel.gram(data.X).expand(np.bincount(used, beta[meant], minlength=len(beta)))
    offsets = np.array([point.b, point.rho or 0.0])[: len(problem.r)]
    margins = problem.y * problem.unfold(w.scores[problem.rows]) - problem.B @ offsets
    cost = problem.cost(problem.total_slack(margins)) - float(problem.r @ offsets)
    return replace(part, objective=w.norm / 2 + cost)
