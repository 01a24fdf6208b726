"""Learning a calibration from held-out scores."""

from __future__ import annotations

import numpy as np
from sklearn.linear_model import LogisticRegression

from svmqp._model.calibration import Calibration
from svmqp._model.svc_layout import SVCLayout


def calibrate(
    layout: SVCLayout, scores: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> Calibration:
    """``scores`` has a column for each problem, from models that had not seen the row."""
    favoured, lines = layout.pairs[:, 0 if layout.shares_lines else 1], []
    for problem, code in enumerate(favoured):
        rows = layout.members(problem, np.where(weights > 0, codes, -1))
        lines.append(_sigmoid(scores[rows, problem], codes[rows] == code, weights[rows]))
    return Calibration(*np.array(lines).T)


def _sigmoid(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    above, below = positive.sum(), (~positive).sum()
    target = np.where(positive, (above + 1) / (above + 2), 1 / (below + 2))
    centre, spread = scores.mean(), scores.std() or 1.0
    # A target between 0 and 1 is the row twice, once in each class.
    fit = LogisticRegression(C=1e12, tol=1e-9, max_iter=1000).fit(
        np.tile((scores - centre) / spread, 2)[:, None],
        np.repeat([0, 1], len(scores)),
        np.concatenate([1 - target, target]) * np.tile(weights / weights.mean(), 2),
    )
    slope = fit.coef_.item() / spread
    return slope, fit.intercept_.item() - slope * centre
