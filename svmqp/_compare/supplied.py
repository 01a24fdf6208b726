"""The parts that a solver left out of its point, and that had to be supplied to judge it.

Whatever a solver did give is judged as it stands. A wrong intercept is never put right.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from svmqp._certificate.certificate import Proof, with_best_scale

#: Each part as ``Run.supplied`` names it, and in words.
PARTS = {
    "w": "the weights, formed from the multipliers",
    "b": "the best intercept",
    "rho": "the best second offset",
    "scale": "the best scale of the model",
    "projection": "the nearest w that meets the constraints",
    "mu": "the multipliers of the constraints",
    "lam": "the best known lower bound, for want of multipliers (lam)",
}


def completed(proof: Proof) -> tuple[Proof, tuple[str, ...]]:
    """From the proof of a point as it was given: the proof to judge by, and the supplied parts."""
    problem, point, tol = proof.problem, proof.point, proof.tol
    offsets = len(problem.r)
    has_model = point.w is not None or point.beta is not None
    # The two offsets of a ν form are chosen together.
    lacks_offset = point.b is None or (offsets == 2 and point.rho is None)
    rescaled = False
    if problem.penalty.hard and problem.is_scalable:
        # Its upper bound is that of the model scaled to a margin of 1.
        rescaled = proof.upper < np.inf and abs(proof.model.margins.min() - 1) > tol
    elif lacks_offset and proof.gap > tol:
        # At a large C, no intercept makes up for a w that is too short by a rounding error.
        scaled = with_best_scale(proof)
        if scaled.gap <= tol:
            proof, rescaled = scaled, True
    found = {
        "w": not has_model,
        "b": lacks_offset and offsets > 0,
        "rho": lacks_offset and offsets == 2,
        "scale": rescaled,
        "projection": _was_projected(proof),
        "mu": bool(problem.constraints) and point.mu is None and point.lam is not None,
        "lam": point.lam is None,
    }
    return proof, in_order({part for part, holds in found.items() if holds})


def in_order(parts: Collection[str]) -> tuple[str, ...]:
    return tuple(part for part in PARTS if part in parts)


def supplied_from_list(value: object) -> tuple[str, ...]:
    """The parts as JSON holds them. Raises ``ValueError`` for anything else."""
    if not isinstance(value, list) or not all(part in list(PARTS) for part in value):
        raise ValueError("its 'supplied' is not valid")
    return in_order(value)


def _was_projected(proof: Proof) -> bool:
    """Whether w had to move by more than ``tol`` of its length to meet the constraints."""
    given = proof.point.w
    if given is None or not proof.problem.constraints:
        return False
    moved = np.linalg.norm(proof.model.coefficients - given)
    return bool(moved > proof.tol * np.linalg.norm(given))


def sentences(runs: Iterable[tuple[str, tuple[str, ...]]]) -> list[str]:
    """One for each part, given the name of each run and what was supplied for it."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for name, supplied in runs:
        for part in supplied:
            names[part][name] = None
    return [
        f"Supplied for {', '.join(names[part])}: {words}."
        for part, words in PARTS.items()
        if part in names
    ]
