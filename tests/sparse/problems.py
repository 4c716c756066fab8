"""Seeded problems with mostly zeros, kept as dense arrays for the oracles."""

import numpy as np
from scipy import sparse

import jaxpen as jp
from tests import problems
from tests.families.problems import GlmProblem, draw_response

DIRECT = (40, 12)
# Programs are kept by shape, so these two are for `by_products` alone.
TALL_BY_PRODUCTS = (47, 13)
WIDE_BY_PRODUCTS = (37, 301)

TIMESTAMP = 1.7e9


def thinned(shape, **changes):
    """Every array keyword, on columns that are full, nearly full, empty, or mostly zero."""
    problem = problems.full(shape, **changes)
    rng = np.random.default_rng(2)
    density = np.full(shape[1], 0.3)
    density[:5] = 1.0, 0.8, 0.5, 0.4, 0.0
    X = problem.X * (rng.random(shape) < density)
    y = X[:, :4] @ [2.0, -1.0, 0.5, 1.0] + 3 + 0.5 * rng.standard_normal(len(X))
    return problem.replace(X=X, y=y)


def with_family(problem, family):
    signal = (problem.y - problem.y.mean()) / problem.y.std()
    y = draw_response(np.random.default_rng(1), family, signal / 2)
    return GlmProblem(**vars(problem), family=family).replace(y=y, lam=0.03)


def fit(problem, convert=sparse.csr_array, **keywords):
    inputs = problem.inputs | {"X": convert(problem.X)}
    return jp.fit(**inputs, **problem.options, **keywords)


def scrambled(X):
    """Rows, columns and values in no order, with each entry in two parts, and stored zeros."""
    rng = np.random.default_rng(3)
    rows, columns = np.nonzero((X != 0) | (rng.random(X.shape) < 0.1))
    values = np.concatenate([X[rows, columns] / 4, X[rows, columns] * 0.75])
    order = rng.permutation(len(values))
    return np.tile(rows, 2)[order], np.tile(columns, 2)[order], values[order]
