"""``svmqp fit``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from svmqp._cli import options
from svmqp._cli.messages import about
from svmqp._cli.output import clean_stdout, notify, print_json, progress_bar

Texts = list[str] | None


def _several(flag: str, help: str, metavar: str = "NUMBER") -> Any:
    """A flag that takes a list, for --cv to choose from."""
    return Option(flag, metavar=metavar, help=help)


def fit(
    data: Annotated[Path, Argument(help="LIBSVM text or a table; - for standard input.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    task: Annotated[
        str, Option(help="classification, regression or one_class.")
    ] = "classification",
    penalty: Annotated[
        Texts,
        _several(
            "--penalty",
            f"l1 (the default), {options.PENALTY_NAMES} or top_k.",
            "NAME",
        ),
    ] = None,
    C: Annotated[
        Texts,
        _several(
            "--C",
            "The weight of the penalty. Default: 1; in regression, set by the targets' spread.",
        ),
    ] = None,
    nu: Annotated[
        Texts,
        _several(
            "--nu",
            "The most rows with slack, as a share. It replaces --C in classification and --epsilon "
            "in regression. Default for one_class: 0.5.",
        ),
    ] = None,
    epsilon: Annotated[
        Texts,
        _several(
            "--epsilon",
            "In regression, the error that is free. Default: a tenth of the targets' spread, or 0 "
            "with --quantile.",
        ),
    ] = None,
    quantile: Annotated[
        float | None,
        Option(help="In regression, estimate this quantile of the target."),
    ] = None,
    F: options.F = None,
    sigma: Annotated[
        Texts, _several("--sigma", "The general penalty's power of each slack.")
    ] = None,
    loss: Annotated[Texts, _several("--loss", options.LOSS_HELP, "LOSS")] = None,
    signed: options.Signed = False,
    tau: Annotated[Texts, _several("--tau", options.TAU_HELP)] = None,
    top_k: Annotated[Texts, _several("--top-k", "Penalise only the K largest slacks.", "K")] = None,
    l1_ratio: Annotated[Texts, _several("--l1-ratio", options.L1_RATIO_HELP)] = None,
    kernel: options.KernelOrMatrix = None,
    gamma: Annotated[
        Texts, _several("--gamma", "For rbf and poly: a number, scale or auto. Default: scale.")
    ] = None,
    degree: options.Degree = 3,
    coef0: options.Coef0 = 0.0,
    class_weight: options.ClassWeight = None,
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="A column of row weights, by name or position.")
    ] = None,
    no_intercept: Annotated[bool, Option("--no-intercept", help="Hold b at 0.")] = False,
    bounds: Annotated[
        Texts,
        Option(
            metavar="[COLUMN=]LOW:HIGH",
            help="Limits on a linear model's weights, such as 0: or age=-1:1. Repeatable.",
        ),
    ] = None,
    multi_class: Annotated[
        str | None,
        Option(help="ovo fits each pair (the default); ovr, each class against the rest."),
    ] = None,
    probability: Annotated[
        bool, Option("--probability", help="Calibrate probabilities too, on held-out rows.")
    ] = False,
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
            help="Cross-validate on K folds, and keep the best of several --penalty, --C, --nu, "
            "--epsilon, --sigma, --loss, --top-k, --l1-ratio or --gamma. Repeat those flags, or "
            "use commas.",
        ),
    ] = None,
    metric: Annotated[
        str | None,
        Option(
            metavar="SCORER",
            help="What --cv maximises: a scorer of scikit-learn's, such as balanced_accuracy, f1 "
            "or roc_auc. Default: accuracy; r2 in regression; d2_pinball with --quantile.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(metavar="N", help="Processes for the folds and the pairs of classes; -1 for all."),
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
    missing_as: options.MissingAs = None,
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
      svmqp fit wine.csv --scale --cv 5 --C 0.1,1,10 --metric balanced_accuracy --probability
      svmqp fit houses.csv --task regression --label price --scale --kernel rbf
    """
    from svmqp import read, save
    from svmqp._cli import fit_report, fit_settings
    from svmqp._workflows.defaults import default_kernel, settings_for_targets
    from svmqp._workflows.training import Plan, train

    kind = fit_settings.task_of(task)
    fixed = {
        "kernel": kernel or default_kernel(kind),
        "degree": degree,
        "coef0": coef0,
        "solver": solver,
        "form": form,
        "tol": tol,
        "time_limit": time_limit,
        "cache_size": cache_size,
    }
    limits = fit_settings.parsed_bounds(bounds)
    optional = {
        "class_weight": class_weight or None,
        "constraints": limits,
        "fit_intercept": False if no_intercept else None,
        "multi_class": multi_class,
        "quantile": quantile,
    }
    numbers = {"C": C, "nu": nu, "epsilon": epsilon, "sigma": sigma, "tau": tau, "top_k": top_k}
    lists = fit_settings.lists_to_try(penalty, F, loss, gamma, signed, l1_ratio=l1_ratio, **numbers)
    svms = fit_settings.models_to_try(kind, fixed, optional, lists)
    plan = Plan(fit_settings.scaling(scale, scale_range), cv, metric, probability, jobs)
    fit_settings.check_plan(plan, kind, len(svms))
    fit_settings.check_targets(data, output, plot)

    rows = read(
        data,
        task=kind,
        label=label,
        weight=weight,
        drop=drop or (),
        categorical=categorical or (),
        missing=missing,
        missing_as=missing_as,
        encoding=encoding,
        sheet=sheet,
    )
    notify(rows.summary(), *rows.notices)
    if output is None:
        notify("The model will not be saved. To keep it, add -o MODEL.")
    with about(data), clean_stdout(), progress_bar() as show:
        named = fit_settings.resolved_on(rows, limits, class_weight)
        for svm in svms:
            found = settings_for_targets(svm, rows)
            svm.set_params(**named, **{name: found[name] for name in found if not lists[name]})
        training = train(rows, svms, plan, show)
    notify(*training.notices)
    if output:
        save(training.model, output)
    if as_json:
        print_json(fit_report.as_dict(rows, training, output))
    else:
        print(fit_report.as_text(rows, training, output))
    if plot:
        from svmqp._cli.fit_plot import draw

        draw(rows, training, plot)
    if training.warning:
        notify(training.warning)
        raise Exit(1)
