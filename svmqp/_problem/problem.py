"""A user's problem, checked and put in the general form. It cannot change once it is made."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from svmqp._exceptions import InputError, option, setting
from svmqp._kernels.kernel import KernelLike, read_only
from svmqp._kernels.linear import LinearGram
from svmqp._kernels.registry import resolve_kernel
from svmqp._kernels.semidefinite import checked_gram
from svmqp._penalties.elastic_net import checked_l1_ratio
from svmqp._penalties.penalties import Penalty, PenaltyLike, resolve_penalty
from svmqp._pickles import public
from svmqp._problem.constraints import constraints_on
from svmqp._problem.general_form import GeneralForm
from svmqp._problem.inputs import (
    checked_C,
    checked_margins,
    checked_rows,
    checked_weights,
    take_rows,
)
from svmqp._problem.tasks import MEDIAN, TASKS, checked_nu, checked_quantile
from svmqp._validation import choice

_SHOWN = (
    *("X", "y", "classes", "targets", "rows", "weights", "margins", "B", "r", "n", "d"),
    *("task", "penalty", "C", "nu", "epsilon", "quantile", "l1_ratio", "fit_intercept"),
    *("kernel", "constraints", "kernel_matrix", "replace", "with_margins"),
)


@public
class Problem(GeneralForm):
    """Minimise ½‖w‖² + P(ξ) − rᵀc subject to y <w, x> − B c ≥ m − ξ and ξ ≥ 0.

    For a classifier that reads ½‖w‖² + P(ξ), subject to y (<w, x> − b) ≥ 1 − ξ. A problem keeps
    read-only copies of its data, and cannot be changed; `replace` makes another.

    Parameters
    ----------
    X : array or sparse matrix of shape (N, d)
        The rows, or the N × N matrix K when ``kernel="precomputed"``. With a callable kernel, any
        sequence that it can compare.
    y : array of shape (N,)
        Two distinct labels, of which the larger becomes +1; or the targets of a regression. It is
        ignored for one class.
    penalty : {"l1", "hard", "squared_sum", "squared_hinge"}, General, TopK or Convex
        A classifier also takes the signed losses "least_squares", "logistic" and ``Pinball``.
    C : float
        The weight of the penalty.
    kernel : {"linear", "rbf", "poly", "precomputed"} or callable
        A callable ``kernel(A, B)`` gives the matrix between two sets of rows.
    gamma, degree, coef0
        As in scikit-learn's ``SVC``.
    sample_weight : array of shape (N,), optional
        The weights s. Rows of weight zero are dropped.
    task : {"classification", "regression", "one_class"}
    epsilon : float
        The half-width of a regression's tube, unless ``nu`` chooses it.
    nu : float, optional
        Makes the problem ν-SVC or ν-SVR. One class needs it. The penalty must be L1.
    fit_intercept : bool
        Without it, b = 0.
    constraints : list of scipy.optimize.Bounds and LinearConstraint, optional
        On w, for the linear kernel.
    quantile : float
        In a regression without ``nu``, the slack of a target above the fit has 2·quantile times
        its row's weight, and that of one below it 2·(1 − quantile) times.
    l1_ratio : float
        For the linear kernel, ½‖w‖² becomes ½(1 − l1_ratio)‖w‖² + l1_ratio·‖w‖₁, which sets some
        weights to exactly zero.

    Attributes
    ----------
    X, rows
        The rows that were kept, and their numbers in the caller's X.
    y, weights, margins, B
        For each of the ``n`` constraints: its sign, its weight, its m and its line of B. A
        regression has two ``copies`` of each row, first with y = +1 and then with y = −1.
    r : ndarray
        Each offset's reward in the objective. It is zero without ``nu``.
    d : int
        The number of columns.
    classes : ndarray or None
        The labels that −1 and +1 stand for.
    """

    def __init__(
        self,
        X: Any,
        y: Any = (),
        penalty: PenaltyLike = "l1",
        C: float = 1.0,
        kernel: KernelLike = "linear",
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        task: str = "classification",
        epsilon: float = 0.1,
        nu: float | None = None,
        fit_intercept: bool = True,
        constraints: Any = None,
        quantile: float = MEDIAN,
        l1_ratio: float = 0.0,
        _copy: bool = True,
    ) -> None:
        penalty = resolve_penalty(penalty)
        C = checked_C(C)
        nu = checked_nu(nu)
        X = checked_rows(X, kernel)
        s = checked_weights(sample_weight, X.shape[0])
        stated = TASKS[choice("task", task, TASKS)].margins(y, s, epsilon, nu)
        if not isinstance(fit_intercept, bool | np.bool_):
            raise InputError(f"fit_intercept must be True or False, not {fit_intercept!r}.")
        if nu is not None and not fit_intercept:
            raise InputError("A problem with nu always has its offsets. Leave out fit_intercept.")
        kernel = resolve_kernel(kernel, gamma, degree, coef0, X, s)
        if constraints is not None:
            constraints = constraints_on(constraints, X.shape[-1], kernel, nu)
        self._set(l1_ratio=checked_l1_ratio(l1_ratio, kernel.name, nu))
        rows = np.flatnonzero(s)
        kept = take_rows(X, rows, kernel)
        X = read_only(kept.copy(), owned=True) if _copy else read_only(kept)
        self._set(**vars(stated), task=task, nu=nu, fit_intercept=bool(fit_intercept), C=C)
        self._set(_X=X, rows=rows, given_rows=len(s), kernel=kernel, constraints=constraints)
        self._set(_total_weight=None if nu is None else math.fsum(s))
        self._weigh_sides(checked_quantile(quantile))
        self._set(penalty=self._suited(penalty))
        self._set(gram=checked_gram(X, kernel, self.is_balanced))

    @classmethod
    def borrowing(
        cls,
        *arguments: Any,
        rows: np.ndarray | None = None,
        given_rows: int | None = None,
        classes: np.ndarray | None = None,
        **settings: Any,
    ) -> Problem:
        """A problem on X itself, for a caller that leaves X alone and keeps no solution.

        If X is a part of other data, ``rows`` numbers its rows among all ``given_rows``.
        """
        problem = cls(*arguments, **settings, _copy=False)
        if rows is not None:
            problem._set(rows=rows[problem.rows], given_rows=given_rows)
        if classes is not None:
            problem._set(classes=classes)
        return problem

    def __setattr__(self, name: str, value: Any) -> None:
        if "_writable" not in vars(self):
            raise AttributeError(
                f"A Problem cannot change, and so neither can its {name}. "
                "Use problem.replace(C=..., penalty=...), or make a new Problem."
            )
        vars(self)["_X" if name == "X" else name] = value

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state | {"_X": read_only(state["_X"])})

    def __dir__(self) -> list[str]:
        """What a user works with. The other names serve the solvers and the certificate."""
        return [name for name in super().__dir__() if name in _SHOWN or name.startswith("__")]

    def __repr__(self) -> str:
        task = "" if TASKS[self.task].has_classes else f"{self.task}, "
        nu = "" if self.nu is None else f", nu={self.nu:g}"
        ratio = f", l1_ratio={self.l1_ratio:g}" if self.l1_ratio else ""
        return (
            f"Problem({task}{len(self.rows)} rows, {self.d} columns, "
            f"penalty={self.penalty.name!r}, C={self.C:g}{nu}{ratio}, kernel={self.kernel})"
        )

    def _weigh_sides(self, quantile: float) -> None:
        above, below = TASKS[self.task].side_weights(quantile)
        if above == below:
            return
        if self.nu is not None:
            raise InputError("quantile cannot be combined with nu. Use epsilon in place of nu.")
        weights = self.weights * np.where(self.y > 0, above, below)
        if not weights.all():
            raise InputError(f"At quantile={quantile:g} the weights underflow. Move it from 0.")
        self._set(quantile=quantile, weights=weights)

    def _suited(self, penalty: Penalty) -> Penalty:
        is_classifier = TASKS[self.task].has_classes
        if self.nu is not None and not penalty.takes_nu:
            cure = " Leave out nu, and set C." if penalty.is_signed and is_classifier else ""
            raise InputError(
                f"nu is defined for the L1 penalty alone, and not for {penalty.name}.{cure}"
            )
        if penalty.is_signed and not is_classifier:
            raise InputError(
                f"{penalty.name} is a loss on a classifier's signed margin. A regression already "
                f"pays on both sides: with {setting('epsilon', 0)}, use "
                f"{setting('penalty', 'squared_hinge')} for least squares, {option('quantile')} "
                f"for the pinball loss, or any other loss without {option('signed')}."
            )
        if is_classifier and penalty.caution:
            warnings.warn(penalty.caution, stacklevel=3)
        return penalty.on_rows(self.weights, self.copies)

    def replace(self, *, penalty: PenaltyLike | None = None, C: float | None = None) -> Problem:
        """The same data and kernel under another penalty or another C."""
        return self._with(
            penalty=self.penalty if penalty is None else self._suited(resolve_penalty(penalty)),
            C=self.C if C is None else checked_C(C),
        )

    def kernel_matrix(self) -> np.ndarray:
        """K on the problem's rows, as a new array."""
        if self.kernel.is_linear:
            return LinearGram(self.X, np.zeros(self.d)).matrix()
        return self.gram.given.matrix()

    def with_margins(self, margins: Any) -> Problem:
        """The same classifier, in which each row wants a margin of its own in place of 1.

        Row i then has the constraint y (<w, x> − b) ≥ m_i − ξ. Both programs, both bounds and
        `verify` follow it.

        Parameters
        ----------
        margins : array of shape (N,), or float
            A finite number of either sign for each row of the caller's X, or for each of ``rows``.

        Returns
        -------
        Problem

        Examples
        --------
        >>> Problem([[-1.0], [1.0]], [0, 1]).with_margins([1, 3]).margins
        array([1., 3.])
        """
        if self.nu is not None:
            raise InputError("nu chooses the margin itself. Leave it out to use with_margins.")
        if not TASKS[self.task].has_classes:
            raise InputError(
                "with_margins is for a classifier. A regression's margins follow from its targets "
                "and epsilon, so change those."
            )
        margins = checked_margins(margins, self.rows, self.given_rows)
        return self._with(margins=margins, has_own_margins=bool((margins != 1).any()))


def checked_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        kind = type(problem)
        package = kind.__module__.partition(".")[0]
        name = kind.__name__ if package == "builtins" else f"{package}'s {kind.__name__}"
        cure = " Solve that with its own solve method." if package == "cvxpy" else ""
        raise InputError(f"Expected a Problem(X, y, ...) of svmqp's, not {name}.{cure}")
    return problem
