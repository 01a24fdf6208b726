"""The container of a model file: a ZIP archive of one JSON document and NumPy arrays."""

from __future__ import annotations

import json
import os
import zipfile
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
import numpy as np

from svmqp import __version__
from svmqp._data import limits
from svmqp._exceptions import InputError
from svmqp._store.schema import Document, Head
from svmqp._writing import written_whole

FORMAT = "svmqp-model"
#: Raise it when an older reader would misread a new file, and go on reading every earlier one.
VERSION = 4
DOCUMENT = "model.json"
ZIP_START = b"PK"
FOREIGN_STARTS = {"LIBSVM": b"svm_type", "LIBLINEAR": b"solver_type"}
_NPY_HEAD = 1024  # At least the bytes before an array's numbers.


@dataclass(frozen=True, eq=False)
class Stored:
    """A file's content. The document has met its schema, and each array is checked when taken."""

    path: str | os.PathLike[str]
    version: int
    document: Document
    arrays: dict[str, np.ndarray]

    def require(self, holds: object, key: str) -> None:
        if not holds:
            raise _damaged(self.path, f"bad {key}")

    @contextmanager
    def judging(self, key: str) -> Iterator[None]:
        """Blame ``key`` if the code that takes its value refuses it."""
        try:
            yield
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise _damaged(self.path, f"bad {key}") from error

    def array(
        self, key: str, *shape: int | None, whole: bool = False, finite: bool = True
    ) -> np.ndarray:
        """Finite floats, or whole numbers from zero up. None stands for any length."""
        self.require(key in self.arrays, key)
        array = self.arrays[key]
        self.require(array.dtype.kind == ("i" if whole else "f") and array.ndim == len(shape), key)
        for wanted, length in zip(shape, array.shape, strict=True):
            self.require(wanted in (None, length), key)
        if whole:
            self.require((array >= 0).all(), key)
            return array.astype(np.int64, copy=False)
        if finite:
            self.require(np.isfinite(array).all(), key)
        return array.astype(np.float64, copy=False)


def write_archive(
    path: str | os.PathLike[str], document: Document, arrays: Mapping[str, np.ndarray]
) -> None:
    head = {"format": FORMAT, "version": VERSION, "written_by": f"svmqp {__version__}"}
    text = json.dumps(head | msgspec.to_builtins(document), allow_nan=False)
    content = msgspec.json.format(text.encode(), indent=1)  # json's own indenting is slow.
    _check_size(path, len(content) + sum(_NPY_HEAD + array.nbytes for array in arrays.values()))
    # Nothing is compressed: that takes fifty times as long, and most digits of floats are random.
    with written_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        with archive.open(DOCUMENT, "w") as member:
            member.write(content)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def foreign_maker(path: str | os.PathLike[str]) -> str | None:
    """The other program whose model file this is, if it is one."""
    first = _first_bytes(path).removeprefix(BOM_UTF8)
    return next((name for name, start in FOREIGN_STARTS.items() if first.startswith(start)), None)


def _first_bytes(path: str | os.PathLike[str]) -> bytes:
    # A pipe can be read only once, and an archive is read from its end.
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path}: cannot be read, as it is a folder or a pipe. Give a file.")
    try:
        with open(path, "rb") as file:
            return file.read(len(BOM_UTF8) + max(map(len, FOREIGN_STARTS.values())))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def read_archive(path: str | os.PathLike[str]) -> Stored:
    maker = foreign_maker(path)
    if maker is not None:
        raise InputError(
            f"{path}: this is {maker}'s model. Like svm-predict, 'svmqp predict' takes it, and so "
            "does 'svmqp gap'."
        )
    if not ZIP_START.startswith(_first_bytes(path)[:2]):
        raise _foreign(path)
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            version, document = _document(path, archive)
            arrays = {
                name.removesuffix(".npy"): _array(archive, name)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
    except InputError:
        raise
    except msgspec.ValidationError as error:
        raise _damaged(path, str(error)) from error
    except MemoryError as error:
        raise InputError(f"{path}: there is not enough memory for this model.") from error
    except Exception as error:  # zipfile, zlib, json and NumPy raise a dozen kinds between them.
        raise InputError(
            f"{path}: the model file is truncated or damaged ({error}). "
            "Copy it again, or fit the model again."
        ) from error
    return Stored(path, version, document, arrays)


def _document(path: str | os.PathLike[str], archive: zipfile.ZipFile) -> tuple[int, Document]:
    data = json.loads(archive.read(DOCUMENT)) if DOCUMENT in archive.namelist() else None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise _foreign(path)
    version = msgspec.convert(data, Head).version
    if version > VERSION:
        raise InputError(
            f"{path}: the model file has format version {version}, from a newer svmqp, and this "
            f"one reads up to version {VERSION}. Upgrade svmqp."
        )
    return version, msgspec.convert(data, Document)


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        member.read()  # zipfile compares the checksum only at the end.
    return array


def _check_size(path: str | os.PathLike[str], size: int) -> None:
    if size > limits.MAX_MODEL_BYTES:
        raise InputError(
            f"{path}: the model is past the limit of {limits.MAX_MODEL_BYTES // 2**30} GiB. "
            "Fit it on fewer rows or features."
        )


def _damaged(path: str | os.PathLike[str], cause: str) -> InputError:
    return InputError(
        f"{path}: the model file is damaged ({cause}). Copy it again, or fit the model again."
    )


def _foreign(path: str | os.PathLike[str]) -> InputError:
    return InputError(
        f"{path}: this is not a model file. Give one that 'svmqp fit' or svmqp.save wrote."
    )
