"""What the plots share."""

from __future__ import annotations

from types import UnionType

from matplotlib.axes import Axes

from svmqp._exceptions import InputError

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
KIND_NAMES = {
    "on_margin": "on the margin",
    "inside": "inside the margin",
    "misclassified": "misclassified",
}


def require(given: object, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(given, kind):
        raise InputError(f"This plot takes {wanted}, not {type(given).__name__}.")


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def literal(text: object) -> str:
    """Users' text, safe from being read as mathematics or hidden from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped
