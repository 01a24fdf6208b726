import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from svmqp import Problem, solve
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
