"""Each pair's certificate and summary in a model file.

Every key is spelled out, so that renaming a field in the code cannot change the format.
"""

from __future__ import annotations

from typing import Any

from svmqp._certificate.certificate import Certificate, Residuals
from svmqp._driver.summary import PairSummary
from svmqp._io.models.fields import Fields, storable

BOUNDS = ("primal", "dual", "gap", "relative_gap")
RESIDUALS = ("stationarity", "primal_feasibility", "dual_feasibility", "complementarity")
WORDS = ("status", "solver", "form")
OPTIONAL = ("rho", "solver_gap")
COUNTS = ("on_margin", "inside", "misclassified")


def pair_to_json(pair: PairSummary) -> dict[str, Any]:
    proof = pair.certificate
    return {
        "classes": list(pair.classes),
        "rows": int(pair.rows),
        **{key: str(getattr(pair, key)) for key in WORDS},
        **{key: storable(getattr(proof, key)) for key in BOUNDS},
        "residuals": {key: storable(getattr(proof.residuals, key)) for key in RESIDUALS},
        "margin": storable(pair.margin),
        "delta": None if pair.delta is None else storable(pair.delta),
        "b": storable(pair.b),
        "b_low": storable(pair.b_interval[0]),
        "b_high": storable(pair.b_interval[1]),
        **{key: int(getattr(pair, key)) for key in COUNTS},
        **{key: storable(value) for key in OPTIONAL if (value := getattr(pair, key)) is not None},
        "positives": pair.positives,
        "history": [f"{step} {float(gap)!r}" for step, gap in pair.history],
    }


def pair_from_json(pair: Fields, has_classes: bool) -> PairSummary:
    residuals = Residuals(**{key: pair.part("residuals").bound(key) for key in RESIDUALS})
    steps = map(str.split, pair.items("history", str))
    with pair.judging("history"):
        history = tuple((int(step), float(gap)) for step, gap in steps)
    plain: dict[str, Any] = {key: pair.get(key, str) for key in WORDS}
    plain |= {key: pair.count(key) for key in COUNTS}
    plain |= {key: pair.optional_bound(key) for key in OPTIONAL}
    if has_classes and pair.values.get("positives") is not None:
        plain["positives"] = pair.count("positives")
    pair.require(pair.bound("margin") > 0, "margin")
    return PairSummary(
        classes=tuple(pair.items("classes", str, 2 if has_classes else 0)),
        rows=pair.count("rows", least=1),
        certificate=Certificate(**{key: pair.bound(key) for key in BOUNDS}, residuals=residuals),
        margin=pair.bound("margin"),
        delta=None if pair.values.get("delta", "") is None else pair.bound("delta"),
        b=pair.bound("b"),
        b_interval=(pair.bound("b_low"), pair.bound("b_high")),
        history=history,
        **plain,
    )
