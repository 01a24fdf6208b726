"""Which column of a table is the label, which are features, and which are left out."""

import re

from svmqp._io.cells import clean, fold, respell
from svmqp._io.layout import Layout, Role
from svmqp._io.source import Source, counted, listed, quoted
from svmqp._io.tables.grid import Table

Key = str | int  # a name, or a position from 1


def choose_columns(
    table: Table, task: str, label: Key | None, weight: Key | None, drop: list, categorical: list
) -> dict[str, Role]:
    """Return the role of each column of a training table."""
    source, names = table.source, _without_padding(table, list(table), keep=1)
    _refuse_repeated(table, [label, weight, *drop, *categorical])
    as_text = _find_all(source, names, categorical, "--categorical")
    roles = dict.fromkeys(_find_all(source, names, drop, "--drop"), Role.DROPPED)
    for key, role in ((weight, Role.WEIGHT), (label, Role.LABEL)):
        name = "" if key is None else find(source, names, key, f"--{role}")
        if name and (other := roles.setdefault(name, role)) is not role:
            flags = f"--{role} and --{other.removesuffix('ped')}"
            raise source.error(f"{table[name].title} is given to both {flags}. Choose one.")
    free = [name for name in names if name not in roles and name not in table.unused]
    if label is None and free and (table.label in free or task != "one_class"):
        roles[table.label if table.label in free else free[-1]] = Role.LABEL
    labels = [name for name in roles if roles[name] is Role.LABEL]
    table.spelled([*as_text, *labels * (task != "regression")])
    for column in (table[name] for name in free if name not in roles):
        column.declared_numeric = False if column.name in as_text else column.declared_numeric
        if column.empty:
            source.notice(f"left out {column.title}, which is empty.")
        elif table.row_names and column.name == names[0]:
            source.notice("left out the first column, which holds row names.")
        else:
            roles[column.name] = Role.NUMBER if column.is_numeric() else Role.TEXT
    if {Role.NUMBER, Role.TEXT}.isdisjoint(roles.values()):
        cure = "Give a label and features, separated by commas, semicolons, tabs or spaces."
        raise source.error(f"no column is left as a feature. {cure}")
    if labels and (target := table[labels[0]]).empty:
        raise source.error(f"the label, {target.title}, is empty. Choose another with --label.")
    return {name: roles.get(name, Role.DROPPED) for name in names}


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
    found = _without_padding(table, list(table), keep=len(layout.columns))
    if len(found) != len(layout.columns):
        found = _without_padding(table, found, keep=len(layout.features))
    if table.row_names and len(found) > len(layout.columns):
        found = found[1:]
    readings, spare = list[dict[str, str]](), [Role.DROPPED, Role.WEIGHT]
    for absent in ([], [Role.LABEL], spare, [Role.LABEL, *spare]):
        names = [column.name for column in layout.columns if column.role not in absent]
        if len(names) == len(found):
            reading = dict(zip(names, found, strict=True))
            if not readings or (reading != readings[0] and _may_label(table, reading, layout)):
                readings.append(reading)
    if len(readings) == 1 or (readings and not _fits(table, readings[0], layout)):
        return readings[min(len(readings) - 1, 1)]
    sizes = counted(len(found), "column"), len(layout.columns)
    cause = "the file has {}, but the training file had {}".format(*sizes)
    if readings:
        cause = "the label or a dropped column is absent, and without names it is not clear which"
    raise table.source.error(f"{cause}. Give the training file's columns, in the same order.")


def _may_label(table: Table, reading: dict[str, str], layout: Layout) -> bool:
    labels = table.spelled([reading[layout.label]] if layout.label in reading else [])
    return any(not layout.classes or {*each.values} <= {*layout.classes} for each in labels)


def _fits(table: Table, reading: dict[str, str], layout: Layout) -> bool:
    """Tell whether every numeric feature has digits to read."""
    numeric = (table[reading[c.name]] for c in layout.features if c.role is Role.NUMBER)
    return all(c.parsed or c.empty or re.search(r"\d", c.values[0]) for c in numeric)


def _without_padding(table: Table, names: list[str], keep: int) -> list[str]:
    """Remove the nameless, empty columns that separators at the ends of lines make."""
    while names[keep:] and names[-1] == f"column {len(names)}" and table[names[-1]].empty:
        names.pop()
    return names


def _find_all(source: Source, names: list[str], keys: list[Key], flag: str) -> set[str]:
    """A key with commas is a list, unless a column has that very name."""
    folded = set(map(fold, names))
    lists = ([k] if fold(clean(str(k))) in folded else str(k).split(",") for k in keys)
    return {find(source, names, key, flag) for each in lists for key in each}


def find(source: Source, names: list[str], key: Key, flag: str, noun: str = "column") -> str:
    cleaned = list(map(clean, names))
    if isinstance(key, str) and (name := respell([clean(key)], cleaned)[0]) in cleaned:
        return names[cleaned.index(name)]
    if re.fullmatch(r"-?\d{1,9}", str(key).strip()) and 0 < abs(int(key)) <= len(names):
        return names[int(key) - (int(key) > 0)]
    named = names[-1] != f"column {len(names)}"
    choices = f"one of {listed(map(quoted, names), 20)}, or " if named else ""
    cure = f"Give {flag} {choices}a position from 1 to {len(names)}."
    raise source.error(f"there is no {noun} {key!r}. {cure}")
