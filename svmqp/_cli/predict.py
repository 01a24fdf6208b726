"""``svmqp predict``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from svmqp._cli import options
from svmqp._cli.messages import about
from svmqp._cli.output import notify
from svmqp._text import printable

if TYPE_CHECKING:
    import numpy as np

    from svmqp._workflows.prediction import Predictions

#: Stands for a dropped row, so that output lines match input rows: the first that is no class.
NO_PREDICTION = ("NA", "?", "")


def predict(
    model: Annotated[
        Path, Argument(help="A model from 'svmqp fit', svmqp.save, LIBSVM or LIBLINEAR.")
    ],
    data: Annotated[Path, Argument(help="The rows to predict, with or without labels.")],
    scores: Annotated[
        bool, Option("--scores", help="Add the scores to each line, after tabs.")
    ] = False,
    probability: Annotated[
        bool, Option("--probability", help="Add each class's probability, after any scores.")
    ] = False,
    bounds: Annotated[
        bool,
        Option(
            "--bounds",
            help="Add bounds on the exact optimum's scores, and count the labels that may change.",
        ),
    ] = False,
    missing: options.MissingAsTrained = None,
    missing_as: options.MissingAs = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Print one prediction a line: a label, a target, or 1 and -1 for inside and outside.

    If the file has labels, the accuracy or the error goes to standard error.

    \b
    Examples:
      svmqp predict model.svmqp test.csv > labels.txt
      svmqp predict heart_scale.model heart_scale --probability
    """
    from svmqp._workflows.prediction import about_bounds, open_for_prediction, predict_rows, quality

    fitted, rows = open_for_prediction(
        model,
        data,
        needs_probabilities=probability,
        needs_bounds=bounds,
        missing=missing,
        missing_as=missing_as,
        encoding=encoding,
        sheet=sheet,
    )
    notify(rows.summary(), *rows.notices)
    with about(data):
        predictions = predict_rows(fitted, rows, scores, probability, bounds)
    if scores and len(rows.classes) == 2:
        notify(f"A positive score means {rows.classes[1]}.")
    elif scores and rows.classes:
        notify(f"Scores are for {', '.join(rows.classes)}.")
    if probability:
        notify(f"Probabilities are for {', '.join(rows.classes)}.")
    absent = next(text for text in NO_PREDICTION if text not in rows.classes)
    _print_labels(_as_lines(predictions, rows.kept, absent))
    if not rows.kept.all():
        notify(f"Each dropped row is printed as {absent}.")
    if bounds:
        notify(*about_bounds(fitted.model, predictions))
    notify(*quality(rows, predictions.labels))


def _as_lines(predictions: "Predictions", kept: "np.ndarray", absent: str) -> str:
    cells = zip(predictions.labels.tolist(), *predictions.figures.T.tolist(), strict=True)
    lines = ("\t".join(map(str, line)) for line in cells)
    filler = "\t".join([absent] * (1 + predictions.figures.shape[1]))
    return "\n".join(next(lines) if is_kept else filler for is_kept in kept)


def _print_labels(text: str) -> None:
    from svmqp import InputError

    try:
        print(printable(text) if sys.stdout.isatty() else text, flush=True)
    except BrokenPipeError:
        raise  # A reader such as head has seen enough, and Typer ends quietly.
    except OSError as error:
        cause = f"The labels cannot be written ({error.strerror})"
        raise InputError(f"{cause}. Send them to another place.") from error
