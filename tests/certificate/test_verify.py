"""The second judge, against closed forms, plain fractions and the fast certificate."""

import copy
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from flint import arb, ctx, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmqp
from svmqp import SVM, General, InputError, Power, Problem, solve, verify
from svmqp._audit.claims import solution_claim
from svmqp._kernels.monomials import Monomials
from svmqp._kernels.rbf import RbfGram
from svmqp._verify import products
from svmqp._verify.bounds import enclose
from tests.cases import BUILT_IN, scattered
from tests.reference import PENALTIES, blobs, blobs_for, gram, objective

TWO = [[-1.0], [1.0]], [-1, 1]


def holds(certificate, result):
    return certificate.dual <= result.dual <= result.primal <= certificate.primal


@pytest.mark.parametrize(
    ("penalty", "C", "optimum"),
    [
        ("hard", 1, Fraction(1, 2)),
        ("l1", 0.25, Fraction(3, 8)),  # w = 2C
        ("squared_sum", 0.5, Fraction(1, 3)),  # w = 4C / (1 + 4C), and the optimum is w / 2
        ("squared_hinge", 1, Fraction(2, 5)),  # the same
    ],
)
def test_the_bounds_enclose_a_known_optimum(penalty, C, optimum):
    result = verify(solve(Problem(*TWO, penalty, C)))
    assert Fraction(result.dual) <= optimum <= Fraction(result.primal)
    assert result.relative_gap < 1e-12
    assert result.trusted == result.notes == ()


def test_the_bounds_are_the_nearest_floats_on_the_safe_side():
    w, lam = 0.1, 0.07
    solution = solve(Problem(*TWO, C=0.3))
    result = verify(replace(solution, w=np.array([w]), b=0.0, lam=np.array([lam, 0.2])))
    w, lam = Fraction(w), Fraction(lam)
    primal, dual = w * w / 2 + 2 * Fraction(0.3) * (1 - w), 2 * lam - 2 * lam * lam
    assert Fraction(math.nextafter(result.primal, 0)) < primal <= Fraction(result.primal)
    assert Fraction(result.dual) <= dual < Fraction(math.nextafter(result.dual, 1))
    assert 1 <= Fraction(result.relative_gap) / (1 - dual / primal) < 1 + 1e-15


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("name", BUILT_IN)
def test_it_agrees_with_the_certificate_and_with_plain_numpy(name, kernel):
    X, y = blobs_for(name, n=24)
    s, shape = np.linspace(0.5, 2, len(y)), {"gamma": 0.3, "degree": 3, "coef0": 1.0}
    solution = solve(Problem(X, y, PENALTIES[name][0], 0.7, kernel, sample_weight=s, **shape))
    result = verify(solution, X, y, s)
    assert holds(solution.certificate, result)
    scores = gram(X, X, kernel, **shape) @ solution.beta if solution.w is None else X @ solution.w
    norm = solution.beta @ scores if solution.w is None else solution.w @ solution.w
    expected = objective(name, 0.7, norm, y * (scores - solution.b), s)
    assert result.primal == pytest.approx(expected, rel=1e-11)


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(BUILT_IN), st.sampled_from(["linear", "rbf"]), st.integers(0, 999))
def test_no_point_however_wrong_gives_a_false_bound(name, kernel, seed):
    random, (X, y) = np.random.default_rng(seed), blobs_for(name, n=12)
    best = solve(Problem(X, y, PENALTIES[name][0], 2.0, kernel))

    def shaken(values):
        noise = 10 ** random.uniform(-3, 0.5) * random.normal(size=np.shape(values))
        return None if values is None else values + noise

    wrong = {key: shaken(getattr(best, key)) for key in ("w", "beta", "b", "lam", "delta")}
    result = verify(replace(best, **wrong))
    assert result.dual <= best.certificate.primal and result.primal >= best.certificate.dual
    assert result.relative_gap > 1e-9


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("filled", [1.0, 0.15])
def test_tiles_mirrors_and_sparse_rows_give_the_whole_product(monkeypatch, kernel, filled):
    monkeypatch.setattr(products, "TILE", 8)
    X, y = scattered(30, 12, filled)
    X[[3, 17]] = X[9]
    V = np.column_stack([y, X[:, 0]]) * (np.arange(30) % 4 > 0)[:, None]
    arguments = products.ExactKernel(kernel, 0.2, 5, 0.5), sp.csr_array(X) if filled < 1 else X
    with ctx.workprec(128):
        KV = products.kernel_times(*arguments, products.rationals(V), 1, lambda share: None)
        Xv = products.times(arguments[1], products.balls(X[0]))
    expected = gram(X, X, kernel, gamma=0.2, degree=5, coef0=0.5) @ V
    np.testing.assert_allclose(KV.astype(float), expected, rtol=1e-11, atol=1e-13)
    np.testing.assert_allclose(Xv.astype(float), X @ X[0], atol=1e-14)


@pytest.mark.parametrize("coef0", [0.0, 1.5])
def test_a_model_on_monomials_has_the_bounds_of_its_kernel_form(coef0):
    X, y = blobs(20)
    solution = solve(Problem(X, y, kernel="poly", gamma=0.3, coef0=coef0))
    w = (solution.beta @ Monomials(solution.problem.kernel, 3).of(X)).astype(float)
    explicit, implicit = verify(replace(solution, w=w)), verify(replace(solution, w=None))
    assert explicit.dual == implicit.dual
    assert explicit.primal == pytest.approx(implicit.primal, rel=1e-12)


@pytest.mark.slow
def test_two_processes_give_the_same_bounds(monkeypatch):
    claim = solution_claim(solve(Problem(*blobs(), kernel="rbf")))
    monkeypatch.setattr(products, "TILE", 16)
    alone = enclose(claim)
    monkeypatch.setattr(products, "PARALLEL_ENTRIES", 0)
    spread = enclose(claim, jobs=2)
    assert (spread.primal, spread.dual, spread.bits) == (alone.primal, alone.dual, alone.bits)


def test_the_precision_rises_until_an_offset_makes_no_difference():
    X, y = blobs()
    claim = solution_claim(solve(Problem((4 * X).round(), y, kernel="rbf")))
    before = ctx.prec
    near, far = enclose(claim), enclose(replace(claim, X=claim.X + 1e15))
    assert (far.primal, far.dual) == (near.primal, near.dual)
    assert far.bits > near.bits and ctx.prec == before


def test_a_ball_survives_the_way_between_processes():
    with ctx.workprec(200):
        ball = arb(fmpq(1, 3)).exp()
        assert products._unpack(products._pack([ball]))[0].contains(ball)


def test_a_huge_sigma_neither_overflows_nor_loses_digits():
    solution = solve(Problem(*TWO, General(Power(1), 1e4)))
    w = np.array([2.0**-11])
    exact = Fraction(w[0]) ** 2 / 2 + 2 * (1 - Fraction(w[0])) ** 10_000
    primal = verify(replace(solution, w=w, b=0.0)).primal
    assert Fraction(math.nextafter(primal, 0)) < exact <= Fraction(primal)
    assert verify(replace(solution, w=-np.ones(1))).primal == math.inf  # 2^10,000


def test_a_hard_margin_that_does_not_separate_has_no_upper_bound():
    result = verify(replace(solve(Problem(*TWO, "hard")), b=2.0))
    assert (result.primal, result.dual, result.relative_gap) == (math.inf, 0.5, math.inf)


def test_a_fault_in_the_fast_kernel_certifies_itself_and_is_caught(monkeypatch):
    X, y = blobs(60)
    assert verify(SVM(kernel="rbf").fit(X, y), X, y).relative_gap < 1e-6
    sound = RbfGram.__init__
    monkeypatch.setattr(
        RbfGram, "__init__", lambda self, X, k: sound(self, X, replace(k, gamma=1.01 * k.gamma))
    )
    model = SVM(kernel="rbf").fit(X, y)
    assert model.certificate_.relative_gap < 1e-6
    result = verify(model, X, y)
    assert result.relative_gap > 1e-4 and result.primal > model.certificate_.primal
    assert "certificate is false" in result.notes[0]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_many_weighted_classes_are_judged_pair_by_pair(tmp_path, kernel, container):
    X, y = container(blobs(45)[0]), np.resize(["a", "b", "c"], 45)
    s = np.resize([1.0, 0.0, 2.5, 0.3], 45)
    model = SVM("squared_sum", 0.2, kernel, class_weight="balanced").fit(X, y, s)
    result = verify(model, X, y, s)
    assert [pair.classes for pair in result.pairs] == [("a", "b"), ("a", "c"), ("b", "c")]
    for pair, certificate in zip(result.pairs, model.certificates_, strict=True):
        assert certificate.primal * (1 - 1e-9) <= pair.primal <= certificate.primal
    assert result.relative_gap == max(pair.relative_gap for pair in result.pairs) < 1e-6
    svmqp.save(model, tmp_path / "model")
    assert verify(svmqp.load(tmp_path / "model"), X, y, s) == result
    model.intercept_[1] += 0.1
    spoilt = verify(model, X, y, s)
    assert spoilt.classes == ("a", "c") and spoilt.relative_gap > 1e-4
    assert "worst pair    a vs c, of 3" in repr(spoilt)


def test_a_pipeline_is_judged_on_its_transformed_rows():
    X, y = blobs()
    pipeline = make_pipeline(StandardScaler(), SVM(kernel="rbf")).fit(100 * X, y)
    assert verify(pipeline, 100 * X, y).relative_gap < 1e-6


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kernel": lambda A, B: gram(A, B, "laplacian")}, ["values", "semidefinite"]),
        ({"kernel": "precomputed"}, ["semidefinite"]),
        ({"kernel": "poly", "degree": 1, "coef0": -1e-30}, ["coef0"]),
        pytest.param({"penalty": PENALTIES["own"][0]}, ["your F"], marks=pytest.mark.slow),
    ],
)
def test_it_says_what_it_took_on_trust(options, words):
    X, y = blobs(21)[0], np.resize([0, 1, 2], 21)
    X = gram(X, X, "rbf") if options.get("kernel") == "precomputed" else X
    result = verify(SVM(**options).fit(X, y), X, y)
    assert result.relative_gap < 1e-6
    assert all(word in text for word, text in zip(words, result.trusted, strict=True))


@pytest.mark.parametrize("fit", [SVM().fit, lambda X, y: solve(Problem(X, y))])
def test_other_data_is_refused(fit):
    X, y = blobs()
    model = fit(X, y)
    for data in [(X[:, :2], y), (X[:-2], y[:-2]), (X[::-1], y[::-1]), (X + 1e-9, y), (X, -y)]:
        with pytest.raises(InputError, match="not the model's training data"):
            verify(model, *data)


def test_forgotten_weights_are_pointed_out():
    X, y = blobs()
    result = verify(SVM().fit(X, y, np.full(40, 2.0)), X, y)
    assert result.relative_gap > 1e-4 and "the weights" in result.notes[0]


def test_what_cannot_be_judged_is_refused():
    X, y = blobs()
    fitted = SVM().fit(X, y)
    broken = copy.deepcopy(fitted)
    broken.intercept_[0] = np.nan
    for arguments, message in [
        ((SVM(), X, y), "not fitted"),
        ((make_pipeline(StandardScaler(), SVM()), X, y), "not fitted"),
        ((SVC().fit(X, y), X, y), "svmqp.audit"),
        ((None, X, y), "not NoneType"),
        ((fitted,), r"verify\(model, X, y\)"),
        ((broken, X, y), "NaN"),
        ((copy.copy(fitted).set_params(C=-1), X, y), "C must be"),
    ]:
        with pytest.raises(InputError, match=message):
            verify(*arguments)


def test_progress_is_shown_only_when_asked_or_on_a_terminal(capsys, monkeypatch):
    solution = solve(Problem(*blobs(), kernel="rbf"))
    monkeypatch.setattr("svmqp._audit.verify._QUIET_SECONDS", 0)
    verify(solution)
    assert capsys.readouterr().err == ""
    verify(solution, verbose=True)
    assert capsys.readouterr().err.endswith("100%\n")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    verify(solution)
    assert "100%" in capsys.readouterr().err


def test_threads_and_a_joblib_backend_change_nothing():
    X, y = blobs()
    model, precision = SVM(kernel="rbf").fit(X, y), ctx.prec
    alone = verify(model, X, y)
    with parallel_config("multiprocessing"):
        assert verify(model, X, y) == alone
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: verify(model, X, y), range(16))) == [alone] * 16
    assert ctx.prec == precision
