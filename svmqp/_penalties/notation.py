"""How a penalty reads in a printed program or a plot.

Each term is written once, as plain text, and `latex` typesets that. A weight is written " sᵢ",
after another factor, so that it can be left out where all the weights are 1.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

_LETTERS = {
    **{"ξ": "xi", "λ": "lambda", "δ": "delta", "ε": "varepsilon", "ρ": "rho", "ν": "nu"},
    **{"α": "alpha", "μ": "mu", "τ": "tau", "φ": "varphi", "Φ": "Phi", "Σ": "sum"},
    **{"≤": "leq", "≥": "geq", "⟨": "langle", "⟩": "rangle"},
}
_LATEX = str.maketrans(
    {symbol: rf"\{name} " for symbol, name in _LETTERS.items()}
    | {"½": r"\frac{1}{2}", "‖": r"\|", "−": "-", "²": "^2", "*": "^*", "ᵀ": r"^\top "}
    | {"ᵢ": "_i", "ⱼ": "_j", "₁": "_1"}
)


@dataclass(frozen=True)
class Notation:
    """What a penalty, or its F or its loss, adds to the two programs. An empty term is zero."""

    #: P(ξ), and the P*(λ) that the dual subtracts. If P* is a sum, each of its terms.
    primal: str = ""
    dual: tuple[str, ...] = ()
    #: The constraints on ξ and on λ.
    on_slacks: tuple[str, ...] = ("ξᵢ ≥ 0",)
    on_multipliers: tuple[str, ...] = ("λᵢ ≥ 0",)
    #: How a row's margin stands to the wanted margin less ξ.
    relation: str = "≥"
    #: Each symbol of its own, and in words what that stands for.
    where: tuple[tuple[str, str], ...] = ()

    def on_signed_margin(self, *on_multipliers: str) -> Notation:
        """For a ξ of either sign, which makes each margin's constraint an equality."""
        return replace(self, on_slacks=(), on_multipliers=on_multipliers, relation="=")


def unweighted(text: str) -> str:
    return re.sub(r"/\((\w)\)", r"/\1", text.replace(" sᵢ", ""))


def latex(text: str) -> str:
    text = re.sub(r"\^([\d.]+(?:e[+-]\d+)?)", r"^{\1}", text)
    typeset = re.sub(r"\b(log|exp|max)\b", r"\\\1", text).translate(_LATEX)
    return re.sub(r" (?![A-Za-z])", "", typeset).strip()  # A space only ends a command's name.
