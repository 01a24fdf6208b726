"""``svmqp solvers``."""

from svmqp._cli import options
from svmqp._cli.output import print_json
from svmqp._text import aligned

_LEGEND = """\
both: the primal and the dual. any_F: with sigma 1 or 2, if need be by a search on δ.
signed: least_squares and pinball. Of cvxpy's solvers, logistic needs one that takes any_sigma.
--solver also takes auto, and scikit-learn's libsvm and liblinear as baselines.
In compare and bench it takes your own solver too, as module:attribute."""


def solvers(as_json: options.Json = False) -> None:
    """Show which forms of each penalty each solver takes.

    \b
    Example:
      svmqp solvers
    """
    from svmqp._solvers.capabilities import capabilities, other_installed

    rows = capabilities()
    if as_json:
        print_json(rows)
        return
    columns = [name for name in rows[0] if name not in ("engine", "installed")]
    print(aligned([columns, *([str(row[name]) for name in columns] for row in rows)]))
    print(f"\n{_LEGEND}")
    native = [str(row["solver"]) for row in rows if row["engine"] == "native"]
    print(f"Native: {', '.join(native)}. The others run through cvxpy.")
    absent = [str(row["solver"]) for row in rows if not row["installed"]]
    if absent:
        print(f"Not installed: {', '.join(absent)}. Install with pip, by that name.")
    others = other_installed()
    if others:
        print(f"Also installed for cvxpy, and usable by name: {', '.join(others)}.")
