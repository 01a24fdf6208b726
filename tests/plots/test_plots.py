import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.contour import ContourSet
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from svmqp import (
    SVM,
    SVR,
    Convex,
    Exp,
    General,
    InputError,
    OneClassSVM,
    Problem,
    TopK,
    compare,
    compare_penalties,
    path,
    plots,
    solve,
)
from tests.reference import blobs

X, y = blobs(30, 2, distance=2)
PROBLEM, THIRDS = Problem(X, y), np.arange(30) % 3


@pytest.fixture
def ax():
    yield plt.subplots()[1]
    plt.close("all")


def drawn(ax, label):
    return [each for each in ax.collections if each.get_label().startswith(label)]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("estimator", [False, True])
@pytest.mark.slow
def test_the_boundary_the_margins_and_the_kinds_are_where_the_model_has_them(ax, kernel, estimator):
    solution = solve(Problem(X, y, kernel=kernel))
    given = (SVM(kernel=kernel).fit(X, y), sp.csr_array(X), y) if estimator else (solution,)
    assert plots.boundary(*given, ax=ax) is ax

    (lines,) = (each for each in ax.collections if isinstance(each, ContourSet) and not each.filled)
    for level, line in zip((-1, 0, 1), lines.get_paths(), strict=True):
        assert solution.decision_function(line.vertices) == pytest.approx(level, abs=1e-3)
    assert np.array_equal(drawn(ax, "_rows")[1].get_offsets(), X[y > 0])
    margins = y * solution.decision_function(X)
    for label, rows in (
        ("on the margin", abs(margins - 1) < 1e-6),
        ("inside the margin", (margins > 0) & (margins < 1 - 1e-6)),
        ("misclassified", margins < 0),
    ):
        assert rows.any()
        assert sorted(drawn(ax, label)[0].get_offsets().tolist()) == sorted(X[rows].tolist())


def test_a_slack_runs_straight_to_its_own_margin_whatever_the_scales(ax):
    rows = X * [1, 1000]
    solution = solve(Problem(rows, y, C=1e-4))
    plots.boundary(solution, ax=ax)
    for side, slacks in zip((-1, 1), drawn(ax, "_slacks"), strict=True):
        starts, ends = np.array(slacks.get_segments()).transpose(1, 0, 2)
        assert np.array_equal(starts, rows[(y == side) & (solution.xi > 1e-6)])
        assert solution.decision_function(ends) == pytest.approx(side, abs=1e-6)
        assert ends[:, 0] == pytest.approx(starts[:, 0], abs=0.1)  # The margins are level.


@pytest.mark.filterwarnings("error")
def test_a_model_with_no_boundary_is_drawn(ax):
    plots.boundary(solve(Problem([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])), ax=ax)
    ax.figure.canvas.draw()
    assert len(drawn(ax, "_rows")[0].get_offsets()) == 2
    assert not any(isinstance(each, ContourSet) for each in ax.collections)
    assert "no boundary" in ax.texts[0].get_text()


@pytest.mark.parametrize("plot", [plots.boundary, plots.margins])
def test_names_are_not_read_as_mathematics(ax, plot):
    frame, labels = pd.DataFrame(X, columns=[r"$\bad$", "b"]), np.where(y > 0, r"$\worse$", "_x")
    plot(SVM().fit(frame, labels), frame, labels, ax=ax).figure.canvas.draw()
    assert legend_of(ax)[:2] == [r"class \$\worse\$", "class _x"]


def counts_of(ax):
    return [text for text in legend_of(ax) if text.endswith(")")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [X, sp.csr_matrix(X), pd.DataFrame(X, columns=["a", "b"])])
def test_scikit_learns_svc_is_drawn_like_our_own_model(ax, rows):
    ours = counts_of(plots.boundary(solve(PROBLEM)))
    assert counts_of(plots.boundary(SVC(kernel="linear").fit(rows, y), rows, y, ax=ax)) == ours
    assert "scikit-learn" in ax.get_title()


def test_with_one_feature_each_slack_is_drawn_at_its_true_length(ax):
    solution = solve(Problem(X[:, :1], y))
    (slacks,) = drawn(plots.boundary(solution, ax=ax), "_slacks")
    starts, ends = np.array(slacks.get_segments()).transpose(1, 0, 2)
    assert abs(starts - ends)[:, 1] == pytest.approx(solution.xi[solution.xi > 1e-6])
    across, up = ax.lines[0].get_data()
    assert up == pytest.approx(across * solution.w[0] - solution.b)


def test_a_regression_shows_the_rows_outside_its_tube(ax):
    rows, targets = X[:, :1], X[:, 1]
    model = SVR(epsilon=0.7).fit(rows, targets)
    outside = abs(model.predict(rows) - targets) > 0.7 + 1e-6
    (marks,) = drawn(plots.boundary(model, rows, targets, ax=ax), "outside the tube")
    assert outside.any() and np.array_equal(marks.get_offsets(), X[outside])


def test_one_class_shows_the_rows_outside_its_boundary(ax):
    model = OneClassSVM(nu=0.3).fit(X)
    outside = model.decision_function(X) < -1e-6
    (marks,) = drawn(plots.boundary(model, X, ax=ax), "outside the boundary")
    assert outside.any() and np.array_equal(marks.get_offsets(), X[outside])


@pytest.mark.parametrize("model", [SVM(), SVC(kernel="linear")])
def test_each_of_many_classes_has_the_region_where_it_is_predicted(ax, model):
    rows, labels = load_iris(return_X_y=True)
    rows, labels = rows[::3, 2:], np.array(["c", "a", "b"])[labels[::3]]
    plots.boundary(model.fit(rows, labels), rows, labels, ax=ax)
    regions = [each for each in ax.collections if isinstance(each, ContourSet) and each.filled]
    inside = np.array([each.get_paths()[0].contains_points(rows) for each in regions])
    assert np.array_equal(model.classes_[inside.argmax(axis=0)], model.predict(rows))
    assert legend_of(ax)[:3] == ["class a", "class b", "class c"]
    line = plots.boundary(model.fit(rows[:, :1], labels), rows[:, :1], labels)
    assert len(np.unique(line.images[0].get_array()[0], axis=0)) == 3


def test_many_rows_are_not_hidden_by_outlines(ax):
    rows, labels = blobs(800, 2, distance=2)
    solution = solve(Problem(rows, labels))
    plots.boundary(solution, ax=ax)
    assert not any(each.get_segments() for each in drawn(ax, "_slacks"))
    assert not len(drawn(ax, "inside")[0].get_offsets())
    assert f"misclassified ({(solution.xi >= 1).sum()})" in legend_of(ax)
    solid = sum((each.get_facecolors()[:, 3] == 1).sum() for each in drawn(ax, "_rows"))
    assert solid == len(solution.support) > 100


@pytest.mark.usefixtures("ax")
def test_the_shapes_are_the_closed_forms():
    one, two = plots.shapes(["l1", "squared_sum", "squared_hinge", TopK(1), "hard"])
    xi = np.maximum(1 - one.lines[0].get_xdata(), 0)
    for line, cost in zip(one.lines, [xi, xi**2 / 2, xi**2, xi], strict=False):
        assert line.get_ydata() == pytest.approx(cost)
    for line, order in zip(two.lines, [1, 1, 2, np.inf], strict=True):
        assert np.linalg.norm(line.get_xydata(), order, axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.slow
@pytest.mark.usefixtures("ax")
def test_every_kind_of_penalty_has_a_formula_that_can_be_typeset():
    def my_own_F(u):
        return cp.pos(u - 3)

    given = [General(my_own_F), General(Exp(1e-7), 1.5), TopK(2.5), Convex(lambda xi: cp.sum(xi))]
    _, two = plots.shapes(given)
    two.figure.canvas.draw()
    assert legend_of(two)[0] == r"$C F(\Sigma\xi)$, $F$ = my_own_F"


@pytest.mark.usefixtures("ax")
def test_a_study_has_a_panel_for_each_noise_and_a_colour_for_each_sigma():
    study = compare_penalties(PROBLEM, deltas=[0.1, 1], noise=[0, 0.2], cv=2)
    for panel, scores in zip(plots.study(study), study.scores, strict=True):
        assert np.array_equal([line.get_ydata() for line in panel.lines], scores.mean(axis=-1))
    first, second, third = panel.lines
    assert first.get_color() == second.get_color() != third.get_color()
    assert first.get_marker() != second.get_marker() and panel.get_title().startswith("20%")


def test_a_path_shows_w_and_lambda(ax):
    solutions = path(PROBLEM, [0.01, 1, 10])
    lines = plots.path(solutions, ax, show="w").lines
    assert np.array_equal(
        np.transpose([line.get_ydata() for line in lines]), [s.w for s in solutions]
    )
    *lines, bound = plots.path(solutions, show="lam").lines
    assert sum(line.get_ydata() for line in lines) == pytest.approx(
        [s.lam.sum() for s in solutions]
    )
    assert bound.get_ydata().tolist() == [0.01, 1, 10]


def test_the_histogram_counts_every_row_of_each_class(ax):
    rows, labels = blobs(31, 5)
    plots.margins(solve(Problem(rows, labels)), ax=ax)
    negative, positive = (np.array([bar.get_height() for bar in each]) for each in ax.containers)
    assert (negative.sum(), positive.sum()) == (16, 15)
    assert negative[0] > 0 and positive[-1] > 0


@pytest.mark.usefixtures("ax")
@pytest.mark.parametrize("features", [2, 3])
def test_penalties_stand_side_by_side(features):
    problem = Problem(*blobs(20, features), C=0.1)
    first, second = plots.penalties(problem, ["l1", "squared_sum"])
    delta = solve(problem.replace(penalty="squared_sum")).delta
    assert first.figure is second.figure
    assert first.get_title().startswith(r"$C\Sigma\xi$, $C$ = 0.1" + "\n")
    wanted = r"$\frac{1}{2} C(\Sigma\xi)^2$, $C$ = 0.1, $\delta$ = "
    assert second.get_title().startswith(f"{wanted}{delta:.3g}\n")


def test_convergence_ends_at_the_proven_gap(ax):
    solution = solve(PROBLEM, "interior")
    line, star = plots.convergence(solution, ax=ax).lines
    assert line.get_xydata().tolist() == [list(step) for step in solution.history]
    assert star.get_xydata().tolist() == [[line.get_xdata()[-1], solution.certificate.relative_gap]]


def test_a_solver_that_does_not_report_shows_each_pairs_proven_gap(ax):
    model = SVM(solver="piqp").fit(*load_iris(return_X_y=True))
    lines = plots.convergence(model, ax=ax).lines
    levels = [line.get_ydata()[0] for line in lines if len(line.get_ydata())]
    assert levels == [each.relative_gap for each in model.certificates_]


@pytest.mark.parametrize(
    ("plot", "field"), [(plots.gaps, "relative_gap"), (plots.times, "seconds")]
)
def test_a_comparison_shows_every_run(ax, plot, field):
    comparison = compare(PROBLEM, ["piqp", "clarabel"], penalties=["l1", General(sigma=1.5)])
    answered = [run for run in comparison.runs if run.status != "unsupported"]
    points = [line.get_xydata() for line in plot(comparison, ax=ax).lines]
    across, up = np.vstack([each for each in points if len(each) == 1]).T
    assert across.tolist() == [getattr(run, field) for run in answered]
    assert up.round().tolist() == [run.solver == "clarabel" for run in answered]
    assert len(set(up)) == len(answered)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [
        "piqp\n(2 unsupported)",
        "clarabel",
    ]


def test_a_path_counts_the_support_vectors_in_order_of_C(ax):
    (totals,) = plots.path(path(PROBLEM, [10, 0.01, 1]), ax=ax).lines
    counts = [
        [C, len(SVC(kernel="linear", C=C, tol=1e-9).fit(X, y).support_)] for C in (0.01, 1, 10)
    ]
    assert totals.get_xydata().tolist() == counts


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plots.boundary(SVC().fit(X, y, np.arange(30) > 1), X, y), "of weight zero"),
        (lambda: plots.boundary(PROBLEM), "a fitted SVC, not Problem"),
        (lambda: plots.boundary(SVC().fit(X, y), X[:, :1], y), "that the model was fitted on"),
        (lambda: plots.boundary(solve(Problem(X, y, task="regression"))), "over one feature"),
        (lambda: plots.path(path(Problem(X, y, kernel="rbf"), [1]), show="w"), "show='lam'"),
        (lambda: plots.path(path(PROBLEM, [1]), show="b"), "show must be one of"),
        (lambda: plots.shapes(["l2"]), "could mean two things"),
        (lambda: plots.study(PROBLEM), "the result of compare_penalties"),
        (lambda: plots.boundary(SVM().fit(X, y)), "Pass the X and y"),
        (lambda: plots.boundary(SVM().fit(X, y), X, y > 0), "that the model was fitted on"),
        (lambda: plots.boundary(solve(Problem(*blobs()))), "there are 3. Use plots.margins"),
        (lambda: plots.boundary(solve(Problem(X @ X.T, y, kernel="precomputed"))), "no features"),
        (lambda: plots.margins(SVM().fit(X, THIRDS), X, THIRDS), "two classes"),
        (lambda: plots.penalties(PROBLEM, ["l1"], axes=[]), "one Axes for each penalty"),
        (lambda: plots.penalties(PROBLEM, ["l1", "hard"]), "not separable"),
        (lambda: plots.convergence(PROBLEM), "not Problem"),
        (lambda: plots.gaps(PROBLEM), "the result of compare"),
        (lambda: plots.times(compare(Problem(X, y, "hard"), ["piqp"])), "nothing to draw"),
        (lambda: plots.path([]), "svmqp.path"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why_and_opens_no_figure(draw, words):
    figures = plt.get_fignums()
    with pytest.raises(InputError, match=words):
        draw()
    assert plt.get_fignums() == figures
