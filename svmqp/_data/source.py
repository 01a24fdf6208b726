"""A file's content, unpacked, and messages that point into it."""

import codecs
import io
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from importlib import import_module
from typing import IO, Any, Self

from xopen import xopen

from svmqp._data import limits
from svmqp._exceptions import InputError, option
from svmqp._resources import free_memory

CHUNK = 2**18
WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}  # Excel's, and LibreOffice's
#: The texts that mark a missing cell in any table.
MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])


class Source:
    """The bytes of a file ("-" is standard input), and the notices gathered while reading it.

    ``missing_as`` holds the user's own markers of a missing cell, and ``markers`` holds them all.
    """

    def __init__(self, name: str | os.PathLike[str], missing_as: Iterable[str] = ()) -> None:
        self.piped = os.fspath(name) == "-"
        self.name = self.place = "standard input" if self.piped else os.fspath(name)
        self.is_folder = False
        self.data = b""
        self.line_count = 0
        self.missing_as = frozenset(missing_as)
        self.markers = MISSING | self.missing_as
        self.notices: list[str] = []

    def unpack(self) -> Self:
        """Load the bytes, and decompress them. A folder is left for the Parquet reader."""
        self.is_folder = not self.piped and os.path.isdir(self.name)
        if self.is_folder:
            return self
        try:
            with nullcontext(sys.stdin.buffer) if self.piped else open(self.name, "rb") as file:
                if not self.piped:
                    self.limit_by_memory(os.path.getsize(self.name), "bytes")
                self._fill(file)
        except OSError as error:
            raise self.error(f"cannot be read ({error.strerror}). Check the path.") from error
        with self.opening("compressed file"):
            if self.data.startswith(b"PK\3\4"):
                self._unzip(zipfile.ZipFile(io.BytesIO(self.data)))
            raw = io.BytesIO(self.data)
            stream = xopen(raw, "rb", threads=0)
            if stream is not raw:
                self._fill(stream)
        return self

    def _unzip(self, archive: zipfile.ZipFile) -> None:
        self.limit_by_memory(sum(each.file_size for each in archive.filelist), "bytes")
        # Folders do not count, nor the hidden files that macOS adds.
        names = [name for name in archive.namelist() if name.split("/")[-1][:1] not in ("", ".")]
        if len(names) == 1:
            self._fill(archive.open(names[0]))
        elif names and all(name.endswith(".npy") for name in names):
            raise self.error("this is NumPy's .npz, which is not read. Save it as CSV, by savetxt.")
        elif WORKBOOK_PARTS.isdisjoint(names):
            raise self.error(f"the zip holds {len(names)} files ({listed(names)}). Give just one.")

    def _fill(self, stream: IO[bytes]) -> None:
        content = io.BytesIO()
        while content.write(stream.read(CHUNK)):
            self.limit_by_memory(content.tell(), "bytes")
        self.data = content.getvalue()

    def decode(self, encoding: str) -> Self:
        """Hold the bytes as UTF-8, check that they are text within the limits, and count lines."""
        text, longest = self.text(), limits.MAX_LINE_LENGTH
        flag = option("encoding")
        cure = f"Name its encoding with {flag} (such as cp1252 or utf-16), or save it as UTF-8."
        try:
            if codecs.lookup(encoding).name != "utf-8":
                self.data = self.data.decode(encoding).encode()
                text = self.text()
            while chunk := text.read(CHUNK) + text.readline(longest + 1):
                if (nul := chunk.find("\0")) >= 0:
                    line = self.line_count + chunk.count("\n", 0, nul) + 1
                    raise self.error(f"a NUL byte is not plain text. {cure}", line)
                if len(chunk) > longest:
                    self.limit(max(map(len, chunk.split("\n"))), longest, "characters in a line")
                self.line_count += chunk.count("\n")
                if not chunk.endswith("\n"):
                    self.line_count += 1
                self.limit_by_memory(self.line_count, "lines")
        except LookupError as error:
            raise self.error(f"{encoding!r} is not a known encoding. {cure}") from error
        except UnicodeError as error:
            unread = len(getattr(error, "object", "")) - getattr(error, "start", 0)
            line = self.data.count(b"\n", 0, (text.buffer.tell() or len(self.data)) - unread) + 1
            raise self.error(f"this is not {encoding} text. {cure}", line) from error
        if all(map(str.isspace, self.text())):
            raise self.error("the file is empty. Export the data again.")
        return self

    def text(self) -> Any:
        """Return the lines as a stream, since one str can take four bytes a letter."""
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig")

    def error(self, message: str, line: int | None = None, column: str = "") -> InputError:
        """Return an error that starts with its place. Lines count from 1."""
        place = [self.place, f"line {line}" if line else "", column]
        return InputError(f"{', '.join(filter(None, place))}: {message}")

    def notice(self, message: str) -> None:
        self.notices.append(f"{self.name}: {message}")

    def limit(self, count: float, most: int, unit: str, cure: str = "Use a sample.") -> None:
        if count > most:
            raise self.error(f"more than the limit of {most:,} {unit}. {cure}")

    def limit_by_memory(self, count: float, unit: str, cure: str = "Use a sample.") -> None:
        each = limits.PEAK_BYTES[unit]
        if count * each > limits.NEGLIGIBLE_BYTES:
            reason = f"{unit}, which is what {self._room / 2**30:,.1f} GB of free memory can read"
            self.limit(count, int(self._room / each), reason, cure)

    @cached_property
    def _room(self) -> float:
        """Kept, so that what reading has taken does not lower its own limit."""
        return free_memory()

    def import_extra(self, module: str, extra: str) -> Any:
        """Import the optional library that reads this kind of file, or say how to install it."""
        try:
            return import_module(module)
        except ImportError as error:
            cause = f"reading it needs {module.partition('.')[0].replace('_', '-')}"
            raise self.error(f"{cause}. Run pip install 'svmqp[{extra}]', or give CSV.") from error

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


def quoted(text: str) -> str:
    """Quote a value for a message, cut short if it is long."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    text = ", ".join(words[:most])
    if len(words) > most:
        text += f" and {len(words) - most} more"
    return text


def counted(count: int, noun: str, plural: str = "") -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {plural or noun + 's'}"
