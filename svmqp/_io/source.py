"""A file's content, unpacked, and messages that point into it."""

from __future__ import annotations

import codecs
import io
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import IO, Any

from xopen import xopen

from svmqp._exceptions import InputError
from svmqp._io import limits

CHUNK = 2**20
WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}  # Excel's, and LibreOffice's
ENCODING_CURE = (
    "Name its encoding with --encoding (such as cp1252 or utf-16), or save it as CSV in UTF-8."
)


@dataclass(eq=False)
class Source:
    """The bytes of one file, and the notices gathered while reading it."""

    name: str
    data: bytes = b""
    line_count: int = 0
    notices: list[str] = field(default_factory=list)

    def text(self, first: int = 1) -> io.TextIOWrapper:
        """Return the text from that line on. A stream, since a str can take 4 bytes a letter."""
        stream = io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig")
        for _ in range(1, first):
            stream.readline()
        return stream

    @property
    def lines(self) -> list[str]:
        return self.text().read().split("\n")

    def error(self, message: str, line: int | None = None, column: str = "") -> InputError:
        """Return an error that starts with its place. Lines count from 1."""
        place = [self.name, f"line {line}" if line else "", column]
        return InputError(f"{', '.join(filter(None, place))}: {message}")

    def notice(self, message: str) -> None:
        self.notices.append(f"{self.name}: {message}")

    def limit(self, count: float, most: int, unit: str, cure: str = "Use a sample.") -> None:
        if count > most:
            raise self.error(f"more than the limit of {most:,} {unit}. {cure}")

    @contextmanager
    def opening(self, kind: str) -> Iterator[None]:
        """Decoders raise a dozen kinds of error between them, and all mean the same."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            cause = f"the {kind} is damaged, locked or cut short ({str(error)[:80]})"
            raise self.error(f"{cause}. Copy or save it again.") from error


def unpack(path: str | os.PathLike[str]) -> Source:
    """Read a file, or "-" for standard input. Its content tells how it is packed."""
    piped = os.fspath(path) == "-"
    source = Source("standard input" if piped else os.fspath(path))
    try:
        with nullcontext(sys.stdin.buffer) if piped else open(path, "rb") as file:
            _fill(source, file)
    except OSError as error:
        raise source.error(f"cannot be read ({error.strerror}). Check the path.") from error
    with source.opening("compressed file"):
        if source.data.startswith(b"PK\3\4"):
            _unzip(source, zipfile.ZipFile(io.BytesIO(source.data)))
        if (stream := xopen(raw := io.BytesIO(source.data), "rb", threads=0)) is not raw:
            _fill(source, stream)
    return source


def _unzip(source: Source, archive: zipfile.ZipFile) -> None:
    source.limit(sum(each.file_size for each in archive.filelist), limits.MAX_BYTES, "bytes")
    # Folders do not count, nor the hidden files that macOS adds.
    names = [name for name in archive.namelist() if name.split("/")[-1][:1] not in ("", ".")]
    if len(names) == 1:
        _fill(source, archive.open(names[0]))
    elif WORKBOOK_PARTS.isdisjoint(names):
        found = f"{len(names)} files ({listed(map(quoted, names))})"
        raise source.error(f"the archive holds {found}. Unpack it, and give one of them.")


def _fill(source: Source, stream: IO[bytes]) -> None:
    content = io.BytesIO()
    while content.write(stream.read(CHUNK)):
        source.limit(content.tell(), limits.MAX_BYTES, "bytes")
    source.data = content.getvalue()


def decoded(source: Source, encoding: str) -> Source:
    """Hold the bytes as UTF-8, check that they are text within the limits, and count its lines."""
    text: Any = source.text()
    blank = True
    try:
        if codecs.lookup(encoding).name != "utf-8":
            source.data = source.data.decode(encoding).encode()
            text = source.text()
        while chunk := text.read(CHUNK) + text.readline(limits.MAX_LINE_LENGTH + 1):
            if (nul := chunk.find("\0")) >= 0:
                line = source.line_count + chunk.count("\n", 0, nul) + 1
                raise source.error(f"a NUL byte shows that this is not text. {ENCODING_CURE}", line)
            if len(chunk) > limits.MAX_LINE_LENGTH:
                longest = max(map(len, chunk.split("\n")))
                source.limit(longest, limits.MAX_LINE_LENGTH, "characters in a line", "Split it.")
            blank = blank and chunk.isspace()
            source.line_count += chunk.count("\n") + (chunk[-1] != "\n")
            source.limit(source.line_count, limits.MAX_LINES, "lines")
    except LookupError as error:
        raise source.error(f"{encoding!r} is not a known encoding. {ENCODING_CURE}") from error
    except UnicodeError as error:
        unread = len(getattr(error, "object", "")) - getattr(error, "start", 0)
        line = source.data.count(b"\n", 0, (text.buffer.tell() or len(source.data)) - unread) + 1
        raise source.error(f"this is not {encoding} text. {ENCODING_CURE}", line) from error
    if blank:
        raise source.error("the file is empty. Export the data again.")
    return source


def load(path: str | os.PathLike[str], encoding: str) -> Source:
    return decoded(unpack(path), encoding)


def quoted(text: str) -> str:
    """Quote a value for a message, cut short if it is long."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join the first few items for a message."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if words[most:] else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
