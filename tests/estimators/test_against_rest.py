"""Small classes against the rest in one stack, held to the same classes solved alone."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm

from svmqp import LinearSVC, UncertifiedWarning, load, save, verify
from svmqp._training import subproblems
from tests.cases import calls_of
from tests.io.models.commands import clusters


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("features", [4, 90])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_stack_gives_scikit_learns_model(monkeypatch, tmp_path, is_weighted, features, container):
    X, y = clusters(60, features, classes=5)
    stated = {"C": 0.05, "class_weight": {0: 3.0} if is_weighted else None}
    s = np.arange(60) % 4 if is_weighted else None
    alone = calls_of(monkeypatch, subproblems, "_solve_one")
    model = LinearSVC(**stated).fit(container(X), y, s)
    assert not alone and model.solver_ == "newton"
    theirs = svm.LinearSVC(**stated, dual=False, tol=1e-12, max_iter=10**5).fit(X, y, s)
    np.testing.assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=1e-5)
    save(model, tmp_path / "m")
    assert verify(load(tmp_path / "m"), X, y, sample_weight=s).relative_gap <= 1e-6


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([3, 40]), st.integers(-6, 6), st.integers(-3, 3))
def test_no_bound_is_false_at_any_C_or_scale(seed, features, log_C, log_scale):
    X, y = clusters(24, features, classes=4, seed=seed)
    X = X * 10.0**log_scale
    model, alone = (LinearSVC(C=10.0**log_C, solver=name) for name in ("auto", "interior"))
    exact = verify(model.fit(X, y), X, y)
    assert exact.relative_gap <= model.certificate_.relative_gap <= 1e-6
    for ours, theirs in zip(model.certificates_, alone.fit(X, y).certificates_, strict=True):
        assert ours.dual <= theirs.primal and theirs.dual <= ours.primal
    low, high = model.score_bounds(X)
    other_low, other_high = alone.score_bounds(X)
    assert (low <= other_high).all() and (other_low <= high).all()


def test_classes_whose_sums_round_too_much_are_solved_alone(monkeypatch):
    X, y = clusters(60, 4, classes=3)
    alone = calls_of(monkeypatch, subproblems, "_solve_one")
    assert LinearSVC().fit(X * 1e5, y).certificate_.relative_gap <= 1e-6
    assert len(alone) == 3


def test_max_iter_holds_for_a_stack():
    with pytest.warns(UncertifiedWarning, match="limit of iterations"):
        model = LinearSVC(C=100, max_iter=1).fit(*clusters(300, 4, classes=3, distance=6))
    assert model.n_iter_ == 1
