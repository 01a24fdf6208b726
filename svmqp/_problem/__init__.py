"""The problem that solvers are given and the certificate judges by."""
