"""What each solver behind cvxpy can take, and the settings that it needs to reach ``tol``."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Options = dict[str, Any]


@dataclass(frozen=True)
class Backend:
    """``tolerances`` maps tol to options, which bound residuals and so must be far tighter."""

    name: str
    tolerances: Callable[[float], Options] = lambda tol: {}
    settings: Callable[[], Options] = dict
    #: Tolerances to go through first. The first stage whose answer is proven is the last.
    stages: Callable[[float], list[Options]] = lambda tol: []
    #: A stage starts at the last one's answer, or else from nothing, on cones balanced about it.
    resumes: bool = False
    balances_cones: bool = False
    #: The most iterations of one stage, so that one that stalls leaves some for the next.
    longest_stage: float = math.inf
    power_cones: bool = False
    time_option: str | None = None
    iteration_option: str | None = None
    #: Reads the raw result. These solvers catch Ctrl-C themselves, and cvxpy calls it an error.
    interrupted: Callable[[Any], bool] = lambda raw: False

    def has_cone(self, cone: str) -> bool:
        """``cone`` is the name of one of cvxpy's constraints, such as "SOC"."""
        from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC

        interface = SOLVER_MAP_CONIC.get(self.name.upper())
        cones = interface.SUPPORTED_CONSTRAINTS if interface else ()
        return any(each.__name__ == cone for each in cones)

    @property
    def cones(self) -> bool:
        return self.has_cone("SOC")

    @property
    def quadratic(self) -> bool:
        from cvxpy.reductions.solvers.defines import SOLVER_MAP_QP

        return self.cones or self.name.upper() in SOLVER_MAP_QP


def _within(tol: float, factor: float) -> float:
    return float(f"{min(max(tol * factor, 1e-13), 1e-4):.3g}")


def _eps(value: float) -> Options:
    return {"eps_abs": value, "eps_rel": value}


def _osqp_stages(tol: float) -> list[Options]:
    """OSQP polishes only when it meets its tolerance, and a polish often ends the work at once."""
    last = round(-math.log10(_within(tol, 1e-3)))
    return [_eps(float(f"1e-{digits}")) for digits in range(3, last)]


def _ecos_tolerances(tol: float) -> Options:
    return {"abstol": _within(tol, 1e-6)} | dict.fromkeys(("reltol", "feastol"), _within(tol, 1e-4))


OSQP = Backend(
    "osqp",
    lambda tol: _eps(_within(tol, 1e-3)),
    lambda: {
        "max_iter": 200_000,
        # Three rounds of refinement leave many a right polish short of its digits.
        "polishing": True,
        "polish_refine_iter": 20,
        # Without its equilibration, it certifies more of the standard suite's duals.
        "scaling": 0,
        # At its defaults, it calls a thin margin infeasible.
        "eps_prim_inf": 1e-12,
        "eps_dual_inf": 1e-12,
    },
    _osqp_stages,
    resumes=True,
    time_option="time_limit",
    iteration_option="max_iter",
    interrupted=lambda raw: "interrupt" in raw.info.status,
)
ECOS = Backend(
    "ecos",
    _ecos_tolerances,
    lambda: {"max_iters": 300},
    # After a breakdown, a rough solve gives a safer answer to balance the cones about.
    lambda tol: [_ecos_tolerances(tol), {"abstol": 1e-9, "reltol": 1e-2, "feastol": 1e-2}],
    balances_cones=True,
    longest_stage=100,
    iteration_option="max_iters",
    interrupted=lambda raw: raw["info"]["exitFlag"] == -4,
)
CLARABEL = Backend(
    "clarabel",
    lambda tol: {
        "tol_gap_abs": _within(tol, 1e-6),
        "tol_gap_rel": _within(tol, 1e-4),
        "tol_feas": _within(tol, 1e-4),
    },
    # At its defaults, Clarabel calls bounded duals unbounded when C is large.
    lambda: {"tol_infeas_abs": 1e-16, "tol_infeas_rel": 1e-16},
    time_option="time_limit",
    iteration_option="max_iter",
)
PIQP = Backend(
    "piqp",
    lambda tol: {
        **_eps(_within(tol, 1e-4)),
        "eps_duality_gap_abs": _within(tol, 1e-6),
        "eps_duality_gap_rel": _within(tol, 1e-4),
    },
    lambda: {"eps_primal_inf": 1e-14, "eps_dual_inf": 1e-14, "max_iter": 250},
    iteration_option="max_iter",
)
SCS = Backend(
    "scs",
    lambda tol: _eps(_within(tol, 1e-5)),
    lambda: {"max_iters": 50_000},
    power_cones=True,
    time_option="time_limit_secs",
    iteration_option="max_iters",
    interrupted=lambda raw: raw["info"]["status_val"] == -5,
)
HIGHS = Backend(
    "highs",
    # Its default regularisation moves the optimum, and its active-set method can cycle.
    lambda tol: {"qp_regularization_value": 1e-12},
    lambda: {"qp_iteration_limit": 100_000},
    time_option="time_limit",
    iteration_option="qp_iteration_limit",
)
