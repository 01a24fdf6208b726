"""Checked access to the content of a model file, which anyone may have edited."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import NoneType
from typing import Any

import numpy as np

from svmqp._exceptions import InputError

NOT_FINITE = ("inf", "-inf", "nan")


def storable(value: float) -> float | str:
    """JSON has no infinity, and an uncertified model's bound may be one."""
    return float(value) if math.isfinite(value) else str(float(value))


@dataclass(frozen=True)
class Fields:
    """Named values. A value that is absent or of the wrong kind is an error that names it."""

    path: str | os.PathLike[str]
    values: dict[str, Any]

    def damaged(self, key: str) -> InputError:
        return InputError(
            f"{self.path}: the model file is damaged (bad {key}). "
            "Copy it again, or fit the model again."
        )

    def require(self, holds: object, key: str) -> None:
        if not holds:
            raise self.damaged(key)

    @contextmanager
    def judging(self, key: str) -> Iterator[None]:
        """Blame ``key`` if the code that takes its value refuses it."""
        try:
            yield
        except (ValueError, TypeError, OverflowError) as error:
            raise self.damaged(key) from error

    def get(self, key: str, *kinds: type) -> Any:
        self.require(key in self.values and type(self.values[key]) in kinds, key)
        return self.values[key]

    def word(self, key: str, choices: Collection[str]) -> str:
        self.require(self.get(key, str) in choices, key)
        return self.values[key]

    def count(self, key: str, least: int = 0) -> int:
        self.require(least <= self.get(key, int) <= sys.maxsize, key)
        return self.values[key]

    def number(self, key: str, above: float = -math.inf) -> float:
        value = self.get(key, int, float)
        self.require(above < value and abs(value) <= sys.float_info.max, key)
        return float(value)

    def bound(self, key: str) -> float:
        """A number that `storable` wrote."""
        return float(self.values[key]) if self.values.get(key) in NOT_FINITE else self.number(key)

    def optional_bound(self, key: str) -> float | None:
        return None if self.values.get(key) is None else self.bound(key)

    def part(self, key: str) -> Fields:
        return Fields(self.path, self.get(key, dict))

    def optional_part(self, key: str) -> Fields | None:
        return None if self.get(key, dict, NoneType) is None else self.part(key)

    def items(self, key: str, kind: type, length: int | None = None) -> list[Any]:
        items = self.get(key, list)
        self.require(all(type(item) is kind for item in items), key)
        self.require(length in (None, len(items)), key)
        return items

    def array(
        self, key: str, *shape: int | None, whole: bool = False, finite: bool = True
    ) -> np.ndarray:
        """Finite floats, or whole numbers from zero up. None stands for any length."""
        array = self.get(key, np.ndarray)
        self.require(array.dtype.kind == ("i" if whole else "f") and array.ndim == len(shape), key)
        self.require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), key)
        self.require((array >= 0).all() if whole else not finite or np.isfinite(array).all(), key)
        return array.astype(np.int64 if whole else np.float64, copy=False)
