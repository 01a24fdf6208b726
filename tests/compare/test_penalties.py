"""``compare_penalties`` against scikit-learn's cross-validation of LIBSVM."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds
from scipy.stats import ttest_rel
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import SVC, SVR

from svmqp import (
    SVM,
    General,
    Huber,
    InputError,
    Power,
    Problem,
    TopK,
    UncertifiedWarning,
    compare_penalties,
)
from svmqp._studies.folds import folds_of
from tests.reference import blobs

X, y = blobs(60, 3, distance=1.5)
PROBLEM, FOLDS = Problem(X, y), KFold(3, shuffle=True, random_state=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "labels", "options", "peer", "scoring"),
    [
        (X, np.where(y > 0, "a", "b"), {}, SVC(kernel="linear"), None),
        (sp.csr_array(X), y, {"kernel": "rbf", "gamma": 0.3}, SVC(gamma=0.3), "roc_auc"),
        (X @ X.T, y, {"kernel": "precomputed"}, SVC(kernel="precomputed"), "f1"),
        (X, X[:, 0] ** 2, {"task": "regression"}, SVR(kernel="linear"), None),
        (X, y, {"constraints": [Bounds(0.2, np.inf)], "fit_intercept": False}, None, None),
    ],
)
def test_the_squared_sum_scores_as_libsvm_does_at_C_equal_to_delta(
    rows, labels, options, peer, scoring
):
    problem = Problem(rows, labels, **options)
    study = compare_penalties(problem, ["squared_sum"], [0.5], cv=FOLDS, scoring=scoring)
    peer = (peer or SVM(**options)).set_params(C=0.5, tol=1e-8)
    wanted = cross_val_score(peer, rows, labels, cv=FOLDS, scoring=scoring)
    assert study.scores.ravel() == pytest.approx(wanted, abs=1e-5)
    assert (study.Cs < 0.1).all() and (study.gaps <= 1e-6).all()


def test_weights_count_in_training_and_in_scoring():
    s = np.linspace(0.2, 3, 60)
    study = compare_penalties(Problem(X, y, sample_weight=s), ["l1"], [0.1], cv=FOLDS)
    wanted = [
        SVC(kernel="linear", C=0.1).fit(X[a], y[a], s[a]).score(X[b], y[b], s[b])
        for a, b in FOLDS.split(X)
    ]
    assert study.scores.ravel() == pytest.approx(wanted)


@pytest.mark.slow
def test_only_sigma_changes_the_scores():
    def mean_margin(model, rows, labels):
        return np.mean(labels * model.decision_function(rows))

    penalties = ["l1", "squared_sum", General(Huber(3)), "squared_hinge", General(Power(3), 2)]
    study = compare_penalties(
        PROBLEM, penalties, [1, 0.05], noise=[0.2, 0], cv=2, scoring=mean_margin
    )
    l1, summed, huber, squared, cubed = study.scores.swapaxes(0, 1)
    assert np.allclose(l1, summed) and np.allclose(l1, huber) and np.allclose(squared, cubed)
    assert abs(l1 - squared).min() > 1e-3 and (l1[1] < l1[0]).all()
    assert repr(study).count("share σ") == 4 and "mean_margin" in repr(study)
    frame = pickle.loads(pickle.dumps(study.to_frame())).set_index(["noise", "penalty", "delta"])
    assert frame.loc[(0.2, "l1", 0.05), ["C", "score"]].tolist() == [0.05, l1[1, 0].mean()]


def test_noise_flips_its_share_of_each_class_and_more_noise_adds_to_less():
    fold = folds_of(PROBLEM, 3, 0)[0]
    true = y[fold.train]
    few, many = (fold.training(share).y != true for share in (0.1, 0.3))
    assert [many[true == side].sum() for side in (-1, 1)] == [6, 6]
    assert few.sum() == 4 and many[few].all()


def test_noise_moves_its_share_of_a_regressions_targets():
    fold = folds_of(Problem(X, X[:, 0], task="regression"), 3, 0)[0]
    true, noisy = X[fold.train, 0], fold.training(0.25).targets
    assert (true != noisy).sum() == 10 and sorted(true) == sorted(noisy)


def test_held_out_labels_stay_true_and_a_hard_margin_is_a_limit():
    problem = Problem(*blobs(40, 2, distance=20))
    study = compare_penalties(problem, ["squared_sum"], [10], noise=[0, 0.1], cv=2)
    assert (study.scores == 1).all()
    assert np.isinf(study.Cs[0]).all() and np.isfinite(study.Cs[1]).all()


def test_a_delta_that_no_C_gives_has_no_score():
    study = compare_penalties(PROBLEM, ["l1", General(lambda u: cp.pos(u - 1e3))], [1], cv=2)
    assert np.isnan(study.scores[0, 1]).all() and "no C" in repr(study)
    assert "share σ" not in repr(study)


@pytest.mark.slow
def test_the_default_grid_follows_the_scale_of_the_data():
    first, second = (compare_penalties(Problem(k * X, y), ["l1"], cv=2) for k in (1, 100))
    assert second.deltas == pytest.approx(first.deltas / 1e4)
    assert second.scores == pytest.approx(first.scores)


def test_misses_give_one_warning():
    with pytest.warns(UncertifiedWarning, match="2 of the study's solves") as caught:
        compare_penalties(PROBLEM, ["l1"], [1], cv=2, tol=1e-30)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"penalties": [TopK(3)]}, "has no δ"),
        ({"penalties": []}, "empty"),
        ({"deltas": [0]}, "delta"),
        ({"noise": 0.5}, "below 0.5"),
        ({"noise": "some"}, "noise"),
        ({"class_weight": "even", "deltas": [1]}, "class_weight must be"),
        ({"problem": Problem(X, y, task="regression"), "class_weight": {}}, "two classes"),
        ({"cv": 1}, "cv cannot split"),
        ({"cv": 100}, "cv cannot split"),
        ({"cv": "five"}, "cv cannot split"),
        ({"cv": []}, "at least one split"),
        ({"scoring": "best"}, "scoring"),
        ({"scoring": "neg_log_loss", "deltas": [1]}, "no probabilities"),
        ({"cv": [(np.flatnonzero(y > 0), [0, 1])]}, "one class to train on"),
        ({"random_state": -1}, "random_state"),
        ({"problem": Problem(X, y, nu=0.5)}, "without nu"),
        ({"problem": X}, "Expected a Problem"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        compare_penalties(**{"problem": PROBLEM} | options)


@pytest.mark.parametrize("class_weight", ["balanced", {1: 1.5}])
def test_class_weights_follow_the_labels_that_training_sees(class_weight):
    labels = np.where(X[:, 0] > 0.8, 1, -1)
    problem = Problem(X, labels)
    settings = {"noise": 0.3, "cv": FOLDS, "scoring": "roc_auc", "class_weight": class_weight}
    study = compare_penalties(problem, ["l1"], [0.1], **settings)
    for score, fold in zip(study.scores.ravel(), folds_of(problem, FOLDS, 0), strict=True):
        peer = SVC(kernel="linear", C=0.1, class_weight=class_weight, tol=1e-8)
        peer.fit(X[fold.train], fold.training(0.3).y)
        assert score == roc_auc_score(labels[fold.test], peer.decision_function(X[fold.test]))


def test_sample_weights_by_class_do_not_give_a_flipped_label_away():
    fold = folds_of(Problem(X, y, sample_weight=np.where(y > 0, 9.0, 1.0)), 3, 0)[0]
    training = fold.training(0.3)
    assert (training.y != y[fold.train]).any()
    assert training.weights == pytest.approx(np.where(training.y > 0, 9.0, 1.0))


def test_differences_widen_students_interval_for_the_overlap_of_folds():
    study = compare_penalties(PROBLEM, ["l1", "squared_hinge"], [0.01], cv=4, scoring="roc_auc")
    first, second = study.scores[0, :, 0]
    plain = ttest_rel(first, second).confidence_interval(0.9)
    (row,) = study.differences(0.9).itertuples()
    assert (row.first, row.second, row.delta) == ("l1", "squared_hinge", 0.01)
    assert row.difference == pytest.approx((first - second).mean()) and plain.low < plain.high
    assert row.high - row.low == pytest.approx((plain.high - plain.low) * (1 + 4 / 3) ** 0.5)


def test_one_fold_gives_no_interval_and_one_penalty_no_difference():
    split = [next(FOLDS.split(X))]
    found = compare_penalties(PROBLEM, ["l1", "squared_hinge"], [1], cv=split).differences()
    assert found[["low", "high"]].values.tolist() == [[-np.inf, np.inf]]
    assert compare_penalties(PROBLEM, ["l1"], [1], cv=split).differences().empty


def test_two_lambdas_have_different_names():
    losses = [lambda xi: cp.maximum(xi, 3 * xi - 2), lambda xi: xi + cp.square(xi)]
    study = compare_penalties(PROBLEM, [General(loss=each) for each in losses], [1], cv=2)
    assert study.to_frame()["penalty"].nunique() == 2
