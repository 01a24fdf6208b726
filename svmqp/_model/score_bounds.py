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
from svmqp._problem.inputs import converted
from svmqp._rounding import LONG_UNIT, SHORTEST, SPARE, TINY, UNIT


class ScoreBounds(NamedTuple):
    """Each has the shape (rows, problems), with the order and the signs of the model's scores."""

    low: np.ndarray
    high: np.ndarray

    def of_decisions(self, model: FittedModel) -> tuple[np.ndarray, np.ndarray]:
        """As users get them: bounds on ``model.decisions``, and in its shape."""
        low, high = self
        if low.shape[1] == 1:  # One class reads the scores on its boundary as zero.
            return np.fmin(low[:, 0], model.decisions(low)), np.fmax(
                high[:, 0], model.decisions(high)
            )
        if model.decides_by_pair or not model.layout.shares_lines:
            return low, high
        return _vote_bounds(model, self, break_ties=True)


def score_bounds(model: FittedModel, X: Matrix, scores: np.ndarray | None = None) -> ScoreBounds:
    """X is as ``FittedModel.scores`` takes it. Giving the ``scores`` saves computing them."""
    radii, X = checked_radii(model), converted(X)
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
    if kernel.is_linear and np.isnan(radii.weights).any():
        raise _refusal(
            "under ‖w‖₁ alone, models far apart can be equally near the optimum. "
            "Use SVM or SVR with an l1_ratio below 1."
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
        least, most = _vote_bounds(model, bounds, model.break_ties)
    rows, classes = np.arange(len(least)), np.arange(least.shape[1])
    leader = least.argmax(axis=1)
    lead = least[rows, leader][:, None]
    # Of equal figures the first class wins.
    beaten = (most < lead) | ((most == lead) & (classes > leader[:, None]))
    beaten[rows, leader] = True
    return beaten.all(axis=1)


def _vote_bounds(
    model: FittedModel, bounds: ScoreBounds, break_ties: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that ``SVCLayout.votes`` gives for scores within the bounds.

    A pair's score favours its first class, and a class's figure never falls with its own leads.
    """
    layout, (low, high) = model.layout, bounds
    first, second = layout.pairs.T
    least, most = np.empty((2, len(low), layout.count))
    for own in range(layout.count):
        leads, trails = first == own, second == own
        for votes, ahead, behind, outwards in ((least, low, high, -1), (most, high, low, 1)):
            ahead, behind = ahead[:, leads], behind[:, trails]
            votes[:, own] = (ahead > 0).sum(axis=1) + (behind <= 0).sum(axis=1)
            if break_ties:
                votes[:, own] += _tie_breaker(np.hstack([ahead, -behind]), outwards)
    return least, most


def _tie_breaker(leads: np.ndarray, outwards: int) -> np.ndarray:
    """Under ⅓ for the sum of a class's leads, with its rounding counted in this direction."""
    count = leads.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        # The sum is rounded here, and again by ``votes`` in another order.
        total = leads.sum(axis=1) + outwards * 2 * (count + 1) * UNIT * np.abs(leads).sum(axis=1)
    total = np.nan_to_num(np.where(np.isnan(total), outwards * np.inf, total))
    # A few roundings of the quotient, and of its sum with up to ``count`` wins.
    return total / (np.abs(total) + 1) / 3 + outwards * 4 * (count + 2) * UNIT
