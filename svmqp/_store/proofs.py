"""Each binary problem's certificate and summary in a model file.

They are objects in the document. But many pairs that were certified in batches are the lines of one
array, with a field for each key of those objects, since text takes far longer to write and read.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import asdict

from svmqp._certificate.certificate import Certificate, Residuals
from svmqp._driver.summary import PairSummary
from svmqp._model.svc_layout import SVCLayout
from svmqp._store import schema
from svmqp._store.archive import Stored
from svmqp._store.schema import storable
from svmqp._training.pair_table import FEW_PROBLEMS, PairTable, Part

BOUNDS = ("primal", "dual", "gap", "relative_gap")
FIGURES = ("margin", "delta", "b", "rho", "solver_gap", "rms_error", "target_spread")
WORDS = ("status", "solver", "form")
COUNTS = ("rows", "on_margin", "inside", "misclassified", "beyond", "positives")
RESIDUALS = schema.StoredResiduals.__struct_fields__
BATCHED, NAMES, ASSUMES = "batched", "batched_names", "batched_assumes"
#: The fields that the array may lack, as a summary may.
_OPTIONAL = ("delta", "rho", "solver_gap", "rms_error", "target_spread", "beyond")


def stored_pairs(
    pairs: Sequence[PairSummary],
) -> tuple[list[schema.Pair | None], dict[str, np.ndarray]]:
    """The document's ``pairs``, and the arrays that hold those which are None there."""
    is_spelt, arrays = np.ones(len(pairs), dtype=bool), {}
    if isinstance(pairs, PairTable) and len(pairs) > FEW_PROBLEMS:
        stacks = list(pairs.certified_stacks())
        tables = list(map(_table, stacks))
        if sum(map(len, tables)):
            arrays = {BATCHED: np.concatenate(tables), NAMES: np.array(pairs.names)}
            if assumes := stacks[0].summary.certificate.assumes:  # They share one matrix.
                arrays[ASSUMES] = np.array(assumes)
            is_spelt[arrays[BATCHED]["number"]] = False
    stored: list[schema.Pair | None] = [None] * len(pairs)
    for number in np.flatnonzero(is_spelt).tolist():
        stored[number] = _stored_pair(pairs[number])
    return stored, arrays


def _stored_pair(pair: PairSummary) -> schema.Pair:
    proof = pair.certificate
    return schema.Pair(
        classes=pair.classes,
        **_taken(pair, WORDS, str),
        **_taken(pair, COUNTS, int),
        **_taken(pair, FIGURES, storable),
        **_taken(proof, BOUNDS, storable),
        residuals=schema.StoredResiduals(**_taken(proof.residuals, RESIDUALS, storable)),
        assumes=proof.assumes,
        b_low=storable(pair.b_interval[0]),
        b_high=storable(pair.b_interval[1]),
        history=[f"{step} {float(gap)!r}" for step, gap in pair.history],
    )


def _table(part: Part) -> np.ndarray:
    """A batch has one entry in its history, whose two numbers get a field each."""
    stack, proof = part.summary, part.summary.certificate
    ((iteration, last_gap),) = stack.history
    columns = {
        "number": part.numbers,
        **_taken(stack, ("solver", "form"), partial(np.asarray, dtype=bytes)),
        **_taken(stack, COUNTS + FIGURES, np.asarray),
        **_taken(proof, BOUNDS, np.asarray),
        **_taken(proof.residuals, RESIDUALS, np.asarray),
        "b_low": stack.b_interval[0],
        "b_high": stack.b_interval[1],
        "iteration": iteration,
        "history_gap": last_gap,
    }
    given = {key: np.asarray(column) for key, column in columns.items() if column is not None}
    table = np.empty(len(part.numbers), [(key, column.dtype) for key, column in given.items()])
    for key, column in given.items():
        table[key] = column
    return table


def pairs_from_file(file: Stored, layout: SVCLayout, has_rho: bool) -> PairTable:
    stored = file.document.pairs
    file.require(len(stored) == len(layout.pairs), "pairs")
    parts = [Part(at, _spelt_pair(file, pair)) for at, pair in enumerate(stored) if pair]
    names = []
    if len(parts) < len(stored):
        file.require(layout.count > 2 and {BATCHED, NAMES} <= file.arrays.keys(), "pairs")
        with file.judging(BATCHED):
            parts.append(_stack(file, file.arrays[BATCHED]))
        lacking = [at for at, pair in enumerate(stored) if pair is None]
        file.require(np.sort(parts[-1].numbers).tolist() == lacking, BATCHED)
        file.require(file.arrays[NAMES].dtype.kind == "U", NAMES)
        file.require(file.arrays[NAMES].shape == (layout.count,), NAMES)
        names = file.arrays[NAMES].tolist()
    file.require(all((part.summary.rho is not None) == has_rho for part in parts), "rho")
    no_rows = np.zeros(0, dtype=int)
    return PairTable(parts, layout.pairs, names, no_rows, has_rho, tol=math.inf)


def _spelt_pair(file: Stored, pair: schema.Pair) -> PairSummary:
    has_classes = file.document.classes is not None
    file.require(len(pair.classes) == (2 if has_classes else 0), "classes")
    file.require(has_classes or pair.positives is None, "positives")
    with file.judging("history"):
        history = tuple((int(step), float(gap)) for step, gap in map(str.split, pair.history))
    residuals = Residuals(**{key: float(value) for key, value in asdict(pair.residuals).items()})
    return PairSummary(
        classes=pair.classes,
        **_taken(pair, WORDS, str),
        **_taken(pair, COUNTS, int),
        **_taken(pair, FIGURES, float),
        certificate=Certificate(
            **_taken(pair, BOUNDS, float), residuals=residuals, assumes=pair.assumes
        ),
        b_interval=(float(pair.b_low), float(pair.b_high)),
        history=history,
    )


def _stack(file: Stored, table: np.ndarray) -> Part:
    """NumPy raises ValueError for a field that is missing, and TypeError for the wrong kind."""
    file.require(table.ndim == 1 and table.dtype.names, BATCHED)

    def columns(keys: tuple[str, ...], kind: type) -> dict[str, Any]:
        given = [key for key in keys if key not in _OPTIONAL or key in (table.dtype.names or ())]
        found: dict[str, np.ndarray] = {
            key: table[key].astype(kind, casting="safe") for key in given
        }
        file.require(all(column.ndim == 1 for column in found.values()), BATCHED)
        return dict.fromkeys(keys) | found

    counts = columns(("number", "iteration", *COUNTS), np.int64)
    figures = columns(("b_low", "b_high", "history_gap", *FIGURES), float)
    if counts["beyond"] is None:
        counts["beyond"] = np.zeros(len(table), dtype=np.int64)
    file.require(all((column >= 0).all() for column in counts.values()), BATCHED)
    file.require((counts["rows"] > 0).all() and (figures["margin"] > 0).all(), BATCHED)
    assumes = tuple(map(str, np.ravel(file.arrays.get(ASSUMES, ()))))
    residuals = Residuals(**columns(RESIDUALS, float))
    summary = PairSummary(
        classes=(),
        status="certified",
        **columns(("solver", "form"), str),
        **{key: counts[key] for key in COUNTS},
        **{key: figures[key] for key in FIGURES},
        certificate=Certificate(**columns(BOUNDS, float), residuals=residuals, assumes=assumes),
        b_interval=(figures["b_low"], figures["b_high"]),
        history=((counts["iteration"], figures["history_gap"]),),
    )
    return Part(counts["number"], summary)


def _taken(record: Any, keys: tuple[str, ...], convert: Callable[[Any], Any]) -> dict[str, Any]:
    values = {key: getattr(record, key) for key in keys}
    return {key: None if value is None else convert(value) for key, value in values.items()}
