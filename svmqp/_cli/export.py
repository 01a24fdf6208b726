"""``svmqp export``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from svmqp._cli.messages import about
from svmqp._cli.output import notify
from svmqp._text import printable


def export(
    model: Annotated[Path, Argument(help="A model from 'svmqp fit' or svmqp.save.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to write it.")],
    format: Annotated[
        str | None, Option(help="libsvm or onnx. Default: onnx if FILE ends in .onnx, else libsvm.")
    ] = None,
) -> None:
    """Write a model for LIBSVM or for an ONNX runtime.

    A model that the format cannot hold is refused, with the reason.

    \b
    Examples:
      svmqp export model.svmqp --format libsvm -o train.model
      svmqp export model.svmqp --format onnx -o model.onnx
    """
    from svmqp import load
    from svmqp._store.exports.export import prepare_export

    fitted = load(model)
    with about(model):
        prepared = prepare_export(fitted, output, format)
    prepared.check_spares(model)
    prepared.write()
    notify(*prepared.notes)
    print(printable(f"Wrote {' and '.join(map(str, prepared.files))}."))
