"""A file's lines, and messages that point into them."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from svmqp._exceptions import InputError
from svmqp._io import limits

GZIP_MAGIC = b"\x1f\x8b"
ENCODING_CURE = (
    "Name its encoding with --encoding (such as cp1252 or utf-16), or save it as CSV in UTF-8."
)


@dataclass(eq=False)
class Source:
    """The text of one file, and the notices gathered while reading it."""

    name: str
    lines: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def error(self, message: str, line: int | None = None, column: str = "") -> InputError:
        """Return an error that starts with its place. Lines count from 1."""
        place = [self.name, f"line {line}" if line else "", column]
        return InputError(f"{', '.join(filter(None, place))}: {message}")

    def notice(self, message: str) -> None:
        self.notices.append(f"{self.name}: {message}")


def load(path: str | os.PathLike[str], encoding: str) -> Source:
    """Read a plain or gzipped text file with any kind of line end."""
    source = Source(os.fspath(path))
    text = _decode(source, _read_bytes(source), encoding)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise source.error(f"a NUL byte shows that this is not plain text. {ENCODING_CURE}", line)
    if text.count("\n") > limits.MAX_LINES:
        raise source.error(f"more than the limit of {limits.MAX_LINES:,} lines. Use a sample.")
    if not text.strip():
        raise source.error("the file is empty. Export the data again.")
    source.lines = text.split("\n")
    longest = max(source.lines, key=len)
    if len(longest) > limits.MAX_LINE_LENGTH:
        raise source.error(
            f"longer than the limit of {limits.MAX_LINE_LENGTH:,} characters. Put one row a line.",
            source.lines.index(longest) + 1,
        )
    return source


def quoted(text: str) -> str:
    """Quote a value for a message, cut short if it is long."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join the first few items for a message."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if words[most:] else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def _read_bytes(source: Source) -> bytes:
    try:
        with open(source.name, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == GZIP_MAGIC else file
            data = stream.read(limits.MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise source.error("the gzip data is damaged or cut short. Copy the file again.") from error
    except OSError as error:
        raise source.error(f"cannot be read ({error.strerror}). Check the path.") from error
    if len(data) > limits.MAX_BYTES:
        raise source.error(
            f"more than the limit of {limits.MAX_BYTES // 2**20} MiB of text. Use a sample."
        )
    return data


def _decode(source: Source, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError as error:
        raise source.error(f"{encoding!r} is not a known encoding. {ENCODING_CURE}") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise source.error(f"this is not {encoding} text. {ENCODING_CURE}", line) from error
