"""Kernels as people bring them."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from svmqp import InputError, Problem, UncertifiedWarning, solve
from tests.cases import assert_same_optimum
from tests.reference import blobs

X, y = blobs(80, 5)
UNIT_ROWS = X / np.linalg.norm(X, axis=1)[:, None]


def less_distance(A, B):
    """Semidefinite only where Σβ = 0, and there it is the linear kernel."""
    return -cdist(A, B, "sqeuclidean") / 2


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["interior", "smo", "clarabel"])
@pytest.mark.parametrize("form", ["auto", "primal"])
@pytest.mark.parametrize("task", [{}, {"task": "regression"}, {"nu": 0.8}])
def test_a_kernel_need_be_semidefinite_only_where_the_multipliers_balance(solver, form, task):
    form = "dual" if solver == "smo" else form
    found = solve(Problem(X, y, kernel=less_distance, **task), solver, form)
    linear = solve(Problem(X, y, **task))
    assert_same_optimum(found, linear)
    assert found.decision_function(X + 1) == pytest.approx(
        linear.decision_function(X + 1), abs=1e-3
    )
    assert np.array_equal(found.problem.kernel_matrix(), less_distance(X, X))


@pytest.mark.parametrize("task", [{"fit_intercept": False}, {"task": "one_class", "nu": 0.5}])
def test_without_that_balance_such_a_kernel_is_refused(task):
    with pytest.raises(InputError, match="not positive semidefinite"):
        Problem(X, y, kernel=less_distance, **task)


@pytest.mark.parametrize(
    ("rounded", "tol"),
    [
        (lambda K: K.astype(np.float32), 1e-6),
        (lambda K: K.round(6), 1e-5),
        (lambda K: K.round(3), 1e-2),
    ],
)
def test_a_matrix_may_miss_by_its_own_precision_which_counts_against_the_gap(rounded, tol):
    K = rounded(UNIT_ROWS @ UNIT_ROWS.T)
    found = solve(Problem(K, y, kernel="precomputed"), tol=tol)
    defect = -np.linalg.eigvalsh(K.astype(float))[0]
    assert found.certificate.gap >= 0.9 * defect * (found.lam @ found.lam) > 0
    exact = solve(Problem(UNIT_ROWS, y)).certificate.primal
    assert found.certificate.primal == pytest.approx(exact, rel=tol)


def test_a_matrix_with_too_few_digits_for_tol_warns_of_that():
    with pytest.warns(UncertifiedWarning, match="misses being semidefinite.*more digits"):
        solve(Problem((UNIT_ROWS @ UNIT_ROWS.T).round(3), y, kernel="precomputed"))


def test_a_matrix_in_full_precision_gets_no_such_room():
    with pytest.raises(InputError, match="not positive semidefinite"):
        Problem(UNIT_ROWS @ UNIT_ROWS.T - 1e-7 * np.eye(80), y, kernel="precomputed")


@pytest.mark.parametrize(
    ("items", "numbers"),
    [
        ([f"row {i}" for i in range(80)], lambda A: [int(text.split()[1]) for text in A]),
        ([{"id": i} for i in range(80)], lambda A: [item["id"] for item in A]),
        ([["x"] * (i + 1) for i in range(80)], lambda A: [len(item) - 1 for item in A]),
        (np.arange(80), lambda A: A),
        (np.arange(80, dtype=np.uint8)[:, None], lambda A: A[:, 0]),
        (pd.Series(map(str, range(80))), lambda A: list(map(int, A))),
        (pd.DataFrame({"id": range(80), "name": "x"}), lambda A: A["id"].to_numpy()),
    ],
    ids=["text", "objects", "ragged", "ids", "id_column", "series", "frame"],
)
def test_a_callable_gets_the_items_as_they_were_given(items, numbers):
    found = solve(Problem(items, y, kernel=lambda A, B: X[numbers(A)] @ X[numbers(B)].T))
    linear = solve(Problem(X, y))
    assert_same_optimum(found, linear)
    assert found.decision_function(items[:5]) == pytest.approx(linear.decision_function(X[:5]))
