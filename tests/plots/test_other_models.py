import numpy as np
import pytest
from matplotlib.figure import Figure

from svmqp import SVC, SVM, SVR, InputError, NuSVC, OneClassSVM, Problem, TopK, path, plots, solve
from tests.reference import blobs

X, y = blobs(d=2, distance=2)


def drawn(plot, *arguments):
    return plot(*arguments, ax=Figure().subplots())


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_nu_classifier_is_drawn_as_the_plain_one_that_it_equals():
    model = NuSVC(kernel="linear").fit(X, y)
    plain, solution = (
        SVC(kernel="linear", C=model.delta_[0]).fit(X, y),
        solve(Problem(X, y, nu=0.5)),
    )
    wanted = legend(drawn(plots.boundary, plain, X, y))
    assert legend(drawn(plots.boundary, model, X, y)) == wanted
    assert legend(drawn(plots.boundary, solution)) == wanted
    bars = [drawn(plots.margins, each, X, y).patches for each in (plain, solution)]
    np.testing.assert_allclose(*([bar.get_x() for bar in each] for each in bars), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "title"),
    [
        (NuSVC(), r"$\nu$ = 0.5, RBF $\gamma$ = "),
        (SVM(TopK(20), C=2), r"$C P(\xi)$, $P$ = the sum of the 20 largest, $C$ = 2"),
        (SVM(fit_intercept=False), r"$C\Sigma\xi$, $C$ = 1, $b$ = 0"),
    ],
)
def test_the_title_names_the_model(model, title):
    assert drawn(plots.margins, model.fit(X, y), X, y).get_title().startswith(title)


@pytest.mark.parametrize("model", [SVR(), OneClassSVM()], ids=repr)
def test_models_without_classes_have_a_convergence_plot_and_no_histogram(model):
    assert drawn(plots.convergence, model.fit(X, y)).lines
    for each in (model, solve(Problem(X, y, task="regression"))):
        with pytest.raises(InputError, match=r"plots\.convergence"):
            drawn(plots.margins, each, X, y)


def test_objects_have_margins_and_no_boundary():
    names = list(map(str, range(len(y))))
    model = SVC(kernel=lambda A, B: X[list(map(int, A))] @ X[list(map(int, B))].T).fit(names, y)
    assert drawn(plots.margins, model, names, y).patches
    with pytest.raises(InputError, match=r"Use plots\.margins"):
        drawn(plots.boundary, model, names, y)


def test_the_path_of_a_regression_counts_every_support_vector():
    solutions = path(Problem(X, y, task="regression"), [0.1, 1])
    (totals,) = drawn(plots.path, solutions).lines
    assert list(totals.get_ydata()) == [len(each.support) for each in solutions]
