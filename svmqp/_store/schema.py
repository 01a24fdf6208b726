"""The document of a model file, which anyone may have edited. docs/model-file.md explains it.

These names are the format. They are declared apart from the classes that hold the same facts, so
that renaming a field in the code cannot change it.
"""

from __future__ import annotations

import math
import sys
from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta, Struct

_LARGEST = sys.float_info.max
Number = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]
Positive = Annotated[float, Meta(gt=0, le=_LARGEST)]
NotNegative = Annotated[float, Meta(ge=0, le=_LARGEST)]
Count = Annotated[int, Meta(ge=0, le=sys.maxsize)]
Size = Annotated[int, Meta(ge=1, le=sys.maxsize)]
#: JSON has no infinity, and an uncertified model's bound may be one. ``float`` reads either kind.
Bound = Number | Literal["inf", "-inf", "nan"]
Scheme = Literal["ovo", "ovr"]


def storable(value: float) -> Any:
    return float(value) if math.isfinite(value) else str(float(value))


#: F or a loss: its name and its numbers, or some values of a user's own function.
Function = dict[str, str | int | float | dict[str, Bound] | list[Bound]]


class StoredPenalty(Struct, omit_defaults=True):
    """Each class of penalty says which keys it has. A new one's numbers go in ``parameters``."""

    name: str  # One of the registry's.
    label: str
    sigma: Annotated[float, Meta(ge=1, le=_LARGEST)] | None = None
    F: Function | None = None
    loss: Function | None = None
    signed: bool | None = None
    k: Positive | None = None
    parameters: dict[str, Number] | None = None


class StoredKernel(Struct, omit_defaults=True):
    name: str  # One of the registry's.
    gamma: Positive
    degree: Count
    coef0: Number
    values: list[float] | None = None


class Classes(Struct):
    type: Annotated[str, Meta(pattern=r"^(bool|u?int\d+|float\d+|str|object|datetime64\[\w+\])$")]
    values: Annotated[list[str | bool | int | float], Meta(min_length=2)]


class StoredSettings(TypedDict, total=False):
    """The parameters that are stored as they were given. A file has those of its class."""

    gamma: str | int | float
    degree: int
    coef0: int | float
    solver: str
    form: str
    tol: Annotated[float, Meta(gt=0, lt=1)]
    time_limit: int | float | None
    solver_options: dict[str, Any] | None
    class_weight: list[tuple[str | bool | int | float, int | float]] | str | None
    cache_size: int | float
    decision_function_shape: Scheme
    break_ties: bool | int
    n_jobs: int | None
    verbose: bool | int
    warm_start: bool | int
    fit_intercept: bool
    multi_class: Scheme
    nu: NotNegative
    epsilon: NotNegative
    quantile: Annotated[float, Meta(gt=0, lt=1)]
    l1_ratio: Annotated[float, Meta(ge=0, le=1)]
    max_iter: int
    shrinking: bool | int
    probability: bool | str
    random_state: int | None
    loss: str
    intercept_scaling: Positive
    dual: bool | str


class StoredResiduals(Struct):
    stationarity: Bound
    primal_feasibility: Bound
    dual_feasibility: Bound
    complementarity: Bound


class Pair(Struct, omit_defaults=True):
    """A binary problem's certificate and summary."""

    classes: tuple[str, ...]
    rows: Size
    status: str
    solver: str
    form: str
    primal: Bound
    dual: Bound
    gap: Bound
    relative_gap: Bound
    residuals: StoredResiduals
    margin: Positive | Literal["inf"]
    delta: Bound | None
    b: Bound
    b_low: Bound
    b_high: Bound
    on_margin: Count
    inside: Count
    misclassified: Count
    history: list[str]
    rho: Bound | None = None
    solver_gap: Bound | None = None
    positives: Count | None = None
    rms_error: Bound | None = None
    target_spread: Bound | None = None
    assumes: tuple[str, ...] = ()
    beyond: Count = 0


class StoredScaling(Struct):
    kind: Literal["standard", "range", "scalers"]


class Head(Struct):
    """What every version has, so that a newer file is not called damaged."""

    version: Size


class Document(Struct, kw_only=True):
    """The defaults are those of version 1, which lacks these keys."""

    estimator: Literal[
        "SVM", "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"
    ] = "SVM"
    penalty: StoredPenalty
    C: Positive | Literal["inf"]
    constraints: Count = 0
    settings: StoredSettings
    kernel: StoredKernel
    classes: Classes | None
    features: Size | None
    feature_names: list[str] | None
    objects: list[Any] | None = None
    pairs: list[Pair | None]  # None stands for a line of the array "batched".
    layout: dict[str, Any] | None  # ``Layout`` is its schema.
    scaling: StoredScaling | None
