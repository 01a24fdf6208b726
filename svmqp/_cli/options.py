"""Flags that several commands share."""

from __future__ import annotations

from typing import Annotated

from typer import Option

# Help must load no numerical library, so a test holds these names to the registries.
KERNEL_NAMES = "linear, rbf, poly"
_FUNCTIONS = "power:P, exp:SCALE or huber:THRESHOLD"
PENALTY_NAMES = (
    "hard, squared_sum, squared_hinge, least_squares, logistic, pinball (see --tau), general (see "
    "--F, --sigma, --loss and --signed)"
)
PENALTY_HELP = f"One of l1, {PENALTY_NAMES}."

Solvers = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="A name from 'svmqp solvers', auto, or module:attribute; with a label and options, "
        "'LABEL=NAME[option=value,...]'. Repeatable.",
    ),
]
Forms = Annotated[list[str] | None, Option(metavar="FORM", help="primal or dual. Default: both.")]
F = Annotated[str | None, Option("--F", help=f"The general penalty's F: {_FUNCTIONS}.")]
LOSS_HELP = f"The general penalty's loss on each slack, in place of a power: {_FUNCTIONS}."
Loss = Annotated[str | None, Option(help=LOSS_HELP)]
Sigma = Annotated[float | None, Option(help="The general penalty's power of each slack.")]
Signed = Annotated[
    bool,
    Option(
        "--signed", help="Apply --loss to |1 - y f(x)|, so that rows beyond the margin pay too."
    ),
]
TAU_HELP = "The pinball penalty's slope beyond the margin, from 0 to 1."
Tau = Annotated[float | None, Option(help=TAU_HELP)]
L1_RATIO_HELP = (
    "From 0 to 1: the share of ‖w‖₁ in the cost of a linear model's weights. It sets some to zero."
)
Kernel = Annotated[str, Option(help=f"One of {KERNEL_NAMES}.")]
KernelOrMatrix = Annotated[
    str | None, Option(help=f"{KERNEL_NAMES} or precomputed. Default: linear; for one_class, rbf.")
]
Degree = Annotated[int, Option(help="The polynomial kernel's degree.")]
Coef0 = Annotated[float, Option(help="The polynomial kernel's constant.")]
ClassWeight = Annotated[
    list[str] | None,
    Option(metavar="LABEL=WEIGHT", help="A class's weight, or 'balanced'. Repeatable."),
]
Tol = Annotated[float, Option(help="The relative gap to prove.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of text.")]

Label = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help="A table's label column, by name or position from 1. Default: last."
    ),
]
Drop = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A column to leave out, by name or position. Repeatable."),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A column whose numbers are categories. Repeatable."),
]
Missing = Annotated[str, Option(help="What to do about missing cells: error, drop or impute.")]
MissingAsTrained = Annotated[
    str | None,
    Option(help="What to do about missing cells: error, drop or impute. Default: as in training."),
]
MissingAs = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="What else marks a missing cell, such as . or -999. Repeatable."),
]
Encoding = Annotated[str, Option(help="The encoding of the file's text.")]
Sheet = Annotated[
    str | None,
    Option(help="A workbook's sheet, by name or position from 1. Default: the first with data."),
]
