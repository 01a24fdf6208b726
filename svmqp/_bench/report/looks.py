"""How each solver is drawn, in the report and out of it."""

from __future__ import annotations

from itertools import cycle
from typing import Any, NamedTuple

from matplotlib.ticker import LogLocator, NullFormatter

from svmqp._bench.report.scores import Contender, Scores

# Paul Tol's muted colours and Okabe and Ito's orange, which colour-blind readers can tell apart.
_COLOURS = (
    *("#332288", "#88CCEE", "#44AA99", "#CC6677", "#117733"),
    *("#E69F00", "#AA4499", "#999933", "#882255", "#777777"),
)
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "P": "✚", "X": "✖"}


class Look(NamedTuple):
    colour: str
    marker: str

    @property
    def symbol(self) -> str:
        return _MARKERS.get(self.marker, "★")


def looks(scores: Scores) -> dict[str, Look]:
    """Colours and markers repeat at different rates, so 70 solvers all differ."""
    auto = {each.solver: Look("#000000", "*") for each in scores.contenders if each.is_auto}
    styles = map(Look, cycle(_COLOURS), cycle(_MARKERS))
    return auto | dict(zip(scores.solvers, styles, strict=False))


def line_style(scores: Scores, contender: Contender) -> dict[str, Any]:
    look = looks(scores)[contender.solver]
    style = {"color": look.colour, "marker": look.marker, "markersize": 5, "linestyle": "-"}
    if contender.is_auto:
        style |= {"markersize": 8, "linestyle": "--"}
    return style


def plain_numbers(axis: Any, pattern: str, span: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1,) if span > 300 else (1, 2, 5)))
    axis.set_major_formatter(pattern)
    axis.set_minor_formatter(NullFormatter())
