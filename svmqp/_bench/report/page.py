"""report.html: one file, with no script and nothing to fetch."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmqp._bench.report import figures, finding
from svmqp._bench.report.looks import looks
from svmqp._bench.report.scores import Contender, Score, Scores, grouped
from svmqp._bench.report.timing import Timing
from svmqp._bench.results.records import Case
from svmqp._driver.solution import Status

#: The CSV has them all.
MOST_SHORTFALLS = 500


def as_html(scores: Scores) -> str:
    templates = Environment(
        loader=PackageLoader("svmqp._bench.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for formatter in (finding.duration, finding.mean_time, finding.share, finding.slowdown):
        templates.filters[formatter.__name__] = formatter
    records, shortfalls = scores.records, _shortfalls(scores)
    data = {(r.case.rows, r.case.data): r for r in records}
    return templates.get_template("page.html").render(
        scores=scores,
        settings=scores.settings,
        headline=finding.headline(scores),
        times=_times(scores),
        advised=finding.advice_table(scores),
        false_claims=finding.false_claims(scores),
        caveats=finding.caveats(scores),
        details=finding.details(scores),
        legend=finding.legend(scores),
        ranking=scores.ranking(scores.cases),
        by_penalty=grouped(scores.cases, lambda case: case.objective),
        looks=looks(scores),
        profiles=figures.profiles(scores),
        scaling=figures.scaling(scores),
        traces=figures.traces(scores),
        shortfalls=shortfalls[:MOST_SHORTFALLS],
        shortfall_count=len(shortfalls),
        data=[data[key] for key in sorted(data)],
        weights=sorted({r.case.C for r in records if r.case.C}),
        repeats=max(r.repeat for r in records),
        options=_settings(scores),
        FEWEST_PROBLEMS=finding.FEWEST_PROBLEMS,
        environments=finding.environments(scores),
        finished=max(r.finished for r in records),
        MOST_TRACED=figures.MOST_TRACED,
    )


def _times(scores: Scores) -> dict[str, dict[str, dict[Contender, Score]]]:
    """By kernel and then by penalty, the score of each contender that took any such problem."""
    return {
        kernel: {
            penalty: {score.contender: score for score in scores.ranking(own)}
            for penalty, own in grouped(cases, lambda case: case.objective).items()
        }
        for kernel, cases in grouped(scores.cases, lambda case: case.kernel).items()
    }


def _settings(scores: Scores) -> dict[str, dict[str, str]]:
    """For each solver, the values that each setting had in the runs that it took."""
    taken = (r for r in scores.records if r.run.status != Status.UNSUPPORTED)
    tables = {}
    for solver, records in sorted(grouped(taken, lambda r: r.run.solver).items()):
        # A run that was killed, like one from format 1, knows only what the user gave it.
        had = [r.run.settings for r in records if r.run.claim and r.run.settings]
        own = had or [r.run.settings or r.solver_options for r in records]
        values = grouped((pair for each in own for pair in each.items()), lambda pair: pair[0])
        tables[solver] = {name: _spread([v for _, v in pairs]) for name, pairs in values.items()}
    return tables


def _spread(values: list[Any]) -> str:
    if all(type(each) in (int, float) for each in values):
        return " to ".join(dict.fromkeys(f"{end(values):g}" for end in (min, max)))
    return " or ".join(sorted(set(map(str, values))))


def _shortfalls(scores: Scores) -> list[tuple[Contender, Case, Timing]]:
    """The false claims first."""
    every = ((who, c, scores.trial(c, who)) for who in scores.contenders for c in scores.cases)
    short = [(who, c, t) for who, c, t in every if t.false_claims or not (t.certified or t.refused)]
    return sorted(short, key=lambda each: not each[2].false_claims)
