"""Classes: which labels are the same, how they are spelled, and their order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from svmqp._io import limits
from svmqp._io.cells import Cells, clean, fold, lookalikes, respell, to_number
from svmqp._io.source import listed, quoted

FEW_CLASSES = 5
MANY_CLASSES = 20
MANY_FRACTIONAL_CLASSES = 10


def learn_classes(column: Cells, cure: str) -> tuple[str, ...]:
    """Return each class in its first spelling: numbers by value, then words."""
    source, cure = column.source, f"{cure} For a numeric target, use --task regression."
    spellings: dict[float | str, str] = {}
    for value in column.values:
        spellings.setdefault(_identity(value), value)
    numbers = sorted(key for key in spellings if isinstance(key, float))
    words = sorted(key for key in spellings if isinstance(key, str))
    if column.declared:
        numeric = sorted(set(column.values) - set(words), key=lambda text: (_identity(text), text))
    else:
        numeric = [spellings[number] for number in numbers]
        _refuse_measurements(column, numbers, len(spellings), cure)
        _check_spellings(column, words, mixed=bool(numbers))
    source.limit(len(numeric + words), limits.MAX_CLASSES, f"classes in {column.title}", cure)
    return tuple(numeric + words)


def spell_labels(column: Cells, classes: tuple[str, ...]) -> np.ndarray | None:
    """Return each row's label as `classes` spells it, or None if no row has one."""
    if not column.values:
        return None
    spelled = as_trained(column.values, classes)
    if classes and (unseen := sorted(set(spelled) - set(classes))):
        column.source.notice(f"labels that training never saw: {listed(map(quoted, unseen))}.")
    if (absent := column.lines[column.missing]).size:
        column.source.notice(f"lines without a label: {listed(absent)}.")
    return column.spread(spelled, "", object)


def class_named(text: str, classes: tuple[str, ...]) -> str | None:
    """Return the class that the text stands for, as `classes` spells it."""
    (name,) = as_trained([clean(text)], classes)
    return name if name in classes else None


def as_trained(values: Iterable[str], known: Sequence[str]) -> list[str]:
    """Give each value its known spelling, if only letter case or the form of a number differs."""
    spellings = {_identity(name): name for name in known}
    exact = set(known)
    return [
        value if value in exact else spellings.get(_identity(value), value)
        for value in respell(values, known)
    ]


def _identity(label: str) -> float | str:
    """Make +1, 1, 1.0 and 1,0 the same class."""
    number = to_number(label, "," if "," in label and "." not in label else ".")
    return number if math.isfinite(number) else label


def _refuse_measurements(column: Cells, numbers: list[float], classes: int, cure: str) -> None:
    rows = len(column.lines)
    numeric = 2 * len(numbers) > classes
    if numeric and not all(number.is_integer() for number in numbers):
        too_many = classes > MANY_FRACTIONAL_CLASSES or classes > max(2, rows / 2)
    else:
        too_many = classes > max(MANY_CLASSES, rows / (4 if numeric else 2))
        too_many |= classes > max(FEW_CLASSES, 0.75 * rows)  # in a short file
    found = f"{column.title} has {classes} different values in {rows} rows"
    if too_many:
        kind = "continuous" if numeric else "like an id"
        raise column.source.error(f"{found}, so it looks {kind}, not like classes. {cure}")
    if numeric and classes > 2 * MANY_CLASSES:
        column.source.notice(f"{found}, and may be continuous. If so: {cure}")


def _check_spellings(column: Cells, words: list[str], mixed: bool) -> None:
    count = dict(zip(column.values, column.counts, strict=True))
    if mixed and len(words) == 1 and count[words[0]] == 1 and len(column.lines) > 3:
        raise column.error(words[0], "is the only word among numeric labels. Correct or delete it.")
    if mixed and words:
        column.source.notice(f"the labels mix numbers and words: {listed(map(quoted, words))}.")
    # Single letters are exempt: "a" and "A" are two classes in character recognition.
    if pair := lookalikes(word for word in words if len(fold(word)) > 1 or not word.isalpha()):
        rare, common = sorted(pair, key=count.__getitem__)
        raise column.error(
            rare,
            f"is nearly the label {quoted(common)}. Spell them alike, or rename one if they are "
            "different classes.",
        )
    if pair := lookalikes(words):
        column.source.notice(f"{quoted(pair[0])} and {quoted(pair[1])} are kept as two classes.")
    if lone := [word for word in words if count[word] == 1 and len(column.lines) > 2 * len(count)]:
        column.source.notice(
            f"classes of one row, maybe typing errors: {listed(map(quoted, lone))}."
        )
