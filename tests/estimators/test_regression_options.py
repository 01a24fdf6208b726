import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint
from sklearn.metrics import d2_pinball_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from svmqp import (
    SVR,
    Convex,
    InputError,
    PathSearchCV,
    Problem,
    TopK,
    audit,
    load,
    save,
    solve,
    verify,
)
from tests.io.models.commands import Shell

random = np.random.default_rng(0)
X = random.normal(size=(60, 3))
TARGETS = X @ [1.0, -0.7, 0.4] + random.normal(size=60) + 3


def test_a_bound_on_w_gives_the_model_solved_by_hand():
    """Held at w = 1/2, the line can do no better than to miss the three targets by 1, 0 and 1."""
    model = SVR(kernel="linear", epsilon=0, C=10, constraints=[Bounds(-np.inf, 0.5)])
    model.fit([[-2.0], [0.0], [2.0]], [-1.0, 1.0, 3.0])
    assert (model.coef_.item(), model.intercept_.item()) == pytest.approx((0.5, 1), abs=1e-4)
    assert model.certificate_.primal == pytest.approx(0.125 + 20)


@pytest.mark.slow
def test_a_constrained_regression_is_saved_verified_and_audited(tmp_path):
    limits = [Bounds(0, np.inf), LinearConstraint(np.ones(3), ub=0.8)]
    save(SVR(kernel="linear", constraints=limits).fit(X, TARGETS), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.coef_.min() >= 0 and model.coef_.sum() == pytest.approx(0.8, abs=1e-5)
    assert verify(model, X, TARGETS).relative_gap <= 1e-6
    assert audit(model, X, TARGETS).excess < 2e-6


def test_constraints_need_the_linear_kernel():
    with pytest.raises(InputError, match="kernel='linear'"):
        SVR(constraints=[Bounds(0, 1)]).fit(X, TARGETS)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.85])
def test_without_features_the_fit_is_the_quantile_of_the_targets(quantile):
    targets = np.arange(11.0) ** 2
    model = SVR(kernel="linear", epsilon=0, quantile=quantile).fit(np.zeros((11, 1)), targets)
    expected = np.quantile(targets, quantile, method="inverted_cdf")
    assert model.intercept_.item() == pytest.approx(expected)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.floats(0.02, 0.98), st.sampled_from(["linear", "rbf"]), st.integers(0, 99))
def test_each_side_holds_at_most_its_share_of_the_weight(quantile, kernel, seed):
    s = np.random.default_rng(seed).integers(0, 4, len(X))
    model = SVR(kernel=kernel, epsilon=0, quantile=quantile, tol=1e-9).fit(X, TARGETS, s)
    above = TARGETS - model.predict(X)
    assert s[above > 1e-6].sum() <= (1 - quantile) * s.sum() + 1e-9
    assert s[above < -1e-6].sum() <= quantile * s.sum() + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("penalty", "cost"),
    [
        ("l1", lambda xi, s: s @ xi),
        ("squared_hinge", lambda xi, s: s @ cp.square(xi)),
        ("squared_sum", lambda xi, s: cp.square(s @ xi) / 2),
        (TopK(1000), lambda xi, s: s @ xi),
        (Convex(lambda xi, s: s @ cp.huber(xi, 0.5)), lambda xi, s: s @ cp.huber(xi, 0.5)),
    ],
)
def test_both_judges_bound_the_optimum_that_plain_cvxpy_finds(penalty, cost):
    w, b, xi = cp.Variable(3), cp.Variable(), cp.Variable(120, nonneg=True)
    above = TARGETS - X @ w - b
    objective = cp.sum_squares(w) / 2 + 0.3 * cost(xi, np.repeat([1.6, 0.4], 60))
    tube = [xi >= cp.hstack([above, -above]) - 0.1]
    optimum = cp.Problem(cp.Minimize(objective), tube).solve("CLARABEL")
    model = SVR(kernel="linear", penalty=penalty, C=0.3, quantile=0.8).fit(X, TARGETS)
    solution = solve(Problem(X, TARGETS, penalty, 0.3, task="regression", quantile=0.8))
    for proof in (
        model.certificate_,
        verify(model, X, TARGETS),
        verify(solution, X, TARGETS, np.ones(60)),
    ):
        assert (float(proof.dual), float(proof.primal)) == pytest.approx([optimum] * 2, rel=3e-6)


def test_repeated_rows_keep_each_sides_weight():
    model = SVR(gamma=0.3, quantile=0.8, C=0.1)
    repeated = model.fit(X.repeat(40, axis=0), TARGETS.repeat(40)).certificate_
    weighted = model.fit(X, TARGETS, np.full(len(X), 40)).certificate_
    assert repeated.primal == pytest.approx(weighted.primal, rel=2e-6)


def test_a_quantile_is_saved_as_it_was_fitted_and_audited(tmp_path):
    fitted = SVR(quantile=0.8).fit(X, TARGETS)
    assert audit(fitted, X, TARGETS).excess < 2e-6
    save(fitted.set_params(quantile=0.3), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.quantile == 0.8 and "quantile 0.8" in str(model.summary())
    assert verify(model, X, TARGETS).relative_gap <= 1e-6
    assert verify(model.set_params(quantile=0.5), X, TARGETS).relative_gap > 0.01


@pytest.mark.slow
def test_a_search_over_quantiles_scores_as_separate_fits_do():
    grid = {"quantile": [0.2, 0.8], "C": [0.1, 1]}
    ours, theirs = (
        search(SVR(tol=1e-9), grid, cv=2).fit(X, TARGETS).cv_results_["mean_test_score"]
        for search in (PathSearchCV, GridSearchCV)
    )
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.slow
def test_the_command_fits_a_quantile_and_judges_it_by_its_own_loss(tmp_path):
    svmqp = Shell(tmp_path)
    svmqp.write_table("data.csv", X, TARGETS)
    found = svmqp("fit data.csv --task regression --quantile 0.8 --C 1 --cv 3 -o m --json")
    peer = SVR(kernel="linear", epsilon=0, quantile=0.8)
    scoring = make_scorer(d2_pinball_score, alpha=0.8)
    folds = KFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(peer, X, TARGETS, scoring=scoring, cv=folds).mean()
    assert found.json["quantile"] == 0.8
    assert found.json["cv"]["best"]["score"] == pytest.approx(expected, abs=1e-3)
    assert "quantile 0.8" in svmqp("gap m data.csv").out
    assert "takes no --quantile" in svmqp.refusal("fit data.csv --quantile 0.8")


@pytest.mark.parametrize("quantile", [0, 1, 90, np.nan, "0.5", None])
def test_a_quantile_outside_the_open_unit_interval_is_refused(quantile):
    with pytest.raises(InputError, match="quantile must"):
        SVR(quantile=quantile).fit(X, TARGETS)


@pytest.mark.parametrize("other", [{"task": "regression", "nu": 0.5}, {"task": "classification"}])
def test_only_a_regression_without_nu_takes_a_quantile(other):
    with pytest.raises(InputError, match="quantile"):
        Problem(X, TARGETS > 3, quantile=0.8, **other)
