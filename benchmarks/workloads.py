"""The large fits that are timed, on public files from a folder or on generated rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, load_svmlight_file
from sklearn.preprocessing import StandardScaler

import svmqp
from benchmarks import generated
from benchmarks.generated import clusters, embeddings, friedman, noisy_plane

#: In MB, for svmqp and for its peers.
CACHE_SIZE = 2000

Make = Callable[[], tuple[Any, np.ndarray]]


@dataclass(frozen=True)
class Work:
    """One fit: its rows, and the name and the arguments of a class of svmqp."""

    name: str
    make: Make
    model: str
    settings: dict[str, Any]

    def estimator(self, kind: type | None = None, **changes: Any) -> Any:
        """Ours, or a peer's class that takes the same arguments."""
        estimator = (kind or getattr(svmqp, self.model))(**self.settings | changes)
        if hasattr(estimator, "cache_size"):
            estimator.cache_size = CACHE_SIZE
        return estimator

    def on_sample(self, rows: int) -> Work:
        return replace(self, make=shuffled(self.make, rows))


def _linear(name: str, make: Make, model: str = "SVM") -> Work:
    return Work(name, make, model, {"kernel": "linear", "C": 1.0})


def _rbf(name: str, make: Make, C: float, gamma: float, model: str = "SVM") -> Work:
    return Work(name, make, model, {"kernel": "rbf", "C": C, "gamma": gamma})


def shuffled(make: Make, rows: int) -> Make:
    def some() -> tuple[Any, np.ndarray]:
        X, y = make()
        chosen = np.random.default_rng(0).permutation(len(y))[:rows]
        return X[chosen], y[chosen]

    return some


@cache
def _read(path: Path) -> tuple[Any, np.ndarray]:
    X, y = load_svmlight_file(str(path))
    # scikit-learn's LIBLINEAR takes only 32-bit indices.
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def public(
    folder: Path, name: str, scale: str = "raw", label: Callable[[Any], Any] = lambda y: y
) -> Make:
    """A file that is left "sparse", or made dense and left "raw", "standard" or in "pixels"."""

    def make() -> tuple[Any, np.ndarray]:
        X, y = _read(folder / name)
        if scale == "standard":
            X = StandardScaler().fit_transform(X.toarray())
        elif scale != "sparse":
            X = X.toarray() / (255 if scale == "pixels" else 1)
        return X, label(y)

    return make


def _shuttle(folder: Path) -> Make:
    return public(folder, "shuttle.gz", "standard", lambda y: y == 1)


def linear(folder: Path | None) -> list[Work]:
    long = _linear("generated 200,000 × 50", partial(noisy_plane, 200_000, 50))
    if folder is None:
        return [_linear("generated 20,000 × 10", partial(noisy_plane, 20_000, 10)), long]
    return [
        _linear("spambase, raw", public(folder, "spambase.gz")),
        _linear("magic04, raw", public(folder, "magic04.gz")),
        _linear("magic04, standardised", public(folder, "magic04.gz", "standard")),
        _linear("a9a", public(folder, "a9a.gz", "sparse")),
        _linear("shuttle, standardised", _shuttle(folder)),
        long,
    ]


def rbf(folder: Path | None) -> list[Work]:
    wide = _rbf("generated 6,000 × 300", partial(clusters, 6_000, 300), 10, 1 / 300)
    if folder is None:
        return [_rbf("generated 20,000 × 10", partial(clusters, 20_000, 10), 10, 0.1), wide]
    letter = public(folder, "letter.gz", "standard", lambda y: y < y.min() + 13)
    mnist = public(folder, "mnist_5k.gz", "pixels", lambda y: y % 2)
    return [
        _rbf("a9a", public(folder, "a9a.gz", "sparse"), 1, 0.05),
        _rbf("magic04", public(folder, "magic04.gz", "standard"), 10, 0.1),
        _rbf("letter, A–M", letter, 10, 0.25),
        _rbf("spambase", public(folder, "spambase.gz", "standard"), 10, 0.02),
        _rbf("shuttle", _shuttle(folder), 10, 0.5),
        _rbf("mnist_5k, odd digits", mnist, 10, 0.02),
        wide,
    ]


def large_C(folder: Path | None) -> list[Work]:
    if folder is None:
        return [_rbf("generated 5,000 × 10", partial(clusters, 5_000, 10), 2**11, 2**-5, "SVC")]
    magic = public(folder, "magic04.gz", "standard")
    some = shuffled(magic, 7000)
    return [
        _rbf("magic04, 7,000 rows, γ = 2^-3, C = 2^11", some, 2**11, 2**-3, "SVC"),
        _rbf("magic04, 7,000 rows, γ = 2^-5, C = 2^15", some, 2**15, 2**-5, "SVC"),
        _rbf("magic04, 7,000 rows, γ = 2^-3, C = 2^15", some, 2**15, 2**-3, "SVC"),
        _rbf("magic04, 19,020 rows, γ = 0.1, C = 1,000", magic, 1000, 0.1, "SVC"),
    ]


def many_classes(folder: Path | None) -> list[Work]:
    sixty, tiny = partial(embeddings, 60, 60, 20, 1.0), partial(embeddings, 150, 8, 128, 0.5)
    works = [
        _rbf("scikit-learn's digits, RBF", partial(load_digits, return_X_y=True), 1, 1e-3, "SVC"),
        _rbf("generated, 60 classes × 60 rows, RBF", sixty, 1, 1.0, "SVC"),
        _linear("generated, 150 classes × 8 rows × 128, linear", tiny, "SVC"),
    ]
    if folder is not None:
        letter = public(folder, "letter.gz", "standard")
        works.append(_rbf("letter, 3,333 rows, RBF", shuffled(letter, 3333), 1, 1 / 16, "SVC"))
        works.append(_rbf("letter, RBF", letter, 10, 0.25, "SVC"))
    return works


def regression(folder: Path | None) -> list[Work]:
    works = [_rbf("generated 10,000 × 8", partial(generated.wave, 10_000, 8), 10, 0.1, "SVR")]
    if folder is None:
        return works

    def first_column() -> tuple[np.ndarray, np.ndarray]:
        X, _ = public(folder, "magic04.gz", "standard")()
        return np.ascontiguousarray(X[:, 1:]), X[:, 0].copy()

    return [*works, _rbf("magic04, its first column from the others", first_column, 1, 0.1, "SVR")]


def many_free(folder: Path | None) -> list[Work]:
    return [
        _rbf("Friedman 12,000 × 10", partial(friedman, 12_000, 10), 3, 1 / 10, "SVR"),
        _rbf("Friedman 6,000 × 40", partial(friedman, 6_000, 40), 3, 1 / 40, "SVR"),
    ]


def one_class(folder: Path | None) -> list[Work]:
    def work(name: str, make: Make, gamma: float) -> Work:
        return Work(name, make, "OneClassSVM", {"nu": 0.2, "gamma": gamma})

    if folder is None:
        return [work("generated 10,000 × 10", partial(clusters, 10_000, 10), 0.1)]
    return [
        work("magic04", public(folder, "magic04.gz", "standard"), 0.1),
        work("letter", public(folder, "letter.gz", "standard"), 1 / 16),
    ]


def wide_linear(folder: Path | None) -> list[Work]:
    counts, mixed = generated.word_counts, generated.text_and_raw_columns
    return [
        _linear("tf-idf text, 200,000 × 500,000", partial(generated.text, 200_000, 500_000)),
        _linear("dense, 12,000 × 1,000", partial(noisy_plane, 12_000, 1_000)),
        _linear("raw word counts, 30,000 × 20,000", partial(counts, 30_000, 20_000)),
        _linear("text with three raw columns, 7,000 × 9,000", partial(mixed, 7000, 9000)),
    ]


def linear_svc(folder: Path | None) -> list[Work]:
    sets: dict[str, Make] = {"generated 20,000 × 10": partial(noisy_plane, 20_000, 10)}
    if folder is not None:
        scales = dict.fromkeys(("a9a", "w8a", "news20_pcmac"), "sparse")
        scales |= dict.fromkeys(("magic04", "letter"), "standard")
        sets = {name: public(folder, f"{name}.gz", scale) for name, scale in scales.items()}
    return [Work(name, make, "LinearSVC", {"random_state": 0}) for name, make in sets.items()]


@dataclass(frozen=True)
class Group:
    title: str
    works: Callable[[Path | None], list[Work]]


GROUPS = {
    "linear": Group("Linear, L1, C = 1", linear),
    "rbf": Group("RBF, L1", rbf),
    "large-C": Group("RBF at a large C", large_C),
    "many-classes": Group("Many classes", many_classes),
    "regression": Group("`SVR`", regression),
    "many-free": Group("`SVR` with many free support vectors", many_free),
    "one-class": Group("`OneClassSVM`, ν = 0.2", one_class),
    "wide": Group("Wide linear data", wide_linear),
    "LinearSVC": Group("`LinearSVC()`", linear_svc),
}


def warm_ups() -> Iterator[Work]:
    """Small fits that between them load every compiled loop. ``footprint`` times that cost."""
    yield _rbf("few rows", partial(clusters, 500, 5), 1, 0.2)
    yield _rbf("many rows", partial(clusters, 3100, 5), 1, 0.2)
    yield _rbf("wide rows", partial(clusters, 3100, 200), 1, 0.005)
    yield _rbf("a large C", partial(clusters, 3100, 5), 1e4, 0.2)
    yield _rbf("regression", partial(generated.wave, 3100, 5), 1, 0.2, "SVR")
    yield _rbf("many classes", partial(embeddings, 20, 30, 10, 1.0), 1, 1)
    yield _rbf("sparse rows", partial(generated.text, 3100, 300, 20), 1, 1)
    yield _linear("long data", partial(noisy_plane, 20_000, 10))
    yield _linear("narrow text", partial(generated.text, 3100, 300, 20))
    yield _linear("wide text", partial(generated.text, 3100, 5000, 20))
    yield _linear("word counts", partial(generated.word_counts, 3100, 2000))
    yield Work("the squared hinge", partial(generated.text, 3100, 300, 20), "LinearSVC", {})


def warm_up() -> None:
    for work in warm_ups():
        work.estimator().fit(*work.make())
