"""Random problems against cvxpy, calls from threads, and long runs."""
