"""Data that needs no file: scikit-learn's bundled sets, and seeded sets that are each hard in
their own way."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from sklearn import datasets
from sklearn.preprocessing import normalize

from svmqp._kernels.kernel import Matrix

Labelled = tuple[Matrix, np.ndarray]

#: The loader, and the two classes that are kept, or None for a regression.
BUNDLED = {
    "breast_cancer": (datasets.load_breast_cancer, (0, 1)),
    "diabetes": (datasets.load_diabetes, None),
    "digits": (datasets.load_digits, (3, 8)),
    "iris": (datasets.load_iris, (1, 2)),
    "wine": (datasets.load_wine, (0, 1)),
}
WORDS_IN_A_ROW = 20
_THIN_MARGIN = 1e-3


def bundled(name: str) -> Labelled:
    load, classes = BUNDLED[name]
    X, y = load(return_X_y=True)
    if classes is None:
        return X, y
    kept = np.isin(y, classes)
    return X[kept], y[kept] == classes[1]


def _overlapping(random: np.random.Generator, n: int, d: int) -> Labelled:
    """Gaussian rows, labelled by a plane and noise."""
    direction, X = _direction(random, d), random.standard_normal((n, d))
    return X, _halves(X @ direction + 0.5 * random.standard_normal(n))


def _noisy_plane(random: np.random.Generator, n: int, d: int) -> Labelled:
    """Gaussian rows, with targets on a plane under heavy-tailed noise."""
    direction, X = _direction(random, d), random.standard_normal((n, d))
    return X, X @ direction + 0.3 * random.standard_t(3, n)


def _unscaled(random: np.random.Generator, n: int, d: int) -> Labelled:
    """Features whose spreads run from 1e-3 to 1e4, each ten spreads from zero."""
    X, y = _overlapping(random, n, d)
    return (X + 10) * np.geomspace(1e-3, 1e4, d), y


def _barely_separable(random: np.random.Generator, n: int, d: int) -> Labelled:
    """A fifth of the rows lie on the two edges of a thin margin, so that none wider fits."""
    X, y = random.standard_normal((n, d)), np.arange(n) % 2 == 1
    heights = np.abs(X[:, 0]) * (np.arange(n) >= max(2, n // 5)) + _THIN_MARGIN / 2
    X[:, 0] = np.where(y, heights, -heights)
    # A reflection, so that no one feature gives the answer.
    mirror = _direction(random, d)
    return X - 2 * np.outer((X * mirror).sum(axis=1), mirror), y


def _spheres(random: np.random.Generator, n: int, d: int) -> Labelled:
    """One class inside the other, with noise: a task for a kernel."""
    X = random.standard_normal((n, d))
    return X, _halves(np.linalg.norm(X, axis=1) + 0.2 * random.standard_normal(n))


def _sparse(random: np.random.Generator, n: int, d: int) -> Labelled:
    """Unit rows of word counts, with a few common words and many rare ones."""
    direction = _direction(random, d)
    words = ((d + 1) ** random.random(n * WORDS_IN_A_ROW)).astype(int) - 1
    rows = np.repeat(np.arange(n), WORDS_IN_A_ROW)
    X = normalize(sp.csr_array((np.ones(len(words)), (rows, words)), shape=(n, d)))
    scores = X @ direction
    return X, _halves(scores + 0.3 * (scores.std() or 1.0) * random.standard_normal(n))


def _direction(random: np.random.Generator, d: int) -> np.ndarray:
    direction = random.standard_normal(d)
    return direction / np.sqrt((direction**2).sum())


def _halves(scores: np.ndarray) -> np.ndarray:
    return scores > np.median(scores)


GENERATORS: dict[str, Callable[[np.random.Generator, int, int], Labelled]] = {
    "overlapping": _overlapping,
    "unscaled": _unscaled,
    "barely_separable": _barely_separable,
    "spheres": _spheres,
    "sparse": _sparse,
    "noisy_plane": _noisy_plane,
}
#: These sets have targets, and no classes.
REGRESSIONS = ("diabetes", "noisy_plane")
