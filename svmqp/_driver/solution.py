"""A judged answer to one problem."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._certificate.certificate import Certificate, Proof
from svmqp._driver.kkt_table import kkt_table
from svmqp._driver.summary import PairSummary, Summary
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix
from svmqp._model.fitted_model import FittedModel
from svmqp._model.svc_layout import SVCLayout
from svmqp._pickles import public
from svmqp._problem.inputs import checked_rows
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._rounding import as_column, unwrapped
from svmqp._solvers.scales import margin_unit

# A slack below this is rounding or the solver's tolerance: the row is on the margin.
ON_MARGIN = 1e-6
# A row whose multiplier is below its bound counts as on the margin with a slack up to this, which
# is about what a gap of 1e-6 allows, since a score is within the square root of the gap.
_NEAR_MARGIN = 1e-3


@public
class Status(StrEnum):
    """The certificate's verdict on a run. Each member equals its name in lower case.

    A ``Solution`` has one of the first three. The others are errors, except in a ``Run``.

    Attributes
    ----------
    CERTIFIED
        The proven gap is within ``tol``.
    INACCURATE
        The proven gap is wider.
    TIME_LIMIT
        The time limit came first.
    NOT_SEPARABLE
        A point lies in both classes' convex hulls, so there is no hard margin.
    UNSUPPORTED
        The solver refused the problem, and the run's message says why.
    FAILED
        An error, a crash or the memory limit left no answer.
    """

    CERTIFIED = "certified"
    INACCURATE = "inaccurate"
    TIME_LIMIT = "time_limit"
    NOT_SEPARABLE = "not_separable"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"


@public
@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The model, the multipliers and the proof.

    ``beta`` follows ``problem.rows``, and the other vectors follow the constraints, of which a
    regression has two for each row.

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
        y·λ, summed for each row, up to the factor that makes the model feasible.
    b : float
        The model is <w, x> − b.
    b_interval : (float, float)
        Every b in it is as good; ``b`` is its middle.
    xi, lam : ndarray
        The slacks, and the multipliers of the margin constraints. Under a signed loss both take
        either sign.
    gamma : ndarray or None
        The multipliers of ξ ≥ 0. None if the penalty has no δ, or is signed.
    delta : float or None
        The effective C. None if the penalty has no δ.
    margin : float
        The width of the margin, 2/‖w‖.
    support, kinds : ndarray
        The positions of the support vectors, and for each whether it is "on_margin", "inside" or
        "misclassified". Without classes, those off the margin are "outside".
    history : tuple of (int, float)
        The solver's running estimate of the relative gap, by iteration.
    margins : ndarray
        The y <w, x> − B c that each constraint reaches.
    rho : float or None
        The second offset. ν-SVC predicts with the model over ρ, and in ν-SVR it is −ε.
    mu : ndarray or None
        The multipliers of the constraints on w.
    solver_gap : float or None
        The relative gap of the solver's own answer.
    polished : bool
        Whether svmqp's polish replaced that answer.
    iterations : int or None
    precision : {0, 1, 2}
        How carefully scores must be computed for the certificate to hold.
    tol, solver_options
        What the solver was asked for.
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
    margins: np.ndarray
    rho: float | None = None
    mu: np.ndarray | None = None
    solver_gap: float | None = None
    polished: bool = False
    iterations: int | None = None
    precision: int = 0
    tol: float = 1e-6
    solver_options: dict[str, Any] | None = None

    @property
    def support(self) -> np.ndarray:
        """The positions of the support vectors."""
        return np.flatnonzero(self.beta)

    @property
    def kinds(self) -> np.ndarray:
        """For each support vector, "on_margin", "inside" or "misclassified".

        Under a signed loss there are also those "beyond" the margin. Without classes, those that
        are not on the margin are "outside".
        """
        kinds = kinds_of(self._row_slacks[self.support], self._wrong_from(self.support))
        if TASKS[self.problem.task].has_classes:
            return kinds
        return np.where(kinds == "on_margin", kinds, "outside")

    def _wrong_from(self, rows: Any) -> Any:
        """The slack, in units of the margin, at which each of these rows is misclassified."""
        return self.problem.margins[rows] / self._unit if self.problem.has_own_margins else 1.0

    @property
    def _row_slacks(self) -> np.ndarray:
        """Each row's slack, in units of the margin."""
        xi = self.xi
        unit = as_column(self._unit)
        penalty = self.problem.penalty
        if penalty.is_signed and self.delta is not None:
            # So does a multiplier between the slopes on either side of the loss's corner.
            slopes = self.lam * (1 + ON_MARGIN) / (as_column(self.delta) * self.problem.weights)
            is_free = (penalty.loss.lower_corner < slopes) & (slopes < penalty.loss.corner)
            xi = np.where(is_free & (np.abs(xi) < _NEAR_MARGIN * unit), 0.0, xi)
        elif penalty.boxed and self.gamma is not None:
            # A multiplier below its bound puts its row on the margin, whatever slack tol allows.
            xi = np.where((self.gamma > ON_MARGIN * self.lam) & (xi < _NEAR_MARGIN * unit), 0.0, xi)
        return self.problem.fold(xi) / unit

    @property
    def _unit(self) -> float:
        """The score on the margin, or the like size."""
        if not self.problem.is_homogeneous:
            return margin_unit(self.problem)
        level = self.b if self.rho is None else self.rho
        return unwrapped(np.where(level > 0, level, 1.0))

    def decision_function(self, X: Any) -> np.ndarray:
        """f(x) for each row. With a precomputed kernel, X is K(new rows, the caller's rows)."""
        return self._record.decision_function(self._checked(X))

    def predict(self, X: Any) -> np.ndarray:
        """Labels; targets for a regression; or for one class, −1 outside and otherwise +1."""
        return self._record.predict(self._checked(X))

    @cached_property
    def _record(self) -> FittedModel:
        """Kept, because gathering the support vectors takes longer than scoring a row."""
        return record_of_solution(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_record"}

    def _checked(self, X: Any) -> Matrix:
        problem = self.problem
        X = checked_rows(X, problem.kernel)
        width = problem.given_rows if problem.kernel.is_precomputed else problem.d
        if X.ndim == problem.X.ndim == 2 and X.shape[1] != width:
            raise InputError(f"X has {X.shape[1]} columns, and the problem has {width}.")
        return X

    def to_frame(self) -> Any:
        """Tabulate the optimality (KKT) conditions.

        Returns
        -------
        pandas.DataFrame
            A row for each constraint, under the number of its row in the caller's X. It has the
            sign ``y``, the ``margin`` reached, ``xi``, ``lam``, ``gamma`` (NaN if it is None), and
            ``kind``, which is as in `kinds` or else "not_support". Unless they are all 1, it also
            has each ``weight`` and ``wanted`` margin.
        """
        gamma = math.nan if self.gamma is None else self.gamma
        columns = {"margin": self.margins, "xi": self.xi, "lam": self.lam, "gamma": gamma}
        kinds = dict(zip(self.support.tolist(), self.kinds.tolist(), strict=True))
        return kkt_table(self.problem, columns, kinds)

    def summary(self) -> Summary:
        """The bounds, the margin and the support vectors, as text and as a notebook table."""
        return Summary.of(self.problem, pair_summary(self))

    def __repr__(self) -> str:
        return (
            f"Solution({self.status} by {self.solver}, objective={self.certificate.primal:.10g}, "
            f"relative_gap={self.certificate.relative_gap:.1e})"
        )


def pair_summary(solution: Solution) -> PairSummary:
    """What is kept of a solution. For a stack of problems, each figure is an array of theirs."""
    problem, has_classes = solution.problem, TASKS[solution.problem.task].has_classes
    is_support = solution.beta != 0
    slacks = solution._row_slacks
    on_margin = is_support & (np.abs(slacks) <= ON_MARGIN)
    beyond = is_support & (slacks < -ON_MARGIN)
    is_short = is_support & (slacks > ON_MARGIN)
    misclassified = is_short & (slacks >= solution._wrong_from(...)) & has_classes
    signed_scores = solution.margins
    if solution.rho is not None:
        signed_scores = signed_scores + as_column(solution.rho)
    return PairSummary(
        classes=() if problem.classes is None else tuple(map(str, problem.classes)),
        rows=len(problem.rows),
        status=str(solution.status),
        solver=solution.solver,
        form=solution.form,
        certificate=solution.certificate,
        margin=solution.margin,
        delta=solution.delta,
        b=solution.b,
        b_interval=solution.b_interval,
        on_margin=_count(on_margin),
        inside=_count(is_short & ~misclassified),
        beyond=_count(beyond),
        misclassified=_count(misclassified),
        history=solution.history,
        rho=solution.rho,
        positives=_count(problem.y * signed_scores > 0) if has_classes else None,
        solver_gap=solution.solver_gap if solution.polished else None,
        **_training_error(problem, signed_scores),
    )


def _training_error(problem: Problem, signed_scores: np.ndarray) -> dict[str, Any]:
    """A regression's first constraints have the sign +1, so their scores are its estimates."""
    targets = problem.targets
    if targets is None:
        return {}
    shares = problem.weights[: len(targets)] / problem.weights[: len(targets)].sum()
    errors = signed_scores[: len(targets)] - targets
    deviations = targets - shares @ targets
    return {
        "rms_error": math.sqrt(shares @ errors**2),
        "target_spread": math.sqrt(shares @ deviations**2),
    }


def _count(mask: np.ndarray) -> Any:
    return mask.sum(axis=-1) if mask.ndim > 1 else int(np.count_nonzero(mask))


def record_of_solution(solution: Solution) -> FittedModel:
    """The model that a solution predicts with. A ν-classifier's is divided by ρ.

    It takes no more than a prediction needs: its one problem's vectors are not sorted by class,
    and a model with an explicit w has none.
    """
    problem, task = solution.problem, TASKS[solution.problem.task]
    X, kernel = problem.X, problem.kernel
    unit = solution._unit if task.has_classes and problem.nu is not None else 1.0
    support = solution.support if solution.w is None else np.zeros(0, dtype=int)
    n_features = problem.d if X.ndim == 2 else None
    if kernel.is_precomputed:
        n_features = problem.given_rows
    needs_vectors = solution.w is None and not kernel.is_precomputed
    intercept = np.array([-solution.b / unit])
    return FittedModel(
        task=task,
        kernel=kernel,
        layout=SVCLayout(1),
        support=problem.rows[support],
        vectors=X[support] if needs_vectors else np.empty((0, 0)),
        n_support=np.array([len(support)]),
        dual_coef=solution.beta[support][None] / unit,
        coef=None if solution.w is None else solution.w[None] / unit,
        intercept=intercept,
        precision=np.array([solution.precision]),
        n_features=n_features,
        classes=problem.classes,
        threshold=task.threshold(intercept),
    )


def kinds_of(xi: np.ndarray, wrong_from: Any = 1.0) -> np.ndarray:
    limits = [xi < -ON_MARGIN, xi <= ON_MARGIN, xi < wrong_from]
    return np.select(limits, ["beyond", "on_margin", "inside"], "misclassified")


def solution_of(problem: Problem, proof: Proof, status: Status, **origin: Any) -> Solution:
    """``origin`` has the fields that say who found the answer. Each array is a new one."""
    model = proof.model
    lam, delta = proof.bound.lam.copy(), proof.bound.delta
    coefficients = model.coefficients.copy()
    linear = proof.problem.linear
    gamma = None
    if delta is not None and not problem.penalty.is_signed:
        # The multiplier of ξ ≥ 0 is what λ leaves of the loss's slope there, which may be zero.
        corner = problem.penalty.loss.slopes(np.zeros(1))
        gamma = np.maximum(delta * corner * problem.weights - lam, 0)
    has_rho = len(problem.r) == 2
    level = proof.problem.level
    width = 2 * model.rho if has_rho and TASKS[problem.task].has_classes else 2.0
    with np.errstate(divide="ignore", invalid="ignore"):
        length = np.sqrt(model.expansion.norm)
        margin = unwrapped(np.where(length > 0, width / length, math.inf))
    return Solution(
        problem=problem,
        status=status,
        certificate=proof.certificate(),
        w=coefficients if linear else None,
        beta=problem.fold(problem.y * lam) if linear else coefficients,
        b=model.b,
        b_interval=model.b_interval,
        xi=proof.problem.slacks(model.margins),
        lam=lam,
        gamma=gamma,
        delta=delta,
        margin=margin,
        margins=model.margins + problem.y * level if level else model.margins,
        rho=model.rho if has_rho else None,
        mu=proof.bound.mu,
        precision=int(model.precision),
        **origin,
    )
