import numpy as np
import pytest
from matplotlib.figure import Figure

from svmqp import Problem, plots, solve
from tests.reference import blobs


def test_the_table_of_a_problem_solved_by_hand():
    # Both λ stop at C, so w = 2C, and the row at 9 is far beyond its margin.
    problem = Problem([[-1.0], [5], [1], [9]], list("abbb"), C=0.25, sample_weight=[1, 0, 1, 1])
    solution = solve(problem)
    table = solution.to_frame()
    assert list(table) == ["y", "margin", "xi", "lam", "gamma", "kind"]
    assert list(table.index) == [0, 2, 3] and list(table["y"]) == [-1, 1, 1]
    assert list(table["kind"]) == ["inside", "inside", "not_support"]
    wanted = [[0.5, 0.5, 0.25, 0], [0.5, 0.5, 0.25, 0], [4.5, 0, 0, 0.25]]
    assert table.iloc[:, 1:5].to_numpy() == pytest.approx(np.array(wanted), abs=1e-7)
    ax = plots.boundary(solution, ax=Figure().subplots(), numbered=True)
    assert [(text.get_text(), text.xy[0]) for text in ax.texts] == [("0", -1), ("2", 1), ("3", 9)]


@pytest.mark.parametrize(
    "settings",
    [
        {"penalty": "squared_sum", "sample_weight": np.arange(40) % 3},
        {"penalty": "hard", "kernel": "rbf", "gamma": 5},
        {"task": "regression", "epsilon": 0.5},
        {"task": "one_class", "nu": 0.3, "kernel": "rbf"},
        {"nu": 0.8},
    ],
)
def test_the_conditions_can_be_checked_from_the_table_alone(settings):
    solution = solve(Problem(*blobs(), **settings))
    table = solution.to_frame()
    surplus = table["margin"] + table["xi"] - table.get("wanted", 1)
    assert surplus.min() > -1e-9 and (table["lam"] * surplus).max() < 1e-5
    assert list(table["kind"] == "not_support") == list(table["lam"] == 0)
    assert sorted(table["kind"][table["lam"] > 0]) == sorted(solution.kinds)
    if solution.delta is None:
        assert table["gamma"].isna().all()
    else:
        assert np.allclose(table["lam"] + table["gamma"], solution.delta * table.get("weight", 1))
