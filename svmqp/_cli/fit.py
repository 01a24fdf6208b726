"""``svmqp fit``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from svmqp._cli import options
from svmqp._cli.messages import about
from svmqp._cli.output import clean_stdout, notify, print_json, progress_bar


def fit(
    data: Annotated[Path, Argument(help="LIBSVM text or a table; - for standard input.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    penalty: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"{options.PENALTY_HELP} Default: l1.")
    ] = None,
    C: Annotated[
        list[str] | None,
        Option("--C", metavar="NUMBER", help="The weight of the penalty. Default: 1."),
    ] = None,
    F: options.F = None,
    sigma: options.Sigma = None,
    kernel: Annotated[str, Option(help="linear, rbf, poly or precomputed.")] = "linear",
    gamma: Annotated[
        list[str] | None,
        Option(metavar="NUMBER", help="For rbf and poly: a number, scale or auto. Default: scale."),
    ] = None,
    degree: options.Degree = 3,
    coef0: options.Coef0 = 0.0,
    class_weight: options.ClassWeight = None,
    scale: Annotated[
        bool, Option("--scale", help="Scale each feature to mean 0 and variance 1.")
    ] = False,
    scale_range: Annotated[
        bool, Option("--scale-range", help="Scale each feature to [-1, 1], as svm-scale does.")
    ] = False,
    cv: Annotated[
        int | None,
        Option(
            metavar="K",
            help="Cross-validate on K folds, and keep the best of several --C, --gamma or "
            "--penalty. Repeat those flags, or separate values with commas.",
        ),
    ] = None,
    solver: Annotated[str, Option(help="auto, or a name from 'svmqp solvers'.")] = "auto",
    form: Annotated[str, Option(help="auto, primal or dual.")] = "auto",
    tol: options.Tol = 1e-6,
    time_limit: Annotated[
        float | None, Option(help="Seconds for each fit, after which its best model is kept.")
    ] = None,
    cache_size: Annotated[
        float, Option(help="The most megabytes of kernel values to keep. Less, if less is free.")
    ] = 1024,
    label: options.Label = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    missing: options.Missing = "error",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    plot: Annotated[
        Path | None, Option(help="Draw the fit in this file, such as fit.png or fit.pdf.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Train a model on a data file, prove its gap, and save it.

    Exits with 1 if the proven gap is above --tol. The model is saved even so.

    \b
    Examples:
      svmqp fit train.csv -o model.svmqp --label species --scale
      svmqp fit train.svm -o model.svmqp --kernel rbf --cv 5 --C 1,10,100 --gamma 0.1,1
    """
    from svmqp import SVM, read, save
    from svmqp._cli import fit_report, fit_settings
    from svmqp._io.models.training import class_weights, train

    base = SVM(kernel=kernel, degree=degree, coef0=coef0, solver=solver, form=form, tol=tol)
    base.set_params(time_limit=time_limit, cache_size=cache_size)
    svms = fit_settings.models_to_try(base, penalty or [], C or [], gamma or [], F, sigma, cv)
    scaling = fit_settings.scaling(scale, scale_range)
    fit_settings.check_targets(data, output, plot)

    rows = read(
        data,
        label=label,
        drop=drop or (),
        categorical=categorical or (),
        missing=missing,
        encoding=encoding,
        sheet=sheet,
    )
    notify(rows.summary(), *rows.notices)
    if output is None:
        notify("The model will not be saved. To keep it, add -o MODEL.")
    with about(data), clean_stdout(), progress_bar() as show:
        weights = class_weights(class_weight or [], rows.classes)
        svms = [svm.set_params(class_weight=weights) for svm in svms]
        training = train(rows, svms, scaling, cv, show)
    notify(*training.notices)
    if output:
        save(training.model, output)
    if as_json:
        print_json(fit_report.as_dict(rows, training, output))
    else:
        with about(None):  # The summary may suggest a flag.
            print(fit_report.as_text(training, output))
    if plot:
        from svmqp._cli.fit_plot import draw

        draw(rows, training, plot)
    if training.warning:
        notify(training.warning)
        raise Exit(1)
