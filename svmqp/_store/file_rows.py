"""The rows of a data file, on their way to a model's record."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svmqp._data.dataset import Dataset
from svmqp._data.layout import Format, Layout, MissingRule
from svmqp._data.source import Source
from svmqp._data.tables.frames import frame_table
from svmqp._data.tables.tabular import for_prediction
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix
from svmqp._model.fitted_model import FittedModel
from svmqp._model.score_bounds import ScoreBounds, score_bounds
from svmqp._problem.inputs import checked_rows
from svmqp._resources import slices

#: The most scores and dense features of one block. More would cost memory, and save no time.
_BLOCK_CELLS = 2**24


def encoded(layout: Layout, X: Any) -> Any:
    """A ``DataFrame`` with a training table's columns as a ``Dataset``; anything else as it is."""
    if not (isinstance(X, pd.DataFrame) and layout.format is Format.TABLE):
        return X
    table = frame_table(Source("the DataFrame", layout.missing_as), X)
    # No row may be dropped, since the answers could then not be matched to the rows.
    rule: MissingRule = "impute" if layout.missing == "impute" else "error"
    data = for_prediction(table, layout, rule, keeps_totals=True)
    for notice in data.notices:
        warnings.warn(notice, stacklevel=4)
    return data


def file_matrix(model: FittedModel, layout: Layout, X: Any) -> Matrix:
    """A ``Dataset``'s or a matrix's checked rows. Those of LIBSVM text may have more columns."""
    may_be_wider = layout.format is Format.LIBSVM and (isinstance(X, Dataset) or sp.issparse(X))
    if isinstance(X, Dataset):
        if (X.layout.columns, X.layout.base) != (layout.columns, layout.base):
            raise InputError(f"{X.path} was read in another way. Use the model's read method.")
        X = X.X
    X = checked_rows(X, model.kernel)
    if X.shape[1] < layout.width or (X.shape[1] > layout.width and not may_be_wider):
        raise InputError(
            f"X has {X.shape[1]} columns, and the model takes {layout.width}. "
            "Read the file with the model's read method."
        )
    return X


def model_features(model: FittedModel, layout: Layout, X: Matrix) -> Matrix:
    """Of a file's matrix, the columns that the model was fitted on, scaled as they were."""
    assert model.n_features is not None
    if layout.serials:
        return X[:, list(layout.serials)]
    if X.shape[1] != model.n_features:
        # Counting from the end leaves out the serial numbers of LIBSVM's precomputed kernels.
        X = X[:, layout.width - model.n_features : layout.width]
    return model.scaling.apply(X) if model.scaling else X


def scores_in_blocks(model: FittedModel, layout: Layout, X: Any) -> Iterator[np.ndarray]:
    """The binary problems' scores, for as many rows at a time as fit in memory."""
    matrix = file_matrix(model, layout, encoded(layout, X))
    blocks = feature_blocks(model, layout, matrix)
    return (scorer.scores(rows) for scorer, rows in blocks)


def bounds_in_blocks(model: FittedModel, layout: Layout, X: Any) -> Iterator[ScoreBounds]:
    """As ``scores_in_blocks``, for the bounds on the optimum's scores."""
    matrix = file_matrix(model, layout, encoded(layout, X))
    blocks = feature_blocks(model, layout, matrix)
    return (score_bounds(scorer, rows) for scorer, rows in blocks)


def feature_blocks(
    model: FittedModel, layout: Layout, X: Matrix
) -> Iterator[tuple[FittedModel, Matrix]]:
    """Blocks of scaled rows, each with the record that scores them as they are."""
    kernel, width = model.kernel, layout.width
    # Features that are zero in every support vector vanish from a dot product. They count in a
    # distance, and there the kernel gives one more column that stands for them all.
    has_unseen = X.shape[1] > width and kernel.has_formula and not kernel.is_of_inner_products
    scorer = replace(model, scaling=None)
    if has_unseen:
        scorer = replace(scorer, vectors=_beside(model.vectors, np.zeros(model.vectors.shape[0])))
    cells_in_row = len(model.intercept)
    if model.scaling and model.scaling.centre.any():  # A shift makes sparse rows dense.
        cells_in_row += width
    for block in slices(X.shape[0], max(_BLOCK_CELLS // cells_in_row, 1)):
        rows = model_features(model, layout, X[block])
        if has_unseen:
            rows = _beside(rows, kernel.column_for_unseen(X[block, width:]))
        yield scorer, checked_rows(rows, kernel)  # The scaling may have overflowed.


def _beside(X: Matrix, column: np.ndarray) -> Matrix:
    if sp.issparse(X):
        return sp.hstack([X, sp.csr_array(column[:, None])], format="csr")
    return np.column_stack([X, column])
