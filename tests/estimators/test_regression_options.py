import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint

from svmqp import SVR, InputError, audit, load, save, verify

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
