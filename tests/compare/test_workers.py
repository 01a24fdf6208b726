import sys
import threading
from contextlib import closing

import psutil
import pytest

from svmqp import General, InputError, Problem, compare
from svmqp._compare.entries import solver_configs
from svmqp._compare.workers.job import Budget, job_of
from svmqp._compare.workers.worker import Worker
from tests.compare import outsiders
from tests.compare.outsiders import Compiling, Doing, Honest
from tests.reference import blobs

pytestmark = pytest.mark.slow

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the faults are POSIX calls")

PROBLEM = Problem(*blobs())


@pytest.fixture(scope="module")
def run():
    """Runs a solver in one shared worker, which has to survive every test here."""
    with closing(Worker()) as worker:

        def run(solver, problem=PROBLEM, memory_limit=4096):
            budget = Budget(tol=1e-5, time_limit=60, memory_limit=memory_limit, threads=1)
            return worker.run(job_of(problem, solver_configs(solver)[0], "dual", budget))

        yield run


@pytest.mark.slow
def test_a_worker_gives_the_answer_that_this_process_does(run):
    problem = PROBLEM.replace(penalty=General(lambda u: u + 0.1 * u**2, 2))
    (here,) = compare(problem, "clarabel", forms="dual", tol=1e-5).runs
    there = run("clarabel", problem)
    assert there.status == "certified"
    assert (there.primal, there.dual) == pytest.approx((here.primal, here.dual), rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("in_warm_up", [False, True])
def test_a_crash_is_a_row_and_the_next_run_is_sound(run, in_warm_up):
    crashed = run(Doing("crash", outsiders.crash, in_warm_up))
    assert crashed.status == "failed" and "signal 9" in crashed.message
    assert run(Honest()).status == "certified"


def test_a_crash_in_the_warm_up_alone_does_not_count(run):
    def crash_when_small(problem):
        if problem.n <= outsiders.WARM_UP_ROWS:
            outsiders.crash(problem)

    assert run(Doing("shy", crash_when_small, in_warm_up=True)).status == "certified"


def test_a_run_past_its_memory_is_killed(run):
    killed = run(Doing("hog", outsiders.hog), memory_limit=100)
    assert killed.status == "failed" and "memory limit of 100 MB" in killed.message


def test_thread_pools_have_the_count_that_was_asked_for(run):
    assert run(Doing("threads", outsiders.count_threads)).message == "threads [1]"


@pytest.mark.slow
def test_a_run_that_compiled_is_not_the_one_that_is_timed(run):
    timed = run(Compiling())
    assert (timed.status, timed.message) == ("certified", "compiled: False")
    assert timed.warmup_seconds > 0


def test_printing_from_c_does_not_disturb_the_worker(run):
    assert run(Doing("chatty", outsiders.chatter)).status == "certified"


def test_code_that_a_worker_cannot_import_is_an_error(run):
    class Elsewhere(Honest):
        def __reduce__(self):
            return __import__, ("a_module_of_another_machine",)

    with pytest.raises(InputError, match="Install that code where the workers run"):
        run(Elsewhere())


@pytest.mark.slow
def test_losing_the_watching_process_is_a_row_too(run):
    assert (
        run(Doing("lost", outsiders.kill_the_supervisor)).message
        == "The worker process was killed."
    )
    assert run(Honest()).status == "certified"


@pytest.mark.slow
def test_compare_kills_a_solver_that_ignores_its_time_limit_and_leaves_no_process(tmp_path):
    def sign_and_hang(problem):
        (tmp_path / "pid").write_text(str(psutil.Process().pid))
        outsiders.hang(problem)

    before = set(psutil.Process().children())
    solvers = [Doing("hang", sign_and_hang), Doing("after", lambda problem: None)]
    hung, after = compare(PROBLEM, solvers, forms="dual", tol=1e-5, time_limit=0.1).runs
    assert (hung.status, after.status) == ("time_limit", "certified")
    assert hung.message.startswith("Killed") and hung.false_claim is None
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert set(psutil.Process().children()) <= before


def test_a_solver_that_cannot_be_pickled_is_refused_by_name():
    solver = Honest()
    solver.lock = threading.Lock()
    with pytest.raises(InputError, match="Solver libsvm cannot be sent to a worker"):
        compare(PROBLEM, [solver], time_limit=1)
