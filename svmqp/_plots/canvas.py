"""What the plots share."""

from __future__ import annotations

from collections.abc import Sequence
from types import UnionType
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp._exceptions import InputError
from svmqp._validation import listed

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
#: A gap of zero has no place on a log scale, and is drawn as this.
SMALLEST_GAP = 1e-16
KIND_NAMES = {
    "beyond": "beyond the margin",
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


def panels_or_new(
    axes: Sequence[Axes] | None, count: int, each: str, inches: tuple[float, float], **shared: Any
) -> list[Axes]:
    """A row of ``count`` panels of that size, one for ``each``."""
    if axes is None:
        import matplotlib.pyplot as plt

        size = inches[0] * count, inches[1]
        grid = plt.subplots(1, count, figsize=size, squeeze=False, layout="constrained", **shared)
        return list(grid[1][0])
    given = listed("axes", axes) if np.size(axes) else []  # type: ignore[arg-type]
    if len(given) != count:
        raise InputError(f"Give one Axes for each {each}: {count}, not {len(given)}.")
    return given
