"""Classes: which labels are the same, how they are spelled, and their order."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd

from svmqp._data import limits
from svmqp._data.cells import Cells, clean, fold, identity, lookalikes, respell
from svmqp._data.source import listed, quoted
from svmqp._exceptions import option, setting

# A label column with more different values than these may hold measurements or ids.
FEW_CLASSES = 5  # always allowed
MANY_CLASSES = 20  # allowed unless nearly every row differs
MANY_FRACTIONAL_CLASSES = 10
#: No program prints a number so: with a leading zero, or as 12E3.
CODE = re.compile(r"0\d|\d+[eE]\d+$")
# Beyond this, float64 cannot tell whole numbers apart.
_LARGEST_WHOLE = 2**53


def _rank(label: str) -> tuple[bool, Decimal | str, str]:
    value = identity(label)
    return isinstance(value, str), value, label


def as_numbers(labels: np.ndarray, classes: tuple[str, ...]) -> np.ndarray | None:
    """Return the labels as integers, if the classes are such and as text would sort out of order.

    As text "+1" sorts before "-1", so it would be the negative class of every estimator and metric.
    A label that is no whole number, as one that is missing, is NaN.
    """
    values = set(map(_whole_value, classes)) - {None}
    if list(classes) == sorted(classes) or len(values) < len(classes):
        return None
    codes, spellings = pd.factorize(labels)
    numbers = list(map(_whole_value, spellings))
    return np.array(numbers, dtype=float if None in numbers else np.int64)[codes]


def _whole_value(label: str) -> int | None:
    value = identity(label)
    if isinstance(value, str) or abs(value) > _LARGEST_WHOLE or value != value.to_integral_value():
        return None
    return int(value)


def learn_classes(column: Cells, is_chosen: bool) -> tuple[str, ...]:
    """Return each class in its first spelling. ``is_chosen`` if another column could be it."""
    names = list(column.values)
    if not column.declared:
        names = list({_class_key(value): value for value in reversed(names)}.values())
    values = list(map(identity, names))
    words = sorted(value for value in values if isinstance(value, str))
    numbers = [value for value in values if isinstance(value, Decimal)]
    cure = f"If the labels are amounts, use {setting('task', 'regression')}."
    if is_chosen:
        cure = f"Choose the column of classes with {option('label')}. {cure}"
    if not column.declared:
        _refuse_measurements(column, numbers, len(names), cure)
        _check_spellings(column, words, mixed=bool(numbers))
    column.source.limit(len(names), limits.MAX_CLASSES, "classes", cure)
    classes = tuple(sorted(names, key=_rank))
    alike = [pair for pair in pairwise(classes) if identity(pair[0]) == identity(pair[1])]
    if alike and not column.declared:
        found = " and ".join(map(quoted, alike[0]))
        column.source.notice(f"{found} are kept as two classes. Spell them alike if they are one.")
    return classes


def _class_key(label: str) -> Decimal | str:
    """+1, 1 and 1.0 are one class. But 1.1 and 1.10, or 7 and 007, may be two codes."""
    value = identity(label)
    if isinstance(value, str) or CODE.match(label) or value != value.to_integral_value():
        return label
    return value


def spell_labels(column: Cells, classes: tuple[str, ...]) -> np.ndarray:
    """Return each row's label as `classes` spells it."""
    spelled = as_trained(column.values, classes)
    if classes and (unseen := sorted(set(spelled) - set(classes))):
        column.source.notice(f"labels that training never saw: {listed(map(quoted, unseen))}.")
    if column.missing.size:
        column.source.notice(f"lines without a label: {listed(column.lines[column.missing])}.")
    return np.array([*spelled, ""], dtype=object)[column.codes]


def label_text(label: object) -> str:
    """Return a label from Python as a file would spell it."""
    if isinstance(label, float | np.floating) and label.is_integer():
        label = int(label)  # scikit-learn's readers turn the label 1 into the float 1.0.
    return clean(str(label))


def class_named(text: str, classes: tuple[str, ...]) -> str | None:
    """Return the class that the text stands for, as `classes` spells it."""
    return name if (name := as_trained([clean(text)], classes)[0]) in classes else None


def as_trained(values: Sequence[str], known: Sequence[str]) -> list[str]:
    """Give each value its known spelling, if only letter case or the form of a number differs."""
    exact = set(known)
    if exact.issuperset(values):
        return list(values)
    count = Counter(map(identity, known))
    by_value = {identity(name): name for name in known if count[identity(name)] == 1}
    by_key = {_class_key(name): name for name in known}
    return [
        value
        if value in exact
        else by_key.get(_class_key(value)) or by_value.get(identity(value), value)
        for value in respell(values, known)
    ]


def _refuse_measurements(column: Cells, numbers: list[Decimal], classes: int, cure: str) -> None:
    rows = len(column.lines)
    numeric = 2 * len(numbers) > classes
    if numeric and not all(number == number.to_integral_value() for number in numbers):
        most = min(MANY_FRACTIONAL_CLASSES, max(2, rows / 2))
    else:
        rows_to_a_class = 4 if numeric else 2
        most = min(max(MANY_CLASSES, rows / rows_to_a_class), max(FEW_CLASSES, 0.75 * rows))
    found = f"{column.title} has {classes} different values in {rows} rows"
    if classes > most:
        kind = "continuous" if numeric else "like an id"
        raise column.source.error(f"{found}, so it looks {kind}, not like classes. {cure}")
    if numeric and classes > 2 * MANY_CLASSES:
        column.source.notice(f"{found}, and may be continuous. {cure}")


def _check_spellings(column: Cells, words: list[str], mixed: bool) -> None:
    rows, notice = len(column.lines), column.source.notice
    count = dict(zip(column.values, column.counts, strict=True))
    lone = [word for word in words if count[word] == 1]
    if mixed and len(words) == len(lone) == 1 and rows > 3:
        raise column.error(words[0], "is the only word among numeric labels. Correct or delete it.")
    if mixed and words:
        notice(f"the labels mix numbers and words: {listed(map(quoted, words))}.")
    # Single letters are exempt: "a" and "A" are two classes in character recognition.
    if pair := lookalikes(word for word in words if len(fold(word)) > 1 or not word.isalpha()):
        rare, common = sorted(pair, key=count.__getitem__)
        cure = "Spell them alike, or rename one if they are different classes."
        raise column.error(rare, f"is nearly the label {quoted(common)}. {cure}")
    if pair := lookalikes(words):
        notice(f"{quoted(pair[0])} and {quoted(pair[1])} are kept as two classes.")
    if lone and rows > 2 * len(count):
        notice(f"classes of one row, maybe typing errors: {listed(map(quoted, lone))}.")
