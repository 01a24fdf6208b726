"""``PathSearchCV`` against ``GridSearchCV``, on models that a shortcut could get wrong."""

import warnings
from functools import partial
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn import pipeline as imbalanced
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from scipy.optimize import Bounds
from sklearn import svm
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel, SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from svmqp import SVC, SVM, SVR, NuSVR, PathSearchCV, UncertifiedWarning
from svmqp._search import memory

X, y = make_classification(60, 5, n_informative=3, weights=[0.65], flip_y=0.1, random_state=0)
X = 2 * X + 1
targets = 20 * X[:, 0] + X[:, 1] ** 2


def output(model, X, y=None):
    """Unlike accuracy, it shows any change in the model."""
    method = next(
        filter(partial(hasattr, model), ["decision_function", "predict_proba", "predict"])
    )
    return float(np.mean(getattr(model, method)(X) ** 2))


def searched(model, grid, rows=X, labels=y, params=None, **options):
    """Our search, once it has agreed with the long way; and whether any fit had a start."""
    options = {"cv": 2, "scoring": output, "refit": False, "error_score": "raise"} | options
    with mock.patch.object(memory, "solve_all", wraps=memory.solve_all) as fits:
        ours = PathSearchCV(model, grid, **options).fit(rows.copy(), labels, **params or {})
    theirs = GridSearchCV(model, grid, **options).fit(rows.copy(), labels, **params or {})
    for name, column in theirs.cv_results_.items():
        if name.startswith("split"):
            np.testing.assert_allclose(ours.cv_results_[name], column, 1e-4, 1e-7, err_msg=name)
    return ours, any(call.args[2].start for call in fits.call_args_list)


class Reweighted(SVC):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sample_weight=np.where(y == 1, 5.0, 1.0))


class WeightedByC(SVC):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sample_weight=1 + self.C * y)


class KernelByC(SVC):
    def fit(self, X, y, sample_weight=None):
        self.gamma = 0.1 / self.C
        return super().fit(X, y, sample_weight)


class OverwritesItsRows(SVC):
    def fit(self, X, y, sample_weight=None):
        X *= 1 + self.C
        return super().fit(X, y, sample_weight)


class TargetsByC(SVR):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y * self.C, sample_weight)


class HalfThePipeline(Pipeline):
    def fit(self, X, y, **params):
        params = {name: value[::2] for name, value in params.items()}
        return super().fit(X[::2], y[::2], **params)


def halved_in_place(X):
    X /= 2
    return X


STEPS = [
    "passthrough",
    StandardScaler(),
    StandardScaler(copy=False),
    MinMaxScaler(copy=False),
    FunctionTransformer(halved_in_place),
    PCA(3),
    SelectKBest(f_regression, k=3),
    GaussianRandomProjection(3, random_state=np.random.RandomState(0)),
]
SAMPLERS = [SMOTE(k_neighbors=2, random_state=0), RandomUnderSampler(random_state=0)]
CLASSIFIERS = [SVC, SVM, Reweighted, WeightedByC, KernelByC, OverwritesItsRows]
KERNELS = [{"kernel": "rbf"}, {"kernel": "rbf", "gamma": 0.2}, {"kernel": "linear"}]


@st.composite
def searches(draw):
    """The arguments of ``searched``."""
    is_regression = draw(st.booleans())
    kind = draw(st.sampled_from([SVR, NuSVR, TargetsByC] if is_regression else CLASSIFIERS))
    steps = draw(st.lists(st.sampled_from(STEPS), max_size=2))
    holder = draw(st.sampled_from([Pipeline, Pipeline, imbalanced.Pipeline, HalfThePipeline]))
    params = {}
    if holder is imbalanced.Pipeline and not is_regression:
        steps.insert(draw(st.integers(0, len(steps))), draw(st.sampled_from(SAMPLERS)))
    elif draw(st.booleans()):
        params["svm__sample_weight"] = 1.0 + np.arange(len(y)) % 3
    named = [(f"step{at}", step) for at, step in enumerate(steps)]
    model = holder([*named, ("svm", kind(**draw(st.sampled_from(KERNELS))))])
    grid = {"svm__C": [2.0, 0.25]}
    if steps and draw(st.booleans()):
        grid["step0"] = [steps[0], draw(st.sampled_from(STEPS))]
    if is_regression and draw(st.booleans()):
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
        grid = {f"regressor__{name}": values for name, values in grid.items()}
    return model, grid, X, targets if is_regression else y, params


@pytest.mark.slow
@settings(max_examples=24, derandomize=True, deadline=None)
@given(searches())
def test_generated_pipelines_score_as_in_a_grid_search(search):
    ours, _ = searched(*search, return_train_score=True)
    assert ours.cv_results_["widest_gap"].max() <= 1e-6


def test_a_step_that_scales_in_place_gets_fresh_rows_for_each_candidate():
    model = make_pipeline(StandardScaler(copy=False), SVC())
    options = {"scoring": ["accuracy", "f1", "roc_auc"], "return_train_score": True}
    assert searched(model, {"svc__C": [0.5, 1, 10]}, 10 * X + 50, **options)[1]


WORDS = [" ".join(f"w{(row * k + label) % 11}" for k in range(1, 5)) for row, label in enumerate(y)]
SCALED_TARGETS = TransformedTargetRegressor(SVR(gamma=0.1), transformer=StandardScaler())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "name", "rows", "labels"),
    [
        (Reweighted(), "C", X, y),
        (imbalanced.make_pipeline(SAMPLERS[0], SVC()), "svc__C", X, y),
        (SCALED_TARGETS, "regressor__C", X, targets),
        (OneVsRestClassifier(SVC()), "estimator__C", X, np.arange(60) % 3),
        (CalibratedClassifierCV(SVC(), cv=2), "estimator__C", X, y),
        (BaggingClassifier(SVC(), 2, random_state=0), "estimator__C", X, y),
        (make_pipeline(SelectFromModel(SVM()), SVC()), "svc__C", X, y),
        (make_pipeline(TfidfVectorizer(), SVC(gamma=1.0)), "svc__C", WORDS, y),
        (Reweighted(gamma=0.1), "C", sp.csr_array(X), y),
        (Reweighted(kernel=partial(rbf_kernel, gamma=0.1)), "C", X, y),
        (SVM(constraints=[Bounds(0, np.inf)]), "C", X, y),
        (SVR(quantile=0.8), "C", X, targets),
        (SVC(probability=True, random_state=0), "C", X, y),
    ],
)
def test_an_svm_shares_its_work_whatever_wraps_it(model, name, rows, labels):
    ours, shared = searched(model, {name: [2.0, 0.5]}, rows, labels)
    assert shared and ours.cv_results_["widest_gap"].max() <= 1e-6


def test_an_svm_among_the_first_steps_is_fitted_at_each_of_its_own_values_of_C():
    model = make_pipeline(SelectFromModel(SVM(), threshold=0.05), SVM())
    ours, _ = searched(model, {"selectfrommodel__estimator__C": [0.01, 100]})
    assert len(set(ours.cv_results_["mean_test_score"])) == 2


@pytest.mark.parametrize("model", [KernelByC(), OverwritesItsRows(gamma=0.1)])
def test_nothing_is_shared_if_the_kernel_or_the_rows_change_with_C(model):
    one_fold = [(np.arange(40), np.arange(40, 60))]
    assert not searched(model, {"C": [2.0, 0.5]}, cv=one_fold)[1]


@pytest.mark.parametrize(
    ("model", "grid", "labels", "scoring"),
    [
        (svm.SVC(), {"C": [1, 2]}, y, "accuracy"),
        (GaussianMixture(random_state=0), {"n_components": [1, 2]}, None, None),
    ],
)
def test_any_estimator_is_taken_and_nothing_is_claimed_of_it(model, grid, labels, scoring):
    ours, shared = searched(model, grid, X, labels, scoring=scoring, refit=True)
    assert not shared and np.isnan(ours.cv_results_["widest_gap"]).all()


class Noise(TransformerMixin, BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y=None):
        self.scales_ = 1 + np.random.default_rng(self.random_state).random(X.shape[1])
        return self

    def transform(self, X):
        return X * self.scales_


@pytest.mark.parametrize("step", [GaussianRandomProjection(3), Noise()])
def test_a_step_without_a_seed_draws_again_for_each_candidate(step):
    search = PathSearchCV(make_pipeline(step, SVC()), {"svc__C": [1, 1]}, cv=2, scoring=output)
    first, second = search.fit(X, y).cv_results_["split0_test_score"]
    assert first != second


def test_a_fit_that_is_cut_short_starts_afresh():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UncertifiedWarning)
        searched(SVC(solver="newton", max_iter=1), {"C": [1.0, 3.0, 9.0]})


def test_a_wrapped_fit_that_misses_tol_is_reported_once():
    search = PathSearchCV(Reweighted(tol=1e-18), {"C": [1, 2]}, cv=2, refit=False)
    with pytest.warns(UncertifiedWarning, match="4 of 4 fits missed tol") as seen:
        search.fit(X, y)
    assert len(seen) == 1


def test_a_frozen_svm_is_left_as_its_owner_gave_it():
    fitted = SVC(kernel="linear").fit(X, y)
    model = make_pipeline(SelectFromModel(FrozenEstimator(fitted)), SVC())
    _, is_shared = searched(model, {"svc__C": [0.1, 1]})
    assert is_shared and fitted.warm_start is False
