"""Dolan and Moré's performance profile. The report's is drawn by the same code as a user's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from svmqp._bench.benchmark import Benchmark
from svmqp._bench.report.looks import line_style, plain_numbers
from svmqp._bench.report.scores import Contender, Scores
from svmqp._bench.results.records import Case
from svmqp._exceptions import InputError
from svmqp._plots.canvas import axes_or_new, literal, require
from svmqp._solvers.contract import FORMS
from svmqp._validation import choice

# More lines than this would hide the curves under a legend, which then stands beside them.
_MOST_LABELS_INSIDE = 6


def profile(
    benchmark: Benchmark,
    ax: Axes | None = None,
    *,
    kernel: str | None = None,
    form: str | None = None,
) -> Axes:
    """Draw how often each solver was certified within a multiple of the fastest time.

    Each share is of the problems that the solver took, and its label counts them if it refused any.
    A traced run is timed to when it first reached ``tol``.

    Parameters
    ----------
    benchmark : Benchmark
        The result of `bench`.
    ax : Axes, optional
        Where to draw.
    kernel : str, optional
        Only the problems with this kernel.
    form : {"primal", "dual"}, optional
        Only the runs of this form, and ``auto``. The fastest time is still that of any run.

    Returns
    -------
    Axes
        It has a labelled line for each solver and form.
    """
    require(benchmark, Benchmark, "the result of bench")
    scores = benchmark._scores
    cases = scores.cases
    if kernel is not None:
        choice("kernel", kernel, list(dict.fromkeys(case.kernel for case in cases)))
        cases = [case for case in cases if case.kernel == kernel]
    forms = FORMS if form is None else [choice("form", form, FORMS)]
    ranking = [score.contender for score in scores.ranking(cases)]
    contenders = [each for each in ranking if each.is_auto or each.form in forms]
    if not contenders:
        raise InputError("No such run took a problem, so there is nothing to draw.")
    ax = axes_or_new(ax)
    draw_profile(ax, scores, cases, contenders)
    if len(contenders) <= _MOST_LABELS_INSIDE:
        ax.legend(fontsize="small")
    else:
        ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def draw_profile(
    ax: Axes, scores: Scores, cases: Sequence[Case], contenders: Sequence[Contender]
) -> None:
    own = {each: scores.of(each, cases) for each in scores.contenders}
    ratios = {each: sorted(scores.ratios(score)) for each, score in own.items()}
    end = 2 * max((ratio for each in ratios.values() for ratio in each), default=1.0)
    forms = Counter(each.solver for each in contenders)
    for each in contenders:
        score, reached, style = own[each], ratios[each], line_style(scores, each)
        if each.form == "dual" and forms[each.solver] == 2:
            style |= {"linestyle": ":", "markerfacecolor": "white"}
        label = literal(each) + (f" (took {score.took} of {len(cases)})" if score.refused else "")
        shares = np.arange(len(reached) + 1) / score.took
        marks = list(range(1, len(shares), max(1, score.took // 5)))
        steps = [1, *reached, end], [*shares, shares[-1]]
        ax.step(*steps, where="post", markevery=marks, label=label, **style)
    ax.set(xscale="log", xlim=(0.9, end), ylim=(-0.03, 1.03))
    ax.set_xlabel("time over the fastest certified run's")
    plain_numbers(ax.xaxis, "{x:,.0f}×", end)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylabel("problems certified within that time")
