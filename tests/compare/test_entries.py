"""Labelled entries, and the settings that reach a solver."""

import json
from types import SimpleNamespace

import numpy as np
import osqp
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from svmqp import Convex, Entry, Exp, General, InputError, Problem, compare
from svmqp._bench.suites.generators import GENERATORS
from svmqp._compare.entries import solver_configs
from svmqp._solvers import registry
from svmqp._solvers.backends import Backend
from svmqp._solvers.balanced_cones import rotation
from svmqp._solvers.through_cvxpy import CvxpySolver, installed
from tests.compare.outsiders import Honest
from tests.reference import blobs

PROBLEM = Problem(*blobs(), C=2.0)
needs_ecos = pytest.mark.skipif("ecos" not in installed(), reason="ECOS is not installed")


NAMES = ("eps_abs", "scaling", "alpha", "polishing", "polish_refine_iter")


def one_run(solver, problem=PROBLEM, form="dual", **options):
    (run,) = compare(problem, [solver], forms=form, **options).runs
    return run


@pytest.mark.parametrize(
    ("given", "name", "options"),
    [
        (
            "loose=OSQP[eps_abs=1e-3, polishing=false]",
            "loose",
            {"eps_abs": 1e-3, "polishing": False},
        ),
        ("eps=0.1=osqp", "eps=0.1", {}),
        (
            "highs[presolve=off,x='a,b']",
            "highs[presolve=off,x=a,b]",
            {"presolve": "off", "x": "a,b"},
        ),
        ({"solver": "osqp", "label": "mine", "options": {"rho": 1}}, "mine", {"rho": 1}),
        (Entry(Honest(), {"tol": 0.1}), "libsvm[tol=0.1]", {"tol": 0.1}),
        ("a=tests.compare.outsiders:Honest[tol=-1]", "a", {"tol": -1}),
    ],
)
def test_each_spelling_of_an_entry(given, name, options):
    (config,) = solver_configs([given])
    assert (config.name, config.options) == (name, options)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        *(
            (text, "Cannot read")
            for text in ("osqp[", "osqp[1]", "osqp[a=f()]", "a=", "", "osqp[a=1)(]")
        ),
        ("osqp[**{}]", "table of names"),
        ({"solver": "osqp", "eps_abs": 1}, "in options"),
        (Entry("osqp", "loose"), "table of names"),
        (Entry("osqp", label=3), "label must be text"),
        (Entry(Entry("osqp")), "solver must be a name"),
    ],
)
def test_a_bad_entry_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        solver_configs([given])


def test_options_by_label_yield_to_the_entrys_own():
    given = ["osqp", "osqp", Entry("osqp", {"rho": 1}, "own")]
    found = solver_configs(given, {"osqp #2": {"rho": 2}, "own": {"rho": 3, "alpha": 1}})
    assert [each.options for each in found] == [{}, {"rho": 2}, {"rho": 1, "alpha": 1}]


def test_the_recorded_settings_are_those_that_osqp_had(monkeypatch):
    had, solve = [], osqp.OSQP.solve

    def spied(self, **options):
        result = solve(self, **options)
        had.append({name: getattr(self.settings, name) for name in NAMES})
        return result

    monkeypatch.setattr(osqp.OSQP, "solve", spied)
    for entry in (
        "osqp",
        "osqp[alpha=1.2,scaling=3]",
        "osqp[eps_abs=0.5]",
        "osqp[polish_refine_iter=0]",
    ):
        settings = one_run(entry).settings
        assert all(settings[name] == value for name, value in had[-1].items() if name in settings)
        assert {"eps_abs", "scaling"} <= settings.keys()


def test_a_solver_that_was_given_another_tolerance_makes_no_false_claim():
    loose = one_run(Entry("osqp", {"eps_abs": 0.3, "eps_rel": 0.3, "polishing": False}))
    assert (loose.status, loose.claim, loose.false_claim) == ("inaccurate", "optimal", None)


def test_a_solver_that_was_given_no_tolerance_makes_no_false_claim(monkeypatch):
    monkeypatch.setitem(registry.SOLVERS, "scs", CvxpySolver(Backend("scs")))
    run = one_run("scs", tol=1e-15)
    assert (run.status, run.claim, run.false_claim) == ("inaccurate", "optimal", None)


def test_any_option_becomes_plain_json():
    odd = {"tol": np.float32(0.5), "flags": (1, np.inf), "thing": object}
    settings = json.loads(json.dumps(one_run(Entry(Honest(), odd)).to_dict(), allow_nan=False))
    assert settings["settings"] == {"tol": 0.5, "flags": [1, None], "thing": "<class 'object'>"}


def test_a_table_of_highs_options_overrides_ours():
    run = one_run(Entry("highs", {"highs_options": {"qp_iteration_limit": 3}}))
    assert (run.claim, run.settings["qp_iteration_limit"]) == ("limit", 3) and run.iterations < 5


def test_scs_at_its_limit_is_said_to_be_there():
    assert one_run("scs[max_iters=5]").claim == "limit"


def test_use_quad_obj_changes_the_program():
    plain, conic = (one_run(Entry("clarabel", {"use_quad_obj": each})) for each in (True, False))
    assert plain.iterations != conic.iterations
    assert conic.dual == pytest.approx(plain.dual, rel=1e-6)


def test_a_solver_with_no_exponential_cone_goes_through_delta_or_refuses(monkeypatch):
    import cvxpy as cp
    from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC

    interface = type(SOLVER_MAP_CONIC["CLARABEL"])
    cones = [each for each in interface.SUPPORTED_CONSTRAINTS if each.__name__ != "ExpCone"]
    monkeypatch.setattr(interface, "SUPPORTED_CONSTRAINTS", cones)
    assert one_run("clarabel", PROBLEM.replace(penalty=General(Exp(10)))).status == "certified"
    steep = PROBLEM.replace(penalty=Convex(lambda xi: cp.sum(cp.exp(xi))))
    assert one_run("clarabel", steep, "primal").status == "unsupported"


def test_osqp_stops_at_the_first_stage_that_its_polish_settles():
    X, y = load_wine(return_X_y=True)
    problem = Problem(scale(X[:130]), y[:130])
    staged, tight = one_run("osqp", problem), one_run("osqp[eps_abs=1e-9,eps_rel=1e-9]", problem)
    assert staged.status == "certified" and staged.settings["eps_abs"] > 1e-7
    assert staged.iterations < tight.iterations


def test_osqps_iteration_limit_is_for_all_its_stages():
    whole = one_run("osqp[polishing=false]")
    cut = one_run(Entry("osqp", {"polishing": False, "max_iter": whole.iterations - 30}))
    assert (cut.iterations, cut.false_claim) == (whole.iterations - 30, None)
    assert cut.settings["eps_abs"] < 1e-3


def test_a_cone_is_balanced_about_its_point():
    y, t, x = 1.0, 1e6, 900.0
    slacks = np.array([5.0, y + t, y - t, 2 * x])
    balanced = rotation(SimpleNamespace(nonneg=1, soc=[3]), slacks) @ slacks
    assert balanced == pytest.approx([5, 2000, 0, 1800], abs=1e-6)


@needs_ecos
def test_balanced_cones_bring_ecos_to_a_large_optimum():
    problem = Problem(*GENERATORS["barely_separable"](np.random.default_rng(0), 200, 10), "hard")
    run = one_run("ecos", problem, "primal")
    assert run.relative_gap < 1e-5 and run.primal == pytest.approx(2e6, rel=1e-5)
