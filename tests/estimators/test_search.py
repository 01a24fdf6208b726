import os
import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import get_scorer
from sklearn.metrics.pairwise import euclidean_distances, laplacian_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from svmqp import (
    SVC,
    SVM,
    SVR,
    InputError,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PathSearchCV,
    TopK,
    UncertifiedWarning,
    verify,
)

X, y = make_classification(72, 5, n_informative=3, flip_y=0.1, random_state=0)
three = np.array(["a", "b", "c"])[y + (X[:, 0] > 0.5) * y]
weights = 1.0 + np.arange(72) % 3
GRID = {"C": [10.0, 0.1, 1.0], "gamma": [0.1, 1.0]}
RBF = SVM(kernel="rbf")
WORDS = ["".join(np.random.default_rng(k).choice(list("abcdefgh"), 2 + k % 5)) for k in range(30)]


def common_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A], dtype=float)


def mean_square(model, X, y=None):
    """Unlike accuracy, it shows any change in the model."""
    return float(np.mean(getattr(model, "decision_function", model.predict)(X) ** 2))


def agree(estimator, grid, rows=X, labels=y, params=None, **options):
    options = {"cv": 2, "scoring": mean_square} | options
    ours = PathSearchCV(estimator, grid, **options).fit(rows, labels, **params or {})
    theirs = GridSearchCV(estimator, grid, **options).fit(rows, labels, **params or {})
    assert set(ours.cv_results_) == {*theirs.cv_results_, "widest_gap"}
    assert {name for name in vars(theirs) if name[0] != "_"} == set(vars(ours))
    for name, column in theirs.cv_results_.items():
        if name.startswith("param"):
            assert list(map(repr, ours.cv_results_[name])) == list(map(repr, column))
        elif not name.endswith("time"):
            np.testing.assert_allclose(ours.cv_results_[name], column, 1e-4, 1e-7, err_msg=name)
    assert getattr(ours, "best_index_", None) == getattr(theirs, "best_index_", None)
    assert ours.cv_results_["widest_gap"].max() <= 1e-6
    return ours


def test_it_chooses_as_a_grid_search_over_libsvm_does():
    ours = PathSearchCV(SVC(), GRID, cv=3).fit(X, y)
    theirs = GridSearchCV(svm.SVC(tol=1e-8), GRID, cv=3).fit(X, y)
    for name in ("mean_test_score", "std_test_score", "rank_test_score"):
        np.testing.assert_allclose(ours.cv_results_[name], theirs.cv_results_[name])
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, theirs.best_score_)
    again = pickle.loads(pickle.dumps(ours))
    assert (again.predict(X) == theirs.predict(X)).all() and again.score(X, y) == theirs.score(X, y)
    assert len(pd.DataFrame(ours.cv_results_)) == 6
    assert not hasattr(clone(ours), "cv_results_")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "grid", "rows", "labels"),
    [
        (RBF, GRID, pd.DataFrame(X, columns=list("vwxyz")), pd.Series(y)),
        (RBF, {"C": np.array([1, 5]), "gamma": ["scale", 0.3]}, X.tolist(), three.tolist()),
        (SVM(), {"C": [0.1, 1], "penalty": ["l1", "squared_sum"]}, sp.coo_array(X), y),
        (SVM(kernel="poly", gamma=0.2), {"class_weight": [None, {0: 2}], "degree": [2]}, X, y),
        (SVM(kernel="precomputed"), {"C": [0.5, 2]}, rbf_kernel(X), three),
        (SVM(kernel=laplacian_kernel), {"C": [0.5, 2]}, X, y),
        (SVM(C=3), [{"C": [0.1]}, {"kernel": ["rbf"], "C": [2]}, {}], X, y),
        (SVC(gamma=2.0), {"C": [np.inf, 0.5]}, X, y),
        (SVM(solver="clarabel"), {"C": [0.1, 1]}, X, y),
        (SVM(kernel="rbf", gamma=0.2, multi_class="ovr"), {"C": [1, 5]}, X, three),
        (SVM(kernel="rbf", gamma=0.2, fit_intercept=False), {"C": [1, 5]}, X, y),
        (SVM(TopK(5), kernel="rbf", gamma=0.2), {"C": [1, 5]}, X, y),
        (SVM(kernel=lambda A, B: -euclidean_distances(A, B)), {"C": [1, 5]}, X, y),
        (SVM(kernel=common_letters), {"C": [0.1, 1]}, WORDS, [len(w) % 2 for w in WORDS]),
        (SVR(gamma=0.2), {"C": [3, 0.3], "epsilon": [0.1, 0.4]}, X[:, 1:], X[:, 0]),
        (NuSVR(gamma=0.2), {"C": [3, 0.3], "nu": [0.3, 0.6]}, X[:, 1:], X[:, 0]),
        (NuSVC(gamma=0.2), {"nu": [0.3, 0.6]}, X, y),
        (OneClassSVM(gamma=0.2), {"nu": [0.2, 0.5]}, X, None),
    ],
)
def test_each_result_is_that_of_a_fit_from_nothing(estimator, grid, rows, labels):
    agree(estimator, grid, rows, labels, return_train_score=True)


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 99), st.lists(st.floats(0.05, 50), min_size=2, max_size=3), st.booleans())
def test_any_splits_give_the_fits_of_their_own_rows(seed, Cs, repeats):
    random = np.random.default_rng(seed)
    folds = [(random.choice(72, 50, repeats), random.random(72) < 0.5) for _ in range(2)]
    grid = {"C": sorted({round(C, 1) for C in Cs} - {0}) or [1], "gamma": [0.5]}
    # Values of C past the hard margin give one model, and rounding must not break their tie.
    agree(RBF, grid, cv=folds, scoring=lambda *given: round(mean_square(*given), 6))


@pytest.mark.slow
def test_pipelines_may_vary_any_step_and_nest():
    pipeline = Pipeline([("scale", StandardScaler()), ("last", make_pipeline(RBF))])
    grid = {"scale": [MinMaxScaler(), "passthrough"], "last__svm__C": [5, 0.5]}
    agree(pipeline, grid, params={"last__svm__sample_weight": weights})
    agree(make_pipeline(StandardScaler(), RBF), {"svm": [SVM(), SVC()], "svm__C": [1, 4]})


def test_steps_before_the_svm_are_fitted_once_for_each_fold_and_see_no_test_row():
    seen = []

    class Watch(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            seen.append(len(X))
            return self

        def transform(self, X):
            return X

    PathSearchCV(make_pipeline(Watch(), RBF), {"svm__C": [1, 2, 3]}, cv=3).fit(X, y)
    assert seen == [48, 48, 48, 72]


def test_weights_reach_the_fit_and_the_score_and_groups_reach_the_splitter():
    params = {"sample_weight": weights * (np.arange(72) > 3), "groups": np.arange(72) % 5}
    agree(RBF, {"C": [1, 9], "gamma": [0.3]}, params=params, cv=GroupKFold(3), scoring="f1")
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        PathSearchCV(RBF, {}, scoring=mean_square, cv=2).fit(X, y, sample_weight=weights)


def test_metadata_is_routed_when_that_is_enabled():
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight="other")
        pipeline = make_pipeline(scaler, clone(RBF).set_fit_request(sample_weight=True))
        scorer = get_scorer("roc_auc").set_score_request(sample_weight="other")
        params = {"sample_weight": weights, "other": weights[::-1] ** 2}
        agree(pipeline, {"svm__C": [0.3, 9]}, params=params, scoring=scorer)
        agree(pipeline, {}, params=params, scoring={"auc": scorer}, refit=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc"},
        {"scoring": {"size": mean_square, "f1": "f1"}, "refit": False},
        {"scoring": lambda *given: {"size": mean_square(*given)}, "refit": "size"},
        {"refit": lambda results: 1, "cv": ShuffleSplit(2, train_size=0.3, random_state=0)},
    ],
)
def test_scoring_and_refit_take_all_their_forms(options):
    agree(RBF, {"C": [0.3, 9], "gamma": [0.3]}, **options)


def test_a_failed_fit_scores_error_score_and_the_path_goes_on():
    grid = {"C": [-1, 1], "penalty": ["hard", "l1"]}
    with pytest.warns(FitFailedWarning, match="(?s)6 fits failed.* of 8.*not separable"):
        search = PathSearchCV(SVM(), grid, cv=2).fit(X, y)
    assert search.best_params_ == {"C": 1, "penalty": "l1"}
    assert np.isnan(search.cv_results_["widest_gap"]).tolist() == [True, True, True, False]
    assert search.cv_results_["rank_test_score"].tolist() == [2, 2, 2, 1]
    with pytest.raises(InputError, match="C must be"):
        PathSearchCV(SVM(), grid, cv=2, error_score="raise").fit(X, y)
    with pytest.warns(UserWarning, match="(?s)Scoring failed.*ZeroDivisionError"):
        search = PathSearchCV(SVM(), {}, cv=2, scoring=lambda *_: 1 / 0, error_score=-1).fit(X, y)
    assert search.best_score_ == -1


@pytest.mark.parametrize(
    ("estimator", "grid", "options", "words"),
    [
        (SVM(), {"C": [-1]}, {}, "(?s)All the 2 fits failed.*C must be"),
        (SVM(), {"see": [1]}, {}, "Invalid parameter 'see'"),
        (SVM(), [], {}, "nothing to fit"),
        (SVM(), {}, {"scoring": ["f1", "accuracy"]}, "refit must be set to a scorer key"),
        (SVM(), {}, {"scoring": lambda *_: "good"}, "must return a number"),
        (SVM(), {}, {"refit": lambda _: 7}, "index out of range"),
        (SVM(), {}, {"error_score": "skip"}, "'error_score' parameter"),
        (SVM(kernel="precomputed"), {}, {}, "square"),
    ],
)
def test_bad_settings_are_named(estimator, grid, options, words):
    with pytest.raises((ValueError, IndexError), match=words):
        PathSearchCV(estimator, grid, cv=2, **options).fit(X, y)


def test_fits_that_miss_tol_warn_once_and_show_in_the_results(capsys):
    grid = {"tol": [1e-6, 1e-18]}
    with pytest.warns(UncertifiedWarning, match="2 of 4 fits missed tol.*1e-18") as seen:
        search = PathSearchCV(SVM(), grid, cv=2, refit=False, verbose=1).fit(X, y)
    assert [each.category for each in seen].count(UncertifiedWarning) == 1
    assert search.cv_results_["widest_gap"][1] > 1e-18
    assert capsys.readouterr().err.splitlines()[-1].startswith("4 of 4 fits")


def test_the_candidates_of_a_path_share_their_kernel_values():
    rows, labels = make_classification(900, 4, flip_y=0.2, random_state=0)
    entries = []

    def kernel(A, B):
        entries.append(len(A) * len(B))
        return rbf_kernel(A, B, 0.5)

    def computed_by(search):
        entries.clear()
        grid = {"C": [0.1, 1, 3], "penalty": ["l1", "squared_hinge"]}
        search(SVM(kernel=kernel), grid, cv=2, scoring=lambda *_: 0, refit=False).fit(rows, labels)
        return sum(entries)

    assert computed_by(PathSearchCV) < computed_by(GridSearchCV) / 2


def test_a_scorer_that_fits_again_gets_its_own_steps_and_answer():
    def refitted(model, X, y):
        return mean_square(model.fit(X, y), X) + mean_square(clone(model).fit(X[2:], y[2:]), X)

    agree(make_pipeline(StandardScaler(), RBF), {"svm__C": [1, 2, 3]}, scoring=refitted)


@pytest.mark.slow
def test_jobs_obey_the_callers_warning_filters():
    def warns_at_large_C(model, X, y):
        if model.C > 1:
            warnings.warn("large", DeprecationWarning, stacklevel=1)
        return 1.0

    search = PathSearchCV(SVM(), {"C": [1, 2]}, cv=2, n_jobs=2, scoring=warns_at_large_C)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", DeprecationWarning)
        scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert np.isnan(scores).tolist() == [False, True]


@pytest.mark.slow
def test_bounds_from_shared_values_hold_for_the_real_kernel():
    rows, labels = make_classification(1190, 6, n_informative=4, n_classes=2, random_state=0)
    rows[::7] += 40  # The folds centre these rows differently, and so round differently.
    folds = [(np.flatnonzero(np.arange(1190) % 7 != k), np.arange(k, 1190, 7)) for k in (0, 1)]
    proofs = []

    def judge(model, X, _):
        train = folds[int(not np.array_equal(X, rows[folds[0][1]]))][0]
        proofs.append((model.certificate_, verify(model, rows[train], labels[train])))
        return 0.0

    grid = {"C": [1, 10], "gamma": [0.2]}
    PathSearchCV(RBF, grid, cv=folds, scoring=judge, refit=False).fit(rows, labels)
    assert len(proofs) == 4
    for claimed, exact in proofs:
        assert claimed.dual <= exact.primal and exact.dual <= claimed.primal
        assert exact.relative_gap <= 1e-6


def scores_on(n_jobs):
    search = PathSearchCV(RBF, GRID, cv=3, scoring=mean_square, n_jobs=n_jobs).fit(X, y)
    return search.cv_results_["mean_test_score"]


@pytest.mark.slow
def test_jobs_give_the_results_of_one_job():
    with joblib.parallel_config("threading"):
        np.testing.assert_allclose(scores_on(2), scores_on(1), rtol=1e-9)


@pytest.mark.slow
def test_it_runs_on_a_dask_cluster():
    from distributed import Client

    from tests.bench.test_cluster import on_loopback

    with on_loopback(2, processes=True) as cluster, Client(cluster) as client:
        with joblib.parallel_config("dask"):
            there = scores_on(-1)
            search = PathSearchCV(RBF, {}, cv=2, scoring=lambda *_: os.getpid(), n_jobs=-1)
            search.fit(X, y)
        assert search.cv_results_["split0_test_score"][0] in client.run(os.getpid).values()
    np.testing.assert_allclose(there, scores_on(1), rtol=1e-9)
