"""LIBSVM text, read by scikit-learn."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from svmqp._io import limits
from svmqp._io.cells import Cells, is_number
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named, learn_classes, spell_labels
from svmqp._io.layout import Format, Layout, Task
from svmqp._io.source import Source
from svmqp._io.tables.numbers import to_numbers

SAMPLE_LINES = 200
PAIR = r"(?:(?i:qid)|-?\d++):[^\s,;:]*+(?:,\d++)?(?:\s|$)"
# Loose enough that a damaged file gets a LIBSVM error and is not taken for a table.
ROW = re.compile(rf"(?:-?[^\s/:;-]++\s++)?{PAIR}$|(?:\S++\s++)?(?:(?:{PAIR}\s*+){{2}}|\d++:\s)")
# A spreadsheet that has opened LIBSVM text saves it with its own separator.
RESAVED_ROW = re.compile(r"[^,;:]++(?:[,;] *+[1-9]\d*+:[-+.\deE]++(?:,\d++(?!:))?){2,}[,;]*+")
INDEX_TOO_LARGE = (
    f"a feature index is above the limit of {limits.MAX_INDEX:,}. Number the features from 1."
)


def is_libsvm(source: Source, layout: Layout | None) -> bool:
    """Tell whether most of the first rows are index:value pairs after a label."""
    sample = [row for _, row in islice(_rows(source), SAMPLE_LINES)]
    telling = [row for row in sample if " " in row or "," in row or not is_number(row)]
    if not telling:  # Each line is a lone number: a label, or a table's only feature.
        return layout is None or len(layout.features) != 1
    return 2 * sum(bool(ROW.match(row)) for row in telling) >= len(telling)


def refuse_resaved_libsvm(source: Source) -> None:
    """As a table, each of its pairs would pass for a category."""
    sample = list(islice(_rows(source), SAMPLE_LINES))
    lines = [number for number, row in sample if RESAVED_ROW.fullmatch(row)]
    if 2 * len(lines) > len(sample):
        raise source.error(
            "this looks like LIBSVM text with commas or semicolons between its pairs. Put spaces "
            "there; or, if it is a table, give --label.",
            lines[0],
        )


def read_libsvm(
    source: Source, layout: Layout | None, task: Task, base_is_known: bool = True
) -> Dataset:
    """Read a file for training or, with a layout, for prediction."""
    numbers, labels, pairs = [], [], []
    for number, row in _rows(source):
        label = row.split(None, 1)[0]
        label = "" if ":" in label else label
        numbers.append(number)
        labels.append(label)
        pairs.append(row[len(label) :])
    if not numbers:
        raise source.error("the file holds only comments. Export the data again.")
    column = Cells(source, "label", np.array(numbers), np.array(labels, dtype=object))
    _check_labels(column, needed=layout is None and task != "one_class")
    _refuse_titles(column, pairs, layout.classes if layout else ())
    X = parse_pairs(source, column.lines, pairs)
    if layout and not base_is_known:
        layout = replace(layout, base=_shown_base(source, X, layout.width))
    _check_entries(source, column.lines, X, layout)
    if layout is None:
        base: Any = int(X.indices.min() > 0)
        classes = (
            learn_classes(column, "Give each row a class.") if task == "classification" else ()
        )
        layout = Layout(Format.LIBSVM, int(X.indices.max()) + 1 - base, classes, base, task=task)
    width = max(layout.width, int(X.indices.max(initial=0)) + 1 - layout.base)
    if width > layout.width:
        source.notice(
            f"the file has {width} features and the training file had {layout.width}. "
            "The extra ones count as zero in every training row."
        )
    X = sparse.csr_matrix((X.data, X.indices - layout.base, X.indptr), (len(numbers), width))
    numeric = task == "regression" and not column.empty
    y = to_numbers(column, ".", "Correct it.") if numeric else spell_labels(column, layout.classes)
    return Dataset(source.name, X, y, np.ones(len(numbers), bool), layout, tuple(source.notices))


def _shown_base(source: Source, X: sparse.csr_matrix, width: int) -> Literal[0, 1]:
    if X.indices.min(initial=1) == 0:
        return 0
    if X.indices.max(initial=0) < width:
        source.notice(
            "took index 1 as the first feature, since a model that was fitted on arrays has no "
            "index base. If index 0 is the first, write 0:0 in any row."
        )
    return 1


def _rows(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.text(), 1):
        if row := line.partition("#")[0].strip():
            yield number, row


def _check_labels(column: Cells, needed: bool) -> None:
    if needed and column.missing.any():
        line = column.lines[column.missing.argmax()]
        raise column.source.error("the row has no label. Start it with its class.", line)
    for value in column.values:
        if "," in value:
            raise column.error(value, "is not one label. Give each row a single class.")


def _refuse_titles(column: Cells, pairs: list[str], classes: tuple[str, ...]) -> None:
    """A line of words is no row, unless its first word is a class elsewhere."""
    bare = np.array([":" not in row for row in pairs])
    with_features = set(column.keep(~bare).values)
    for value in column.keep(bare).values:
        if value not in with_features and not is_number(value) and not class_named(value, classes):
            raise column.error(
                value, "starts a line that has no index:value pair. If it is a title, put # first."
            )


def parse_pairs(source: Source, lines: np.ndarray, pairs: list[str]) -> sparse.csr_matrix:
    """Return a row for each text of index:value pairs. Column j holds the index j."""
    # The labels stay behind, because scikit-learn would lose their spelling.
    text = "".join(f"0 {row}\n" for row in pairs).encode(errors="replace")
    stream = io.BytesIO(text)
    try:
        return load_svmlight_file(stream, zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        # Its errors name no line, but it stops reading at the end of the bad one.
        line = lines[text.count(b"\n", 0, stream.tell()) - 1]
        if isinstance(error, OverflowError):
            raise source.error(INDEX_TOO_LARGE, line) from error
        raise source.error(
            f"not a LIBSVM row ({str(error)[:80].rstrip('.')}). Write a label and then index:value "
            "pairs with rising indices and decimal points, as in '+1 1:0.5 3:2'.",
            line,
        ) from error


def _check_entries(
    source: Source, lines: np.ndarray, X: sparse.csr_matrix, layout: Layout | None
) -> None:
    if layout is None and not X.nnz:
        raise source.error("no row has a feature. Give features as well as labels.")
    faults = {
        INDEX_TOO_LARGE: X.indices > limits.MAX_INDEX,
        "a value is NaN or infinite. Correct it, or leave the pair out for a zero.": (
            ~np.isfinite(X.data)
        ),
        f"a value is past the limit of {limits.MAX_VALUE:g}. Use a larger unit.": (
            np.abs(X.data) >= limits.MAX_VALUE
        ),
        "index 0 is used, but the training file starts at 1. Number both files alike.": (
            X.indices < (layout.base if layout else 0)
        ),
    }
    for message, bad in faults.items():
        if bad.any():
            raise source.error(message, lines[np.searchsorted(X.indptr, bad.argmax(), "right") - 1])
