"""The intervals hold the optimum's scores, however loose the fit, or the model says why not."""

import pickle
import warnings
from dataclasses import replace
from fractions import Fraction
from itertools import product
from unittest import mock

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.base import clone

import svmqp
from svmqp import SVC, SVM, SVR, General, Huber, InputError, NuSVC, NuSVR, OneClassSVM, Point, TopK
from svmqp._certificate.certificate import prove_as_given
from svmqp._certificate.radii import radii_of
from svmqp._estimators.attributes import record_of
from svmqp._model.radii import Radii
from svmqp._model.score_bounds import ScoreBounds, are_final, score_bounds
from tests.cases import csr, exact_gram, needs_long_double
from tests.io.models.commands import SVM_TRAIN, VERSION_1, Shell

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(90, 3)) + 2, 1.5 * RANDOM.normal(size=(40, 3)) + 2
TARGETS = X[:, 0] - X[:, 1] + 0.5 * RANDOM.normal(size=90)
SIGNS = np.where(TARGETS > 0.3, 1, -1)
CLASSES = np.digitize(TARGETS, [-1, 0, 1])
WEIGHTS = RANDOM.uniform(0.5, 2, 90)


def loose_fit(model, y, tol, rows=X, **arguments):
    """The polish would make most of these fits exact, and so would the first choice of auto."""
    if tol >= 1e-2 and "solver" in model.get_params() and getattr(model, "penalty", "l1") == "l1":
        model = clone(model).set_params(solver="interior")
    unpolished = mock.patch("svmqp._driver.loop.polished", lambda proof, *rest: proof)
    with warnings.catch_warnings(action="ignore"), unpolished:
        return clone(model).set_params(tol=tol).fit(rows, y, **arguments)


def scores_of(model, rows=NEW):
    return getattr(model, "decision_function", model.predict)(rows)


def assert_inside(bounds, best, accuracy):
    """``accuracy`` is that of the reference."""
    low, high = bounds
    assert low.shape == high.shape == best.shape
    assert (low <= best + accuracy).all()
    assert (best - accuracy <= high).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (SVC, SIGNS),
        (SVC, CLASSES),
        (NuSVC, SIGNS),
        (NuSVC, CLASSES),
        (SVR, TARGETS),
        (NuSVR, TARGETS),
        (OneClassSVM, SIGNS),
    ],
)
def test_libsvms_optimum_is_inside(kind, y, kernel):
    arguments = {"kernel": kernel, "gamma": 0.2, "degree": 2, "coef0": 1.0}
    if y is CLASSES:
        arguments["decision_function_shape"] = "ovo"
    best = scores_of(getattr(svm, kind.__name__)(**arguments, tol=1e-10).fit(X, y))
    size = np.abs(best).max()
    for tol in (0.1, 1e-3, 1e-10):
        model = loose_fit(kind(**arguments), y, tol)
        low, high = model.score_bounds(NEW)
        assert_inside((low, high), best, 1e-4 * size)  # LIBSVM holds K in float32.
        assert_inside((low, high), scores_of(model), 0)
    # A pair with no free support vector has a whole interval of best intercepts.
    assert np.median(high - low) < 0.02 * size


def plain_optimum(cost, y=SIGNS, intercept=True, least_w=None):
    """The linear model that minimises ½‖w‖² + cost(slacks), on the new rows."""
    w, b = cp.Variable(3), cp.Variable()
    constraints = [] if intercept else [b == 0]
    if least_w is not None:
        constraints.append(w >= least_w)
    if y is TARGETS:
        slacks = cp.hstack([cp.pos(y - X @ w + b - 0.1), cp.pos(X @ w - b - y - 0.1)])
    else:
        slacks = cp.pos(1 - cp.multiply(y, X @ w - b))
    objective = cp.Minimize(cp.sum_squares(w) / 2 + cost(slacks))
    cp.Problem(objective, constraints).solve("CLARABEL", tol_gap_rel=1e-11, tol_gap_abs=1e-11)
    return NEW @ w.value - b.value


OTHER_MODELS = {
    "squared sum": (SVM("squared_sum", C=0.1), lambda xi: 0.05 * cp.square(WEIGHTS @ xi), {}),
    "squared hinge": (SVM("squared_hinge"), lambda xi: WEIGHTS @ cp.square(xi), {}),
    "curved F and sigma": (
        SVM(General(svmqp.Power(2), 1.5), C=0.1),
        lambda xi: 0.05 * cp.square(WEIGHTS @ xi**1.5),
        {},
    ),
    "no intercept": (SVM(fit_intercept=False), lambda xi: WEIGHTS @ xi, {"intercept": False}),
    "constraints": (SVM(constraints=Bounds(0, np.inf)), lambda xi: WEIGHTS @ xi, {"least_w": 0}),
    "Huber's loss": (
        SVM(General(loss=Huber(0.5))),
        lambda xi: WEIGHTS @ cp.huber(xi, 0.5) / 2,
        {},
    ),
    "a loss with a flat start": (
        SVM(General(loss=lambda xi: cp.pos(xi - 0.3))),
        lambda xi: WEIGHTS @ cp.pos(xi - 0.3),
        {},
    ),
    "quantile": (
        SVR(kernel="linear", quantile=0.8),
        lambda xi: np.append(1.6 * WEIGHTS, 0.4 * WEIGHTS) @ xi,
        {"y": TARGETS},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHER_MODELS)
def test_the_optimum_of_a_plain_program_is_inside(name):
    model, cost, statement = OTHER_MODELS[name]
    best = plain_optimum(cost, **statement)
    for tol in (0.1, 1e-9):
        fitted = loose_fit(model, statement.get("y", SIGNS), tol, sample_weight=WEIGHTS)
        low, high = fitted.score_bounds(NEW)
        assert_inside((low, high), best, 1e-5)
    assert (high - low).max() < 0.02


@pytest.mark.parametrize(
    ("name", "y"), [("LinearSVC", SIGNS), ("LinearSVC", CLASSES), ("LinearSVR", TARGETS)]
)
def test_liblinears_optimum_is_inside(name, y, tmp_path):
    arguments = {"intercept_scaling": 3.0, "max_iter": 10**6}
    best = scores_of(getattr(svm, name)(**arguments, tol=1e-10).fit(X, y))
    for tol in (0.1, 1e-10):
        model = loose_fit(getattr(svmqp, name)(**arguments), y, tol)
        low, high = model.score_bounds(NEW)
        assert_inside((low, high), best, 1e-6)
    assert (high - low).max() < 0.01
    svmqp.save(model, tmp_path / "model")
    assert np.array_equal(svmqp.load(tmp_path / "model").score_bounds(NEW), (low, high))


def test_each_class_against_the_rest_is_bounded():
    model = loose_fit(SVM(multi_class="ovr"), CLASSES, 1e-2)
    each = [svm.SVC(kernel="linear", tol=1e-10).fit(X, own == CLASSES) for own in range(4)]
    assert_inside(model.score_bounds(NEW), np.column_stack(list(map(scores_of, each))), 1e-4)


def test_the_hard_margin_of_two_points():
    model = SVM("hard").fit([[1.0], [5.0]], [0, 1])
    low, high = model.score_bounds([[0.0], [3.0], [4.0]])
    assert_inside((low, high), np.array([-1.5, 0.0, 0.5]), 0)
    assert (high - low).max() < 1e-5


def test_every_intercept_of_a_flat_piece_is_inside():
    """At this C both rows have slack, so w = 0.2, and any b from −0.8 to 0.8 is as good."""
    low, high = SVM(C=0.1).fit([[-1.0], [1.0]], [0, 1]).score_bounds([[0.0]])
    assert -0.801 < low[0] <= -0.8
    assert 0.8 <= high[0] < 0.801


def test_an_offset_that_nothing_limits_has_no_bound():
    """With ν = 1 every row is outside, and any larger ρ is as good."""
    low, _ = OneClassSVM(nu=1.0).fit(X).score_bounds(NEW)
    assert (low == -np.inf).all()


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32 - 1),
    statement=st.sampled_from(
        [
            {},
            {"penalty": "squared_hinge"},
            {"penalty": "squared_sum"},
            {"penalty": "hard"},
            {"nu": 0.5},
            {"nu": 0.5, "task": "one_class"},
            {"nu": 0.5, "task": "regression"},
            {"task": "regression"},
        ]
    ),
    noise=st.sampled_from([1e-6, 1e-3, 0.03]),
)
def test_the_radii_reach_the_optimum_from_any_point(seed, statement, noise):
    """A solver's errors are tame. These points are wrong in any direction, and rows are long."""
    random = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], 14)
    rows = random.normal(size=(14, 2)) * np.exp(random.normal(size=(14, 1))) + [0, 3]
    rows[:, 0] = y * (np.abs(rows[:, 0]) + 0.1) + y * (statement.get("penalty") != "hard") * -0.3
    problem = svmqp.Problem(rows, y, sample_weight=random.uniform(1, 2, 14), **statement)
    with warnings.catch_warnings(action="ignore"):
        best = svmqp.solve(problem, tol=1e-12)
    dw, (db, drho) = noise * random.normal(size=(2, 2))
    rho = None if best.rho is None else best.rho + drho
    point = Point(w=best.w + dw, b=best.b + db, rho=rho, lam=best.lam, delta=best.delta)
    centre = rows.mean(axis=0)
    radius, offset = radii_of(prove_as_given(problem, point), np.linalg.norm(rows - centre, axis=1))
    assert np.linalg.norm(dw) <= radius
    assert abs(db - dw @ centre) <= offset
    assert rho is None or abs(drho) <= offset
    assert noise > 1e-6 or offset < np.inf


@needs_long_double
@pytest.mark.parametrize("storage", [np.asarray, csr])
@pytest.mark.parametrize("precision", [0, 1])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_rounding_of_prediction_is_counted(kernel, precision, storage):
    """With radii of zero, the rounding is all that is left. Rows far from zero make it large."""
    model = record_of(SVC(kernel=kernel, gamma=0.3, coef0=1.0).fit(X, SIGNS))
    vectors, rows = model.vectors + 1e4, NEW + 1e4
    model = replace(
        model,
        vectors=storage(vectors),
        coef=model.coef if kernel == "linear" else None,
        precision=np.array([precision]),
        radii=Radii(weights=np.zeros(1), offset=np.zeros(1)),
    )
    if kernel == "linear":
        exact = np.vectorize(Fraction)(rows) @ np.vectorize(Fraction)(model.coef[0])
        exact += Fraction(model.intercept[0])
    else:
        K = exact_gram(np.vstack([rows, vectors]), kernel, 0.3, 3, 1.0)[: len(rows), len(rows) :]
        exact = K @ model.dual_coef[0] + model.intercept[0]
    low, high = score_bounds(model, storage(rows)).of_decisions(model)
    assert (model.scores(storage(rows))[:, 0] != exact).any()
    assert (low <= exact).all()
    assert (exact <= high).all()
    assert (high - low < 1e-3 * np.abs(exact).max()).all()


@pytest.mark.parametrize("storage", [np.asarray, csr])
def test_a_shift_of_the_rows_does_not_widen_a_linear_models_bounds(storage):
    near = loose_fit(SVM(), SIGNS, 1e-9)
    far = loose_fit(SVM(), SIGNS, 1e-9, storage(X + 1000))
    low, high = far.score_bounds(storage(NEW + 1000))
    assert_inside((low, high), scores_of(near), 1e-6)
    assert (high - low).max() < 0.01


def test_a_function_gives_the_bounds_of_its_named_kernel():
    model = loose_fit(SVC(kernel=lambda A, B: (A @ B.T + 1) ** 2), SIGNS, 1e-2)
    best = svm.SVC(kernel="poly", gamma=1, degree=2, coef0=1, tol=1e-10).fit(X, SIGNS)
    assert_inside(model.score_bounds(NEW), scores_of(best), 1e-3)


@pytest.mark.parametrize(
    ("model", "y"), [(SVC(kernel="linear"), CLASSES), (NuSVC(), SIGNS), (SVR(), TARGETS)]
)
def test_files_and_pickles_give_the_same_bounds(model, y, tmp_path):
    model = loose_fit(model, y, 1e-3)
    svmqp.save(model, tmp_path / "model")
    for restored in svmqp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(restored.score_bounds(NEW), model.score_bounds(NEW))


@pytest.mark.parametrize("path", [VERSION_1 / "table.svmqp", SVM_TRAIN / "rbf.model"])
def test_an_older_or_a_foreign_file_says_what_it_lacks(path, tmp_path):
    message = Shell(tmp_path).refusal(f"predict {path} {VERSION_1 / 'table.csv'} --bounds")
    assert "earlier release. Fit it again" in message


@pytest.mark.parametrize(
    ("y", "flags", "problems"),
    [(SIGNS, "--kernel rbf", 1), (CLASSES, "", 6), (CLASSES, "--multi-class ovr", 4)],
)
def test_the_command_writes_the_bounds_and_counts_open_labels(y, flags, problems, tmp_path):
    shell = Shell(tmp_path)
    np.savetxt(tmp_path / "rows.csv", np.column_stack([X, y]), "%.6g", ",")
    shell(f"fit rows.csv {flags} --scale --tol 1e-10 -o tight")
    tight = shell("predict tight rows.csv --bounds")
    if problems != 4:  # Against the rest, both middle classes have w = 0, and so they tie.
        assert "All 90 labels are final" in tight.err
    model = svmqp.load(tmp_path / "tight")
    rows = model.read(tmp_path / "rows.csv")
    if problems == 6:  # The command bounds each pair.
        model.svm.set_params(decision_function_shape="ovo")
    assert tight.scores.shape == (90, 2 * problems)
    assert np.array_equal(tight.scores[:, 0::2].squeeze(), model.score_bounds(rows)[0])
    assert np.array_equal(tight.scores[:, 1::2].squeeze(), model.score_bounds(rows)[1])

    model.svm._radii = replace(model.svm._radii, offset=np.full(problems, 0.3))
    svmqp.save(model, tmp_path / "loose")
    unsettled = np.count_nonzero(
        ~are_final(record_of(model.svm), ScoreBounds(*np.atleast_3d(model.score_bounds(rows))))
    )
    said = shell("predict loose rows.csv --bounds").err
    assert f"{unsettled} of 90 labels are not yet final" in said
    assert "lower --tol" in said


def test_the_command_gives_the_width_of_a_regressions_bounds(tmp_path):
    np.savetxt(tmp_path / "rows.csv", np.column_stack([X, TARGETS]), "%.6g", ",")
    svmqp.save(SVR().fit(X, TARGETS), tmp_path / "model")
    result = Shell(tmp_path)("predict model rows.csv --bounds")
    low, high = result.scores.T
    assert_inside((low, high), np.array(result.labels, float), 0)
    assert f"the widest {(high - low).max():.2g}" in result.err


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        (SVC(kernel="precomputed"), X @ X.T, r"K\(x, x\) for each new row"),
        (SVC(kernel=lambda A, B: -cdist(A, B)), X, "positive semidefinite"),
        (SVC(kernel=lambda A, B: (A @ B.T).astype("f4")), X, "positive semidefinite"),
        (SVC(kernel="poly", degree=1, coef0=-1.0), X, "coef0 of zero or more"),
        (SVM(TopK(5)), X, "does not bound its intercept"),
    ],
)
def test_a_model_that_the_argument_does_not_cover_says_why(model, rows, cause):
    with pytest.raises(InputError, match=cause):
        loose_fit(model, SIGNS, 1e-2, rows).score_bounds(rows)


def test_without_an_intercept_any_penalty_has_bounds():
    best = plain_optimum(lambda xi: cp.sum_largest(xi, 60), intercept=False)
    model = loose_fit(SVM(TopK(60), fit_intercept=False), SIGNS, 1e-2)
    assert_inside(model.score_bounds(NEW), best, 1e-5)


@pytest.mark.parametrize(
    "model", [SVC(), SVC(break_ties=True), SVM(multi_class="ovr")], ids=["votes", "ties", "ovr"]
)
def test_a_label_is_final_exactly_when_every_corner_of_its_bounds_gives_it(model):
    record = record_of(clone(model).fit(X, CLASSES))
    random, problems = np.random.default_rng(0), len(record.intercept)
    low = random.normal(size=(300, problems))
    high = low + random.exponential(0.4, size=low.shape)
    corners = product([False, True], repeat=problems)
    labels = np.array([record.labels(np.where(corner, high, low)) for corner in corners])
    final = are_final(record, ScoreBounds(low, high))
    assert np.array_equal(final, (labels == labels[0]).all(axis=0))
    assert 0.2 < final.mean() < 0.9


@pytest.mark.parametrize("name", ["intercept_", "dual_coef_"])
def test_a_model_that_was_edited_has_no_bounds_even_from_a_file(name, tmp_path):
    model = SVC(solver="interior").fit(X, SIGNS)
    getattr(model, name)[...] *= 2
    svmqp.save(model, tmp_path / "model")
    for edited in (model, svmqp.load(tmp_path / "model")):
        with pytest.raises(InputError, match="edited after its fit"):
            edited.score_bounds(NEW)


@pytest.mark.parametrize("storage", [np.asarray, csr])
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("support_vectors_", lambda vectors: vectors * 1.001),
        ("n_support_", lambda counts: counts + np.array([1, -1, 0, 0])),
        ("kernel_", lambda kernel: replace(kernel, gamma=1.0)),
    ],
)
def test_any_edit_that_changes_the_scores_is_refused(name, edit, storage):
    model = pickle.loads(pickle.dumps(SVC().fit(storage(X), CLASSES)))
    model.score_bounds(NEW)
    setattr(model, name, edit(getattr(model, name)))
    with pytest.raises(InputError, match="edited after its fit"):
        model.score_bounds(NEW)


@pytest.mark.parametrize("tol", [0.05, 1e-6])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_the_bounds_are_on_the_decision_function_in_either_shape(shape, tol):
    model = loose_fit(SVC(decision_function_shape=shape), CLASSES, tol)
    best = svm.SVC(decision_function_shape=shape, tol=1e-10).fit(X, CLASSES)
    low, high = bounds = model.score_bounds(NEW)
    assert_inside(bounds, best.decision_function(NEW), 1e-6)
    assert_inside(bounds, model.decision_function(NEW), 0)
    assert tol > 1e-6 or np.median(high - low) < 0.05
