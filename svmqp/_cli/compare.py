"""``svmqp compare``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from svmqp._cli import options
from svmqp._cli.output import clean_stdout, notify, print_json, progress_bar


def compare(
    data: Annotated[
        Path | None, Argument(help="A data file. Default: two of scikit-learn's wine classes.")
    ] = None,
    penalty: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help=f"{options.PENALTY_HELP} Repeatable. Default: all on the slack.",
        ),
    ] = None,
    solver: options.Solvers = None,
    form: options.Forms = None,
    C: Annotated[float, Option("--C", help="The weight of the penalty.")] = 1.0,
    F: options.F = None,
    sigma: options.Sigma = None,
    signed: options.Signed = False,
    tau: options.Tau = None,
    loss: options.Loss = None,
    l1_ratio: Annotated[float, Option("--l1-ratio", help=options.L1_RATIO_HELP)] = 0.0,
    kernel: options.Kernel = "linear",
    gamma: Annotated[str, Option(help="A number, scale or auto.")] = "scale",
    degree: options.Degree = 3,
    coef0: options.Coef0 = 0.0,
    tol: options.Tol = 1e-6,
    time_limit: Annotated[
        float,
        Option(metavar="SECONDS", help="Seconds for each run. A solver that overstays is killed."),
    ] = 10.0,
    scale: Annotated[bool, Option("--scale", help="Standardise the features first.")] = False,
    label: options.Label = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    missing: options.Missing = "error",
    missing_as: options.MissingAs = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    details: Annotated[bool, Option("--details", help="Show a table of every run.")] = False,
    trace: Annotated[
        bool, Option("--trace", help="Prove bounds all along each run, for --json. It is slower.")
    ] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw gap against time, as .png, .svg or .pdf."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Solve each penalty in both forms on each solver, and show where they agree.

    With more than two classes, the last one stands against the rest.

    \b
    Examples:
      svmqp compare train.svm --penalty squared_sum --solver osqp --solver ecos --C 0.1
      svmqp compare --solver osqp --solver 'loose=osqp[eps_abs=1e-3]' --plot gaps.png
    """
    import svmqp
    from svmqp._bench.suites.data import Data, from_file
    from svmqp._bench.suites.generators import bundled
    from svmqp._compare.entries import EVERY_PENALTY, importable_from
    from svmqp._penalties.spelling import gamma_from_text, penalties_from_text
    from svmqp._solvers.contract import FORMS

    if plot is not None:
        from svmqp._cli import compare_plot

        compare_plot.check(plot, data)
    penalties = penalties_from_text(
        penalty or [], F=F, sigma=sigma, loss=loss, signed=signed or None, tau=tau
    )
    penalties = penalties or penalties_from_text(EVERY_PENALTY, F=None)
    shape: dict[str, Any] = {
        "kernel": kernel,
        "gamma": gamma_from_text(gamma),
        "degree": degree,
        "coef0": coef0,
        "l1_ratio": l1_ratio,
    }
    if data is None:
        rows = Data("wine", *bundled("wine"))
        notify(
            "scikit-learn's wine data, classes 0 and 1: {} rows, {} features".format(*rows.X.shape)
        )
    else:
        columns = {"label": label, "drop": drop or (), "categorical": categorical or ()}
        rows = from_file(
            data, missing=missing, missing_as=missing_as, encoding=encoding, sheet=sheet, **columns
        )
        notify(*rows.notices)
    with importable_from(Path()), clean_stdout(), progress_bar() as show:
        rows = rows.standardised() if scale else rows
        problem = svmqp.Problem(rows.X, rows.y, C=C, sample_weight=rows.weights, **shape)
        result = svmqp.compare(
            problem,
            solver,
            penalties=penalties,
            forms=form or FORMS,
            tol=tol,
            time_limit=time_limit,
            trace=trace or plot is not None,
            progress=show,
        )
    terms = f"C = {C:g}, l1_ratio = {l1_ratio:g}" if l1_ratio else f"C = {C:g}"
    if as_json:
        print_json(result.to_dict())
    elif details:
        print(f"{result.details()}\n\n{terms}, kernel {problem.kernel}.")
    else:
        print(f"{result}\n{terms}, kernel {problem.kernel}. --details shows every run.")
    if plot is not None:
        compare_plot.draw(result, plot)
