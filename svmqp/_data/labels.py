"""Classes: which labels are the same, how they are spelled, and their order."""

from collections.abc import Sequence

import numpy as np

from svmqp._data import limits
from svmqp._data.cells import Cells, clean, fold, identity, lookalikes, respell
from svmqp._data.source import listed, quoted

# A label column with more different values than these may hold measurements or ids.
FEW_CLASSES = 5  # always allowed
MANY_CLASSES = 20  # allowed unless nearly every row differs
MANY_FRACTIONAL_CLASSES = 10


def learn_classes(column: Cells, cure: str) -> tuple[str, ...]:
    """Return each class in its first spelling: numbers by value, then words."""
    spellings = {identity(value): value for value in reversed(column.values)}
    numbers = sorted(key for key in spellings if isinstance(key, float))
    words = sorted(key for key in spellings if isinstance(key, str))
    numeric = [spellings[number] for number in numbers]
    if column.declared:
        numeric = sorted({*column.values} - {*words}, key=lambda text: (identity(text), text))
    else:
        _refuse_measurements(column, numbers, len(spellings), f"{cure} Or use --task regression.")
        _check_spellings(column, words, mixed=bool(numbers))
    column.source.limit(len(numeric + words), limits.MAX_CLASSES, "classes", cure)
    return tuple(numeric + words)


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
    exact, spellings = set(known), {identity(name): name for name in known}
    return [v if v in exact else spellings.get(identity(v), v) for v in respell(values, known)]


def _refuse_measurements(column: Cells, numbers: list[float], classes: int, cure: str) -> None:
    rows = len(column.lines)
    numeric = 2 * len(numbers) > classes
    if numeric and not all(number.is_integer() for number in numbers):
        most = min(MANY_FRACTIONAL_CLASSES, max(2, rows / 2))
    else:
        rows_to_a_class = 4 if numeric else 2
        most = min(max(MANY_CLASSES, rows / rows_to_a_class), max(FEW_CLASSES, 0.75 * rows))
    found = f"{column.title} has {classes} different values in {rows} rows"
    if classes > most:
        kind = "continuous" if numeric else "like an id"
        raise column.source.error(f"{found}, so it looks {kind}, not like classes. {cure}")
    if numeric and classes > 2 * MANY_CLASSES:
        column.source.notice(f"{found}, and may be continuous. If so: {cure}")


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
