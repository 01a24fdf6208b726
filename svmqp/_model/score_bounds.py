"""Intervals that hold the exact optimum's scores, and the labels that they settle.

Three things part a computed score from the optimum's: the distance between the two w, which moves
it by at most radius·√K(x, x); the distance between the offsets; and the rounding of prediction.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix, most_terms, squared_lengths
from svmqp._kernels.monomials import Monomials
from svmqp._kernels.predict import Precision, summation_error
from svmqp._model.fitted_model import FittedModel
from svmqp._model.radii import Radii, distances_from
from svmqp._rounding import LONG_UNIT, SHORTEST, SPARE, TINY, UNIT


class ScoreBounds(NamedTuple):
    """Each has the shape (rows, problems), with the order and the signs of the model's scores."""

    low: np.ndarray
    high: np.ndarray

    def squeezed(self) -> tuple[np.ndarray, np.ndarray]:
        """As users get them: with one binary problem, a vector each."""
        if self.low.shape[1] == 1:
            return self.low[:, 0], self.high[:, 0]
        return self.low, self.high


def score_bounds(model: FittedModel, X: Matrix, scores: np.ndarray | None = None) -> ScoreBounds:
    """X has passed ``checked_rows``, and is not yet scaled. ``scores`` saves computing them."""
    radii = checked_radii(model)
    if scores is None:
        scores = model.scores(X)
    if model.scaling is not None:
        X = model.scaling.apply(X)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        lengths = model.kernel.lengths(X) + SHORTEST
        distances = lengths if radii.centre is None else distances_from(radii.centre, X) + SHORTEST
        width = np.outer(distances, radii.weights) + radii.offset
        width += _rounding(model, radii, X, lengths, scores)
        low, high = scores - width * SPARE, scores + width * SPARE
        if radii.divides_by_rho:
            low, high = -_largest_quotient(-low, radii), _largest_quotient(high, radii)
    # NaN comes of infinite sizes, and bounds nothing.
    return ScoreBounds(np.fmax(low, -np.inf), np.fmin(high, np.inf))


def checked_radii(model: FittedModel) -> Radii:
    """The model's radii, or the reason why its scores cannot be bounded."""
    kernel, radii = model.kernel, model.radii
    if kernel.is_precomputed:
        raise _refusal(
            "they need K(x, x) for each new row, which a precomputed matrix does not hold. "
            "Fit with the kernel as a function."
        )
    if radii is None:
        raise _refusal(
            "it does not say how far its intercept can be from the optimum's, as it was edited "
            "after its fit, or comes from another program or an earlier release. Fit it again."
        )
    # Only the user can vouch for a function on rows that no fit has seen.
    if np.isnan(radii.weights).any() or not (kernel.always_semidefinite or kernel.is_callable):
        raise _refusal(
            "they need a kernel that is positive semidefinite, and this one is not known to be. "
            f"{kernel.indefinite_cure}"
        )
    if np.isnan(radii.offset).any():
        raise _refusal(
            "its penalty is not built on a sum of each row's loss, so the gap does not bound its "
            "intercept. Use a penalty that is, or fit no intercept."
        )
    return radii


def _refusal(cause: str) -> InputError:
    return InputError(f"This model gives no bounds on its scores: {cause}")


def _rounding(
    model: FittedModel, radii: Radii, X: Matrix, lengths: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """How far each computed score can be from the exact score of the model that was certified.

    A score's terms add up in size to at most the row's length times the model's size, which is ‖w‖
    or Σ |β| √K(z, z). Each count below is of roundings of that product.
    """
    kernel, precision = model.kernel, model.precision
    shares = np.empty(scores.shape)
    sizes = np.empty(len(precision))
    by_kernel = ~model.has_w
    if model.coef is not None:
        sizes[:] = np.sqrt(squared_lengths(model.coef)) + SHORTEST
        shares[:] = _shares_of_explicit(model, X)
    if by_kernel.any():
        sizes[by_kernel] = _kernel_sizes(model)[by_kernel]
        count = model.vectors.shape[0]
        for each in np.unique(precision[by_kernel]).tolist():
            entries = kernel.prediction_error(X, model.vectors, each) if count else 0.0
            share = entries + summation_error(count, each)
            shares[:, by_kernel & (precision == each)] = np.reshape(share, (-1, 1))
    # The score is rounded as the intercept is added, as it leaves long double, and as the width is
    # added. Each of its terms may underflow.
    terms = model.support.size + (0 if model.coef is None else model.coef.shape[1])
    rounding = 3 * UNIT * np.abs(scores) + TINY * terms
    if radii.divides_by_rho:  # That has rounded each coefficient and the intercept once.
        shares += UNIT
        rounding += UNIT * np.abs(model.intercept)
    return rounding + shares * np.outer(lengths, sizes)


def _shares_of_explicit(model: FittedModel, X: Matrix) -> np.ndarray | float:
    """The rounding in <w, φ(x)>, as a share of ‖w‖·‖φ(x)‖."""
    if model.kernel.is_linear:
        return most_terms(X) * np.where(model.precision == Precision.FAST, UNIT, LONG_UNIT)
    monomials = Monomials(model.kernel, X.shape[1])
    return (monomials.roundings + len(monomials.counts)) * LONG_UNIT


def _kernel_sizes(model: FittedModel) -> np.ndarray:
    """Σ |β| √K(z, z) over each problem's support vectors."""
    if not model.vectors.shape[0]:
        return np.zeros(len(model.intercept))
    terms = np.abs(model.dual_coef) * (model.kernel.lengths(model.vectors) + SHORTEST)
    if not model.layout.shares_lines:
        return terms.sum(axis=1)
    by_class = np.split(terms, np.cumsum(model.n_support)[:-1], axis=1)
    return model.layout.join(np.array([own.sum(axis=1) for own in by_class]))


def _largest_quotient(high: np.ndarray, radii: Radii) -> np.ndarray:
    """At least score/ρ, for any score up to ``high`` and any positive ρ within its radius of 1."""
    least, most = np.maximum(1 - radii.offset, 0), 1 + radii.offset
    quotient = high / np.where(high > 0, least, most)
    # One rounding each for the divisor, the quotient and this sum.
    return quotient + 3 * UNIT * np.abs(quotient)


def are_final(model: FittedModel, bounds: ScoreBounds) -> np.ndarray:
    """For each row, whether all the scores within its bounds give the same label."""
    low, high = bounds
    if low.shape[1] == 1:
        return (low[:, 0] > model.threshold) | (high[:, 0] <= model.threshold)
    least, most = low, high
    if model.layout.shares_lines:
        least, most = _votes(model, low, high), _votes(model, high, low)
    rows, classes = np.arange(len(least)), np.arange(least.shape[1])
    leader = least.argmax(axis=1)
    lead = least[rows, leader][:, None]
    # Of equal figures the first class wins.
    beaten = (most < lead) | ((most == lead) & (classes > leader[:, None]))
    beaten[rows, leader] = True
    return beaten.all(axis=1)


def _votes(model: FittedModel, as_first: np.ndarray, as_second: np.ndarray) -> np.ndarray:
    """``SVCLayout.votes``, where a class reads one array in the pairs that it leads, and another.

    A pair's score favours its first class, so (low, high) is each class's worst case.
    """
    first, second = model.layout.pairs.T
    votes = np.empty((len(as_first), model.layout.count))
    for own in range(model.layout.count):
        ahead, behind = as_first[:, first == own], as_second[:, second == own]
        votes[:, own] = (ahead > 0).sum(axis=1) + (behind <= 0).sum(axis=1)
        if model.break_ties:
            with np.errstate(invalid="ignore"):
                confidence = np.nan_to_num(ahead.sum(axis=1) - behind.sum(axis=1))
            votes[:, own] += confidence / (np.abs(confidence) + 1) / 3
    return votes
