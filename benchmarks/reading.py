"""Time and memory of ``svmqp.read``, beside ``pandas.read_csv`` and ``load_svmlight_file``.

    python -m benchmarks.reading [--megabytes 20 100] [--match mixed]

Times are CPU seconds. The peak is the resident memory of a process that does one reading,
interpreter and imports included.
"""

from __future__ import annotations

import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from benchmarks import harness
from benchmarks.harness import MB, Table, in_turns
from svmqp import read

ROWS = 5_000  # are generated, and repeated to fill the file


def numbers(rng: np.random.Generator) -> str:
    """Floats with every digit, and the label last."""
    frame = pd.DataFrame(rng.normal(size=(ROWS, 20))).add_prefix("x")
    return frame.assign(label=rng.choice(["no", "yes"], ROWS)).to_csv(index=False)


def mixed(rng: np.random.Generator) -> str:
    """Short numbers, counts, words, and one number in a hundred missing."""
    frame = pd.DataFrame(rng.normal(size=(ROWS, 12)).round(4)).add_prefix("x")
    frame = frame.mask(rng.random(frame.shape) < 0.01)
    frame[[f"count{i}" for i in range(5)]] = rng.integers(1000, size=(ROWS, 5))
    frame[["from", "to"]] = rng.choice(["Bern", "Zürich", "New York"], (ROWS, 2))
    return frame.assign(label=rng.integers(2, size=ROWS)).to_csv(index=False)


def two_text_columns(rng: np.random.Generator) -> str:
    """Short numbers beside words, with nothing missing."""
    frame = pd.DataFrame(rng.normal(size=(ROWS, 8)).round(4)).add_prefix("x")
    frame[["from", "to"]] = rng.choice(["Bern", "Zürich", "New York"], (ROWS, 2))
    return frame.assign(label=rng.integers(2, size=ROWS)).to_csv(index=False)


def libsvm(rng: np.random.Generator) -> str:
    rows = (np.sort(rng.choice(2000, 30, replace=False)) + 1 for _ in range(ROWS))
    pairs = (" ".join(f"{index}:{rng.normal():.6g}" for index in row) for row in rows)
    return "#\n" + "".join(f"{rng.choice(['+1', '-1'])} {row}\n" for row in pairs)


def write(path: Path, text: str, megabytes: float) -> None:
    header, _, body = text.encode().partition(b"\n")
    with open(path, "wb") as file:
        file.write(header + b"\n")
        file.writelines([body] * max(round(megabytes * MB / len(body)), 1))


def ours(path: Path) -> float:
    """The MB of X."""
    X = read(path, missing="impute").X
    return (X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.nbytes) / MB


def theirs(path: Path) -> None:
    (load_svmlight_file if path.name == "libsvm" else pd.read_csv)(path)


def measured(path: Path) -> list[object]:
    with harness.Memory() as memory:
        size = ours(path)
    calls = {"svmqp": partial(ours, path), "peer": partial(theirs, path)}
    own, peer = in_turns(calls, 0.5, time.process_time).values()
    return [own, own.over(peer), size, memory.peak]


def main() -> None:
    flags = harness.Flags(__doc__, data=False)
    flags.add_argument("--megabytes", type=float, nargs="+", default=[20, 100])
    options = flags.options()
    kinds = {
        "numbers": numbers,
        "two text columns": two_text_columns,
        "mixed": mixed,
        "LIBSVM": libsvm,
    }
    heads = ["file", "MB", "svmqp s", "svmqp's time over the peer's", "X, MB", "process peak, MB"]
    with Table("Reading files", heads, worst=max) as table, tempfile.TemporaryDirectory() as folder:
        for name, megabytes in product(filter(options.wants, kinds), options.megabytes):
            path = Path(folder, kinds[name].__name__)
            write(path, kinds[name](np.random.default_rng(0)), megabytes)
            table.row(name, megabytes, *harness.in_new_process(measured, path))


if __name__ == "__main__":
    main()
