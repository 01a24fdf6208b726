"""The data that the speed benchmarks run on: public files from a folder, or generated rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_digits, load_svmlight_file, make_friedman1
from sklearn.preprocessing import StandardScaler, normalize

Make = Callable[[], tuple[Any, np.ndarray]]


@dataclass(frozen=True)
class Work:
    name: str
    make: Make
    C: float = 1.0
    gamma: float | None = None

    @property
    def settings(self) -> dict[str, Any]:
        if self.gamma is None:
            return {"C": self.C, "kernel": "linear"}
        return {"C": self.C, "kernel": "rbf", "gamma": self.gamma}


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


def shuffled(make: Make, rows: int) -> Make:
    def some() -> tuple[Any, np.ndarray]:
        X, y = make()
        chosen = np.random.default_rng(0).permutation(len(y))[:rows]
        return X[chosen], y[chosen]

    return some


def _file(
    folder: Path, name: str, scale: str = "raw", label: Callable[[Any], Any] = lambda y: y
) -> Make:
    def make() -> tuple[Any, np.ndarray]:
        X, y = load_svmlight_file(str(folder / f"{name}.gz"))
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        if scale == "standard":
            X = StandardScaler().fit_transform(X.toarray())
        elif scale != "sparse":
            X = X.toarray() / (255 if scale == "pixels" else 1)
        return X, label(y)

    return make


def linear(folder: Path | None) -> list[Work]:
    generated = Work("generated 200,000 x 50", lambda: noisy_plane(200_000, 50))
    if folder is None:
        return [Work("generated 20,000 x 10", lambda: noisy_plane(20_000, 10)), generated]
    return [
        Work("spambase", _file(folder, "spambase")),
        Work("magic04 raw", _file(folder, "magic04")),
        Work("magic04 standardised", _file(folder, "magic04", "standard")),
        Work("a9a", _file(folder, "a9a", "sparse")),
        Work("shuttle", _file(folder, "shuttle", "standard", lambda y: y == 1)),
        generated,
    ]


def rbf(folder: Path | None) -> list[Work]:
    if folder is None:
        return [
            Work("generated 5,000 x 100", lambda: clusters(5_000, 100), 10, 0.01),
            Work("generated 20,000 x 10", lambda: clusters(20_000, 10), 10, 0.1),
        ]
    return [
        Work("a9a", _file(folder, "a9a", "sparse"), 1, 0.05),
        Work("magic04", _file(folder, "magic04", "standard"), 10, 0.1),
        Work(
            "letter A-M", _file(folder, "letter", "standard", lambda y: y < y.min() + 13), 10, 0.25
        ),
        Work("spambase", _file(folder, "spambase", "standard"), 10, 0.02),
        Work("shuttle", _file(folder, "shuttle", "standard", lambda y: y == 1), 10, 0.5),
        Work("mnist_5k odd", _file(folder, "mnist_5k", "pixels", lambda y: y % 2), 10, 0.02),
    ]


def multiclass(folder: Path | None) -> list[Work]:
    if folder is None:
        return [Work("generated, 10 classes", lambda: clusters(8_000, 16, 10), 10, 0.06)]
    return [Work("letter, 26 classes", _file(folder, "letter", "standard"), 10, 0.25)]


def sparse_text(folder: Path | None) -> list[Work]:
    return [Work("generated text 200,000 x 500,000", lambda: text(200_000, 500_000))]


def large_C(folder: Path | None) -> list[Work]:
    if folder is None:
        return [Work("generated 5,000 x 10, C = 2^11", lambda: clusters(5_000, 10), 2**11, 2**-5)]
    magic = _file(folder, "magic04", "standard")
    return [
        *(
            Work(f"magic04 7,000, γ = 2^{g}, C = 2^{c}", shuffled(magic, 7000), 2.0**c, 2.0**g)
            for g, c in ((-3, 11), (-5, 15), (-3, 15))
        ),
        Work("magic04 whole, γ = 0.1, C = 1000", magic, 1000, 0.1),
    ]


def hard_linear(folder: Path | None) -> list[Work]:
    return [
        Work("generated dense 12,000 x 1,000", lambda: noisy_plane(12_000, 1_000)),
        Work("generated word counts 30,000 x 20,000", lambda: word_counts(30_000, 20_000)),
        Work(
            "generated text with raw columns 7,000 x 9,000",
            lambda: text_and_raw_columns(7000, 9000),
        ),
    ]


def many_classes(folder: Path | None) -> list[Work]:
    works = [
        Work("digits", lambda: load_digits(return_X_y=True), 1, 1e-3),
        Work("generated, 60 classes x 60 rows", lambda: embeddings(60, 60, 20, 1.0), 1, 1.0),
        Work("generated, 150 classes x 8 rows, linear", lambda: embeddings(150, 8, 128, 0.5)),
    ]
    if folder is not None:
        works.insert(
            1, Work("letter 3,333", shuffled(_file(folder, "letter", "standard"), 3333), 1, 1 / 16)
        )
    return works


def regression(folder: Path | None) -> list[Work]:
    works = [Work("generated 10,000 x 8", lambda: wave(10_000, 8), 10, 0.1)]
    if folder is None:
        return works

    def first_column() -> tuple[np.ndarray, np.ndarray]:
        X, _ = _file(folder, "magic04", "standard")()
        return np.ascontiguousarray(X[:, 1:]), X[:, 0].copy()

    return [*works, Work("magic04, its first column from the others", first_column, 1, 0.1)]


def many_free(folder: Path | None) -> list[Work]:
    """Friedman's first regression problem, standardised. Most rows end on the tube's edge."""

    def friedman(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
        X, y = make_friedman1(n, d, noise=1.0, random_state=0)
        return StandardScaler().fit_transform(X), (y - y.mean()) / y.std()

    return [
        Work("Friedman 12,000 x 10", lambda: friedman(12_000, 10), 3, 1 / 10),
        Work("Friedman 6,000 x 40", lambda: friedman(6_000, 40), 3, 1 / 40),
    ]


def one_class(folder: Path | None) -> list[Work]:
    if folder is None:
        return [Work("generated 10,000 x 10", lambda: clusters(10_000, 10), gamma=0.1)]
    return [
        Work("magic04", _file(folder, "magic04", "standard"), gamma=0.1),
        Work("letter", _file(folder, "letter", "standard"), gamma=1 / 16),
    ]


def mapped(folder: Path | None, rows: int) -> list[Work]:
    """The sets on which every C and γ of a grid is timed."""
    if folder is None:
        return [Work("generated", lambda: clusters(rows, 10))]
    files = {
        "magic04": _file(folder, "magic04", "standard"),
        "letter A-M": _file(folder, "letter", "standard", lambda y: y < y.min() + 13),
        "shuttle": _file(folder, "shuttle", "standard", lambda y: y == 1),
    }
    return [Work(name, shuffled(make, rows)) for name, make in files.items()]
