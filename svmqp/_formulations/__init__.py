"""The primal and the dual, declared in cvxpy."""
