"""Which column of a table is the label, which are features, and which are left out."""

import re

from svmqp._data.cells import Cells, clean, fold, respell
from svmqp._data.layout import Layout, Role, TaskName
from svmqp._data.source import Source, counted, listed, quoted
from svmqp._data.tables.table import Table
from svmqp._exceptions import option
from svmqp._problem.tasks import TASKS

Key = str | int  # a name, or a position from 1
OPTIONS = {Role.LABEL: "label", Role.WEIGHT: "weight", Role.DROPPED: "drop"}
LABEL_NAME = re.compile(r"[\W_]*(class|label|target)[\W_]*", re.I)
MAY_BE_LABEL = re.compile(r"class|label|target|outcome|^y$", re.I)
INDEX_NAME = re.compile(r"id|index|level_0|row", re.I)


def choose_columns(
    table: Table,
    task: TaskName,
    label: Key | None,
    weight: Key | None,
    drop: list[Key],
    categorical: list[Key],
) -> dict[str, Role]:
    """Return the role of each column of a training table."""
    source = table.source
    names = _without_padding(table, list(table), keep=1)
    _refuse_repeated(table, [label, weight, *drop, *categorical])
    as_text = _find_all(source, names, categorical, option("categorical"))
    roles = _given_roles(table, names, label, weight, drop)
    free = [name for name in names if name not in roles and name not in table.unused]
    if label is None and table.label in free:
        roles[table.label] = Role.LABEL
    elif label is None and free and (TASKS[task].has_classes or TASKS[task].has_targets):
        roles[_default_label(table, free, TASKS[task].has_classes)] = Role.LABEL
    labels = [name for name in roles if roles[name] is Role.LABEL]
    table.as_text(as_text if TASKS[task].has_targets else [*as_text, *labels])
    for name in free:
        if name in as_text:
            table[name].declared_numeric = False
        if name not in roles:
            roles[name] = _role_of_feature(table, table[name], is_first=name == names[0])
    if {Role.NUMBER, Role.TEXT}.isdisjoint(roles.values()):
        cure = "Give a label and features, separated by commas, semicolons, tabs or spaces."
        raise source.error(f"no column is left as a feature. {cure}")
    if labels and table[labels[0]].empty:
        title = table[labels[0]].title
        raise source.error(f"the label, {title}, is empty. Choose another with {option('label')}.")
    return {name: roles.get(name, Role.DROPPED) for name in names}


def _default_label(table: Table, free: list[str], has_classes: bool) -> str:
    """The last column, unless the table itself points to another, as Weka's and MNIST's do."""
    *others, last = (table[name] for name in free)
    if not others or MAY_BE_LABEL.search(last.name):
        return last.name
    first = others[1] if table.row_names and len(others) > 1 else others[0]
    named = [column for column in others if LABEL_NAME.fullmatch(column.name)]
    named = [column for column in named if has_classes or column.is_numeric()]
    nominal = [column for column in others if column.declared] if last.declared_numeric else []
    if has_classes and (declared := [column for column in named if column in nominal]):
        table.source.notice(f"took {declared[0].title} as the label, and not the last column.")
        return declared[0].name
    cure = f"Name the label with {option('label')}."
    if first in named or (has_classes and nominal == [first]):
        raise table.source.error(f"the label may be the first, {first.title}, or the last. {cure}")
    if named:
        table.source.notice(f"took the last column as the label, and not {named[0].title}. {cure}")
    return last.name


def _given_roles(
    table: Table, names: list[str], label: Key | None, weight: Key | None, drop: list[Key]
) -> dict[str, Role]:
    roles = dict.fromkeys(_find_all(table.source, names, drop, option("drop")), Role.DROPPED)
    for key, role in ((weight, Role.WEIGHT), (label, Role.LABEL)):
        if key is None:
            continue
        name = find(table.source, names, key, option(OPTIONS[role]))
        if name in roles:
            flags = f"{option(OPTIONS[role])} and {option(OPTIONS[roles[name]])}"
            raise table.source.error(f"{table[name].title} is given to both {flags}. Choose one.")
        roles[name] = role
    return roles


def _role_of_feature(table: Table, column: Cells, is_first: bool) -> Role:
    if column.empty:
        table.source.notice(f"left out {column.title}, which is empty.")
        return Role.DROPPED
    if table.row_names and is_first:
        table.source.notice("left out the first column, which holds row names.")
        return Role.DROPPED
    return Role.NUMBER if column.is_numeric() else Role.TEXT


def match_columns(table: Table, layout: Layout) -> dict[str, str]:
    """Return the name, in a table for prediction, of each training column that it has."""
    if not (table.header and layout.header):
        return _match_by_position(table, layout)
    trained, names = [column.name for column in layout.columns], list(table)
    found = dict(zip(respell(names, trained), names, strict=True))
    found.update(zip(names, names, strict=True))  # an exact name beats a respelled one
    if absent := [quoted(column.name) for column in layout.features if column.name not in found]:
        cause = f"the header lacks {listed(absent)}, which the model needs"
        raise table.source.error(f"{cause}. Add or rename the columns.")
    for name in table.repeated:
        if name in trained and f"{name}.1" not in trained:
            cause = f"the header repeats {quoted(name)}, and training had one such column"
            raise table.source.error(f"{cause}. Remove or rename the others.")
    used = {found[name] for name in trained if name in found}
    if extra := [c.title for c in table.values() if c.name not in used and not c.empty]:
        table.source.notice(f"ignored {listed(extra)}, which training did not have.")
    return found


def _refuse_repeated(table: Table, keys: list[Key | None]) -> None:
    """A name that several columns have does not say which of them the user means."""
    given = {fold(clean(part)) for key in keys if isinstance(key, str) for part in key.split(",")}
    for name in table.repeated:
        if fold(name) in given:
            cure = "Give the column's position, counting from 1, or rename it."
            raise table.source.error(f"several columns are named {quoted(name)}. {cure}")


def _match_by_position(table: Table, layout: Layout) -> dict[str, str]:
    found = _without_padding(table, list(table), keep=len(layout.columns) + table.row_names)
    if len(found) != len(layout.columns) + table.row_names:
        found = _without_padding(table, found, keep=len(layout.features) + table.row_names)
    if table.row_names:
        table.source.notice("left out the first column, which holds row names.")
        found = found[1:]
    readings = _readings(table, found, layout)
    if readings:
        _refuse_index_as_feature(table, readings[0], layout)
    if len(readings) == 1:
        return readings[0]
    if readings and not _fits(table, readings[0], layout):
        return readings[1]
    if readings:
        cause = "the label or a dropped column is absent, and without names it is not clear which"
    else:
        columns = counted(len(found), "column")
        cause = f"the file has {columns}, but the training file had {len(layout.columns)}"
    raise table.source.error(f"{cause}. Give the training file's columns, in the same order.")


def _refuse_index_as_feature(table: Table, reading: dict[str, str], layout: Layout) -> None:
    """An id and the features are as many columns as the features and a label."""
    name = reading[layout.features[0].name]
    if not (table.header and INDEX_NAME.fullmatch(name) and layout.label in reading):
        return
    if not (layout.classes and _has_labels(table, reading, layout)):
        cause = f"the model knows no names, and would take {table[name].title} for a feature"
        raise table.source.error(f"{cause}. Remove that column; or, if it is one, rename it.")


def _readings(table: Table, found: list[str], layout: Layout) -> list[dict[str, str]]:
    """The ways to pair the columns off, if the label, the other non-features or both are absent."""
    readings: list[dict[str, str]] = []
    others = [Role.DROPPED, Role.WEIGHT]
    for absent in ([], [Role.LABEL], others, [Role.LABEL, *others]):
        names = [column.name for column in layout.columns if column.role not in absent]
        if len(names) != len(found):
            continue
        reading = dict(zip(names, found, strict=True))
        if not readings or (reading != readings[0] and _has_labels(table, reading, layout)):
            readings.append(reading)
    return readings


def _has_labels(table: Table, reading: dict[str, str], layout: Layout) -> bool:
    """Tell whether the column that the reading takes for the label could be it."""
    if layout.label not in reading:
        return False
    (column,) = table.as_text([reading[layout.label]])
    return not layout.classes or set(column.values) <= set(layout.classes)


def _fits(table: Table, reading: dict[str, str], layout: Layout) -> bool:
    """Tell whether every numeric feature has digits to read."""
    numeric = (table[reading[c.name]] for c in layout.features if c.role is Role.NUMBER)
    return all(c.parsed or c.empty or re.search(r"\d", c.values[0]) for c in numeric)


def _without_padding(table: Table, names: list[str], keep: int) -> list[str]:
    """Remove the nameless, empty columns that separators at the ends of lines make."""
    while len(names) > keep and names[-1] == f"column {len(names)}" and table[names[-1]].empty:
        names.pop()
    return names


def _find_all(source: Source, names: list[str], keys: list[Key], flag: str) -> set[str]:
    """A key with commas is a list, unless a column has that very name."""
    folded = set(map(fold, names))
    found: set[str] = set()
    for key in keys:
        parts = [key] if fold(clean(str(key))) in folded else list(str(key).split(","))
        found.update(find(source, names, part, flag) for part in parts)
    return found


def find(source: Source, names: list[str], key: Key, flag: str, noun: str = "column") -> str:
    """Return the name that a key stands for. A negative position counts from the end."""
    cleaned = list(map(clean, names))
    if isinstance(key, str):
        (name,) = respell([clean(key)], cleaned)
        if name in cleaned:
            return names[cleaned.index(name)]
    if re.fullmatch(r"-?\d{1,9}", str(key).strip()) and 0 < abs(int(key)) <= len(names):
        return names[int(key) - 1] if int(key) > 0 else names[int(key)]
    named = names[-1] != f"column {len(names)}"
    choices = f"one of {listed(map(quoted, names), 20)}, or " if named else ""
    cure = f"Give {flag} {choices}a position from 1 to {len(names)}."
    raise source.error(f"there is no {noun} {key!r}. {cure}")
