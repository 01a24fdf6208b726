"""A new penalty, F or loss is one class and one line of a registry."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest

import svmqp
from svmqp import SVM, Convex, Exp, General, InputError, Problem, TopK, verify
from svmqp._bench.suites.models import penalty_from
from svmqp._cli import options
from svmqp._penalties.base import Conjugate, Penalty
from svmqp._penalties.functions import FUNCTIONS
from svmqp._penalties.outer import Outer
from svmqp._penalties.penalties import NAMED, PENALTIES
from svmqp._penalties.terms import Term
from tests.reference import blobs

X, y = blobs(30)


@dataclass(frozen=True)
class Length(Penalty):
    """C·times·‖√s ξ‖. Its conjugate is zero on a ball, and infinite outside it."""

    times: float = 1.0

    shaped_by = ("times",)

    def value(self, xi, s, C):
        return C * self.times * np.sqrt(s @ xi**2) * (1 + 1e-14)

    def primal_term(self, xi, s, C, power_cones):
        return Term(C * self.times * cp.norm(cp.multiply(s**0.5, xi)))

    def dual_term(self, lam, s, C, power_cones):
        return Term(0.0, [cp.norm(cp.multiply(s**-0.5, lam)) <= C * self.times])

    def repaired(self, lam, s, C, xi, delta):
        return lam / max(np.sqrt(lam**2 @ (1 / s)) * (1 + 1e-14) / (C * self.times), 1)

    def conjugate(self, lam, s, C, xi):
        return Conjugate(0.0)


class Parabola(Outer):
    """u + bend·u²."""

    parameters = ("bend",)

    def __init__(self, bend=1.0):
        self.bend = bend

    def check(self, role):
        if self.bend <= 0:
            raise InputError(f"{role} needs a positive bend.")

    def value(self, u):
        return u + self.bend * u * u

    def slope(self, u):
        return 1 + 2 * self.bend * u

    def expression(self, u):
        return u + self.bend * cp.square(u)


def saved_and_loaded(model, path):
    svmqp.save(model, path)
    loaded = svmqp.load(path)
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))
    return loaded


def assert_same_optimum(model, other):
    assert model.certificate_.relative_gap <= 1e-6
    assert model.certificate_.primal == pytest.approx(other.fit(X, y).certificate_.primal, rel=2e-6)


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_a_new_penalty_fits_certifies_saves_and_loads(form, monkeypatch, tmp_path):
    monkeypatch.setitem(PENALTIES, "length", Length)
    model = SVM(Length(times=np.float32(3)), form=form).fit(X, y)
    assert_same_optimum(model, SVM(Convex(cp.norm), C=3))
    loaded = saved_and_loaded(model, tmp_path / "model")
    assert loaded.penalty == penalty_from({"times": 3}) == Length(times=3.0)
    assert svmqp.audit(loaded, X, y).excess < 1e-6


@pytest.mark.parametrize("role", ["F", "loss"])
def test_a_new_function_serves_as_F_and_as_a_loss(role, monkeypatch, tmp_path):
    monkeypatch.setitem(FUNCTIONS, "parabola", Parabola)
    model = SVM(penalty_from({role: "parabola:0.2"})).fit(X, y)
    assert_same_optimum(model, SVM(General(**{role: lambda u: u + 0.2 * cp.square(u)})))
    loaded = saved_and_loaded(model, tmp_path / "model")
    assert repr(getattr(loaded.penalty, role)) == "Parabola(bend=0.2)"
    assert f"your {role}" in verify(loaded, X, y).trusted[0]


def test_an_unknown_penalty_is_never_taken_for_a_known_one(monkeypatch, tmp_path):
    model, path = SVM(Length(times=3)).fit(X, y), tmp_path / "model"
    with pytest.raises(InputError, match="cannot hold the penalty Length"):
        svmqp.save(model, path)
    with monkeypatch.context() as patch:
        patch.setitem(PENALTIES, "length", Length)
        svmqp.save(model, path)
        with pytest.raises(InputError, match="no formula of its own"):
            verify(model, X, y)
    with pytest.raises(InputError, match="does not have"):
        svmqp.load(path)


def test_a_subclass_of_a_known_penalty_is_unknown(tmp_path):
    class Other(PENALTIES["l1"]):
        pass

    model = SVM(Other("other")).fit(X, y)
    with pytest.raises(InputError, match="cannot hold"):
        svmqp.save(model, tmp_path / "model")
    with pytest.raises(InputError, match="no formula"):
        verify(model, X, y)


@pytest.mark.parametrize("given", [TopK(3), Convex(cp.max)])
def test_a_penalty_on_the_whole_vector_has_no_F_and_no_sigma(given):
    penalty = Problem(X, y, given).penalty
    assert not hasattr(penalty, "F") and not hasattr(penalty, "sigma")


@pytest.mark.parametrize("role", ["F", "loss"])
def test_a_float32_setting_gives_the_certificate_of_its_value(role):
    fits = [SVM(General(**{role: Exp(kind(20))})).fit(X, y) for kind in (float, np.float32)]
    assert fits[0].certificate_ == fits[1].certificate_


def test_the_help_lists_what_the_registries_hold():
    for name, kind in FUNCTIONS.items():
        assert ":".join([name, *map(str.upper, kind.parameters)]) in options.LOSS_HELP
    assert all(name in options.PENALTY_HELP for name in NAMED)
