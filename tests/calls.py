"""Call jaxpen on a `Problem`."""

import jaxpen as jp


def fit(problem, **solving):
    return jp.fit(problem.X, problem.y, problem.lam, problem.rho, **problem.keywords, **solving)


def path(problem, lams=None, **extra):
    return jp.path(problem.X, problem.y, lams, problem.rho, **problem.keywords, **extra)


def lam_max(problem):
    return jp.lam_max(problem.X, problem.y, problem.rho, **problem.keywords)


def objective(problem, intercept, coef):
    return jp.objective(
        problem.X, problem.y, intercept, coef, problem.lam, problem.rho, **problem.keywords
    )


def check(result, problem):
    return jp.check(result, problem.X, problem.y, **problem.per_row_data)
