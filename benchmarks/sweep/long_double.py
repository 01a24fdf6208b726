"""Run as on Windows and on Apple silicon, where long double is float64."""

import os
import sys

import numpy as np

#: Worker processes inherit the choice through this variable.
VARIABLE = "SVMQP_SWEEP_FLOAT64"
FLAG = "--long-double-is-float64"


def narrow() -> None:
    """Call this before svmqp's modules are loaded, since they read the width once."""
    if np.longdouble is np.float64:
        return
    assert "svmqp._rounding" not in sys.modules, "svmqp has already read the width."
    # The libraries build tables of the true types as they load.
    import cvxpy  # noqa: F401
    import numba  # noqa: F401
    import pandas  # noqa: F401
    import scipy.stats  # noqa: F401
    import sklearn.svm  # noqa: F401

    np.longdouble = np.float64  # type: ignore[misc, assignment]
    os.environ[VARIABLE] = "1"
