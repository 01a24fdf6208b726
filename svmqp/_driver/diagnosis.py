"""Why an answer is not certified, and what to do about it."""

from __future__ import annotations

import math

from svmqp._certificate.certificate import Proof
from svmqp._driver.solution import Status
from svmqp._exceptions import InputError, setting


def diagnosis_of(proof: Proof, status: Status, solver: str, tol: float) -> str:
    problem, model = proof.problem, proof.model
    slack = problem.penalty.total_slack(model.margins, problem.weights)
    steepness = slack * problem.penalty.F.growth(slack)
    if status == Status.TIME_LIMIT:
        cause = (
            "The time limit was reached, and this is the best model so far. "
            f"Raise {setting('time_limit')}."
        )
    elif proof.upper == math.inf and not problem.penalty.hard:
        raise InputError(
            f"The penalty {problem.penalty.name} overflows float64: the total slack is about "
            f"{slack:.4g}. Use a gentler F; for Exp, set scale near that figure."
        )
    elif proof.upper == math.inf:
        cause = (
            "No separating model was found, nor proof that there is none: any margin is too thin "
            "for float64. Use a soft penalty, such as 'l1'."
        )
    elif steepness > 20:
        cause = (
            f"F is too steep for float64 at the total slack of {slack:.4g}. Use a gentler F; "
            "for Exp, set scale near that figure."
        )
    elif tol < 1e-13 or proof.limited_by_rounding(tol):
        cause = (
            "Rounding in float64 is as large as that, so no solver could prove more. "
            "Centre and scale the features, lower C, or raise tol."
        )
    else:
        cause = f"Solver {solver} stalled. Scale the features, lower C, or try another solver."
    miss = f"the proven relative gap is {proof.gap:.1e}, above {setting('tol', tol)}"
    return f"Not certified: {miss}. {cause}"
