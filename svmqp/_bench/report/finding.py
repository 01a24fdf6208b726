"""What the scores say: which solver and form to use, in words that the page and terminal share."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from svmqp._bench.report.scores import BoardRow, Contender, Score, Scores, grouped
from svmqp._bench.report.timing import SHIFT_SECONDS
from svmqp._bench.results.records import Case
from svmqp._compare import supplied
from svmqp._compare.verdict import FALSE_CLAIMS
from svmqp._data.source import counted, listed
from svmqp._driver.solution import Status

#: Shifted times closer than this ratio are within the noise of one machine.
_LEVEL_RATIO = 1.1
#: With fewer problems, who is best says more about them than about the solvers.
FEWEST_PROBLEMS = 5
_MOST_REASONS = 4


@dataclass(frozen=True)
class Advice:
    """``second`` is the best form of another solver than ``best``'s. Few cases have neither.

    ``level`` says that the two are too close to call, on the problems that both took.
    """

    cases: Sequence[Case]
    best: Score | None
    second: Score | None
    auto: Score | None
    level: bool

    @property
    def too_few(self) -> bool:
        return len(self.cases) < FEWEST_PROBLEMS


def advice_on(scores: Scores, cases: Sequence[Case]) -> Advice:
    ranking = scores.ranking(cases)
    auto = next((score for score in ranking if score.contender.is_auto), None)
    able = [score for score in ranking if score.certified and score.took >= FEWEST_PROBLEMS]
    # The default is the advice, unless naming a solver clearly pays.
    if auto in able and not any(_clearly_beats(scores, each, auto) for each in able):
        able.sort(key=lambda score: score is not auto)
    others = [score for score in able if score.contender.solver != able[0].contender.solver]
    second = next((score for score in others if scores.shared(able[0], score)[0].took), None)
    # A solver that met none of its rivals has beaten none.
    best = able[0] if able and (second or not others) else None
    level = bool(best and second and not _clearly_beats(scores, best, second))
    return Advice(cases, best, second, auto, level)


def _clearly_beats(scores: Scores, one: Score, other: Score) -> bool:
    one, other = scores.shared(one, other)
    if one.certified != other.certified:
        return one.certified > other.certified
    if not one.took:
        return False
    return _LEVEL_RATIO * (one.seconds + SHIFT_SECONDS) < other.seconds + SHIFT_SECONDS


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
    return [row for row in rows if not row[2].too_few and (row[2].best or row[2].auto)]


def headline(scores: Scores) -> str:
    if not scores.cases:
        return "There is no problem to score."
    advice, tol = advice_on(scores, scores.cases), f"{scores.settings.tol:g}"
    best = advice.best
    if best is None:
        certified = sum(row.certified for row in scores.board)
        if not certified:
            return f"No solver was certified to {tol} on any problem."
        results = counted(sum(row.took for row in scores.board), "result")
        lacking = f"It takes {FEWEST_PROBLEMS} problems to name a best solver"
        if any(row.certified and row.took >= FEWEST_PROBLEMS for row in scores.board):
            lacking = "No solver is named as the best, since they took no problem in common"
        return f"Certified to {tol}: {certified} of {results}. {lacking}."
    finding = f"{best.contender} did best."
    if best is advice.auto:
        finding = "Use the default, auto: no other solver did clearly better."
    problems = counted(best.took, "problem")
    if best.refused:
        problems = f"the {problems} that it took, out of {len(scores.cases)}"
    sentences = [
        finding,
        f"It was certified to {tol} on {best.certified} of {problems}, "
        f"in a mean time of {mean_time(best)}.",
    ]
    if second := advice.second:
        rank = "Level with it" if advice.level else "Next"
        sentences.append(f"{rank} was {second.contender}, {_beside(scores, second, best)}.")
    if advice.auto and advice.auto is not best and advice.auto is not second:
        sentences.append(f"The default, auto, was {_beside(scores, advice.auto, best)}.")
    if any("*" in sentence for sentence in sentences[1:]):
        sentences.append("A time with * includes a charge for failures.")
    return " ".join(sentences)


def _beside(scores: Scores, rival: Score, best: Score) -> str:
    theirs, ours = scores.shared(rival, best)
    if ours.took == best.took or not ours.took:
        shown = theirs if theirs.took else rival
        same = " of the same problems" if rival.took > theirs.took > 0 else ""
        return f"certified on {shown.certified}{same} in {mean_time(shown)}"
    return (
        f"certified on {theirs.certified} of the {ours.took} that both took, in "
        f"{mean_time(theirs)}, against {ours.certified} in {mean_time(ours)}"
    )


def legend(scores: Scores) -> str:
    """What the scoreboard's columns mean."""
    tol = f"{scores.settings.tol:g}"
    words = (
        f"Two solvers are ranked on the problems that both took. Certified means a proven relative "
        f"gap of {tol}, which every run was asked for; 1e-3, 1e-6 and 1e-9 show how often the gap "
        "was that small. Slowdown is the time over the fastest on the same problems, where "
        f"certified. Time is a geometric mean, shifted by {duration(SHIFT_SECONDS)}; * marks one "
        f"that charges {scores.settings.hard_seconds:g} s for each failure."
    )
    if scores.is_traced:
        words += f" A traced run is timed to when it first reached {tol}."
    return words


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
    """What a reader must know to trust the finding."""
    notes = []
    if scores.unfinished:
        problems = counted(scores.unfinished, "problem")
        notes.append(f"Not scored until every solver has run: {problems}. Resume the benchmark.")
    if scores.inseparable:
        names = dict.fromkeys(f"{case.data} ({case.kernel})" for case in scores.inseparable)
        notes.append(f"Not scored, because no hard margin exists: {listed(names)}.")
    notes += _failures(scores) + _idle_solvers(scores)
    if len({record.format for record in scores.records}) > 1:
        notes.append("Some runs are from an earlier release, whose solvers had other settings.")
    if len(environments(scores)) > 1:
        notes.append(
            "The runs did not all have the same hardware and package versions, so compare their "
            "times with care."
        )
    return notes


def _failures(scores: Scores) -> list[str]:
    """The first cause for each solver that gave no answer, since that is what its author needs."""
    causes: dict[str, str] = {}
    for each in scores.contenders:
        for trial in scores.of(each, scores.cases).trials.values():
            if trial.worst.status == Status.FAILED:
                causes.setdefault(each.solver, trial.worst.message.partition(". ")[0].rstrip("."))
    named = "; ".join(f"{solver} ({cause})" for solver, cause in causes.items())
    return [f"Failed at least once, and gave no answer: {named}."] if causes else []


def _idle_solvers(scores: Scores) -> list[str]:
    active = {each.solver for each in scores.contenders}
    # The dual is the last form, and its reasons are those that no choice of form avoids.
    idle = {each.solver: each for each in scores.abstainers if each.solver not in active}
    return [f"{name} took no problem: {_refusals(scores, each)}." for name, each in idle.items()]


def details(scores: Scores) -> list[str]:
    """What went without advice, what was refused and why, and what was supplied."""
    notes = []
    few = [each.cases[0] for each in advice_by_penalty(scores) if each.too_few]
    if few and len(scores.cases) >= FEWEST_PROBLEMS:
        pairings = "; ".join(f"{case.objective} ({case.kernel})" for case in few)
        notes.append(
            f"No solver is advised for {counted(len(few), 'pairing')} of penalty and kernel with "
            f"fewer than {FEWEST_PROBLEMS} problems: {pairings}."
        )
    for each in (*scores.contenders, *scores.abstainers):
        if count := scores.of(each, scores.cases).refused:
            notes.append(f"{each} refused {counted(count, 'problem')}: {_refusals(scores, each)}.")
    return notes + supplied.sentences(
        (str(contender), run.supplied)
        for contender in scores.contenders
        for case in scores.cases
        for run in scores.trial(case, contender).runs
    )


def _refusals(scores: Scores, contender: Contender) -> str:
    """Its commonest reasons, without the rest of their messages."""
    trials = (scores.trial(case, contender) for case in scores.cases)
    reasons = Counter(
        trial.worst.message.rpartition("take this problem: ")[2].partition(". ")[0].rstrip(".")
        for trial in trials
        if trial.refused
    )
    return "; ".join(reason for reason, _ in reasons.most_common(_MOST_REASONS))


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


def mean_time(score: Score | BoardRow) -> str:
    """The mean, with a star if some of it was charged and not measured."""
    return duration(score.seconds) + ("*" if score.certified < score.took else "")


def slowdown(ratio: float) -> str:
    if math.isnan(ratio):
        return "-"
    return f"{ratio:.1f}×" if ratio < 9.95 else f"{ratio:,.0f}×"


def share(part: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < part < 1:
        part = min(max(part, 0.01), 0.99)
    return f"{part:.0%}"
