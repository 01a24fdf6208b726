"""Solvers side by side: one run and its record, the worker processes, the comparison, its table."""
