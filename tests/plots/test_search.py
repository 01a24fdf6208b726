import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from svmqp import SVM, InputError, PathSearchCV, plots

X, y = make_moons(40, noise=0.3, random_state=0)


@pytest.fixture(scope="module")
def search():
    grid = {"gamma": ["scale", 0.1], "C": [10, 0.1, 1], "penalty": ["l1", "squared_hinge"]}
    scoring = ["accuracy", "roc_auc"]
    return PathSearchCV(SVM(kernel="rbf"), grid, cv=2, scoring=scoring, refit="roc_auc").fit(X, y)


@pytest.mark.slow
def test_each_cell_holds_the_best_score_of_its_candidates(search):
    ax = plots.heat_map(search, ax=Figure().subplots())
    scores = search.cv_results_["mean_test_roc_auc"].reshape(3, 2, 2).max(axis=2)
    cells = ax.images[0].get_array()
    np.testing.assert_array_equal(cells, scores[[1, 2, 0], ::-1].T)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.1", "1", "10"]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0.1", "scale"]
    column, row = np.add(ax.patches[0].get_xy(), 0.5).astype(int)
    assert cells[row, column] == search.best_score_
    ax.figure.draw_without_rendering()


def test_the_axes_and_the_metric_can_be_chosen(search):
    ax = plots.heat_map(search, "penalty", metric="accuracy", ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("penalty", "C")
    assert ax.images[0].get_array().max() == search.cv_results_["mean_test_accuracy"].max()
    with pytest.raises(InputError, match="x must be one of 'C', 'gamma', 'penalty'"):
        plots.heat_map(search, "degree")


def test_one_parameter_gives_one_row_and_no_fit_is_refused():
    search = PathSearchCV(SVM(), {"C": 2.0 ** np.arange(4)}, cv=2)
    with pytest.raises(InputError, match="Call its fit"):
        plots.heat_map(search)
    ax = plots.heat_map(search.fit(X, y), ax=Figure().subplots())
    assert ax.images[0].get_array().shape == (1, 4)
    assert ax.get_xticklabels()[3].get_text() == "$2^{3}$"
