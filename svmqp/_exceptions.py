"""What svmqp raises and warns with."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from svmqp._pickles import public
from svmqp._text import spells_flags


def setting(name: str, value: str | float | None = None) -> str:
    """A setting in a message, as its reader would type it: solver='auto', or --solver auto."""
    text = "" if value is None else value if isinstance(value, str) else f"{value:g}"
    if spells_flags.get():
        return f"--{name.replace('_', '-')} {text}".rstrip()
    return name if value is None else f"{name}={value!r}" if value == text else f"{name}={text}"


def option(name: str, is_switch: bool = False) -> str:
    """As ``setting``, for a name that would read as a plain word: drop=, or --drop."""
    if spells_flags.get():
        return setting(name)
    return f"{name}=True" if is_switch else f"{name}="


@public
class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message names the cause and the cure."""


@public
class UnsupportedProblem(InputError):
    """A valid problem that the chosen solver cannot take.

    Attributes
    ----------
    reason, cure : str
        Why the solver refuses, and which solvers would not. They may be empty.
    """

    reason = cure = ""

    @classmethod
    def refused_by(cls, solver: str, reason: str, cure: str) -> UnsupportedProblem:
        reason = f"{reason.rstrip('.')}."
        error = cls(f"Solver {solver} cannot take this problem: {reason} {cure}")
        error.reason, error.cure = reason, cure
        return error


@public
class SolverFailure(ValueError):
    """The chosen solver ended without any point to judge. Another solver may do better."""


@public
class UncertifiedWarning(ConvergenceWarning):
    """The model is usable, but its proven gap is above ``tol``, or ``dual_coef_`` is not proven."""


@public
@dataclass(frozen=True, eq=False)
class Witness:
    """Two convex combinations of rows, one of each class, that fall on the same point.

    In a regression the two classes are the rows whose targets are too high and too low. Without an
    intercept there is one combination, of the vectors y·x, and it falls on the origin.

    Attributes
    ----------
    weights : ndarray of shape (n,)
        Non-negative, one per row of the caller's X. They sum to one within each class.
    point : ndarray of shape (d,) or None
        The shared point, for the linear kernel with an intercept.
    distance : float
        What rounding leaves between the two combinations, in the kernel's feature space.
    """

    weights: np.ndarray
    point: np.ndarray | None
    distance: float


class ClassesError(InputError):
    """A fault of one binary problem, which can say which pair of classes that was."""

    classes: tuple | None = None

    def name_classes(self, first: object, second: object) -> None:
        reason = vars(self).setdefault("_reason", str(self))
        self.classes, self.args = (first, second), (f"Classes {first} and {second}: {reason}",)


@public
class NotSeparableError(ClassesError):
    """The hard margin has no solution. In a regression, no model keeps every row in the tube.

    Attributes
    ----------
    witness : Witness or None
        The evidence, unless it involves constraints on w.
    classes : tuple or None
        The two classes that overlap, if the data has more than two.
    """

    def __init__(self, message: str, witness: Witness | None = None) -> None:
        super().__init__(message)
        self.witness = witness
