"""The ``svmqp`` command. Commands import the library when they run, so that help is quick."""

from __future__ import annotations

import atexit
import errno
import gc
import mmap
import os
import sys
from typing import Annotated

import typer

from svmqp import __version__
from svmqp._cli import bench, compare, export, fit, gap, predict, solvers
from svmqp._cli.output import notify
from svmqp._text import settings_as_flags

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
SPARE_MEMORY = 2**28  # bytes
#: In collections of the middle generation. The imports cause fewer.
FULL_COLLECTION_PERIOD = 1000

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
app.command()(export.export)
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
    _spare_full_collections()
    try:
        _run()
    except Exception as error:
        from svmqp._exceptions import InputError, SolverFailure

        if isinstance(error, InputError | SolverFailure):
            _fail(str(error), 2 if isinstance(error, InputError) else 1)
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            place = error.filename or "the output"
            _fail(f"{place} cannot be written ({error.strerror}). Free some space on the disk.")
        if isinstance(error, MemoryError) or _memory_is_short():
            _fail("there is not enough memory. Free some, or use fewer rows or features.")
        raise


def _spare_full_collections() -> None:
    """Walking the libraries' objects, as they load and at exit, is a third of a small job."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, FULL_COLLECTION_PERIOD)
    atexit.register(gc.freeze)


def _run() -> None:
    try:
        with settings_as_flags():
            app(prog_name="svmqp")
    finally:
        try:
            sys.stdout.flush()
        except OSError as error:
            # Python would try again as it exits, and print the failure in its own way.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno in DISK_FULL:
                raise


def _memory_is_short() -> bool:
    """Loading a library or starting a thread fails for lack of memory with errors of any kind."""
    try:
        mmap.mmap(-1, SPARE_MEMORY).close()
    except OSError:
        return True
    return False


def _fail(message: str, status: int = 2) -> None:
    notify(f"Error: {message}")
    sys.exit(status)
