"""Every solver on both forms of a problem."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from html import escape
from typing import Any

from svmqp._compare.agreement import Agreement, agreement
from svmqp._compare.best_bounds import reference_bounds, with_best_bounds
from svmqp._compare.details import details
from svmqp._compare.entries import EntryLike, SolverConfig, named_penalties, solver_configs
from svmqp._compare.matrix import first_screen
from svmqp._compare.runs import Run, plain, run_once, warm_up
from svmqp._compare.text import terminal_width, wrapped
from svmqp._compare.tracing import run_traced
from svmqp._compare.verdict import verdict
from svmqp._compare.workers.job import Budget, job_of, packed_problem
from svmqp._compare.workers.worker import Worker
from svmqp._driver.solve import limits_of
from svmqp._penalties.penalties import PenaltyLike
from svmqp._pickles import public
from svmqp._problem.problem import Problem, checked_problem
from svmqp._resources import cores, free_memory
from svmqp._solvers.contract import FORMS
from svmqp._solvers.registry import COMPARED, left_out
from svmqp._validation import listed

#: Receives the runs done, their total, and the name of the one that starts now.
Progress = Callable[[int, int, str], None]
# A run may take this share of the memory that was free. The rest keeps the machine responsive.
_MEMORY_SHARE = 0.9


@public
@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of ``compare``. It prints as the verdict, and a matrix of penalties and solvers.

    Attributes
    ----------
    tol : float
        The relative gap that was asked for.
    left_out : dict
        The built-in solvers that the default set did without, each with the reason.
    """

    tol: float
    _agreements: tuple[Agreement, ...]
    left_out: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def runs(self) -> list[Run]:
        """A record of each run."""
        return [run for each in self._agreements for run in each.runs]

    @property
    def verdict(self) -> str:
        """Who was certified, who was fastest, who made a false claim, and how far off they are."""
        return "\n".join(wrapped(line, 99, indent=2) for line in verdict(self.runs, self.tol))

    def details(self) -> str:
        """Give the verdict and a table of every run, as text in the terminal's width."""
        width = terminal_width()
        lines = [wrapped(line, width, indent=2) for line in verdict(self.runs, self.tol)]
        lines += [wrapped(note, width, indent=2) for note in self._notes()]
        return "\n".join([*lines, "", details(self._agreements, width)])

    def _notes(self) -> list[str]:
        return [f"Left out: {name}, which {why}." for name, why in self.left_out.items()]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data: ``tol``, ``verdict``, ``left_out`` and ``runs``."""
        shared = ("form_gap", "w_distance", "score_distance")
        runs = [
            run.to_dict()
            | {name: plain(getattr(each, name)) for name in shared}
            | {"from_best": plain(from_best)}
            for each in self._agreements
            for run, from_best in zip(each.runs, each.from_best, strict=True)
        ]
        return {"tol": self.tol, "verdict": self.verdict, "left_out": self.left_out, "runs": runs}

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each run."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["runs"])

    def __repr__(self) -> str:
        return first_screen(self._agreements, self.tol, self._notes(), terminal_width())

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def compare(
    problem: Problem,
    solvers: Sequence[EntryLike] | None = None,
    *,
    penalties: Sequence[PenaltyLike] | None = None,
    forms: Sequence[str] = FORMS,
    tol: float = 1e-6,
    time_limit: float | None = None,
    solver_options: Mapping[str, Mapping[str, Any]] | None = None,
    trace: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Run each solver on each form, and judge its own answer, unpolished.

    Refusals and failures become rows. A part that a solver leaves out, such as the intercept, is
    supplied, and its run says so. The guide is :doc:`/docs/compare`.

    Parameters
    ----------
    problem : Problem
        What to solve.
    solvers : sequence of str, Solver or Entry, optional
        By default, the built-in solvers that are installed and meant for data of this shape.
        "libsvm" and "liblinear" are scikit-learn's own, and "module:attribute" imports one.
        "auto" runs once, as ``solve`` runs it: with its fallbacks and its polish.
    penalties : sequence, optional
        By default, the problem's own.
    forms : sequence of {"primal", "dual"}
        By default, both.
    tol : float, default 1e-6
        The relative gap to prove.
    time_limit : float, optional
        Seconds for each run. With a limit, runs happen in a worker process, which is killed if
        the solver overstays; a crash then becomes a row too.
    solver_options : mapping, optional
        Raw options, by solver name or label.
    trace : bool, default False
        Give each run a `Trace`. A solver that records no points is run up to 20 times more.
    progress : callable, optional
        Called as ``progress(done, total, name)`` before each run.

    Returns
    -------
    Comparison
        It has ``runs``, ``verdict``, ``details()``, ``to_frame()`` and ``to_dict()``.
    """
    limits_of(tol, time_limit)
    problems = [checked_problem(problem)]
    if penalties is not None:
        named = named_penalties(listed("penalties", penalties))
        problems = [problem.replace(penalty=each) for each in named]
    skipped: dict[str, str] = {}
    if solvers is None:
        skipped = _left_out(problem, solver_options)
        solvers = [name for name in COMPARED if name not in skipped]
    configs = solver_configs(solvers, solver_options)
    forms = listed("forms", forms)
    lineup = [(config, form) for config in configs for form in config.forms(forms)]

    agreements = []
    with _runner(tol, time_limit, trace) as run:
        for number, each in enumerate(problems):
            runs: list[Run] = []
            for config, form in lineup:
                if progress:
                    done = number * len(lineup) + len(runs)
                    name = f"{each.penalty.name}: {config.name}, {form}"
                    progress(done, len(problems) * len(lineup), name)
                runs.append(run(each, config, form))
            runs = with_best_bounds(
                each, runs, tol, partial(reference_bounds, each, tol, time_limit)
            )
            for config in configs:
                own = [one for one in runs if one.solver == config.name]
                agreements.append(agreement(each, own, runs))
    return Comparison(tol, tuple(agreements), skipped)


def _left_out(problem: Problem, solver_options: Any) -> dict[str, str]:
    """Why the default set does without a solver. To give a solver options is to ask for it."""
    asked = solver_options if isinstance(solver_options, Mapping) else {}
    return {name: why for name, why in left_out(problem).items() if name not in asked}


@contextmanager
def _runner(
    tol: float, time_limit: float | None, trace: bool
) -> Iterator[Callable[[Problem, SolverConfig, str], Run]]:
    """Only another process can be stopped at a deadline."""
    if time_limit is None or time_limit == math.inf:
        warmed_up = set()

        def run_here(problem: Problem, config: SolverConfig, form: str) -> Run:
            # A user's object may count its calls, so only the built-in solvers warm up here.
            if isinstance(config.solver, str) and (config, form) not in warmed_up:
                warmed_up.add((config, form))
                warm_up(problem, config, form, tol)
            if trace:
                return run_traced(problem, config, form, tol)
            return run_once(problem, config, form, tol)

        yield run_here
        return
    with cores.held() as threads:
        budget = Budget(tol, time_limit, _MEMORY_SHARE * free_memory() / 2**20, threads)
    pack = lru_cache(1)(packed_problem)
    with closing(Worker()) as worker:

        def run_in_worker(problem: Problem, config: SolverConfig, form: str) -> Run:
            return worker.run(job_of(problem, config, form, budget, pack, trace=trace))

        yield run_in_worker
