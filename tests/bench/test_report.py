import base64
import csv
import re
from html.parser import HTMLParser
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.stats import gmean

from svmqp import InputError, bench, plots
from svmqp._bench.report import finding
from svmqp._bench.report.scores import Scores, shifted_geometric_mean
from svmqp._bench.report.terminal import summary
from svmqp._bench.results.records import record_from
from tests.bench.made_up import record, write

FEWEST_PROBLEMS = finding.FEWEST_PROBLEMS


@pytest.fixture(autouse=True, scope="module")
def advice_from_any_number():
    """So that the figures behind a piece of advice are few enough to check by hand."""
    with mock.patch.object(finding, "FEWEST_PROBLEMS", 1):
        yield


class Page(HTMLParser):
    """The page's tags, its text, and the rows of each table that has an id."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.tables, self.rows, self.in_cell = [], "", {}, [], False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "table":
            self.rows = self.tables.setdefault(dict(attributes).get("id"), [])
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] = f"{self.rows[-1][-1]} {data}".strip()


def scores_of(*records):
    return Scores([record_from(each) for each in records])


#: On l1, "steady" is certified twice and "hasty" is faster but fails once. "hasty" alone can do
#: the squared sum. Its dual falsely says "infeasible" once.
RECORDS = [
    record("steady", "a", 0.03, 1e-10),
    record("steady", "b", 0.15, 1e-7),
    record("steady", "a", penalty="squared_sum", gap=None, status="unsupported"),
    record("steady", "a", 0.3, form="dual"),
    record("steady", "b", 0.3, form="dual"),
    record("steady", "a", penalty="squared_sum", gap=None, status="unsupported", form="dual"),
    record("hasty", "a", 0.001),
    record("hasty", "b", 0.001, 1e-4, claim="optimal", false_claim="optimal"),
    record("hasty", "a", 0.002, penalty="squared_sum"),
    record("hasty", "a", 0.001, None, form="dual", claim="infeasible", false_claim="infeasible"),
    record("hasty", "b", 0.001, form="dual"),
    record("hasty", "a", 0.004, form="dual", penalty="squared_sum"),
]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return bench(write(tmp_path_factory.mktemp("report"), RECORDS), report_only=True)


@pytest.fixture(scope="module")
def page(result):
    return Page(result.report)


@pytest.mark.slow
def test_the_page_opens_with_who_is_certified_most_and_then_fastest(result, page):
    assert next(attrs["id"] for _, attrs in page.tags if "id" in attrs) == "finding"
    # sqrt((0.03 + 0.01)(0.15 + 0.01)) − 0.01, and sqrt((0.001 + 0.01)(5 + 0.01)) − 0.01.
    l1 = ["l1", "linear", "steady primal", "2 of 2", "70 ms", "hasty primal", "1 of 2", "225 ms*"]
    assert page.tables["advice"][3][:8] == l1
    assert page.tables["advice"][4][:5] == [
        "squared_sum",
        "linear",
        "hasty primal",
        "1 of 1",
        "2.0 ms",
    ]
    advice = result.to_dict()["advice"]
    assert [(each["solver"], each["form"]) for each in advice] == [
        ("steady", "primal"),
        ("hasty", "primal"),
    ]
    assert advice[0]["seconds"] == pytest.approx(0.07)


def test_the_finding_compares_two_solvers_on_the_problems_that_both_took(result, page):
    assert result.to_dict()["finding"] == (
        "steady primal did best. It was certified to 1e-06 on 2 of the 2 problems that it took, "
        "out of 3, in a mean time of 70 ms. Next was hasty primal, certified on 1 of the same "
        "problems in 225 ms*. A time with * includes a charge for failures."
    )
    assert page.tables["advice"][2][2:5] == ["steady primal", "2 of 2", "70 ms"]


def test_the_scoreboard_by_hand_on_the_page_and_as_a_table(result, page):
    rows = {row[0]: row[1:] for row in page.tables["scoreboard"][2:]}
    assert list(rows) == ["steady primal", "steady dual", "hasty primal", "hasty dual"]
    # Its slowdown is sqrt(30 × 150).
    assert rows["steady primal"] == [*"212", "100%", "100%", "50%", *"0000", "67×", "70 ms"]
    assert rows["hasty primal"][:-1] == [*"302", "100%", "67%", "0%", *"1001", "1.0×"]
    assert rows["hasty dual"][:-1] == [*"302", "67%", "67%", "0%", *"0011", "1.4×"]
    table = result.table()
    assert list(table.index) == list(rows)
    assert list(table.iloc[0]) == pytest.approx([2, 1, 2, 1, 1, 0.5, 0, 0, 0, 0, 4500**0.5, 0.07])
    assert "steady" in table.to_latex() and "_" not in table.to_latex()


def test_a_profile_by_hand(result):
    ax = plots.profile(result, Figure().subplots(), form="primal")
    steady, hasty = ax.get_lines()
    assert [steady.get_label(), hasty.get_label()] == [
        "steady primal (took 2 of 3)",
        "hasty primal",
    ]
    assert steady.get_xydata()[:3] == pytest.approx(np.array([[1, 0], [30, 0.5], [150, 1]]))
    assert hasty.get_xydata()[2] == pytest.approx([1, 2 / 3]) and hasty.get_ydata()[-1] == 2 / 3
    with pytest.raises(InputError, match="kernel must be"):
        plots.profile(result, kernel="rbf")


def test_a_refusal_neither_helps_nor_harms():
    def ranking(*records):
        scores = scores_of(*records)
        return [score.contender.solver for score in scores.ranking(scores.cases)]

    refuses = record("narrow", "large", gap=None, status="unsupported")
    broad = [record("broad", "small", 0.1), record("broad", "large", 3.0)]
    assert ranking(*broad, refuses, record("narrow", "small", 0.05)) == ["narrow", "broad"]
    assert ranking(*broad, refuses, record("narrow", "small", 0.2)) == ["broad", "narrow"]


def test_solvers_that_share_no_problem_have_no_best():
    refusals = [record(*each, gap=None, status="unsupported") for each in ("xb", "ya")]
    scores = scores_of(record("x", "a"), record("y", "b"), *refusals)
    assert "no problem in common" in finding.headline(scores) and not finding.advice_table(scores)


def test_a_traced_run_is_timed_to_the_gap_and_not_to_its_stop():
    def traced(solver, seconds, gaps, **fields):
        steps = {"label": solver, "iterations": [1, 2, 3], "seconds": seconds, "upper": [1] * 3}
        steps |= {"lower": [1 - gap for gap in gaps], "relative_gap": gaps}
        return record(solver, seconds=seconds[-1], trace=steps, **{"gap": gaps[-1]} | fields)

    scores = scores_of(
        traced("lingers", [0.1, 0.2, 2.0], [1e-3, 1e-7, 1e-12]),
        record("lingers", seconds=4.0, repeat=2),
        traced("stops", [0.1, 0.2, 0.5], [1e-2, 1e-4, 1e-7]),
        traced("drifts", [0.1, 0.4, 1.0], [1e-2, 1e-7, 1e-7], gap=1e-3),
        traced("short", [0.1, 0.2, 0.3], [1e-2, 1e-3, 1e-4]),
    )
    assert [row.contender.solver for row in scores.board] == ["lingers", "drifts", "stops", "short"]
    assert [row.seconds for row in scores.board] == pytest.approx([0.3, 0.4, 0.5, 5])


def test_refusals_and_supplied_parts_are_left_to_the_details(tmp_path):
    refusal = "Solver a cannot take this problem: it solves only the dual. These can: b."
    records = [
        record("a", gap=None, status="unsupported", message=refusal),
        record("a", form="dual", supplied=["w", "b"]),
    ]
    result = bench(write(tmp_path, records), report_only=True)
    before, _, after = Page(result.report).text.partition("Details")
    for words in ("a primal refused 1 problem: it solves only the dual.", "Supplied for a"):
        assert words in after and words not in before + str(result)


def test_the_agreement_map_by_hand(page):
    assert page.tables["agreement"] == [
        ["penalty", "hasty", "steady"],
        ["l1", "1 of 2 no bound", "2 of 2 1e-08"],
        ["squared_sum", "1 of 1 1e-08", "–"],
    ]


def test_the_page_fetches_nothing_and_its_pictures_are_whole(result, page):
    assert not {"script", "link", "iframe", "a"} & {tag for tag, _ in page.tags}
    assert not re.search(r"url\(|@import|https?:", result.report.read_text(encoding="utf-8"))
    sources = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(sources) == 4  # two pictures of two forms
    for source in sources:
        encoded = source.removeprefix("data:image/svg+xml;base64,")
        assert ElementTree.fromstring(base64.b64decode(encoded)).tag.endswith("svg")


@pytest.mark.slow
def test_the_order_of_the_records_does_not_matter(result, tmp_path):
    again = bench(write(tmp_path, RECORDS[::-1]), report_only=True)
    for name in ("report.html", "results.csv"):
        assert (tmp_path / name).read_bytes() == result.report.with_name(name).read_bytes()
    assert str(again) == str(result)


def test_the_csv_has_every_record_at_full_precision(result):
    with open(result.report.with_name("results.csv"), newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == list(result.to_frame())
    written = sorted(float(row["dual"] or 0) for row in rows)
    assert written == sorted(each["dual"] or 0 for each in RECORDS)


@pytest.mark.slow
def test_users_names_stay_text(tmp_path):
    names = [
        '<script>alert("x")</script>',
        "=1+1",
        " @SUM(A1)",
        "[bold]:smile:{{7*7}}",
        "$\\x$ 数据",
    ]
    records = [
        record(name, name, gap=gap, form=form, penalty=name, kernel=name, ladder=name, message=name)
        | {"solver": names[0], "hardware": {name: name}, "solver_options": {name: name}}
        for name in names[:2]
        for form, gap in (("primal", 1e-8), ("dual", 1.0))
    ]
    records += [each | {"data": name} for each in records[:2] for name in [*names[2:], "\x1b[2J"]]
    records += [each | {"penalty": names[3]} for each in records[:2]]
    result = bench(write(tmp_path, records), report_only=True)
    page = Page(result.report)
    assert "script" not in {tag for tag, _ in page.tags}
    assert all(name in page.text for name in [*names, "\\x1b[2J"])
    with open(tmp_path / "results.csv", newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "' @SUM(A1)"} <= cells
    assert not any(cell.lstrip().startswith(("=", "@", "+")) for cell in cells)
    assert "[bold]:smile:" in str(result) and "<script>" not in result._repr_html_()


@settings(max_examples=20)
@given(st.lists(st.text(min_size=1, max_size=120), min_size=3, max_size=3))
@pytest.mark.slow
def test_the_summary_is_printable_and_fits_in_100_columns(names):
    solver, penalty, kernel = names
    text = summary(scores_of(*(record(s, penalty=penalty, kernel=kernel) for s in (solver, "b"))))
    assert all(len(line) <= 100 and line.isprintable() for line in text.split("\n"))


@pytest.mark.slow
@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=20))
def test_the_mean_is_scipys_after_the_shift(seconds):
    expected = gmean([each + 0.01 for each in seconds]) - 0.01
    assert shifted_geometric_mean(seconds) == pytest.approx(expected, rel=1e-12, abs=1e-12)


@given(st.lists(st.floats(0, 5), min_size=1, max_size=6), st.data())
def test_failing_quickly_never_improves_a_score(times, data):
    failed = data.draw(st.integers(0, len(times) - 1))
    sound = [record("sound", str(n), t) for n, t in enumerate(times)]
    quitter = [each | {"solver": "quitter"} for each in sound]
    quitter[failed] = record("quitter", str(failed), 0.0, None)
    scores = scores_of(*sound, *quitter)
    first, second = scores.ranking(scores.cases)
    assert first.contender.solver == "sound" and first.seconds <= second.seconds


def test_repeats_give_the_median_time_and_the_worst_outcome():
    steady = [record("a", seconds=t, repeat=n) for n, t in enumerate([0.1, 3.0, 0.2])]
    flaky = [record("b", gap=gap, repeat=n) for n, gap in enumerate([1e-8, 1e-2, 1e-8])]
    scores = scores_of(*steady, *flaky)
    ranking = [(each.certified, each.seconds) for each in scores.ranking(scores.cases)]
    assert ranking == [(1, pytest.approx(0.2)), (0, pytest.approx(5))]


def test_agreement_leaves_a_constant_in_f_out_of_the_scale():
    shifted = {"offset": 1e6, "primal": 1e6 + 1, "dual": 1e6 + 0.5}
    scores = scores_of(record("a", **shifted), record("a", form="dual", **shifted))
    assert scores.agreement("a", scores.cases) == (0, 1, 0.5)


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0.0027, ["Use the default, auto", "Next was a primal, certified on 1 in 10 ms"]),
        (0.0105, ["Use the default, auto", "Level with it was a primal"]),
        (0.02, ["a primal did best", "Level with it was b primal", "auto, was certified on 1 in"]),
    ],
)
def test_the_default_is_advised_unless_another_solver_is_clearly_better(seconds, words):
    named = record("a", seconds=0.01), record("b", seconds=0.0104)
    text = finding.headline(scores_of(record("auto", seconds=seconds, form="auto"), *named))
    assert all(each in text for each in words)


def test_auto_is_the_advice_where_it_is_certified_most():
    auto = [record("auto", data, 1.0, form="auto") for data in "ab"]
    text = finding.headline(scores_of(*auto, record("x", "a"), record("x", "b", gap=1.0)))
    assert "Use the default, auto" in text and "Next was x primal, certified on 1" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([record("a", gap=None)], "No solver was certified"),
        ([record("a", gap=None, message="It crashed.")], "gave no answer: a (It crashed)."),
        ([record("a", gap=None, status="unsupported", message="no")], "a took no problem: no."),
        ([record("a", gap=None, status="not_separable")], "no hard margin exists: a (linear)"),
        ([record("a"), record("b", "b")], "until every solver has run: 2 problems"),
        ([record("auto", form="auto", seconds=0.0)], "Use the default"),
        ([record("a"), record("b", versions={"svmqp": "9"})], "compare their times with care"),
    ],
)
def test_a_thin_benchmark_still_gets_a_true_report(tmp_path, records, words):
    result = bench(write(tmp_path, records), report_only=True)
    assert words in " ".join(str(result).split()) and words in Page(result.report).text


@pytest.mark.usefixtures("no_page")
def test_too_few_problems_give_no_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "FEWEST_PROBLEMS", FEWEST_PROBLEMS)
    four = [record(solver, data) for solver in "xy" for data in "abcd"]
    result = bench(write(tmp_path, four), report_only=True)
    assert "did best" not in str(result) and "It takes 5 problems" in str(result)
    assert [each["solver"] for each in result.to_dict()["advice"]] == [None]
    more = [record(solver, "e", penalty=name) for solver in "xy" for name in ("l1", "squared_sum")]
    result = bench(write(tmp_path, four + more), report_only=True)
    assert [each["solver"] for each in result.to_dict()["advice"]] == ["x", None]
    (note,) = finding.details(result._scores)
    assert re.search(r"advised for 1 pairing .*: squared_sum \(linear\)", note)


def test_the_forms_of_a_negative_optimum_can_disagree():
    apart = {"offset": None, "primal": -1.0, "dual": -2.0}
    scores = scores_of(record("a", **apart), record("a", form="dual", **apart))
    assert scores.agreement("a", scores.cases) == (0, 1, 0.5)
