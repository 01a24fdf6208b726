"""The rows of a search, and their split into the two parts of a fold."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, get_tags, indexable  # The first is documented as public.

from svmqp._exceptions import InputError


class Fold(NamedTuple):
    number: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """Data, with the keywords for ``fit`` and for the scorers, which may follow the rows."""

    X: Any
    y: Any
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]

    @property
    def data(self) -> tuple:
        """The positional arguments of ``fit``. Without targets, a model need not take a y."""
        return (self.X,) if self.y is None else (self.X, self.y)

    def part(self, model: Any, fold: Fold, index: np.ndarray) -> Rows:
        """A copy of some rows. Of a precomputed kernel, it has the training rows' columns."""
        part = self.take(index)
        if not get_tags(model).input_tags.pairwise:
            return part
        shape = np.shape(self.X)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise InputError(f"A precomputed kernel must be a square matrix, not of shape {shape}.")
        return replace(part, X=_safe_indexing(part.X, fold.train, axis=1))

    def take(self, index: np.ndarray) -> Rows:
        count = length(self.X)

        def taken(value: Any) -> Any:
            if length(value) != count:
                return value
            if type(value) is np.ndarray:  # The general way takes as long as scoring a small fold.
                return value[index]
            return _safe_indexing(indexable(value)[0], index)

        fit_params = {name: taken(value) for name, value in self.fit_params.items()}
        score_params = {name: taken(value) for name, value in self.score_params.items()}
        return Rows(taken(self.X), taken(self.y), fit_params, score_params)

    def copy(self) -> Rows:
        return self.take(np.arange(length(self.X) or 0))


def length(value: Any) -> int | None:
    """The rows of an array, a frame or a sequence, and None for anything else."""
    if hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    if isinstance(value, Sized) and not isinstance(value, str | Mapping):
        return len(value)
    return None
