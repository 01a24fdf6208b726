"""The ``svmqp`` command. Commands import the library when they run, so that help is quick."""

from __future__ import annotations

import errno
import sys
from typing import Annotated

import typer

from svmqp import __version__
from svmqp._cli import bench, compare, fit, gap, predict, solvers
from svmqp._cli.output import notify

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(fit.fit)
app.command()(predict.predict)
app.command()(gap.gap)
app.command()(compare.compare)
app.command()(bench.bench)
app.command()(solvers.solvers)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"svmqp {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Support vector machines with a proof of how near the optimum each answer is."""


def main() -> None:
    # Labels come in any script, and Windows gives redirected output a narrow code page.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="svmqp")
        sys.stdout.flush()
    except MemoryError:
        _fail("there is not enough memory. Free some, or use fewer rows or features.")
    except OSError as error:
        if error.errno not in (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _fail(f"{error.filename or 'the command stopped'}: {error.strerror}. Free some space.")
    except ValueError as error:
        from svmqp._exceptions import InputError, SolverFailure

        if not isinstance(error, InputError | SolverFailure):
            raise
        _fail(str(error), 2 if isinstance(error, InputError) else 1)


def _fail(message: str, status: int = 2) -> None:
    notify(f"Error: {message}")
    sys.exit(status)
