"""Small inputs of the kinds that make SVM libraries hang or err, solved in exact arithmetic."""

import json
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from svmqp import SVM, InputError, UncertifiedWarning
from tests.reference import gram, objective

CASES = json.loads(Path(__file__).with_name("hard_inputs.json").read_text())
exact = np.frompyfunc(Fraction, 1, 1)


def cases(wanted):
    return pytest.mark.parametrize("case", list(filter(wanted, CASES)), ids=lambda c: c["name"])


def kernel_of(case):
    return {name: case[name] for name in ("kernel", "gamma", "degree", "coef0") if name in case}


def fitted(case):
    X = np.array(case["X"])
    if case.get("container") == "csr_int64":
        X = sp.csr_array(X)
        X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    model = SVM(case["penalty"], case.get("C", 1.0), **kernel_of(case))
    return model.fit(X, case["y"], case.get("sample_weight"))


def assert_solved(case, model):
    X, y, expect = np.array(case["X"]), np.array(case["y"]), case["expect"]
    if case["kernel"] == "linear":
        scores, norm = X @ model.coef_[0], model.coef_[0] @ model.coef_[0]
    elif case["kernel"] == "poly":  # In float64 this sum would lose more than the model does.
        rows, beta = exact(X), exact(model.dual_coef_[0])
        dots = exact(case["gamma"]) * rows @ rows[model.support_].T
        sums = (dots + exact(case["coef0"])) ** case["degree"] @ beta
        scores, norm = sums.astype(float), float(beta @ sums[model.support_])
    else:
        scores = gram(X, X[model.support_], **kernel_of(case)) @ model.dual_coef_[0]
        norm = model.dual_coef_[0] @ scores[model.support_]
    decision = scores + model.intercept_[0]
    weights = np.array(case.get("sample_weight", 1.0))
    value = objective(case["penalty"], model.C, norm, y * decision, weights)

    assert value == pytest.approx(expect["objective"], rel=1e-6, abs=0)
    assert model.certificate_.primal == pytest.approx(value, rel=1e-7, abs=0)
    assert model.certificate_.relative_gap <= 1e-6
    assert model.decision_function(X) == pytest.approx(decision, rel=1e-6, abs=1e-6)
    if "decision" in expect:
        assert decision == pytest.approx(expect["decision"], rel=1e-3, abs=1e-3)
    if "intercept_interval" in expect:
        assert scores == pytest.approx(expect["decision_without_intercept"], rel=1e-6, abs=0)
        assert model.intercept_[0] == pytest.approx(np.mean(expect["intercept_interval"]), abs=1e-9)


@cases(lambda case: "objective" in case["expect"] and not case.get("may_decline"))
def test_the_exact_answer_is_found(case):
    model = fitted(case)
    assert_solved(case, model)
    assert model.certificate_.dual <= case["expect"]["objective"] * (1 + 1e-12)


@cases(lambda case: case.get("may_decline"))
def test_at_the_edge_of_float64_the_answer_is_right_or_comes_with_a_warning(case):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UncertifiedWarning)
        model = fitted(case)
    assert model.certificate_.dual <= case["expect"]["objective"] * (1 + 1e-12)
    if not any(each.category is UncertifiedWarning for each in caught):
        assert_solved(case, model)


@cases(lambda case: "error" in case["expect"])
def test_the_refusal_names_the_cause(case):
    with pytest.raises(InputError, match=case["expect"]["error"]):
        fitted(case)
