"""How a fitted model's arrays hold its binary problems. It is the layout of scikit-learn's SVC.

A binary problem scores Σ β K(x, ·) − b, which is positive for the second class of its pair.

- The pairs come in the order (0, 1), (0, 2) … (1, 2) …, as do ``intercept_`` and ``coef_``.
- The support vectors are sorted by class, and ``n_support_`` counts each class's.
- A vector of class i keeps its β against class j in line j of ``dual_coef_``, or j − 1 if j > i.
- With more than two classes every sign is flipped, so that a score favours the first class.

One against the rest has a line for each class, and no flip. Regression and one-class models have a
single "class", and one problem.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp

#: In a pair, stands for every class but the other one.
REST, REST_NAME = -1, "the rest"


@dataclass(frozen=True)
class SVCLayout:
    count: int  # of classes
    one_against_rest: bool = False

    @classmethod
    def of(cls, model: Any) -> SVCLayout:
        """The layout of a fitted model, ours or scikit-learn's, from the shapes of its arrays."""
        count = len(model.n_support_)
        has_line_per_class = model.dual_coef_.shape[0] == count
        return cls(count, one_against_rest=count > 2 and has_line_per_class)

    @property
    def shares_lines(self) -> bool:
        """Whether a line of ``dual_coef_`` holds parts of several problems."""
        return self.count > 2 and not self.one_against_rest

    @property
    def sign(self) -> float:
        """The model's arrays hold this times β, w and −b."""
        return -1.0 if self.shares_lines else 1.0

    @property
    def lines(self) -> int:
        return self.count - 1 if self.shares_lines else len(self.pairs)

    @property
    def pairs(self) -> np.ndarray:
        """The negative and the positive class of each problem, with shape (problems, 2)."""
        return _pairs(self.count, self.one_against_rest or self.count == 1)

    @property
    def problem_on_line(self) -> np.ndarray:
        """Shape (classes, lines): the problems that each class is in, as ``line`` orders them."""
        problems = np.arange(len(self.pairs))
        if not self.shares_lines:
            return np.tile(problems, (self.count, 1))
        first, second = self.pairs.T
        table = np.empty((self.count, self.lines), dtype=int)
        table[first, second - 1] = table[second, first] = problems
        return table

    @property
    def favoured(self) -> np.ndarray:
        """The class that each problem's positive scores speak for."""
        return self.pairs[:, 0 if self.shares_lines else 1]

    def members(self, problem: int, codes: np.ndarray) -> np.ndarray:
        """The positions in ``codes`` of the problem's classes. A negative code is in no class."""
        first, second = self.pairs[problem]
        if first == REST:
            return np.flatnonzero(codes >= 0)
        return np.flatnonzero((codes == first) | (codes == second))

    def line(self, problem: Any, codes: np.ndarray) -> np.ndarray:
        """The line of ``dual_coef_`` for vectors of these classes, in one problem or one each."""
        if not self.shares_lines:
            return np.broadcast_to(problem, codes.shape)
        first, second = self.pairs[problem].T
        return np.where(codes == first, second - 1, first)

    def join(self, sums: np.ndarray) -> np.ndarray:
        """Add each pair's two halves. ``sums[i, line]`` is over class i's vectors on that line."""
        of_first, of_second = _halves(self.count)
        halves = sums.reshape(-1, *sums.shape[2:])
        joined = halves.take(of_first, axis=0)
        joined += halves.take(of_second, axis=0)
        return joined

    def votes(self, scores: np.ndarray, break_ties: bool) -> np.ndarray:
        """A figure for each row and class, from the model's scores. The largest wins.

        For pairs it is the number of wins, plus under ⅓ for their size if ties are broken.
        """
        if self.one_against_rest:
            return scores
        sides = _sides(self.count)
        # A score of zero goes to the class that the stored sign does not favour, as in LIBSVM.
        second_wins = scores.T <= 0 if self.shares_lines else scores.T > 0
        wins_of_firsts = np.arange(self.count, dtype=float)[::-1]  # If no second class wins.
        wins = (sides @ second_wins.astype(sides.dtype, order="C")).T + wins_of_firsts
        if break_ties:
            confidence = self.sign * (sides @ scores.T).T
            wins += confidence / (3 * (np.abs(confidence) + 1))
        return np.ascontiguousarray(wins)


def versus(sides: tuple[str, ...]) -> str:
    """A problem's name, from those of its negative and its positive side."""
    if sides and sides[0] == REST_NAME:
        sides = sides[::-1]
    return " vs ".join(sides)


@cache
def _pairs(count: int, against_rest: bool) -> np.ndarray:
    if against_rest:
        pairs = np.column_stack([np.full(count, REST), np.arange(count)])
    else:
        pairs = np.column_stack(np.triu_indices(count, 1))
    pairs.flags.writeable = False
    return pairs


@cache
def _halves(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each pair's first and second class have it, in a flat array of classes by lines."""
    first, second = _pairs(count, False).T
    return first * (count - 1) + second - 1, second * (count - 1) + first


@cache
def _sides(count: int) -> sp.csc_array:
    """Shape (classes, pairs): −1 for a pair's first class, and 1 for its second.

    Single precision counts votes exactly, and quicker. With scores the product is in double.
    """
    pairs = _pairs(count, False)
    signs = np.tile(np.array([-1, 1], dtype=np.float32), len(pairs))
    return sp.csc_array((signs, pairs.ravel(), 2 * np.arange(len(pairs) + 1)), (count, len(pairs)))
