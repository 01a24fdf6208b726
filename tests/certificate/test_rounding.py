"""Inputs on which roundings pile up, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import SVM, General, Point, Problem, UncertifiedWarning, certify, solve
from svmqp._certificate.certificate import relative_gap
from svmqp._kernels.linear import LinearGram
from svmqp._kernels.predict import kernel_sums, scores
from svmqp._kernels.registry import KERNELS
from tests.cases import csr, exact_gram, needs_long_double
from tests.reference import blobs

may_warn = pytest.mark.filterwarnings("ignore::svmqp.UncertifiedWarning")


@may_warn
@pytest.mark.parametrize("seed", range(2))
def test_many_copies_of_far_rows_do_not_lift_the_lower_bound_past_a_model(seed):
    U, t, C, copies = (
        np.random.default_rng(seed).normal(size=(10, 2)),
        np.repeat([-1, 1], 5),
        1e-4,
        3000,
    )
    U[:, 0] += 0.4 * t
    U[1:9] += 1e6
    best = solve(Problem(U, t, C=C, sample_weight=np.full(10, copies)), tol=1e-13)
    w, b = [Fraction(v) for v in best.w], Fraction(best.b)
    scores = [w[0] * Fraction(u) + w[1] * Fraction(v) - b for u, v in U]
    slack = sum(max(0, 1 - int(label) * score) for label, score in zip(t, scores, strict=True))
    objective = (w[0] ** 2 + w[1] ** 2) / 2 + Fraction(C) * copies * slack
    problem = Problem(np.repeat(U, copies, 0), np.repeat(t, copies), C=C)
    spread = Point(w=best.w, lam=np.repeat(best.lam / copies, copies))
    for proof in (certify(problem, spread), solve(problem).certificate):
        assert objective * (1 - 1e-5) <= Fraction(proof.dual) <= objective


@may_warn
@pytest.mark.parametrize("offset", [1e6, 1e10, 1e14])
@pytest.mark.parametrize("sigma", [1, 2, 1e4])
def test_primal_is_not_below_the_objective_of_the_scores_that_predict(offset, sigma):
    X, y = blobs(30, distance=3 if sigma > 2 else 1)
    model = SVM(General(sigma=sigma)).fit(X + offset, y)
    xi = np.maximum(1 - y * model.decision_function(X + offset).astype(np.longdouble), 0)
    assert model.coef_[0] @ model.coef_[0] / 2 + (xi**sigma).sum() <= model.certificate_.primal


@may_warn
@pytest.mark.parametrize("offset", [0, 1e6, 1e11])
def test_a_hard_margin_is_met_by_the_scores_that_predict_at_no_more_than_primal(offset):
    X, y = blobs(30, distance=8)
    model = SVM("hard").fit(X + offset, y)
    assert (y * model.decision_function(X + offset)).min() >= 1
    assert sum(Fraction(v) ** 2 for v in model.coef_[0]) / 2 <= model.certificate_.primal


@pytest.mark.parametrize("width", [5, 30_000])
def test_a_rows_score_does_not_depend_on_the_other_rows(width):
    X, y = blobs(200, 2)
    words = sp.random_array((200, width), density=3 / width, rng=0)
    rows = sp.hstack([sp.csr_array(X + 3), words]).tocsr()
    coded = sp.hstack([sp.csr_array(np.full((200, 2), 999999999.0)), words])
    model = SVM(kernel="rbf", gamma=0.5).fit(rows, y)
    alone = [model.decision_function(rows[[row]])[0] for row in range(10)]
    among = model.decision_function(sp.vstack([rows[:10], *[coded] * 6]).tocsr())[:10]
    assert among == pytest.approx(alone, rel=0, abs=1e-13)


@needs_long_double
@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32 - 1),
    name=st.sampled_from(["rbf", "poly"]),
    offset=st.sampled_from([0.0, 30.0, 1e7]),
    storage=st.sampled_from([np.asarray, csr]),
    copies=st.sampled_from([1, 60]),
)
def test_predicted_scores_are_within_their_stated_error(seed, name, offset, storage, copies):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(10, 6)) * (rng.random((10, 6)) < 0.6)
    X[::2, 0] += offset
    X, beta = np.repeat(X, copies, 0), np.repeat(rng.normal(size=10), copies)
    kernel = KERNELS[name](0.3, 3, 1.0)
    matrix = Problem(storage(X), np.arange(len(X)) % 2, kernel=kernel).gram
    exact = (exact_gram(X, name, 0.3, 3, 1.0) * beta).sum(axis=1)
    reference_error = 1e-18 * np.abs(beta) @ matrix.lengths * matrix.lengths
    for precision in (0, 1):
        found = scores(kernel, matrix.X, matrix.X, beta, 0.0, precision)
        stated = matrix.prediction_error(matrix.expand(beta), precision) + 2e-16 * np.abs(found)
        assert (np.abs(found - exact) <= stated + reference_error).all()
    sums, stated = kernel_sums(kernel, matrix.X, matrix.X, beta, 1, bounded=True)
    assert (np.abs(sums - exact) <= stated + reference_error).all()


@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**32 - 1),
    offset=st.sampled_from([0.0, 1e7]),
    storage=st.sampled_from([np.asarray, csr]),
    copies=st.sampled_from([1, 3000]),
)
def test_w_is_within_its_stated_error_in_rare_and_full_columns(seed, offset, storage, copies):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8, 5)) * (rng.random((8, 5)) < [1, 1, 0.5, 0.2, 0.1])
    X[:, 0] += offset
    beta = rng.normal(size=8) * (rng.random(8) < 0.8)
    matrix = LinearGram(storage(np.repeat(X, copies, 0)))
    rational = np.vectorize(Fraction, otypes=[object])
    exact = copies * rational(beta) @ (rational(X) - rational(matrix.centre))
    for precision in (0, 1):
        w, stated = matrix.bounded_combination(np.repeat(beta, copies), precision)
        assert (np.abs(rational(w) - exact) <= rational(stated)).all()


def test_crossed_bounds_and_a_scale_of_zero_are_no_gap():
    problem = Problem(*blobs())
    assert relative_gap(problem, 1.0, 1.0 + 1e-15) == np.inf
    assert relative_gap(problem, 0.0, -1e-20) == np.inf
    assert relative_gap(problem, 0.0, 0.0) == 0


def test_a_negative_optimum_is_measured_against_the_larger_bound():
    problem = Problem(blobs()[0], task="one_class", nu=0.5, kernel="rbf")
    assert relative_gap(problem, -3.0, -4.0) == 0.25


def test_an_unfinished_hard_margin_keeps_its_best_model_and_names_the_limit():
    X, y = blobs(1500, 6, distance=2)
    model = SVM("hard", kernel="rbf", solver="smo", solver_options={"max_iter": 2})
    with pytest.warns(UncertifiedWarning, match="limit of iterations.*No separating model"):
        model.fit(X, y)
    assert len(model.support_) and model.score(X, y) > 0.6


@pytest.mark.parametrize(
    "settings",
    [
        {"task": "regression", "epsilon": 0, "penalty": "squared_sum"},
        {"C": 1e-100, "sample_weight": 1e-250},
    ],
)
def test_an_objective_that_underflows_does_not_certify_the_empty_model(settings):
    problem = Problem([[-1.0], [1.0]], [-1e-170, 1e-170], **settings)
    certificate = certify(problem, Point(w=[0.0]))
    assert certificate.primal > 0
    assert certificate.relative_gap == 1
