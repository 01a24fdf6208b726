import re
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import LeaveOneOut, cross_val_score

from svmqp import SVM, Problem, UncertifiedWarning, solve
from tests.reference import blobs


def lines_of(model):
    return dict(re.split(r"\s{2,}", line, maxsplit=1) for line in repr(model.summary()).split("\n"))


def test_the_summary_of_a_problem_solved_by_hand():
    rows = np.array([2.0, 1.0, -0.5, 5.0])
    X, y = np.append(rows, -rows)[:, None] + 6, ["yes"] * 4 + ["no"] * 4
    lines = lines_of(SVM(C=0.25).fit(X, y))
    assert lines == lines_of(solve(Problem(X, y, C=0.25)))
    assert lines["problem"] == "l1, C = 0.25, kernel linear"
    assert lines["classes"] == "no (negative) and yes (positive)"
    assert (lines["margin width"], lines["b (−intercept)"]) == ("4", "3")
    assert lines["support vectors"] == "6 of 8 rows: 2 on the margin, 2 inside it, 2 misclassified"
    assert lines["leave-one-out error"].startswith("at most 75.0%")


def test_the_printed_bounds_still_enclose_the_optimum():
    lines = lines_of(SVM("squared_sum", C=0.5).fit([[-1.0], [1.0]], [0, 1]))
    _, low, _, high = lines["optimum"].split()
    assert 1 / 3 - 1e-6 < float(low) < 1 / 3 < float(high) < 1 / 3 + 1e-6
    assert lines["effective C (δ)"] == "0.333333"


def test_an_interval_of_b_is_shown():
    lines = lines_of(SVM(C=0.1).fit([[2.0], [4.0]], [0, 1]))
    assert lines["b (−intercept)"] == "0.6, or any value from -0.2 to 1.4"


def test_the_hard_margin_has_no_C():
    lines = lines_of(SVM("hard").fit([[2.0], [4.0]], [0, 1]))
    assert lines["problem"] == "hard, kernel linear"
    assert "effective C (δ)" not in lines


@pytest.mark.parametrize("penalty", ["l1", "squared_sum"])
@pytest.mark.slow
def test_the_leave_one_out_bound_holds(penalty):
    X, y = blobs(24, distance=3)
    bound = re.search(r"at most (\S+)%", repr(SVM(penalty).fit(X, y).summary()))[1]
    error = 1 - cross_val_score(SVM(penalty), X, y, cv=LeaveOneOut()).mean()
    assert 0 < error <= float(bound) / 100 < 1


def test_an_uncertified_model_claims_nothing_about_its_support_vectors():
    with pytest.warns(UncertifiedWarning):
        lines = lines_of(SVM(time_limit=1e-9).fit(*blobs()))
    assert lines["status"].startswith("time_limit")
    assert lines["support vectors"].endswith("so far")
    assert "leave-one-out error" not in lines


def test_there_is_a_row_for_each_pair_up_to_a_screenful():
    text = repr(SVM().fit(*load_iris(return_X_y=True)).summary())
    assert "3 of 3 pairs of classes certified" in text
    assert re.findall(r"^(\d vs \d) +100 ", text, re.MULTILINE) == ["0 vs 1", "0 vs 2", "1 vs 2"]
    many = repr(SVM().fit(np.arange(14.0)[:, None], np.arange(14) // 2).summary())
    assert "21 of 21 pairs" in many
    assert len(re.findall(r"^\d vs \d", many, re.MULTILINE)) == 15


@pytest.mark.parametrize("labels", [["<b>x</b>", "$a & b$"], ["<b>x</b>", "$a & b$", "c"]])
def test_labels_stay_text_in_the_notebook_view(labels):
    model = SVM().fit(np.arange(len(labels))[:, None], labels)
    page = ElementTree.fromstring(f"<div>{model.summary()._repr_html_()}</div>")
    assert {element.tag for element in page.iter()} == {"div", "table", "tr", "td"}
    assert all(label in "".join(page.itertext()) for label in labels)
    assert all("mathjax_ignore" in table.get("class") for table in page)
    assert all("padding" in cell.get("style") for cell in page.iter("td"))
