"""Time and memory of ``svmqp.read``, beside pandas.read_csv and load_svmlight_file.

    python -m benchmarks.reading [--megabytes 20 200] [--repeats 3]

Times are CPU seconds: the median of the repeats, taken in turns with the peer's. The peak is the
resident memory of a process that does one reading, interpreter and imports included.
"""

from __future__ import annotations

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from svmqp import read

MB = 10**6
ROWS = 5_000  # are generated, and repeated to fill the file
TABLE_RATIO, LIBSVM_RATIO = 3.0, 1.5
PEAK_TIMES_X, PEAK_EXTRA = 5, 300 * MB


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


def libsvm(rng: np.random.Generator) -> str:
    rows = (np.sort(rng.choice(2000, 30, replace=False)) + 1 for _ in range(ROWS))
    pairs = (" ".join(f"{index}:{rng.normal():.6g}" for index in row) for row in rows)
    return "#\n" + "".join(f"{rng.choice(['+1', '-1'])} {row}\n" for row in pairs)


def write(path: Path, text: str, megabytes: float) -> None:
    header, _, body = text.encode().partition(b"\n")
    with open(path, "wb") as file:
        file.write(header + b"\n")
        file.writelines([body] * max(round(megabytes * MB / len(body)), 1))


def ours(path: Path) -> int:
    X = read(path, missing="impute").X
    return X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.nbytes


def theirs(path: Path) -> None:
    (load_svmlight_file if path.name == "libsvm" else pd.read_csv)(path)


def size_and_peak(path: Path) -> tuple[int, int]:
    size, unit = ours(path), 1 if sys.platform == "darwin" else 1024
    return size, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def seconds_of(reader: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    reader(path)
    return time.process_time() - start


def in_turns(path: Path, repeats: int) -> np.ndarray:
    return np.median([[seconds_of(r, path) for r in (ours, theirs)] for _ in range(repeats)], 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[20, 200])
    parser.add_argument("--repeats", type=int, default=3)
    options, missed = parser.parse_args(), 0
    print("| file | MB | svmqp, s | peer, s | ratio | goal | X, MB | peak, MB | goal, MB | met |")
    print("|---" * 10 + "|")
    for megabytes in options.megabytes:
        for kind in (numbers, mixed, libsvm):
            with tempfile.TemporaryDirectory() as folder:
                write(
                    path := Path(folder, kind.__name__), kind(np.random.default_rng(0)), megabytes
                )
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    size, peak = pool.submit(size_and_peak, path).result()
                    seconds, peer = pool.submit(in_turns, path, options.repeats).result()
            goal = LIBSVM_RATIO if kind is libsvm else TABLE_RATIO
            room = PEAK_TIMES_X * size + PEAK_EXTRA
            met = seconds <= goal * peer and peak <= room
            missed += not met
            print(
                f"| {kind.__name__} | {megabytes:g} | {seconds:.2f} | {peer:.2f} | "
                f"{seconds / peer:.2f} | {goal:g} | {size / MB:.0f} | {peak / MB:.0f} | "
                f"{room / MB:.0f} | {'yes' if met else 'NO'} |",
                flush=True,
            )
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
