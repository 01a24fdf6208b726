"""``svmqp predict``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from svmqp._cli import options
from svmqp._cli.messages import about, printable
from svmqp._cli.output import notify

#: Stands for a dropped row, so that output lines match input rows. It cannot be a file's class.
NO_PREDICTION = "NA"


def predict(
    model: Annotated[Path, Argument(help="A model from 'svmqp fit' or svmqp.save.")],
    data: Annotated[Path, Argument(help="The rows to classify, with or without labels.")],
    scores: Annotated[
        bool, Option("--scores", help="Add the scores to each line, after tabs.")
    ] = False,
    missing: options.MissingAsTrained = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Print one predicted label a line.

    If the file has labels, the accuracy goes to standard error.

    \b
    Example:
      svmqp predict model.svmqp test.csv > labels.txt
    """
    from svmqp import load
    from svmqp._io.models.adoption import with_data

    fitted, rows = with_data(load(model), data, missing, encoding, sheet)
    notify(rows.summary(), *rows.notices)
    with about(data):
        labels, values = fitted._labels_and_scores(rows)
    names = fitted.layout.classes
    lines = labels.tolist()
    if scores:
        meaning = f"A positive score means {names[1]}."
        notify(meaning if len(names) == 2 else f"Scores are for {', '.join(names)}.")
        numbers = ("\t".join(map(repr, row)) for row in values.reshape(len(lines), -1).tolist())
        lines = [f"{label}\t{text}" for label, text in zip(lines, numbers, strict=True)]
    filler = "\t".join([NO_PREDICTION] * (1 + scores * values[0].size))
    remaining = iter(lines)
    text = "\n".join(next(remaining) if kept else filler for kept in rows.kept)
    _print_labels(text)
    if not rows.kept.all():
        notify(f"Each dropped row is printed as {NO_PREDICTION}.")
    if rows.y is not None:
        right, labelled = (labels == rows.y).sum(), (rows.y != "").sum()
        notify(f"accuracy {right / labelled:.2%} ({right} of {labelled})")


def _print_labels(text: str) -> None:
    from svmqp import InputError

    try:
        print(printable(text) if sys.stdout.isatty() else text, flush=True)
    except BrokenPipeError:
        raise  # A reader such as head has seen enough, and Typer ends quietly.
    except OSError as error:
        cause = f"The labels cannot be written ({error.strerror})"
        raise InputError(f"{cause}. Send them to another place.") from error
