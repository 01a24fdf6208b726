"""Seeded rows of several kinds, for the benchmarks."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import StandardScaler, normalize


def noisy_plane(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian rows, labelled by a plane and noise. The best classifier errs on about 15%."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, d))
    return X, X @ normalize(random.standard_normal((1, d)))[0] > 0.5 * random.standard_normal(n)


def clusters(n: int, d: int, classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping Gaussian clusters, eight to a class."""
    random = np.random.default_rng(0)
    which = random.integers(8 * classes, size=n)
    centres = 3.5 / d**0.5 * random.standard_normal((8 * classes, d))
    return StandardScaler().fit_transform(
        centres[which] + random.normal(size=(n, d))
    ), which % classes


def text(n: int, d: int, entries: int = 60) -> tuple[Any, np.ndarray]:
    """Unit rows of tf-idf weights on words with Zipf-like counts, labelled by a noisy plane."""
    random = np.random.default_rng(0)
    drawn = (10 * (1 + d / 10) ** random.random((n, 2 * entries)) - 10).astype(np.int32)
    drawn.sort(axis=1)
    repeated = np.diff(drawn, axis=1, prepend=-1) == 0
    chosen = np.argsort(random.random(drawn.shape) + repeated, axis=1)[:, :entries]
    words = np.sort(np.take_along_axis(drawn, chosen, axis=1), axis=1).ravel()
    idf = np.log(n / np.maximum(np.bincount(words, minlength=d), 1))
    starts = np.arange(0, words.size + 1, entries, dtype=np.int32)
    X = normalize(sp.csr_matrix((idf[words], words, starts), shape=(n, d)))
    scores = X @ random.standard_normal(d)
    return X, scores - np.median(scores) > 0.3 * scores.std() * random.standard_normal(n)


def word_counts(n: int, d: int, words: float = 80) -> tuple[Any, np.ndarray]:
    """Raw counts of words with Zipf's frequencies, labelled by a noisy plane."""
    random, share = np.random.default_rng(0), 1 / np.arange(1, d + 1)
    lengths = np.ceil(words * random.lognormal(-0.18, 0.6, n)).astype(int)
    drawn = random.choice(d, lengths.sum(), p=share / share.sum())
    X = sp.csr_matrix((np.ones(len(drawn)), (np.repeat(np.arange(n), lengths), drawn)), (n, d))
    scores = X @ random.standard_normal(d)
    return X, scores - np.median(scores) > 0.3 * scores.std() * random.standard_normal(n)


def text_and_raw_columns(n: int, d: int) -> tuple[Any, np.ndarray]:
    """Short texts, beside three columns in the hundreds to the hundred thousands."""
    X, y = text(n, d, 10)
    raw = np.random.default_rng(1).lognormal([5, 7, 11] + y[:, None] / 2, 0.7).round()
    return sp.hstack([X, raw], format="csr"), y


def embeddings(classes: int, each: int, d: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Unit rows around one centre for each class."""
    random, y = np.random.default_rng(0), np.repeat(np.arange(classes), each)
    return normalize(
        random.normal(size=(classes, d))[y] + spread * random.normal(size=(len(y), d))
    ), y


def wave(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """A smooth target with noise."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, d))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * random.standard_normal(n)


def friedman(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first regression problem, standardised. Most rows end on the tube's edge."""
    X, y = make_friedman1(n, d, noise=1.0, random_state=0)
    return StandardScaler().fit_transform(X), (y - y.mean()) / y.std()
