"""From a problem to a certified solution: the choice of solver, retries and the verdict."""
