"""A fitted model of any library, as points in the binary problems that it set out to solve."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

from svmqp._certificate.certificate import Proof, prove_as_given
from svmqp._certificate.point import Point
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, with_cache
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix, as_given, dense
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.problem import Problem
from svmqp._solvers.structure import on_monomials


@dataclass(frozen=True, eq=False)
class Subproblem:
    """A binary problem, and the model as a point in it, or its ``objective`` if it is none."""

    name: str
    problem: Problem
    point: Point
    objective: float | None = None

    def proof(self, tol: float) -> Proof:
        """What the model's own numbers prove. A polynomial's w is on its monomials."""
        problem = with_cache(self.problem, DEFAULT_CACHE_SIZE)
        if self.point.w is not None and not problem.kernel.is_linear:
            problem = on_monomials(problem) or problem
        return prove_as_given(problem, self.point, tol)


@dataclass(frozen=True, eq=False)
class FittedModel:
    parts: list[Subproblem]
    X: Matrix  # As the parts' solutions take it.
    predicted: np.ndarray  # On X: class numbers, targets, or ±1 for one class.
    layout: SVCLayout
    break_ties: bool = False
    notes: tuple[str, ...] = ()


def other_data(evidence: str) -> InputError:
    return InputError(
        f"This is not the model's training data: {evidence}. Pass the X, y and sample_weight "
        "that fit was given, in the same order."
    )


def predictions(model: Any, X: Matrix) -> np.ndarray:
    predicted = model.predict(_as_fitted(model, X))
    return np.searchsorted(model.classes_, predicted) if is_classifier(model) else predicted


def _as_fitted(model: Any, X: Matrix) -> Any:
    """X in the container that the model's own ``predict`` accepts without warning."""
    if X.ndim != 2:
        return as_given(X)
    if hasattr(model, "feature_names_in_"):
        import pandas as pd

        return pd.DataFrame(dense(X), columns=model.feature_names_in_)
    if not sp.issparse(X) or not hasattr(model, "support_vectors_") or callable(model.kernel):
        return X
    if not sp.issparse(model.support_vectors_):
        return dense(X)
    return sp.csr_array((X.data, X.indices.astype("i4"), X.indptr.astype("i4")), shape=X.shape)
