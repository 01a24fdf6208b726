"""What ``svmqp gap`` prints."""

from __future__ import annotations

import textwrap
from typing import Any

from svmqp._audit.recheck import PairBounds, Recheck
from svmqp._cli.messages import finite
from svmqp._data.dataset import Dataset
from svmqp._driver.summary import enclosure
from svmqp._text import aligned, printable
from svmqp._workflows.rechecking import CheckedModel

MOST_PAIRS_SHOWN = 15


def as_text(checked: CheckedModel) -> str:
    proof, worst = checked.proof, checked.proof.worst
    if proof.certified:
        status = f"certified: the gap is within {proof.tol:g}"
    else:
        status = f"not certified: the gap is above {proof.tol:g}"
    head = [("problem", checked.problem), ("status", status)]
    if len(proof.pairs) > 1:
        head.append(("worst pair", f"{_versus(worst)}, of {len(proof.pairs)} pairs of classes"))
    head += [
        ("objective", f"{worst.primal:.12g}"),
        ("optimum", enclosure(worst.optimum, 12)),
        ("relative gap", f"{worst.relative_gap:.1e}"),
    ]
    if proof.trusted is not None:
        head.append(("arithmetic", "balls, with no estimate of rounding"))
        head += [("on trust", text) for text in proof.trusted or ["nothing"]]
    blocks = [aligned(head)]
    if len(proof.pairs) > 1:
        blocks.append(_pairs_table(proof))
    if proof.audit and not proof.certified:
        blocks.append(textwrap.fill(proof.audit.verdict, 99))
    if proof.trusted is not None and not proof.certified:
        blocks.append(
            "The lower bound is that of the model's own multipliers, so the model may be nearer "
            "the optimum.\nWithout --rigorous, a solver finds out."
        )
    return printable("\n\n".join(blocks))


def as_dict(data: Dataset, checked: CheckedModel) -> dict[str, Any]:
    proof = checked.proof
    return {
        "rows": checked.rows,
        "features": data.n_features,
        "classes": list(data.classes),
        "certified": proof.certified,
        "tol": proof.tol,
        "rigorous": proof.trusted is not None,
        "trusted": proof.trusted,
        **_bounds(proof.worst),
        "differing_predictions": proof.audit and proof.audit.differing_predictions,
        "pairs": [{"classes": list(pair.classes), **_bounds(pair)} for pair in proof.pairs],
        "notices": [*data.notices, *checked.notices],
    }


def _bounds(pair: PairBounds) -> dict[str, float | None]:
    return {
        "primal": finite(pair.primal),
        "dual": finite(pair.optimum.dual),
        "relative_gap": finite(pair.relative_gap),
    }


def _versus(pair: PairBounds) -> str:
    return " vs ".join(pair.classes)


def _pairs_table(proof: Recheck) -> str:
    widest = sorted(proof.pairs, key=lambda pair: -pair.relative_gap)[:MOST_PAIRS_SHOWN]
    rows = [
        (
            _versus(pair),
            f"{pair.primal:.8g}",
            enclosure(pair.optimum, 8),
            f"{pair.relative_gap:.1e}",
        )
        for pair in widest
    ]
    table = aligned([("pair", "objective", "optimum", "gap"), *rows])
    hidden = len(proof.pairs) - len(widest)
    return f"{table}\nand {hidden} pairs with narrower gaps" if hidden else table
