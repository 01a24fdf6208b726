"""Writing a file whole or not at all, and never over one that its owner would miss."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path
from typing import BinaryIO

from svmqp._exceptions import InputError

_HEAD_BYTES = 2**12


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written, before any work is spent on its content."""
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if os.path.isdir(target):
        raise InputError(f"{path}: this is a folder. Give a file name.")
    if not os.path.isdir(folder):
        raise InputError(f"{path}: the folder {folder} does not exist. Create it first.")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InputError(f"{path}: there is no permission to write here. Choose another path.")


def check_distinct(roles: Mapping[str, Path | None]) -> None:
    """Refuse to write one of a command's files over another, which comes before it here."""
    given = [(role, path) for role, path in roles.items() if path]
    for (role, path), (other_role, other) in combinations(given, 2):
        if _is_same(path, other):
            raise InputError(f"{other}: {other_role} would replace {role}. Choose another name.")
        if path.is_dir() and other.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{other}: {other_role} would be a part of {role}. Put it elsewhere.")


def _is_same(path: Path, other: Path) -> bool:
    if str(path) == "-":  # The shell may have opened a file as standard input.
        with suppress(OSError):
            return other.is_file() and os.path.samestat(os.fstat(0), other.stat())
        return False
    if path.exists() and other.exists():
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)


def check_own(path: Path, mark: bytes, cure: str) -> None:
    """Where svmqp chooses a name, refuse to replace a file that lacks its mark near the start."""
    check_writable(path)
    if not os.path.lexists(path):
        return
    if path.is_file() and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
        if mark in head or not head:
            return
    raise InputError(f"{path}: svmqp did not write this file, and will not replace it. {cure}")


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    with written_whole(path) as file:
        file.write(content)


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write to. After a failure or an interruption, the path holds what it held."""
    check_writable(path)
    is_device = os.path.exists(path) and not os.path.isfile(path)  # Which must not be replaced.
    try:
        with open(path, "wb") if is_device else _draft_of(Path(os.path.realpath(path))) as file:
            yield file
    except OSError as error:
        cause = f"cannot be written ({error.strerror})"
        raise InputError(f"{path}: {cause}. Choose another path.") from error


@contextmanager
def _draft_of(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".svmqp-{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
