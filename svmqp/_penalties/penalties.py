"""The registry of penalties, and the checked penalty that a user's setting stands for."""

from __future__ import annotations

from svmqp._exceptions import InputError, setting
from svmqp._penalties.base import Penalty as Penalty
from svmqp._penalties.base import PenaltySettings
from svmqp._penalties.convex import ConvexPenalty
from svmqp._penalties.named import L1, HardMargin, SquaredHinge, SquaredSum
from svmqp._penalties.signed import LeastSquares, Logistic, PinballSum
from svmqp._penalties.slack_sum import SlackSum
from svmqp._penalties.top_k import LargestSlacks
from svmqp._validation import choice

#: By the name that flags, suites and model files use.
PENALTIES: dict[str, type[Penalty]] = {
    "hard": HardMargin,
    "l1": L1,
    "squared_sum": SquaredSum,
    "squared_hinge": SquaredHinge,
    "least_squares": LeastSquares,
    "logistic": Logistic,
    "pinball": PinballSum,
    "general": SlackSum,
    "top_k": LargestSlacks,
    "convex": ConvexPenalty,
}
#: Those for which a name is enough.
NAMED = {name: kind(name) for name, kind in PENALTIES.items() if not kind.shaped_by}
#: scikit-learn's tools take penalty="l1" to mean that w is sparse, so L1 has a second name.
ALIASES = {"hinge": "l1"}

PenaltyLike = str | PenaltySettings | Penalty


def resolve_penalty(penalty: PenaltyLike) -> Penalty:
    if isinstance(penalty, str):
        penalty = ALIASES.get(penalty, penalty)
        refuse_l2(penalty)
    elif isinstance(penalty, Penalty | PenaltySettings):  # The second is slow to test.
        return penalty.checked()
    try:
        return NAMED[choice("penalty", penalty, NAMED)]
    except InputError as error:
        others = "General(F, sigma), General(loss=...), Pinball(tau), TopK(k) or Convex(P)"
        raise InputError(f"{error} For any other, use {others}.") from None


def refuse_l2(name: str) -> None:
    if name == "l2":
        raise InputError(
            f"{setting('penalty', 'l2')} could mean two things: "
            "'squared_hinge' is C·Σξ², and 'squared_sum' "
            "is ½C·(Σξ)². Choose one. The term ½‖w‖² is there by default."
        )


def registered_name(penalty: Penalty) -> str | None:
    """By exact class, since a subclass may be another penalty."""
    return next((name for name, kind in PENALTIES.items() if type(penalty) is kind), None)
