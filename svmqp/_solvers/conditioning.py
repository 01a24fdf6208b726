"""Centring and scaling, which general solvers need and which change no answer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from svmqp._certificate.model import coefficients_of
from svmqp._certificate.point import Point
from svmqp._kernels.given import StoredGram
from svmqp._penalties import elastic_net
from svmqp._problem.derived import on_features
from svmqp._problem.problem import Problem
from svmqp._solvers.features import Restated, on_factor, with_callers_b
from svmqp._solvers.scales import first_offsets

# Below this share of non-zeros, rows are smaller and quicker to hand over as a sparse matrix.
_SPARSE_SHARE = 0.3


def conditioned(problem: Problem, form: str, scale: float) -> Restated:
    """The problem with K times ``scale`` and C over it: objective, λ and δ all shrink by it."""
    explicit = Restated(problem, lambda point: with_callers_b(problem, point))
    if not problem.kernel.is_linear and form == "primal":
        explicit = on_factor(problem)
    root, ratio = elastic_net.rescaled(problem.l1_ratio, scale)
    offsets, mean = first_offsets(problem), None
    if linear := explicit.problem.linear:
        Z = linear.Z
        if problem.is_balanced and not linear.sparse:
            # A column that is mostly zeros stays so, since the solver's work follows the non-zeros.
            mean = Z.mean(axis=0) * (np.count_nonzero(Z, axis=0) > len(Z) / 2)
            Z = Z - mean
        if not linear.sparse and np.count_nonzero(Z) < _SPARSE_SHARE * Z.size:
            Z = sp.csr_array(Z)
        constraints = problem.constraints and problem.constraints.scaled(root)
        scaled = on_features(problem, Z * root, constraints=constraints, l1_ratio=ratio)
    else:
        scaled = problem.with_gram(StoredGram(problem.gram.matrix() * scale))

    def back(point: Point) -> Point:
        w, lam = _times(point.w, root), _times(point.lam, scale)
        delta = None if point.delta is None else float(point.delta) * scale
        point = replace(point, w=w, lam=lam, delta=delta, mu=_times(point.mu, scale / root))
        if point.b is not None and len(offsets):
            level = offsets[0]
            if mean is not None:
                level += mean @ coefficients_of(explicit.problem, point)
            point = replace(point, b=float(point.b + level))
        return explicit.back(point)

    centred = scaled.with_moved_margins(problem.B @ offsets)
    return Restated(centred.replace(C=problem.C / scale), back)


def _times(values: np.ndarray | None, factor: float) -> np.ndarray | None:
    return None if values is None else np.ravel(values) * factor
