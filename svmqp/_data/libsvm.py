"""LIBSVM text, read by scikit-learn."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.datasets import load_svmlight_file

from svmqp._data import limits
from svmqp._data.cells import Cells, is_number
from svmqp._data.dataset import Dataset
from svmqp._data.labels import class_named, learn_classes, spell_labels
from svmqp._data.layout import Format, Layout, TaskName
from svmqp._data.source import Source
from svmqp._exceptions import option
from svmqp._problem.tasks import TASKS

SAMPLE_LINES = 200
PAIR = r"(?:(?i:qid|cost|sid)|-?\d++):[^\s,;:]*+(?:,\d++)?(?:\s|$)"
# Loose enough that a damaged file gets a LIBSVM error and is not taken for a table.
ROW = re.compile(rf"(?:-?[^\s/:;-]++\s++)?{PAIR}$|(?:\S++\s++)?(?:(?:{PAIR}\s*+){{2}}|\d++:\s)")
# A spreadsheet saves LIBSVM text with its own separator, and each pair would pass for a category.
RESAVED_ROW = re.compile(r"[^,;:]++(?:[,;] *+[1-9]\d*+:[-+.\deE]++(?:,\d++(?!:))?){2,}[,;]*+")
COST = re.compile(r"(?<!\S)cost:(\S*)")
TOO_LARGE = f"a feature index is above the limit of {limits.MAX_INDEX:,}. Number them from 1."


def is_libsvm(source: Source, layout: Layout | None, chooses_columns: bool) -> bool:
    """Tell whether most of the first rows are index:value pairs after a label."""
    sample = dict(islice(_rows(source), SAMPLE_LINES))
    telling = [row for row in sample.values() if " " in row or "," in row or not is_number(row)]
    if not telling:  # Each line is a lone number: a label, or a table's only feature.
        return layout is None or len(layout.features) != 1
    resaved = [number for number, row in sample.items() if RESAVED_ROW.fullmatch(row)]
    if 2 * len(resaved) > len(sample) and not (layout or chooses_columns):
        cause = "this looks like LIBSVM text with commas or semicolons between its pairs"
        cure = f"Put spaces there; or, for a table, give {option('label')}."
        raise source.error(f"{cause}. {cure}", resaved[0])
    return 2 * sum(bool(ROW.match(row)) for row in telling) >= len(telling)


def read_libsvm(
    source: Source, layout: Layout | None, task: TaskName, any_base: bool = False
) -> Dataset:
    """Read a file for training or, with a layout, for prediction."""
    is_labelled = TASKS[task].has_classes or TASKS[task].has_targets
    column = _labels(source, layout.classes if layout else (), needed=is_labelled and not layout)
    pairs = (row[len(label) :] for (_, row), label in zip(_rows(source), column.cells, strict=True))
    weights = _costs(source, column.lines)
    if weights is not None:
        pairs = (COST.sub("", row, count=1) for row in pairs)
    X = parse_pairs(source, column.lines, pairs)
    base: Any = 0 if (X.indices == 0).any() else 1
    if layout and not any_base:
        base = layout.base
    _check_entries(source, column.lines, X, base)
    width = int(X.indices.max(initial=0)) + 1 - base
    if layout is None:
        if not X.nnz:
            raise source.error("no row has a feature. Give features as well as labels.")
        classes = learn_classes(column, is_chosen=False) if TASKS[task].has_classes else ()
        layout = Layout(Format.LIBSVM, width, classes, task=task)
    if base and any_base and width < layout.width:
        cause = "took index 1 as the first feature, since a model that was fitted on arrays has no"
        source.notice(f"{cause} index base. If index 0 is the first, write 0:0 in any row.")
    if width > layout.width:
        found = f"the file has {width} features and the training file had {layout.width}"
        source.notice(f"{found}. The extra ones count as zero in every training row.")
    X = csr_matrix((X.data, X.indices - base, X.indptr), (X.shape[0], max(width, layout.width)))
    y = None
    if not column.empty:
        y = column.numbers() if TASKS[task].has_targets else spell_labels(column, layout.classes)
    kept = np.ones(X.shape[0], bool)
    layout = replace(layout, base=base)
    return Dataset(source.name, X, y, kept, layout, tuple(source.notices), weights)


def _costs(source: Source, lines: np.ndarray) -> np.ndarray | None:
    """SVMlight's cost:2.0 is the weight of its row."""
    if b"cost:" not in source.data:
        return None
    found = [COST.search(row) for _, row in _rows(source)]
    if not any(found):
        return None
    cells = np.array([each[1] if each else "1" for each in found], dtype=object)
    return Cells(source, "cost", lines, cells).weights()


def _rows(source: Source) -> Iterator[tuple[int, str]]:
    rows = (line.partition("#")[0].strip() for line in source.text())
    return ((number, row) for number, row in enumerate(rows, 1) if row)


def _labels(source: Source, classes: tuple[str, ...], needed: bool) -> Cells:
    """Read the labels apart from the pairs, because scikit-learn would lose their spelling."""
    numbers, labels, bare = [], [], []
    for number, row in _rows(source):
        numbers.append(number)
        first_word = row.split(None, 1)[0]
        labels.append("" if ":" in first_word else first_word)
        bare.append(":" not in row)
    if not numbers:
        raise source.error("the file holds only comments. Export the data again.")
    column = Cells(source, "label", np.array(numbers), np.array(labels, dtype=object))
    if needed and column.missing.size:
        raise source.error("the row has no label. Start with one.", numbers[column.missing[0]])
    with_pairs = set(column.codes[~np.array(bare)].tolist())
    for code, value in enumerate(column.values):
        if "," in value:
            raise column.error(value, "is not one label. Give each row a single class.")
        if not (code in with_pairs or is_number(value) or class_named(value, classes)):
            raise column.error(value, "has no index:value pair. If it is a title, put # first.")
    return column


def parse_pairs(source: Source, lines: np.ndarray, pairs: Iterable[str]) -> csr_matrix:
    """Return a row for each text of index:value pairs. Column j holds the index j."""
    stream = io.BytesIO()
    stream.writelines(f"0 {row}\n".encode(errors="replace") for row in pairs)
    stream.seek(0)
    try:
        return load_svmlight_file(stream, zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        # Its errors name no line, but it stops reading at the end of the bad one.
        line = lines[stream.getvalue().count(b"\n", 0, stream.tell()) - 1]
        cause = f"not a LIBSVM row ({str(error)[:80].rstrip('.')})"
        cure = "Write a label and pairs with rising indices and decimal points: '+1 1:0.5 3:2'."
        message = TOO_LARGE if isinstance(error, OverflowError) else f"{cause}. {cure}"
        raise source.error(message, line) from error


def _check_entries(source: Source, lines: np.ndarray, X: csr_matrix, base: int) -> None:
    huge = np.abs(X.data) >= limits.MAX_VALUE
    for message, bad in {
        TOO_LARGE: X.indices > limits.MAX_INDEX,
        "a value is NaN or infinite. Correct it, or omit it for a zero.": ~np.isfinite(X.data),
        f"a value is past the limit of {limits.MAX_VALUE:g}. Use a larger unit.": huge,
        "index 0 is used, but training started at 1. Number both files alike.": X.indices < base,
    }.items():
        if bad.any():
            raise source.error(message, lines[np.searchsorted(X.indptr, bad.argmax(), "right") - 1])
