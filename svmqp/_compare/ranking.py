"""Ranking solvers that did not all take the same problems."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import permutations
from typing import NamedTuple, TypeVar

Name = TypeVar("Name", bound=Hashable)
Posed = TypeVar("Posed", bound=Hashable)


class Cost(NamedTuple):
    """Of one problem, or summed over several. Failures count first, and then time."""

    failures: int
    log_seconds: float


def ranked(costs: Mapping[Name, Mapping[Posed, Cost]]) -> list[Name]:
    """Best first, given each solver's cost on each problem that it took.

    Two solvers are compared on the problems that both took, so a refusal neither helps nor harms.
    Each place goes to the solver that the fewest of the remaining ones beat. Among equals, it goes
    to the one that solved more.
    """
    beaten_by: dict[Name, set[Name]] = {name: set() for name in costs}
    for one, other in permutations(costs, 2):
        shared = [each for each in costs[one] if each in costs[other]]
        if _total(costs[other], shared) < _total(costs[one], shared):
            beaten_by[one].add(other)
    solved = {name: sum(not cost.failures for cost in own.values()) for name, own in costs.items()}
    order: list[Name] = []
    left = list(costs)
    while left:
        order.append(min(left, key=lambda name: (len(beaten_by[name] - {*order}), -solved[name])))
        left.remove(order[-1])
    return order


def _total(costs: Mapping[Posed, Cost], problems: list[Posed]) -> Cost:
    own = [costs[each] for each in problems]
    return Cost(sum(cost.failures for cost in own), sum(cost.log_seconds for cost in own))
