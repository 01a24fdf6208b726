"""``svmqp gap``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from svmqp._cli import options
from svmqp._cli.messages import about
from svmqp._cli.output import clean_stdout, notify, print_json, progress_bar


def gap(
    model: Annotated[
        Path, Argument(help="A model from 'svmqp fit', svmqp.save, LIBSVM or LIBLINEAR.")
    ],
    data: Annotated[Path, Argument(help="The file that it was trained on.")],
    C: Annotated[
        float | None, Option("--C", help="For LIBSVM's and LIBLINEAR's models: their -c.")
    ] = None,
    nu: Annotated[
        float | None, Option(help="For LIBSVM's ν and one-class models: their -n.")
    ] = None,
    epsilon: Annotated[
        float | None, Option(help="For LIBSVM's and LIBLINEAR's ε-regression: their -p.")
    ] = None,
    class_weight: Annotated[
        list[str] | None,
        Option(metavar="LABEL=WEIGHT", help="For LIBSVM and LIBLINEAR: each -wi. Repeatable."),
    ] = None,
    tol: Annotated[
        float | None, Option(help="The relative gap to accept. Default: the model's own, or 1e-6.")
    ] = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds for finding the optimum, if that is needed.")
    ] = None,
    rigorous: Annotated[
        bool,
        Option("--rigorous", help="Prove both bounds in ball arithmetic. Slower; no solver runs."),
    ] = False,
    missing: options.MissingAsTrained = None,
    missing_as: options.MissingAs = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Prove again how far a saved model is from the optimum.

    Exits with 1 if the proven gap is above --tol.

    \b
    Examples:
      svmqp gap model.svmqp train.csv
      svmqp gap model.svmqp train.csv --rigorous
      svmqp gap heart_scale.model heart_scale --C 1
      svmqp gap housing.model housing --C 1 --epsilon 0.1
    """
    from svmqp._cli import gap_report
    from svmqp._driver.solve import limits_of
    from svmqp._workflows.rechecking import StatedSettings, open_for_recheck, recheck_file

    limits_of(1e-6 if tol is None else tol, time_limit)
    stated = StatedSettings(C, nu, epsilon, class_weight or None)
    fitted, rows = open_for_recheck(
        model, data, stated, missing, missing_as=missing_as, encoding=encoding, sheet=sheet
    )
    notify(rows.summary(), *rows.notices)
    with about(data), clean_stdout(), progress_bar() as show:
        checked = recheck_file(
            fitted,
            rows,
            stated,
            tol=tol,
            time_limit=time_limit,
            rigorous=rigorous,
            show=lambda share: show(share, 1, ""),
        )
    notify(*checked.notices)
    if as_json:
        print_json(gap_report.as_dict(rows, checked))
    else:
        print(gap_report.as_text(checked))
    if not checked.proof.certified:
        raise Exit(1)
