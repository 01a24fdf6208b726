"""``LinearSVC()`` against scikit-learn's, both at their defaults, as ratios from one run.

    python -m benchmarks.linear_svc --data FOLDER [--match a9a] [--raw]

The folder holds a9a.gz, w8a.gz, news20_pcmac.gz, magic04.gz and letter.gz, in LIBSVM's format. The
first three stay sparse. The other two are made dense, and standardised unless ``--raw`` is given.
"""

from __future__ import annotations

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import svm
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

import svmqp
from benchmarks.peers import line, means, table, timed

SPARSE = ("a9a", "w8a", "news20_pcmac")
DENSE = ("magic04", "letter")


def loaded(folder: Path, name: str, raw: bool) -> tuple[Any, np.ndarray]:
    X, y = load_svmlight_file(folder / f"{name}.gz")
    if name in SPARSE:  # scikit-learn's LIBLINEAR takes only 32-bit indices.
        parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
        return sp.csr_array(parts, shape=X.shape), y
    X = X.toarray()
    return (X if raw else StandardScaler().fit_transform(X)), y


def theirs(X: Any, y: np.ndarray) -> svm.LinearSVC:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return svm.LinearSVC(random_state=0).fit(X, y)


def excess(peer: svm.LinearSVC, ours: svmqp.LinearSVC, X: Any, y: np.ndarray) -> float:
    """How far the peer's objective is above the proven lower bound, in its worst problem."""
    positives = peer.classes_[-len(peer.coef_) :]
    signs = np.where(y[:, None] == positives, 1.0, -1.0)
    slacks = np.maximum(1 - signs * (X @ peer.coef_.T + peer.intercept_), 0)
    squares = (peer.coef_**2).sum(axis=1) + peer.intercept_**2
    objectives = squares / 2 + (slacks**2).sum(axis=0)
    return float(np.max(objectives / [each.dual for each in ours.certificates_]) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--match", default="", help="only data whose name holds this")
    parser.add_argument("--raw", action="store_true", help="leave the dense data unscaled")
    given = parser.parse_args()
    warnings.simplefilter("error", svmqp.UncertifiedWarning)
    heads = ["data", "svmqp s", "gap", "scikit-learn s", "ratio", "its excess"]
    table("LinearSVC at its defaults", heads)
    ratios = []
    for name in (*SPARSE, *DENSE):
        if given.match not in name:
            continue
        X, y = loaded(given.data, name, given.raw)
        ours = svmqp.LinearSVC().fit(X, y)  # This loads the compiled loops.
        seconds, models = timed({"ours": partial(ours.fit, X, y), "peer": partial(theirs, X, y)})
        ratios.append(seconds["peer"] / seconds["ours"])
        gap, above = ours.certificate_.relative_gap, excess(models["peer"], ours, X, y)
        line([name, seconds["ours"], f"{gap:.0e}", seconds["peer"], ratios[-1], f"{above:.0e}"])
    means({"LinearSVC": ratios})


if __name__ == "__main__":
    main()
