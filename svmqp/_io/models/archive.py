"""The container of a model file: a ZIP archive of one JSON document and NumPy arrays."""

from __future__ import annotations

import io
import json
import os
import zipfile
from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmqp import __version__
from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.models.fields import Fields
from svmqp._io.writing import write_whole

FORMAT = "svmqp-model"
#: Raise it when an older reader would misread a new file, and go on reading every earlier one.
VERSION = 2
DOCUMENT = "model.json"
ZIP_START, LIBSVM_START = b"PK", b"svm_type"


def write_archive(
    path: str | os.PathLike[str], document: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    head = {"format": FORMAT, "version": VERSION, "written_by": f"svmqp {__version__}"}
    text = json.dumps({**head, **document}, indent=1, allow_nan=False)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(DOCUMENT, "w") as member:
            member.write(text.encode())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        _check_size(path, archive)
    write_whole(path, content.getvalue())


def is_libsvm_model(path: str | os.PathLike[str]) -> bool:
    return _first_bytes(path).removeprefix(BOM_UTF8).startswith(LIBSVM_START)


def _first_bytes(path: str | os.PathLike[str]) -> bytes:
    # A pipe can be read only once, and an archive is read from its end.
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path}: cannot be read, as it is a folder or a pipe. Give a file.")
    try:
        with open(path, "rb") as file:
            return file.read(len(BOM_UTF8 + LIBSVM_START))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def read_archive(path: str | os.PathLike[str]) -> tuple[Fields, Fields]:
    """Return the document and the arrays of a file whose version is known."""
    if is_libsvm_model(path):
        raise InputError(f"{path}: this is LIBSVM's model. Use svm-predict, or 'svmqp gap'.")
    if not ZIP_START.startswith(_first_bytes(path)[:2]):
        raise _foreign(path)
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, archive)
            document = _document(path, archive)
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
                if name.endswith(".npy")
            }
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path}: there is not enough memory for this model.") from error
    except Exception as error:  # zipfile, zlib, json and NumPy raise a dozen kinds between them.
        raise InputError(
            f"{path}: the model file is truncated or damaged ({error}). "
            "Copy it again, or fit the model again."
        ) from error
    return document, Fields(path, arrays)


def _document(path: str | os.PathLike[str], archive: zipfile.ZipFile) -> Fields:
    data = json.loads(archive.read(DOCUMENT)) if DOCUMENT in archive.namelist() else None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise _foreign(path)
    document = Fields(path, data)
    if (version := document.count("version", least=1)) > VERSION:
        raise InputError(
            f"{path}: the model file has format version {version}, from a newer svmqp, and this "
            f"one reads up to version {VERSION}. Upgrade svmqp."
        )
    return document


def _check_size(path: str | os.PathLike[str], archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_MODEL_BYTES:
        raise InputError(
            f"{path}: the model is past the limit of {limits.MAX_MODEL_BYTES // 2**30} GiB. "
            "Fit it on fewer rows or features."
        )


def _foreign(path: str | os.PathLike[str]) -> InputError:
    return InputError(
        f"{path}: this is not a model file. Give one that 'svmqp fit' or svmqp.save wrote."
    )
