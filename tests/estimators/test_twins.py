"""The five classes that have a twin in scikit-learn, held to that twin."""

import inspect
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.feature_selection import SelectFromModel

import svmqp
from svmqp import SVC, SVR, InputError, NuSVC, NuSVR, OneClassSVM, UncertifiedWarning
from svmqp._kernels.kernel import dense
from tests.reference import blobs, gram

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 45, 3)) + 1
TARGETS = X @ [1, -0.7, 0.4] + 0.2 * np.sin(2 * X[:, 0]) + 0.2 * RANDOM.normal(size=len(X))
CLASSES = np.array(["b", "c", "a"])[np.argsort(np.argsort(TARGETS)) // 15]
WEIGHTS = RANDOM.uniform(0.5, 2, len(X))


def labels_for(name):
    return CLASSES if name.endswith("SVC") else TARGETS


def twins(name, rows=X, weights=None, y=None, **shared):
    y = labels_for(name) if y is None else y
    ours = getattr(svmqp, name)(**shared).fit(rows, y, weights)
    return ours, getattr(svm, name)(tol=1e-7, max_iter=10**6, **shared).fit(rows, y, weights)


def scores(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize("name", NAMES)
def test_the_arguments_and_defaults_are_the_same_but_for_tol(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (svmqp, svm))
    extra = {"SVC": {"penalty"}, "SVR": {"penalty", "constraints", "quantile", "l1_ratio"}}
    own = {"solver", "form", "time_limit", "warm_start"} | extra.get(name, set())
    assert ours.keys() == theirs.keys() | own
    differing = {key for key in theirs if ours[key].default != theirs[key].default}
    assert differing - {"probability"} == {"tol"}  # Its default changed in scikit-learn 1.9.


@pytest.mark.slow
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("name", NAMES)
def test_the_fitted_attributes_and_the_scores_are_the_same(name, kernel, weights):
    ours, theirs = twins(name, weights=weights, kernel=kernel, degree=2, coef0=0.5)
    assert ours.certificate_.relative_gap <= 1e-6
    fitted = [key for key in vars(theirs) if key.endswith("_") and not key.startswith("_")]
    for key in {*fitted, "n_support_", *["coef_"] * (kernel == "linear")} - {"probA_", "probB_"}:
        mine, wanted = getattr(ours, key), getattr(theirs, key)
        assert (type(mine), np.shape(mine)) == (type(wanted), np.shape(wanted)), key
        if key != "n_iter_":
            exact = np.asarray(wanted).dtype.kind != "f"
            assert np.array_equal(mine, wanted) if exact else np.allclose(mine, wanted, 1e-3, 2e-3)
    np.testing.assert_allclose(scores(ours, NEW), scores(theirs, NEW), rtol=1e-3, atol=1e-3)
    assert ours.predict(NEW).dtype == theirs.predict(NEW).dtype


@settings(max_examples=15)
@given(name=st.sampled_from(NAMES), seed=st.integers(0, 1000), nu=st.floats(0.4, 0.9))
def test_the_scores_are_those_of_libsvm(name, seed, nu):
    rows, y = blobs(30, distance=1, seed=seed)
    shared = {"C": 4 * nu} if name in ("SVC", "SVR") else {"nu": nu}
    ours, theirs = twins(name, rows, y=y if name.endswith("SVC") else y + rows[:, 0], **shared)
    difference = scores(ours, rows) - scores(theirs, rows)
    low, high = ours.summary().pairs[0].b_interval
    assert np.ptp(difference) < 2e-3
    assert high - low > 1e-6 or np.abs(difference).max() < 2e-3


@pytest.mark.parametrize("name", NAMES)
def test_sparse_rows_give_sparse_coefficients_and_the_same_model(name):
    ours, theirs = twins(name, sp.csr_array(X), kernel="linear")
    for key in ("dual_coef_", "coef_", "support_vectors_"):
        assert sp.issparse(getattr(ours, key))
        np.testing.assert_allclose(
            dense(getattr(ours, key)), dense(getattr(theirs, key)), atol=2e-3
        )
    np.testing.assert_allclose(scores(ours, NEW), scores(theirs, NEW), atol=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_kernel_may_be_named_precomputed_or_on_objects(name):
    make, y = getattr(svmqp, name), labels_for(name)
    rows = {f"row {number}": row for number, row in enumerate([*X, *NEW])}

    def on_names(A, B):
        assert isinstance(A, list) and isinstance(B, list)
        return gram([rows[a] for a in A], [rows[b] for b in B], "rbf", gamma=0.3)

    train, test = list(rows)[: len(X)], list(rows)[len(X) :]
    wanted = scores(make(gamma=0.3).fit(X, y), NEW)
    stored = make(kernel="precomputed").fit(on_names(train, train), y)
    np.testing.assert_allclose(scores(stored, on_names(test, train)), wanted, atol=1e-5)
    np.testing.assert_allclose(scores(make(kernel=on_names).fit(train, y), test), wanted, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_owns_what_it_predicts_from(name):
    rows, y = X.copy(), labels_for(name).copy()
    model = getattr(svmqp, name)().fit(rows, y)
    before = model.predict(NEW)
    rows[:], y[:] = 0, y[0]
    assert np.array_equal(model.predict(NEW), before)


def test_balanced_weights_and_gamma_ignore_the_sample_weights():
    ours, theirs = twins("SVC", X[:40], WEIGHTS[:40], CLASSES[:40], class_weight="balanced")
    assert ours.class_weight_ == pytest.approx(theirs.class_weight_)
    assert ours._gamma == ours.kernel_.gamma == pytest.approx(1 / 3 / X[:40].var())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(C=np.inf, penalty="none"), "penalty must be"),
        (NuSVR(C=np.inf), r"finite number, not inf\.$"),
        (SVR(shrinking="no"), "shrinking must be"),
        (SVR(max_iter=-2), "max_iter must be"),
        (SVR(epsilon=-1), "cannot be negative"),
    ],
)
def test_settings_that_cannot_work(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, TARGETS > 1)


def test_ties_cannot_be_broken_between_pairs():
    model = SVC(break_ties=True, decision_function_shape="ovo").fit(X, CLASSES)
    with pytest.raises(InputError, match="break_ties must be False"):
        model.predict(X)


def test_feature_selection_does_not_take_the_penalty_for_one_on_w():
    kept = [SelectFromModel(m).fit(X, CLASSES).get_support() for m in twins("SVC", kernel="linear")]
    assert kept[0].tolist() == kept[1].tolist() != [True] * 3


def test_an_infinite_C_is_the_hard_margin():
    assert SVC(C=np.inf, kernel="linear").fit([[0], [1e-3]], [0, 1]).coef_ == pytest.approx(2000)
    with pytest.raises(svmqp.NotSeparableError):
        SVC(C=np.inf, kernel="linear").fit([[0], [1], [2]], [0, 1, 0])
    tube = SVR(C=np.inf, kernel="linear", epsilon=1).fit([[0], [1e-2]], [0, 4])
    assert tube.coef_ == pytest.approx(200, rel=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_max_iter_stops_the_solver_and_warns(name):
    rows, y = blobs(100, distance=1)
    with pytest.warns(UncertifiedWarning, match="limit of iterations"):
        model = getattr(svmqp, name)(max_iter=1, solver="interior").fit(rows, y)
    assert (model.fit_status_, np.max(model.n_iter_)) == (1, 1)
    assert np.isfinite(scores(model, rows)).all()


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["osqp", "scs"])
def test_max_iter_reaches_a_solver_under_its_own_name(solver):
    with pytest.warns(UncertifiedWarning):
        assert SVC(max_iter=1, solver=solver).fit(*blobs(100, distance=1)).n_iter_ == [1]


@pytest.mark.parametrize("name", NAMES)
def test_the_summary_names_the_model(name):
    model = getattr(svmqp, name)().fit(X, TARGETS > 1)
    text = repr(model.summary())
    title = {"SVC": "l1, C = 1", "SVR": "SVR, l1, ε = 0.1, C = 1", "NuSVC": "ν-SVC, ν = 0.5, k"}
    title |= {"NuSVR": "ν-SVR, ν = 0.5, C = 1", "OneClassSVM": "one-class, ν = 0.5, k"}
    assert title[name] in text and f"{len(model.support_)} of 45 rows" in text
    assert ("misclassified" in text) == ("classes" in text) == is_classifier(model)
    assert f"{-model.intercept_[0]:.6g}" in text


def test_negative_optima_solved_by_hand():
    # On x = ∓1 with ν = ½, Σλ = 1 gives w = ρ = 1, and the objective is ½ − 1.
    classifier = NuSVC(kernel="linear").fit([[-1.0], [1.0]], [0, 1])
    assert (classifier.rho_, classifier.delta_) == pytest.approx((1, 1))
    # Of x = 2 and 3, all of λ = 1 goes to the nearer, so w = 2 and the objective is −2.
    detector = OneClassSVM(kernel="linear").fit([[2.0], [3.0]])
    for model, optimum in ((classifier, -0.5), (detector, -2.0)):
        proof = model.certificate_
        assert proof.dual <= optimum <= proof.primal < optimum * (1 - 1e-6)
        assert 0 <= proof.relative_gap <= 1e-6


def test_nu_forms_equal_the_plain_ones_at_what_they_find():
    y = TARGETS > 1
    classifier, regressor = NuSVC().fit(X, y), NuSVR().fit(X, TARGETS)
    plain = SVC(C=classifier.delta_[0]).fit(X, y), SVR(epsilon=regressor.epsilon_).fit(X, TARGETS)
    for model, same in zip((classifier, regressor), plain, strict=True):
        np.testing.assert_allclose(scores(model, NEW), scores(same, NEW), atol=1e-4)


@pytest.mark.parametrize("nu", [0.05, 0.2, 0.5])
def test_at_most_nu_of_the_rows_are_outliers_however_they_are_passed(nu):
    model = OneClassSVM(nu=nu).fit(X)
    labels = model.predict(X)
    assert (labels < 0).mean() <= nu <= len(model.support_) / len(X)
    assert [model.predict([row]).item() for row in X] == labels.tolist()


@pytest.mark.slow
def test_a_nu_that_cannot_work_is_named():
    rows, y = blobs(40, distance=0)
    with pytest.raises(InputError, match=r"infeasible.*at most 0\.2"):
        NuSVC(nu=0.3).fit(rows, np.arange(40) < 4)
    with pytest.raises(InputError, match=r"Classes 0 and 2: .*infeasible"):
        NuSVC(nu=0.3).fit(rows, np.repeat([0, 1, 2], [19, 19, 2]))
    with pytest.raises(InputError, match="too small"):
        NuSVC(nu=0.05, kernel="linear").fit(rows, y)
    for make in (NuSVC, NuSVR, OneClassSVM):
        for nu in (0, 1.5, None, "half"):
            with pytest.raises(InputError, match="nu"):
                make(nu=nu).fit(rows, y)


@pytest.mark.parametrize("penalty", ["hinge", "squared_sum", "squared_hinge", "hard"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_targets_that_all_fit_in_the_tube_give_a_constant(kernel, penalty):
    model = SVR(kernel=kernel, penalty=penalty, epsilon=100).fit(X, TARGETS)
    assert (model.certificate_.primal, model.certificate_.relative_gap) == (0, 0)
    assert model.predict(NEW) == pytest.approx((TARGETS.min() + TARGETS.max()) / 2)
    assert model.dual_coef_.shape == (1, 0)
    assert "every target fits inside the tube" in repr(model.summary())


@pytest.mark.parametrize(
    ("penalty", "cost"),
    [
        ("squared_hinge", lambda xi: xi @ xi),
        ("squared_sum", lambda xi: xi.sum() ** 2 / 2),
        (svmqp.General(sigma=1.5), lambda xi: (xi**1.5).sum()),
        (svmqp.TopK(5), lambda xi: np.sort(xi)[-5:].sum()),
        (svmqp.Convex(lambda xi: cp.sum(xi) + cp.sum_squares(xi)), lambda xi: xi.sum() + xi @ xi),
    ],
)
def test_regression_takes_every_penalty(penalty, cost):
    model = SVR(kernel="linear", penalty=penalty, C=0.5, epsilon=0.2).fit(X, TARGETS)
    xi = np.maximum(np.abs(model.predict(X) - TARGETS) - 0.2, 0)
    objective = (model.coef_**2).sum() / 2 + 0.5 * cost(xi)
    assert model.certificate_.dual <= objective <= model.certificate_.primal
    assert model.certificate_.relative_gap <= 1e-6


@pytest.mark.parametrize("count", [2, 3])
def test_a_sparse_row_scores_alone_as_it_does_among_others(count):
    rows = sp.random_array((60, 40), density=0.2, format="csr", rng=0)
    model = SVC(decision_function_shape="ovo").fit(rows, np.arange(60) % count)
    alone = np.concatenate([model.decision_function(rows[[k]]) for k in range(10)])
    np.testing.assert_allclose(alone, model.decision_function(rows)[:10], atol=1e-14)


@pytest.mark.slow
def test_predicting_imports_no_compiler(tmp_path):
    for count in (2, 3):
        svmqp.save(SVC().fit(X, np.arange(len(X)) % count), tmp_path / f"{count}")
    code = "import svmqp, sys; [svmqp.load(n).predict([[1, 2, 3]]) for n in sys.argv[1:]]; "
    paths = map(str, tmp_path.iterdir())
    command = [sys.executable, "-c", f"{code}sys.exit('numba' in sys.modules)", *paths]
    subprocess.run(command, check=True)
