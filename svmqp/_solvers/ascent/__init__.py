"""The native solvers that ascend the dual, a few multipliers at a time."""
