"""Runs in another process, under hard limits.

The caller's ``Worker`` starts a supervisor, which starts the process that solves. Compiled solvers
hold the GIL, so only a process that never solves can be trusted to notice a deadline or the
caller's death. The supervisor has the libraries loaded, and so replaces a killed process at once.
"""
