"""The command, run in this process as a shell would run it, and files to run it on."""

import io
import json
import shlex
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np

from svmqp._cli.app import main

SVM_TRAIN = Path(__file__).parent / "svm_train"
VERSION_1 = Path(__file__).parent / "version_1"


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def labels(self):
        return [line.split("\t")[0] for line in self.out.splitlines()]

    @property
    def scores(self):
        return np.array([line.split("\t")[1:] for line in self.out.splitlines()], float).squeeze()


@dataclass(frozen=True)
class Shell:
    """A folder to work in."""

    folder: Path

    def __call__(self, line, code=0):
        # The code page that Windows gives a redirected stream must not limit the labels.
        out, err = io.TextIOWrapper(io.BytesIO(), encoding="cp1252"), io.StringIO()
        argv = patch.object(sys, "argv", ["svmqp", *shlex.split(line)])
        with chdir(self.folder), argv, redirect_stdout(out), redirect_stderr(err):
            try:
                main()
            except SystemExit as end:
                out.seek(0)
                result = Result(end.code, out.read(), err.getvalue())
        assert result.code == code, result
        return result

    def refusal(self, line):
        """The one message of a command that ends with the status for bad input."""
        result = self(line, code=2)
        assert (result.out, result.err.count("Error: ")) == ("", 1)
        return result.err.partition("Error: ")[2]

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())

    def write_table(self, name, X, y=None, header=None):
        rows = X.tolist() if y is None else [[*x, c] for x, c in zip(X.tolist(), y, strict=True)]
        lines = [",".join(map(str, row)) for row in rows]
        self.write(name, "\n".join([header, *lines] if header else lines) + "\n")

    def write_libsvm(self, name, X, y):
        rows = (" ".join(f"{j}:{v}" for j, v in enumerate(x, 1) if v) for x in X.tolist())
        self.write(name, "".join(f"{c} {row}\n" for c, row in zip(y, rows, strict=True)))


def clusters(rows=30, features=3, classes=2, distance=2.0, seed=0):
    """Gaussian classes, numbered from 0, whose features differ in size and position."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % classes
    X = rng.normal(size=(rows, features)) + distance * np.eye(classes, features)[y]
    return X * np.geomspace(1, 8, features) + 2, y
