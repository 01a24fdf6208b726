"""What the scores say: which solver and form to use, in words that the page and terminal share."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from svmqp._bench.report.scores import Score, Scores, grouped
from svmqp._bench.results.records import Case
from svmqp._compare import supplied
from svmqp._compare.verdict import FALSE_CLAIMS
from svmqp._data.source import counted, listed

#: Times closer than this ratio are within the noise of one machine.
_LEVEL_RATIO = 1.1
#: With fewer problems, who is best says more about them than about the solvers.
FEWEST_PROBLEMS = 5


@dataclass(frozen=True)
class Advice:
    """``second`` is the best form of another solver than ``best``'s. Few cases have neither."""

    cases: Sequence[Case]
    best: Score | None
    second: Score | None
    auto: Score | None
    least_seconds: float

    @property
    def too_few(self) -> bool:
        return len(self.cases) < FEWEST_PROBLEMS

    @property
    def level(self) -> bool:
        """Whether the first two are too close to call."""
        if not (self.best and self.second) or self.best.certified != self.second.certified:
            return False
        return self.second.seconds < _LEVEL_RATIO * self.best.seconds


def advice_on(scores: Scores, cases: Sequence[Case]) -> Advice:
    ranking = scores.ranking(cases)
    auto = next((score for score in ranking if score.contender.is_auto), None)
    able = [score for score in ranking if score.certified and score is not auto]
    # auto runs the named solvers, so it is the advice only where it gets further than any of them.
    if auto and auto.certified > (able[0].certified if able else 0):
        able.insert(0, auto)
    able = able if len(cases) >= FEWEST_PROBLEMS else []
    best = able[0] if able else None
    others = (score for score in able if score.contender.solver != able[0].contender.solver)
    least = min((score.seconds for score in ranking), default=0.0)
    return Advice(cases, best, next(others, None), auto, max(least, 1e-9))


def advice_by_penalty(scores: Scores) -> list[Advice]:
    """One for each model and penalty under each kernel."""
    groups = grouped(scores.cases, lambda case: (case.objective, case.kernel))
    return [advice_on(scores, cases) for cases in groups.values()]


def advice_table(scores: Scores) -> list[tuple[str, str, Advice]]:
    """Rows of penalty, kernel and advice. The first has the headline's figures."""
    every = advice_by_penalty(scores)
    rows = [(each.cases[0].objective, each.cases[0].kernel, each) for each in every]
    if len(rows) > 1:
        rows.insert(0, ("all", "all", advice_on(scores, scores.cases)))
    return [(penalty, kernel, each) for penalty, kernel, each in rows if not each.too_few]


def headline(scores: Scores) -> str:
    if not scores.cases:
        return "There is no problem to score."
    overall, total = advice_on(scores, scores.cases), counted(len(scores.cases), "problem")
    if overall.too_few:
        runs = [scores.trial(case, each) for case in scores.cases for each in scores.contenders]
        certified, taken = sum(run.certified for run in runs), sum(not run.refused for run in runs)
        return (
            f"It takes {FEWEST_PROBLEMS} problems to name a best solver, and this benchmark has "
            f"{len(scores.cases)}. Of its {counted(taken, 'result')}, the number certified to "
            f"{scores.settings.tol:g} is {certified}."
        )
    if overall.best is None:
        return f"No solver was certified to {scores.settings.tol:g} on any of the {total}."
    field = " of the named solvers" if overall.auto and overall.auto is not overall.best else ""
    words = (
        f"Over {total}, {overall.best.contender} did best{field}: it was certified to "
        f"{scores.settings.tol:g} on {overall.best.certified}, "
        f"with a mean time of {mean_time(overall.best)}"
    )
    if overall.second:
        rank = "Level with it" if overall.level else "The best other solver"
        words += f". {rank} was {overall.second.contender}, certified on {_result(overall.second)}"
    if overall.auto and field:
        words += f". The default, auto, was certified on {_result(overall.auto)}"
    if any(score and score.is_charged for score in (overall.best, overall.second, overall.auto)):
        words += ". A time with * includes a charge for problems that were failed or refused"
    return words + "."


def false_claims(scores: Scores) -> list[str]:
    """A sentence for each kind of false claim that was made."""
    sentences = []
    totals = [scores.of(each, scores.cases) for each in scores.contenders]
    for claim, words in FALSE_CLAIMS.items():
        counts = Counter({score.contender: score.false_claims(claim) for score in totals})
        names = [f"{contender} ({count})" for contender, count in counts.most_common() if count]
        if names:
            sentences.append(f"{words}: {', '.join(names)}.")
    return sentences


def caveats(scores: Scores) -> list[str]:
    notes = []
    few = [each.cases[0] for each in advice_by_penalty(scores) if each.too_few]
    if few and len(scores.cases) >= FEWEST_PROBLEMS:
        pairings = "; ".join(f"{case.objective} ({case.kernel})" for case in few)
        notes.append(
            f"No solver is advised for {counted(len(few), 'pairing')} of penalty and kernel with "
            f"fewer than {FEWEST_PROBLEMS} problems: {pairings}."
        )
    if len({record.format for record in scores.records}) > 1:
        notes.append("Some runs are from an earlier release, whose solvers had other settings.")
    if scores.inseparable:
        names = dict.fromkeys(f"{case.data} ({case.kernel})" for case in scores.inseparable)
        notes.append(f"Not scored, because no hard margin exists: {listed(names)}.")
    if scores.unfinished:
        problems = counted(scores.unfinished, "problem")
        notes.append(f"Not scored until every solver has run: {problems}. Resume the benchmark.")
    if scores.abstainers:
        notes.append(f"Refused every problem: {listed(scores.abstainers)}.")
    notes += supplied.sentences(
        (str(contender), run.supplied)
        for contender in scores.contenders
        for case in scores.cases
        for run in scores.trial(case, contender).runs
    )
    if len(environments(scores)) > 1:
        notes.append(
            "The runs did not all have the same hardware and package versions, so compare their "
            "times with care."
        )
    return notes


def environments(scores: Scores) -> list[tuple[dict, dict, int]]:
    """Each pair of hardware and versions, with its number of runs."""
    known = (record for record in scores.records if record.hardware)
    groups = grouped(known, lambda r: json.dumps([r.hardware, r.versions], sort_keys=True))
    return [(own[0].hardware, own[0].versions, len(own)) for _, own in sorted(groups.items())]


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.1f} s"
    if seconds >= 0.00995:
        return f"{seconds * 1e3:.0f} ms"
    return f"{seconds * 1e3:.1f} ms"


def mean_time(score: Score) -> str:
    """The mean, with a star if some of it was charged and not measured."""
    return duration(score.seconds) + ("*" if score.is_charged else "")


def share(part: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < part < 1:
        part = min(max(part, 0.01), 0.99)
    return f"{part:.0%}"


def _result(score: Score) -> str:
    return f"{score.certified} ({mean_time(score)})"
