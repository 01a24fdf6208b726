"""What the model files of LIBSVM and LIBLINEAR share: their lines, and numbered features."""

from __future__ import annotations

import os
from dataclasses import replace

import scipy.sparse as sp

from svmqp._data import limits
from svmqp._data.source import Source
from svmqp._exceptions import InputError
from svmqp._model.fitted_model import FittedModel
from svmqp._model.weights import compact

CURE = "Copy the file again, or train again."


class ModelText:
    """A model file's lines above the word ``end``, each a key and its values; and the rest."""

    def __init__(self, path: str | os.PathLike[str], end: str) -> None:
        self.source = Source(path).unpack().decode("utf-8")
        lines = [line.strip() for line in self.source.text().read().split("\n")]
        start = lines.index(end) + 1 if end in lines else len(lines)
        rows = enumerate(map(str.split, lines[:start]), 1)
        self.rows = {row[0]: (number, row[1:]) for number, row in rows if row}
        self.body = {at: line for at, line in enumerate(lines, 1) if at > start and line}
        # The programs end every line, so a last one without its end has been cut.
        self.is_whole = end in lines and not lines[-1]

    def word(self, key: str) -> str:
        return " ".join(self._row(key)[1])

    def numbers(self, key: str, count: int, kind: type) -> list:
        return self.parse(*self._row(key), count, kind)

    def labels(self) -> tuple[str, ...]:
        (count,) = self.numbers("nr_class", 1, int)
        if not 2 <= count <= limits.MAX_CLASSES:
            most = f"{limits.MAX_CLASSES:,}"
            raise self.source.error(f"nr_class is {count}. Train on 2 to {most} classes.")
        labels = tuple(map(str, self.numbers("label", count, int)))
        if len(set(labels)) < count:
            raise self.source.error(f"a label is listed twice. {CURE}")
        return labels

    def parse(self, line: int, words: list[str], count: int, kind: type) -> list:
        try:
            values = [kind(word) for word in words]
        except ValueError:
            values = []
        if len(values) != count or not all(abs(value) < limits.MAX_VALUE for value in values):
            raise self.source.error(
                f"the model is truncated or damaged: expected {count} numbers. {CURE}", line
            )
        return values

    def _row(self, key: str) -> tuple[int, list[str]]:
        if key not in self.rows:
            raise self.source.error(f"the model is truncated or damaged: it has no {key}. {CURE}")
        return self.rows[key]


def renumbered(model: FittedModel, base: int, width: int) -> FittedModel:
    """A file's model has the index j in column j. Fit it to data that starts at ``base``."""
    if model.kernel.is_precomputed:
        return replace(model, support=model.support - base, n_features=width)
    vectors = model.vectors
    if vectors.nnz and not base <= vectors.indices.min() <= vectors.indices.max() < base + width:
        raise InputError(
            "This is not the model's training data, nor like it: the support vectors have "
            "features that it lacks. Number them as in the file that svm-train was given."
        )
    shape = vectors.shape[0], width
    vectors = sp.csr_array((vectors.data, vectors.indices - base, vectors.indptr), shape)
    coef = model.coef
    if coef is not None:
        coef = sp.csr_array(coef[:, base : base + width])
        coef.resize(coef.shape[0], width)
        coef = compact(coef)
    return replace(model, vectors=vectors, coef=coef, n_features=width)
