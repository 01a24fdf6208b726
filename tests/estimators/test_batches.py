"""Many classes in batches, against the same pairs solved alone, LIBSVM and the second judge."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.svm import SVC

from svmqp import (
    SVM,
    General,
    NuSVC,
    Point,
    Problem,
    UncertifiedWarning,
    certify,
    load,
    save,
    verify,
)
from svmqp._kernels.linear import LinearKernel
from svmqp._kernels.pairs import ClassBlocks
from svmqp._training import batches, subproblems
from tests.cases import calls_of
from tests.reference import gram


def classes(sizes=(9, 1, 14, 30, 6, 11, 2, 8), d=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(sizes), d))[y] + rng.normal(size=(len(y), d)), y


X, y = classes()


def assert_within_the_second_judges_bounds(model, X, y, weights=None):
    for own, exact in zip(model.certificates_, verify(model, X, y, weights).pairs, strict=True):
        assert own.dual <= exact.dual and exact.primal <= own.primal
        assert own.relative_gap <= 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("penalty", ["l1", "squared_hinge", General(sigma=1.5)])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed"])
def test_a_batch_has_the_optimum_of_each_pair_alone(kernel, penalty, monkeypatch):
    rows = gram(X, X, "rbf") if kernel == "precomputed" else X
    weights = np.resize([1, 0.5, 2, 1, 0, 1, 1], len(y)) + (y == 1)
    alone = SVM(penalty, 0.5, kernel, solver="interior").fit(rows, y, weights)
    solved_alone = calls_of(monkeypatch, subproblems, "run_routes")
    model = SVM(penalty, 0.5, kernel).fit(rows, y, weights)
    assert not solved_alone
    assert_within_the_second_judges_bounds(model, rows, y, weights)
    for own, other in zip(model.summary().pairs, alone.summary().pairs, strict=True):
        assert own.certificate.primal == pytest.approx(other.certificate.primal, rel=1e-6)
        assert (own.classes, own.rows, own.delta) == (other.classes, other.rows, other.delta)
        assert own.b_interval == pytest.approx(other.b_interval, abs=1e-3)
        assert (own.misclassified, own.positives) == (other.misclassified, other.positives)


@pytest.mark.parametrize("model", [SVM(kernel="rbf"), SVM(), NuSVC(nu=0.4)], ids=str)
def test_a_batched_pair_has_the_record_of_the_same_pair_alone(model, monkeypatch):
    rows, labels = classes((25, 40, 31))
    weights = np.resize([1, 0.5, 2], len(labels))
    solved_alone = calls_of(monkeypatch, subproblems, "run_routes")
    batched = clone(model).fit(rows, labels, weights)
    assert not solved_alone
    assert_within_the_second_judges_bounds(batched, rows, labels, weights)
    monkeypatch.setattr(subproblems, "solve_batches", lambda *_: [])
    alone = clone(model).fit(rows, labels, weights)
    assert np.array_equal(batched.support_, alone.support_)
    for own, other in zip(batched.summary().pairs, alone.summary().pairs, strict=True):
        for name, value in vars(other).items():
            if name not in ("certificate", "history"):
                assert getattr(own, name) == pytest.approx(value, abs=1e-9), name
        ((steps, gap),) = own.history
        assert steps > 0 and gap == own.certificate.relative_gap


def test_the_residuals_of_a_batched_pair_are_those_of_its_point(monkeypatch):
    rows, labels = classes((12, 15, 14))
    sound = batches.solve_strip

    def rough(*arguments):
        sound(*arguments)
        arguments[-1][:, :2] += 0.01

    monkeypatch.setattr(batches, "solve_strip", rough)
    model = SVM(kernel="rbf", gamma=0.3, tol=0.5).fit(rows, labels)
    kept = labels < 2
    beta = np.zeros(len(labels))
    beta[model.support_] = model.dual_coef_[0]
    problem = Problem(rows[kept], labels[kept], kernel="rbf", gamma=0.3)
    expected = certify(problem, Point(lam=np.abs(beta[kept]), b=model.intercept_[0])).residuals
    assert expected.complementarity > 1e-4
    assert vars(model.certificates_[0].residuals) == pytest.approx(vars(expected), abs=1e-12)


def test_a_pair_for_which_nu_is_infeasible_is_named():
    with pytest.raises(ValueError, match="nu is infeasible"):
        NuSVC(nu=0.5).fit(*classes((30, 30, 4)))


def test_more_pairs_than_the_time_limit_could_store_are_refused():
    labels = np.arange(10_000) // 2
    with pytest.raises(ValueError, match=r"12,497,500 binary problems.*time_limit"):
        SVM(kernel="rbf", time_limit=1).fit(labels[:, None] + 0.0, labels)


@pytest.mark.slow
@settings(max_examples=10)
@given(
    sizes=st.lists(st.integers(1, 12), min_size=7, max_size=9),
    kernel=st.sampled_from(["linear", "rbf"]),
    C=st.sampled_from([1e-4, 1.0, 1e5]),
    offset=st.sampled_from([0.0, 1e4]),
    storage=st.sampled_from([np.asarray, sp.csr_array]),
)
def test_every_bound_of_a_batch_holds(sizes, kernel, C, offset, storage):
    rows, labels = classes(sizes)
    rows = storage(rows + offset)
    assert_within_the_second_judges_bounds(SVM(C=C, kernel=kernel).fit(rows, labels), rows, labels)


def test_scores_agree_with_libsvm_when_strips_are_short_and_a_class_is_too_large(monkeypatch):
    monkeypatch.setattr("svmqp._kernels.pairs._STRIP_ENTRIES", 100)
    monkeypatch.setattr("svmqp._costs.LARGEST_BATCHED_CLASS", 20)
    solved_alone = calls_of(monkeypatch, subproblems, "run_routes")
    shape = {"kernel": "rbf", "C": 10, "decision_function_shape": "ovo"}
    ours, theirs = SVM(**shape).fit(X, y), SVC(**shape, tol=1e-9).fit(X, y)
    assert len(solved_alone) == 7
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-4)


def test_a_wrong_answer_from_the_batch_is_not_believed(monkeypatch):
    sound = batches.solve_strip

    def too_greedy(own, strip, i, low, high, costs, *rest):
        sound(own, strip, i, low, high, 2 * costs, *rest)

    monkeypatch.setattr(batches, "solve_strip", too_greedy)
    assert_within_the_second_judges_bounds(SVM(kernel="rbf").fit(X, y), X, y)


def test_a_batched_model_survives_a_file_and_a_pickle(tmp_path):
    model = SVM().fit(X, y)
    save(model, tmp_path / "model")
    for again in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert again.certificates_ == model.certificates_
        assert str(again.summary()) == str(model.summary())


@pytest.mark.parametrize(
    "model", [SVM(), SVM("squared_sum", kernel="rbf"), NuSVC(nu=0.05)], ids=str
)
def test_pairs_that_the_time_limit_leaves_are_not_started_and_prove_nothing(
    model, monkeypatch, tmp_path
):
    solved_alone = calls_of(monkeypatch, subproblems, "run_routes")
    with pytest.warns(UncertifiedWarning, match="time_limit ran out before 28 of the 28"):
        model.set_params(time_limit=1e-9).fit(X, y)
    assert not solved_alone and model.certificate_.relative_gap == np.inf
    assert "0 of 28" in str(model.summary())
    save(model, tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize("band_rows", [1, 9, 30, 1000])
def test_bands_of_small_classes_hold_the_blocks_of_the_kernel(band_rows, monkeypatch):
    monkeypatch.setattr("svmqp._kernels.pairs._BAND_ROWS", band_rows)
    starts = np.cumsum([0, 3, 0, 12, 5, 1, 20, 0])
    X = np.random.default_rng(0).normal(size=(starts[-1], 4))
    blocks, K = ClassBlocks(LinearKernel().gram(X, balanced=False), starts), X @ X.T
    assert (blocks.kept is None) == (band_rows == 1)
    for first, low, high in blocks.strips():
        expected = K[starts[first] : starts[first + 1], starts[low] : starts[high]]
        assert blocks.strip(first, low, high) == pytest.approx(expected)
    own = [K[top:end, top:end].ravel() for top, end in itertools.pairwise(starts)]
    assert blocks.own[0] == pytest.approx(np.concatenate(own))
