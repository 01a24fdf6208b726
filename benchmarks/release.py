"""This checkout's fits against another version's, in turns, on the data of ``benchmarks.peers``.

    python -m benchmarks.release --release CHECKOUT [--data FOLDER] [--only linear wide ...]

Each version fits in a process of its own, and only one of the two works at a time. A ratio is the
other version's time over this one's, so a ratio below one is a loss.
"""

from __future__ import annotations

import argparse
import os
import pickle
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import workloads
from benchmarks.workloads import Work

CACHE_SIZE, NU = 2000, 0.2
# Short fits are repeated until this many seconds have gone into each version's.
ENOUGH_SECONDS, MOST_REPEATS = 1.5, 7
#: Each table's estimator and data.
TABLES = {
    "linear": [("SVM", workloads.linear)],
    "rbf": [("SVM", workloads.rbf)],
    "large-C": [("SVC", workloads.large_C)],
    "many-classes": [("SVC", workloads.many_classes), ("SVC", workloads.multiclass)],
    "regression": [("SVR", workloads.regression), ("OneClassSVM", workloads.one_class)],
    "wide": [("SVM", workloads.sparse_text), ("SVM", workloads.hard_linear)],
}
WORKER = """
import pickle, sys, time, svmqp
while sys.stdin.buffer.peek(1):
    name, settings, X, y = pickle.load(sys.stdin.buffer)
    model = getattr(svmqp, name)(**settings)
    began = time.perf_counter()
    model.fit(X, y)
    print(time.perf_counter() - began, model.certificate_.relative_gap, flush=True)
"""


class Version:
    """A process that fits with the svmqp of one checkout."""

    def __init__(self, checkout: Path) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", WORKER],
            env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def fit(self, name: str, settings: dict[str, Any], X: Any, y: Any) -> tuple[float, float]:
        """The seconds and the gap."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(pickle.dumps((name, settings, X, y)))
        self.process.stdin.flush()
        seconds, gap = map(float, self.process.stdout.readline().split())
        return seconds, gap


def warm_ups() -> Iterator[tuple[dict[str, Any], Any, np.ndarray]]:
    """Small fits that between them load every compiled loop."""
    yield {"kernel": "rbf"}, *workloads.clusters(500, 5)
    yield {"kernel": "rbf"}, *workloads.clusters(3100, 5)
    yield {"kernel": "rbf", "C": 1e4}, *workloads.clusters(3100, 5)
    yield {"kernel": "rbf"}, *workloads.embeddings(20, 30, 10, 1.0)
    for width, kernel in ((300, "linear"), (300, "rbf"), (5000, "linear")):
        yield {"kernel": kernel}, *workloads.text(3100, width, 20)
    yield {}, *workloads.word_counts(3100, 2000)


def in_turns(versions: list[Version], name: str, work: Work) -> list[tuple[float, float]]:
    """Each version's median seconds, and its gap."""
    settings, data = work.settings | {"cache_size": CACHE_SIZE}, work.make()
    if name == "OneClassSVM":
        settings["nu"] = NU
        del settings["C"]
    runs: list[list[tuple[float, float]]] = [[] for _ in versions]
    for _ in range(MOST_REPEATS):
        for version, own in zip(versions, runs, strict=True):
            own.append(version.fit(name, settings, *data))
        if min(sum(seconds for seconds, _ in own) for own in runs) > ENOUGH_SECONDS:
            break
    return [(statistics.median(seconds for seconds, _ in own), own[0][1]) for own in runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True, help="a checkout of svmqp")
    parser.add_argument("--data", type=Path, help="the folder of a9a.gz, magic04.gz and the rest")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--match", nargs="+", default=[""], help="only data with such a name")
    options = parser.parse_args()
    versions = [Version(Path(__file__).parents[1]), Version(options.release)]
    for job in warm_ups():
        for version in versions:
            version.fit("SVM", *job)
    print("| table | data | s | gap | release s | its gap | ratio |\n" + "|---" * 7 + "|")
    for table in options.only:
        ratios = []
        for name, group in TABLES[table]:
            for work in group(options.data):
                if not any(part in work.name for part in options.match):
                    continue
                (ours, gap), (theirs, their_gap) = in_turns(versions, name, work)
                ratios.append(theirs / ours)
                cells = f"{ours:.3g} | {gap:.0e} | {theirs:.3g} | {their_gap:.0e}"
                print(f"| {table} | {work.name} | {cells} | {ratios[-1]:.2f} |", flush=True)
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"| {table} | **geometric mean** | | | | | **{mean:.2f}** |", flush=True)
    for version in versions:
        version.process.communicate()


if __name__ == "__main__":
    main()
