"""LIBSVM and LIBLINEAR by name solve the stated problem, or refuse it."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds
from sklearn.svm import SVC

from svmqp import Entry, General, Huber, Problem, TopK, compare, solve, trace
from tests.reference import blobs

X, y = blobs(n=60)
X = X + 3  # The solvers centre the rows, and the intercept must still be the caller's.
TARGETS = X[:, 0] - X[:, 1] ** 2 / 5
WEIGHTS = np.arange(60) % 4
WIDE_INDICES = sp.csr_array(X)
WIDE_INDICES.indices, WIDE_INDICES.indptr = (
    each.astype(np.int64) for each in (WIDE_INDICES.indices, WIDE_INDICES.indptr)
)
MODELS = {
    "classifier": {"y": y},
    "scaled": {"y": y, "penalty": General(lambda u: 3 * u + 1)},
    "nu": {"y": y, "nu": 0.65},
    "regression": {"y": TARGETS, "task": "regression", "epsilon": 0.2},
    "nu regression": {"y": TARGETS, "task": "regression", "nu": 0.4},
    "one class": {"task": "one_class", "nu": 0.3},
}
KERNELS = {
    "linear": {"X": X},
    "sparse": {"X": WIDE_INDICES, "kernel": "rbf"},
    "poly": {"X": X, "kernel": "poly", "degree": 2, "coef0": 1, "gamma": 0.1},
    "precomputed": {"X": X @ X.T, "kernel": "precomputed"},
    "callable": {"X": X, "kernel": lambda A, B: A @ B.T},
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", MODELS)
def test_libsvms_own_answer_is_near_the_optimum(model, kernel):
    problem = Problem(**KERNELS[kernel], **MODELS[model], C=0.5, sample_weight=WEIGHTS)
    primal, run = compare(problem, "libsvm").runs
    best = solve(problem, "interior").certificate.primal
    assert primal.status == "unsupported" and run.false_claim is None
    assert [run.dual, run.primal] == pytest.approx([best, best], rel=1e-3)
    assert set(run.supplied) <= ({"b", "rho"} if model == "nu regression" else set())


@pytest.mark.parametrize("rows", [X, WIDE_INDICES], ids=["dense", "sparse"])
@pytest.mark.parametrize("penalty", ["l1", "squared_hinge"])
@pytest.mark.parametrize("model", ["classifier", "regression"])
def test_liblinears_own_answer_is_near_the_optimum(model, penalty, rows):
    settings = {"penalty": penalty, "C": 0.5, "sample_weight": WEIGHTS, "fit_intercept": False}
    problem = Problem(rows, **MODELS[model], **settings)
    runs = [run for run in compare(problem, "liblinear").runs if run.status != "unsupported"]
    assert [run.form for run in runs] == (["dual"] if penalty == "l1" else ["primal", "dual"])
    assert [run.status for run in runs] == ["certified"] * len(runs)


@pytest.mark.parametrize(
    ("solver", "settings", "words"),
    [
        ("libsvm", {"penalty": "squared_sum"}, "only the penalty l1"),
        ("libsvm", {"penalty": "squared_hinge"}, "only the penalty l1"),
        ("libsvm", {"penalty": TopK(3)}, "only the penalty l1"),
        ("libsvm", {"fit_intercept": False}, "always fits an intercept"),
        ("libsvm", {"constraints": Bounds(0, 1)}, "no constraints"),
        ("libsvm", {"task": "regression", "quantile": 0.9}, "quantile"),
        ("liblinear", {}, "penalises its intercept"),
        ("liblinear", {"kernel": "rbf", "fit_intercept": False}, "linear kernel"),
        ("liblinear", {"nu": 0.5}, "nu"),
        ("liblinear", {"penalty": General(loss=Huber()), "fit_intercept": False}, "squared_hinge"),
        ("liblinear", {"constraints": Bounds(0, 1), "fit_intercept": False}, "no constraints"),
    ],
)
def test_another_problem_is_refused_with_the_reason(solver, settings, words):
    (run,) = compare(Problem(X, y, **settings), solver, forms="dual").runs
    assert run.status == "unsupported" and words in run.message


def test_options_reach_scikit_learn_unless_they_change_the_problem():
    entries = [Entry("libsvm", {"tol": 0.1}), Entry("libsvm", {"C": 5})]
    loose, other = compare(Problem(X, y), entries, forms="dual").runs
    assert loose.iterations == SVC(kernel="linear", tol=0.1).fit(X, y).n_iter_[0]
    assert (loose.status, loose.false_claim) == ("inaccurate", None)
    assert other.status == "failed" and "not 'C'" in other.message


@pytest.mark.parametrize("solver", ["libsvm", "liblinear"])
def test_a_baseline_is_traced_and_can_be_named_in_solve(solver):
    far = 1e3 if solver == "libsvm" else 0.0
    settings = {"task": "regression", "fit_intercept": solver == "libsvm"}
    problem = Problem(np.vstack([X, X]), np.tile(TARGETS, 2) + far, **settings)
    steps = trace(problem, solver)
    assert len(steps.seconds) > 5 and steps.relative_gap[-1] < 1e-4 < steps.relative_gap[0]
    if solver == "libsvm":  # LIBLINEAR gives no multipliers, and so no proof of its own.
        assert solve(problem, solver).solver == solver
