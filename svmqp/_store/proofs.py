"""Each binary problem's certificate and summary in a model file."""

from __future__ import annotations

from typing import Any

from msgspec.structs import asdict

from svmqp._certificate.certificate import Certificate, Residuals
from svmqp._driver.summary import PairSummary
from svmqp._store import schema
from svmqp._store.archive import Stored
from svmqp._store.schema import storable

BOUNDS = ("primal", "dual", "gap", "relative_gap")
FIGURES = ("margin", "delta", "b", "rho", "solver_gap")
WORDS = ("status", "solver", "form")
COUNTS = ("rows", "on_margin", "inside", "misclassified", "positives")


def stored_pair(pair: PairSummary) -> schema.Pair:
    proof = pair.certificate
    residuals = _taken(proof.residuals, schema.StoredResiduals.__struct_fields__, storable)
    return schema.Pair(
        classes=pair.classes,
        **_taken(pair, WORDS, str),
        **_taken(pair, COUNTS, int),
        **_taken(pair, FIGURES, storable),
        **_taken(proof, BOUNDS, storable),
        residuals=schema.StoredResiduals(**residuals),
        b_low=storable(pair.b_interval[0]),
        b_high=storable(pair.b_interval[1]),
        history=[f"{step} {float(gap)!r}" for step, gap in pair.history],
    )


def pair_from_file(file: Stored, pair: schema.Pair) -> PairSummary:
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
        certificate=Certificate(**_taken(pair, BOUNDS, float), residuals=residuals),
        b_interval=(float(pair.b_low), float(pair.b_high)),
        history=history,
    )


def _taken(record: Any, keys: tuple[str, ...], convert: Any) -> dict[str, Any]:
    values = {key: getattr(record, key) for key in keys}
    return {key: None if value is None else convert(value) for key, value in values.items()}
