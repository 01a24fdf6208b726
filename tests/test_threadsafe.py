import os
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from svmqp import SVC, Problem, solve
from svmqp._resources import cores
from svmqp._threadsafe import sigint, silenced


def test_only_the_silenced_thread_and_category_go_quiet():
    with warnings.catch_warnings(record=True, action="always") as seen:
        with silenced(UserWarning), ThreadPoolExecutor(1) as pool:
            warnings.warn("hidden", UserWarning, stacklevel=1)
            warnings.warn("another category", FutureWarning, stacklevel=1)
            pool.submit(warnings.warn, "another thread").result()
        warnings.warn("afterwards", UserWarning, stacklevel=1)
    assert [str(w.message) for w in seen] == ["another category", "another thread", "afterwards"]


@pytest.mark.slow
@pytest.mark.parametrize("solvers", [["osqp", "osqp"], ["scs", "scs"], ["osqp", "scs"]])
def test_warnings_and_ctrl_c_outlive_fits_that_overlap(solvers):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 5)), np.arange(120) % 2
    together = threading.Barrier(2)

    def fits(solver):
        for _ in range(4):
            together.wait(30)
            solve(Problem(X, y), solver, tol=1e-3)

    handler = sigint.get(signal.SIGINT)
    with warnings.catch_warnings(record=True, action="always") as seen:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(fits, solvers))
        warnings.warn("afterwards", UserWarning, stacklevel=1)
    assert str(seen[-1].message) == "afterwards"
    assert sigint.get(signal.SIGINT) == handler


def test_a_handler_left_behind_is_undone_by_the_last_to_leave():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with sigint.kept():
            with sigint.kept():
                sigint.set(signal.SIGINT, int(signal.SIG_IGN))
            signal.raise_signal(signal.SIGINT)  # The outer solver may still need its own.
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)


def test_silencing_leaves_the_filters_as_they_were():
    before = list(warnings.filters)
    first, second = silenced(), silenced(UserWarning)
    with ThreadPoolExecutor(1) as other:  # The two overlap, and neither is inside the other.
        with first:
            other.submit(second.__enter__).result()
        other.submit(second.__exit__, None, None, None).result()
    assert warnings.filters == before


def blas_threads():
    """SCS brings a BLAS that was built without threads."""
    found = (each for each in threadpool_info() if each["user_api"] == "blas")
    return {each["num_threads"] for each in found if each.get("threading_layer") != "disabled"}


@pytest.fixture
def other_thread():
    """BLAS has two threads, and this one, which lives on, has never set that."""
    if not blas_threads():
        pytest.skip("threadpoolctl cannot see this BLAS.")
    before = max(blas_threads())
    with ThreadPoolExecutor(1) as setter:
        setter.submit(threadpool_limits, 2, "blas").result()
    with ThreadPoolExecutor(1) as pool:
        yield lambda work, *arguments: pool.submit(work, *arguments).result()
    with ThreadPoolExecutor(1) as setter:
        setter.submit(threadpool_limits, before, "blas").result()


def test_the_last_fit_to_end_gives_blas_its_threads_back(other_thread):
    later = cores.held()
    with cores.held() as count:
        assert other_thread(later.__enter__) == count == 2
    assert other_thread(blas_threads) == {1}
    other_thread(later.__exit__, None, None, None)
    assert blas_threads() == other_thread(blas_threads) == {2}


def test_any_thread_can_limit_blas_after_a_fit(other_thread):
    def limited():
        with threadpool_limits(1, "blas"):
            return blas_threads()

    with cores.lent():
        assert blas_threads() == {2}
    assert other_thread(limited) == {1}


def test_a_limit_that_ends_during_a_fit_is_not_brought_back(other_thread):
    limit = other_thread(threadpool_limits, 1, "blas")
    with cores.held():
        other_thread(limit.restore_original_limits)
    assert other_thread(blas_threads) == {2}


@pytest.mark.skipif(sys.platform != "linux", reason="Forks are the custom only there.")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_child_forked_in_the_middle_of_a_fit_can_fit(other_thread):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2
    inside, done = threading.Event(), threading.Event()

    def waiting_kernel(A, B):
        inside.set()
        done.wait(30)
        return A @ B.T

    SVC(kernel=lambda A, B: A @ B.T, solver="interior").fit(X, y)
    fit = threading.Thread(target=SVC(kernel=waiting_kernel, solver="interior").fit, args=(X, y))
    fit.start()
    inside.wait(30)
    child = os.fork()
    if not child:
        is_right = False
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            SVC(kernel=lambda A, B: A @ B.T, solver="interior").fit(X, y)
            is_right = blas_threads() == {2}
        finally:
            os._exit(not is_right)
    done.set()
    fit.join()
    assert os.waitpid(child, 0)[1] == 0
