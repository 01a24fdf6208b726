import matplotlib
from hypothesis import settings

# The first small fits of a process do without these loops. No test should depend on its turn.
import svmqp._solvers.ascent.small_loops  # noqa: F401

matplotlib.use("agg")

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
