import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.contour import ContourSet
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from svmqp import SVM, General, InputError, Problem, compare, path, plots, solve
from tests.reference import blobs

X, y = blobs(30, 2, distance=2)
PROBLEM = Problem(X, y)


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
    margins = y * solution.decision_function(X)
    for label, rows in (
        ("class 1", y > 0),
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
    assert len(drawn(ax, "class 0")[0].get_offsets()) == 2


@pytest.mark.parametrize("plot", [plots.boundary, plots.margins])
def test_names_are_not_read_as_mathematics(ax, plot):
    frame, labels = pd.DataFrame(X, columns=[r"$\bad$", "b"]), np.where(y > 0, r"$\worse$", "_x")
    plot(SVM().fit(frame, labels), frame, labels, ax=ax).figure.canvas.draw()
    assert legend_of(ax)[:2] == [r"class \$\worse\$", "class _x"]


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
    assert first.get_title().startswith("l1, C = 0.1\n")
    assert second.get_title().startswith(f"squared_sum, C = 0.1, δ = {delta:.3g}\n")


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
        (lambda: plots.boundary(SVC().fit(X, y), X, y), "a Solution or a fitted SVM, not SVC"),
        (lambda: plots.boundary(SVM().fit(X, y)), "Pass the X and y"),
        (lambda: plots.boundary(SVM().fit(X, y), X, y > 0), "that the model was fitted on"),
        (lambda: plots.boundary(solve(Problem(*blobs()))), "there are 3. Use plots.margins"),
        (lambda: plots.boundary(solve(Problem(X @ X.T, y, kernel="precomputed"))), "no features"),
        (lambda: plots.margins(SVM().fit(X, np.arange(30) % 3), X, y), "two classes"),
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
