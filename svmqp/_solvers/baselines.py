"""LIBSVM and LIBLINEAR, as scikit-learn ships them, to compare other solvers with.

Each refuses any problem but those that it really solves. Neither stops on a gap: LIBSVM's tolerance
is on a violation of the KKT conditions, and LIBLINEAR's on a gradient. So their "optimal" is no
claim about ``tol``. Neither can watch the clock.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._certificate.point import Point
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import MEDIAN, TASKS
from svmqp._solvers.contract import Attempt, Claim, Limits
from svmqp._threadsafe import silenced

# Their own tolerance is this share of tol, since at a large C it allows a far wider gap.
_TOL_SHARE = 0.01
# LIBSVM's own limit on steps, which scikit-learn lifts. On raw data it would then never end.
_LIBSVM_STEPS, _LIBSVM_STEPS_A_ROW = 10_000_000, 100
# scikit-learn's 1,000 passes suit its own loose tolerance.
_LIBLINEAR_PASSES = 100_000


class Libsvm:
    """The dual of L1 with an intercept: classifiers, regressions, their ν forms, and one class."""

    name = "libsvm"
    iteration_option = "max_iter"

    def refusal(self, problem: Problem, form: str) -> str | None:
        if _plain_power(problem) != 1:
            return "it solves only the penalty l1"
        if problem.l1_ratio:
            return "it takes no l1_ratio"
        if not problem.fit_intercept:
            return "it always fits an intercept"
        return _shared_refusal(problem) or (None if form == "dual" else "it solves only the dual")

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        steps = max(_LIBSVM_STEPS, _LIBSVM_STEPS_A_ROW * problem.n)
        settings = _settings(self.name, limits, max_iter=steps, shrinking=True, cache_size=200)
        kernel = problem.kernel
        if kernel.has_formula and kernel.name in ("linear", "poly", "rbf"):
            X, shape = _rows(problem), {key: getattr(kernel, key) for key in kernel.settings}
            shape["kernel"] = kernel.name
        else:
            X, shape = problem.kernel_matrix(), {"kernel": "precomputed"}
        model = _libsvm_model(problem).set_params(**shape, **settings)
        return _attempt(model, X, problem, settings, _libsvm_point)


class Liblinear:
    """L1 and the squared hinge, for a linear classifier or regression with no intercept."""

    name = "liblinear"
    iteration_option = "max_iter"

    def refusal(self, problem: Problem, form: str) -> str | None:
        sigma = _plain_power(problem)
        if not problem.kernel.is_linear:
            return "it takes only the linear kernel"
        if problem.nu is not None:
            return "it has no form with nu"
        if sigma not in (1, 2):
            return "it solves only the penalties l1 and squared_hinge"
        if problem.fit_intercept:
            return "it penalises its intercept, so it takes only problems with fit_intercept=False"
        is_lasso = problem.l1_ratio == 1 and sigma == 2 and TASKS[problem.task].has_classes
        if problem.l1_ratio and not (is_lasso and form == "primal"):
            return (
                "its only sparse problem is the primal of a squared_hinge classifier at l1_ratio=1"
            )
        if sigma == 1 and form == "primal":
            return "it solves only the dual of l1"
        return _shared_refusal(problem)

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        from sklearn.svm import LinearSVC, LinearSVR

        settings = _settings(self.name, limits, max_iter=_LIBLINEAR_PASSES, random_state=0)
        squared = "squared_" if _plain_power(problem) == 2 else ""
        if TASKS[problem.task].has_targets:
            model = LinearSVR(loss=f"{squared}epsilon_insensitive", epsilon=problem.epsilon)
        else:
            model = LinearSVC("l1" if problem.l1_ratio else "l2", f"{squared}hinge")
        C = problem.penalty.price(problem.C)
        model.set_params(C=C, dual=form == "dual", fit_intercept=False, **settings)
        # scikit-learn does not hand out LIBLINEAR's multipliers.
        return _attempt(model, _rows(problem), problem, settings, lambda fit, _: Point(w=fit.coef_))


def _plain_power(problem: Problem) -> float | None:
    """σ, if the penalty is a fixed multiple of Σ s ξ^σ."""
    penalty = problem.penalty
    is_plain = penalty.has_delta and not penalty.moves_delta and penalty.loss.is_power
    return penalty.loss.sigma if is_plain else None


def _shared_refusal(problem: Problem) -> str | None:
    if problem.constraints:
        return "it takes no constraints on w"
    if problem.has_own_margins:
        return "it wants a margin of 1 for every row"
    return None if problem.quantile == MEDIAN else "it fits no quantile but the median"


def _settings(name: str, limits: Limits, **defaults: Any) -> dict[str, Any]:
    """Any other of scikit-learn's parameters would pose another problem."""
    defaults = {"tol": _TOL_SHARE * limits.tol, **defaults}
    if unknown := set(limits.options) - set(defaults):
        raise InputError(f"The options of {name} are {', '.join(defaults)}; not {min(unknown)!r}.")
    return defaults | dict(limits.options)


def _rows(problem: Problem) -> Matrix:
    """A copy that may be written to, and whose indices have 32 bits."""
    X = problem.X.copy()
    return sp.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape) if sp.issparse(X) else X


def _libsvm_model(problem: Problem) -> Any:
    from sklearn import svm

    task, nu, C = TASKS[problem.task], problem.nu, problem.penalty.price(problem.C)
    if task.has_targets:
        return svm.SVR(C=C, epsilon=problem.epsilon) if nu is None else svm.NuSVR(C=C, nu=nu)
    if task.has_classes:
        return svm.SVC(C=C) if nu is None else svm.NuSVC(nu=nu)
    return svm.OneClassSVM(nu=nu)


def _libsvm_point(model: Any, problem: Problem) -> Point:
    beta = np.zeros(problem.gram.n)
    beta[model.support_] = sp.csr_array(model.dual_coef_).toarray()
    # Where every wanted margin is zero, LIBSVM gives a multiple of the answer with Σλ = C ν S.
    scale = problem.r[-1] / np.abs(beta).sum() if problem.is_homogeneous else 1.0
    beta *= scale
    lam = np.maximum(problem.y * problem.unfold(beta), 0)
    # Its ν-SVC has a margin of 1. scikit-learn does not hand out the ε of its ν-SVR.
    rho = scale if problem.is_homogeneous and len(problem.r) == 2 else None
    return Point(beta=beta, b=-scale * model.intercept_[0], lam=lam, rho=rho)


def _attempt(
    model: Any, X: Matrix, problem: Problem, settings: dict[str, Any], point_of: Any
) -> Attempt:
    rows = problem.gram.n
    y = problem.y
    if TASKS[problem.task].has_targets:  # The margins are t − ε and −t − ε.
        y = (problem.margins[:rows] - problem.margins[rows:]) / 2
    try:
        with silenced():
            model.fit(X, y.copy(), sample_weight=problem.weights[:rows].copy())
    except ValueError as error:
        return Attempt(None, Claim.ERROR, message=str(error), settings=settings)
    iterations = int(np.max(model.n_iter_))
    claim = Claim.LIMIT if 0 <= settings["max_iter"] <= iterations else Claim.OPTIMAL
    point = point_of(model, problem)
    return Attempt(point, claim, iterations=iterations, settings=settings, given_tol=False)
