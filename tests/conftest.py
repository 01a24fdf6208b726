import io
from contextlib import redirect_stderr

import matplotlib
import pytest
from hypothesis import settings

from svmqp._compiling import disk_cache

matplotlib.use("agg")

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def compiling_was_announced():
    """Otherwise the line would fall in the output of whichever test compiles first."""
    with redirect_stderr(io.StringIO()):
        disk_cache._announce()
