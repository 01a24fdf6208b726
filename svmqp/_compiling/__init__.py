"""Compiling loops with numba: when it happens, where the result is kept, and whose time it is."""
