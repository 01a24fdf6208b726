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

    from svmqp._io.dataset import Dataset

#: Stands for a dropped row, so that output lines match input rows. It cannot be a file's class.
NO_PREDICTION = "NA"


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
    import numpy as np

    from svmqp import InputError
    from svmqp._io.models.model import NO_CALIBRATION
    from svmqp._workflows.prediction import open_for_prediction

    fitted, rows = open_for_prediction(
        model, data, missing=missing, missing_as=missing_as, encoding=encoding, sheet=sheet
    )
    if probability and not fitted.calibration:
        raise InputError(f"{model}: {NO_CALIBRATION}")
    notify(rows.summary(), *rows.notices)
    readings = [fitted._scores] * scores + [fitted._probabilities] * probability
    with about(data):
        predicted, *figures = fitted._in_blocks(rows, fitted._predictions, *readings)
    names = fitted.layout.classes
    if scores and names:
        meaning = f"A positive score means {names[1]}."
        notify(meaning if len(names) == 2 else f"Scores are for {', '.join(names)}.")
    if probability:
        notify(f"Probabilities are for {', '.join(names)}.")
    numbers = np.column_stack([np.empty((len(predicted), 0)), *figures])
    cells = zip(predicted.tolist(), *numbers.T.tolist(), strict=True)
    lines = ("\t".join(map(str, line)) for line in cells)
    filler = "\t".join([NO_PREDICTION] * (1 + numbers.shape[1]))
    _print_labels("\n".join(next(lines) if kept else filler for kept in rows.kept))
    if not rows.kept.all():
        notify(f"Each dropped row is printed as {NO_PREDICTION}.")
    notify(*_quality(rows, predicted))


def _quality(rows: "Dataset", predicted: "np.ndarray") -> list[str]:
    import numpy as np

    from svmqp._estimators.selection import are_uneven

    if rows.layout.task == "one_class":
        outside = (predicted < 0).sum()
        return [f"outside {outside / len(predicted):.2%} ({outside} of {len(predicted)})"]
    if rows.y is None:
        return []
    if rows.layout.task == "regression":
        known = ~np.isnan(rows.y)
        errors, variance = (predicted - rows.y)[known], rows.y[known].var()
        square = np.mean(errors**2)
        sizes = f"root mean squared error {square**0.5:.6g}, mean absolute {abs(errors).mean():.6g}"
        return [f"{sizes}, R² {1 - square / variance:.4f}" if variance else sizes]
    right, labelled = predicted == rows.y, (rows.y != "").sum()
    lines = [f"accuracy {right.sum() / labelled:.2%} ({right.sum()} of {labelled})"]
    found = {name: right[own] for name in rows.classes if (own := rows.y == name).any()}
    if are_uneven(np.array([len(each) for each in found.values()])):
        lines.insert(
            0, "recall " + ", ".join(f"{name}: {v.mean():.1%}" for name, v in found.items())
        )
    return lines


def _print_labels(text: str) -> None:
    from svmqp import InputError

    try:
        print(printable(text) if sys.stdout.isatty() else text, flush=True)
    except BrokenPipeError:
        raise  # A reader such as head has seen enough, and Typer ends quietly.
    except OSError as error:
        cause = f"The labels cannot be written ({error.strerror})"
        raise InputError(f"{cause}. Send them to another place.") from error
