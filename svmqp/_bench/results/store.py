"""results.jsonl: appended to as runs finish, and read back after any interruption."""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from svmqp._bench.results.records import FORMAT, Key, Record, RunSettings, record_from
from svmqp._exceptions import InputError

_OPENING = b'{"format": '


class Store:
    """The records in one folder, each once."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "results.jsonl"
        self.records: dict[Key, Record] = {}
        self._torn_bytes, self._lacks_newline = 0, False
        if self.path.exists():
            with _explained(self.path, "read"):
                self._read(self.path.read_bytes())

    def append(self, record: Record) -> None:
        line = json.dumps(record.to_dict(), allow_nan=False)
        with _explained(self.path, "written"), open(self.path, "ab") as file:
            if self._torn_bytes:
                file.truncate(file.tell() - self._torn_bytes)
            if self._lacks_newline:
                file.write(b"\n")
            file.write(line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._torn_bytes, self._lacks_newline = 0, False
        # Through its text, so that a resumed benchmark reports exactly what an unbroken one does.
        self.records[record.key] = record_from(json.loads(line))

    def _read(self, content: bytes) -> None:
        lines = content.removeprefix(codecs.BOM_UTF8).split(b"\n")
        if _is_torn(lines[-1]):
            self._torn_bytes = len(lines.pop())
        else:
            self._lacks_newline = bool(lines[-1])
        meanings: dict[tuple[str, str], str] = {}
        for number, line in enumerate(lines, 1):
            if line.strip():
                record = self._parsed(line, number)
                first = next(iter(self.records.values()), record)
                change = changed_setting(first.settings, record.settings)
                change = change or changed_meaning(record, meanings)
                if change:
                    raise InputError(
                        f"{self.path}, line {number}: this record is from another benchmark "
                        f"({change}). Keep each benchmark's records in a folder of its own."
                    )
                self.records.setdefault(record.key, record)

    def _parsed(self, line: bytes, number: int) -> Record:
        try:
            values = json.loads(line)
            if not isinstance(values, dict) or not isinstance(values.get("format"), int):
                raise ValueError("it has no format version")
            if values["format"] <= FORMAT:
                return record_from(values)
        except (ValueError, RecursionError) as error:
            cause = error if type(error) is ValueError else "it is not JSON"
            raise InputError(
                f"{self.path}, line {number}: not a benchmark record: {cause}. Delete that line "
                "to have its run done again, or choose another folder."
            ) from error
        raise InputError(
            f"{self.path}, line {number}: format {values['format']} is from a later release. "
            "Upgrade svmqp to read it."
        )


@contextmanager
def opened(folder: Path) -> Iterator[Store]:
    """The folder's store, for this process alone. The lock ends with the process."""
    with ExitStack() as stack:
        with _explained(folder, "used as a folder"):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / ".svmqp-bench.lock", timeout=0))
            except Timeout:
                raise InputError(
                    f"{folder}: another benchmark is running here. Wait for it, or choose "
                    "another folder."
                ) from None
        yield Store(folder)


def changed_setting(old: RunSettings, new: RunSettings) -> str | None:
    for name, value in asdict(old).items():
        if value != getattr(new, name):
            return f"{name} was {value} and is now {getattr(new, name)}"
    return None


def changed_meaning(record: Record, meanings: dict[tuple[str, str], str]) -> str | None:
    """Whether a name in the record has another digest in ``meanings``, which learns new names."""
    for part in ("data", "penalty", "kernel", "solver"):
        name, digest = getattr(record.key, part), str(record.digests.get(part))
        if meanings.setdefault((part, name), digest) != digest:
            also = ", or its options have" if part == "solver" else ""
            return f"the {part} {name!r} has changed{also}"
    return None


def _is_torn(last: bytes) -> bool:
    """Only the start of a record counts, so that a file of something else is never cut."""
    written = last.rstrip(b"\0")  # A power cut can leave zeros where the text was to go.
    if not _OPENING.startswith(written[: len(_OPENING)]):
        return False
    try:
        json.loads(last)
    except (ValueError, RecursionError):
        return True
    return False


@contextmanager
def _explained(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be {verb} ({error.strerror}). Put that right and run again, or "
            "choose another folder."
        ) from error
