"""Measuring the map's cells, and the rule that judges each of them."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import clone, is_regressor
from sklearn.datasets import dump_svmlight_file

import svmqp
from benchmarks.harness import Call, Memory, Ratio, in_turns, timed
from benchmarks.map.settings import Setting
from benchmarks.map.shapes import Data

#: A cell may take this multiple of the peer's time and memory, plus the allowances below.
FACTOR = 2
SPARE_SECONDS, SPARE_SECONDS_TO_PREDICT, SPARE_MB = 5e-3, 1e-3, 200
#: The default of ``svmqp fit --cache-size``.
COMMAND_CACHE = 1024
# Calls that are shorter than this are repeated, for ``_ENOUGH`` seconds.
_SHORT, _ENOUGH = 0.2, 0.04
# A miss is timed again, in case it was loading compiled code, unless it took longer than this.
_LONGEST_REPEATED = 3.0

PREDICTIONS = {
    "predict": ("predict", slice(None)),
    "predict-one": ("predict", slice(1)),
    "proba": ("predict_proba", slice(None)),
    "proba-one": ("predict_proba", slice(1)),
}
PYTHON_TASKS = ("fit", *PREDICTIONS, "save", "load", "pickle")
COMMAND_TASKS = ("command-fit", "command-predict")

# What a user of scikit-learn would write in place of the command.
_PEER_SCRIPT = """
import sys, joblib
task, model_file, data_file = sys.argv[1:]
model = joblib.load(model_file)
if data_file.endswith(".csv"):
    import pandas
    X = pandas.read_csv(data_file)
    y = X.pop("label")
else:
    from sklearn.datasets import load_svmlight_file
    X, y = load_svmlight_file(data_file)
    X.indices, X.indptr = X.indices.astype("int32"), X.indptr.astype("int32")
if task == "fit":
    joblib.dump(model.fit(X, y), model_file)
else:
    print(*model.predict(X), sep="\\n")
"""


class Cost(NamedTuple):
    seconds: float
    #: What the call added to the process at its peak, or the whole peak of a command.
    megabytes: float


@dataclass(frozen=True)
class Cell:
    task: str
    ours: Cost
    peer: Cost
    #: The MB of the kernel cache, which a fit may fill.
    cache: float = 0.0

    @property
    def ratio(self) -> Ratio:
        return Ratio(self.peer.seconds / self.ours.seconds)

    @property
    def load(self) -> float:
        """The share of its allowance that svmqp took, in time or in memory. Above 1 it misses."""
        spare = SPARE_SECONDS_TO_PREDICT if self.task in PREDICTIONS else SPARE_SECONDS
        return max(
            self.ours.seconds / (FACTOR * self.peer.seconds + spare),
            self.ours.megabytes / (FACTOR * self.peer.megabytes + SPARE_MB + self.cache),
        )


def _cost(call: Call) -> Cost:
    with Memory() as memory:
        seconds = timed(call).seconds
    return Cost(seconds, memory.growth)


def _measured(task: str, ours: Call, peer: Call, cache: float = 0.0) -> Cell:
    cell = Cell(task, _cost(ours), _cost(peer), cache)
    longest = max(cell.ours.seconds, cell.peer.seconds)
    if longest > (_LONGEST_REPEATED if cell.load > 1 else _SHORT):
        return cell
    again = in_turns({"ours": ours, "peer": peer}, _ENOUGH)
    costs = (
        Cost(min(first.seconds, later.seconds), first.megabytes)
        for first, later in zip((cell.ours, cell.peer), again.values(), strict=True)
    )
    return Cell(task, *costs, cache)


def python_cells(setting: Setting, data: Data, tasks: list[str], folder: Path) -> Iterator[Cell]:
    if not set(tasks) & set(PYTHON_TASKS):
        return
    models = ours, peer = clone(setting.ours), clone(setting.peer)
    y = data.targets if is_regressor(ours) else data.labels
    fits = [partial(model.fit, data.X, y) for model in models]
    if "fit" in tasks:
        yield _measured("fit", *fits, cache=getattr(ours, "cache_size", 0.0))
    else:
        for fit in fits:
            fit()
    for task, (method, rows) in PREDICTIONS.items():
        if task in tasks and all(hasattr(model, method) for model in models):
            new = data.new[rows]
            yield _measured(task, *(partial(getattr(model, method), new) for model in models))
    our_file, peer_file = folder / "model.svmqp", folder / "model.joblib"
    if "save" in tasks or "load" in tasks:
        saves = partial(svmqp.save, ours, our_file), partial(_dump_to_disk, peer, peer_file)
        saving = _measured("save", *saves)
        if "save" in tasks:
            yield saving
    if "load" in tasks:
        yield _measured("load", partial(svmqp.load, our_file), partial(joblib.load, peer_file))
    if "pickle" in tasks:
        yield _measured("pickle", *(partial(_through_pickle, model) for model in models))


def _dump_to_disk(model: Any, path: Path) -> None:
    """``svmqp.save`` returns only when the disk has the file, so its peer waits for that too."""
    with open(path, "wb") as file:
        joblib.dump(model, file)
        file.flush()
        os.fsync(file.fileno())


def _through_pickle(model: Any) -> None:
    pickle.loads(pickle.dumps(model))


def command_cells(setting: Setting, data: Data, tasks: list[str], folder: Path) -> Iterator[Cell]:
    """Whole processes, imports included. The rows that are predicted are those that were fitted."""
    if setting.flags is None or not set(tasks) & set(COMMAND_TASKS):
        return
    rows = _written(data.X, data.targets if is_regressor(setting.ours) else data.labels, folder)
    our_file, peer_file = folder / "model.svmqp", folder / "model.joblib"
    joblib.dump(setting.peer, peer_file)
    ours: Callable[..., Cost] = partial(_process_cost, "-m", "svmqp")
    peer: Callable[..., Cost] = partial(_process_cost, "-W", "ignore", "-c", _PEER_SCRIPT)
    fits = ours("fit", rows, "-o", our_file, *setting.flags.split()), peer("fit", peer_file, rows)
    if "command-fit" in tasks:
        yield Cell("command-fit", *fits, cache=COMMAND_CACHE)
    if "command-predict" in tasks:
        costs = ours("predict", our_file, rows), peer("predict", peer_file, rows)
        yield Cell("command-predict", *costs)


def _written(X: Any, y: np.ndarray, folder: Path) -> Path:
    if sp.issparse(X):
        path = folder / "rows.svm"
        dump_svmlight_file(X, y, str(path), zero_based=False)
    else:
        path = folder / "rows.csv"
        table = pd.DataFrame(np.asarray(X).round(6)).add_prefix("x")
        table.assign(label=y).to_csv(path, index=False)
    return path


def _process_cost(*arguments: str | Path) -> Cost:
    command = [sys.executable, *arguments]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process,
        Memory(process.pid) as memory,
    ):
        run = timed(process.communicate)
    if process.returncode:
        raise RuntimeError(f"exit code {process.returncode}: {run.result[1].decode().strip()}")
    return Cost(run.seconds, memory.peak)
