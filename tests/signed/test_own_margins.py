"""``Problem.with_margins``."""

import cvxpy as cp
import numpy as np
import pytest

import svmqp
from svmqp import InputError, Point, Problem, certify, solve, verify
from tests.signed.reference import GAMMA, PENALTIES, TARGETS, C, S, X, Y, optimum

COSTS = {
    "hard": None,
    "l1": lambda v: S @ cp.pos(v),
    "squared_sum": lambda v: cp.square(S @ cp.pos(v)) / 2,
    "logistic": PENALTIES["logistic"][1],
}
RANDOM = np.random.default_rng(0)
MARGINS = {"small": RANDOM.uniform(0.01, 0.2, 50), "either sign": RANDOM.uniform(-2, 5, 50)}


@pytest.mark.parametrize("penalty", COSTS)
@pytest.mark.parametrize("kind", MARGINS)
def test_both_bounds_hold_for_the_margins_that_were_given(penalty, kind):
    margins = MARGINS[kind]
    best, scores = optimum(COSTS[penalty], "rbf", margins)
    problem = Problem(X, Y, penalty, C, "rbf", gamma=GAMMA, sample_weight=S)
    solution = solve(problem.with_margins(margins))
    for proof in (solution.certificate, verify(solution)):
        assert proof.relative_gap <= 2e-6
        assert proof.dual <= best * (1 + 1e-7) and proof.primal == pytest.approx(best, rel=2e-6)
    np.testing.assert_allclose(solution.decision_function(X), scores, atol=0.02 * scores.std())


def test_a_hard_margin_is_not_rescaled_to_a_margin_of_one():
    problem = Problem([[-1.0], [1.0]], [0, 1], "hard").with_margins(3)
    assert certify(problem, Point(w=[1.0], b=0.0)).primal == np.inf
    assert solve(problem).certificate.primal == pytest.approx(4.5)


def test_negative_margins_can_be_met_where_the_classes_overlap():
    problem = Problem([[0.0], [0.0], [1.0]], [0, 1, 1], "hard").with_margins([-1, -1, 2])
    assert solve(problem).certificate.primal == pytest.approx(0.5, rel=1e-5)


def test_equal_rows_with_other_margins_are_not_merged():
    margins = np.resize([1.0, 1.0, 3.0, 3.0], 400)
    problem = Problem(np.resize([-1.0, 1.0], 400)[:, None], np.resize([0, 1], 400))
    assert solve(problem.with_margins(margins)).w == pytest.approx([3], rel=1e-5)


def test_a_row_is_misclassified_by_its_score_and_not_by_its_slack():
    solution = solve(Problem(X, Y, C=C).with_margins(4))
    wrong = np.count_nonzero(solution.predict(X) != Y)
    assert (solution.kinds == "misclassified").sum() == wrong < (solution.xi >= 1).sum()
    assert solution.summary().worst.misclassified == wrong


def test_margins_may_include_the_rows_of_weight_zero():
    problem = Problem(X[:4], [0, 1, 0, 1], sample_weight=[1, 1, 0, 1])
    assert problem.with_margins([1, 2, 3, 4]).margins.tolist() == [1, 2, 4]
    assert "mᵢ" in str(svmqp.dual(problem.with_margins([1, 2, 4])))


@pytest.mark.parametrize("margins", [[1, 2], np.nan, np.inf, "wide", np.ones((50, 1)), None, 1j])
def test_bad_margins_are_refused(margins):
    with pytest.raises(InputError, match="margins"):
        Problem(X, Y).with_margins(margins)


def test_whatever_would_drop_the_margins_refuses():
    problem = Problem(X, Y).with_margins(2)
    for refused in (
        lambda: Problem(X, Y, nu=0.3).with_margins(2),
        lambda: Problem(X, TARGETS, task="regression").with_margins(2),
        lambda: solve(problem, "libsvm"),
        lambda: svmqp.compare_penalties(problem),
    ):
        with pytest.raises(ValueError, match="margin"):
            refused()
