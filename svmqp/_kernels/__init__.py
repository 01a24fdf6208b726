"""Kernels: tiles of K, the cache, the compiled loops and prediction."""
