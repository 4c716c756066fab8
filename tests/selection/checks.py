"""Call `cv` on a `Problem`, and compare the outcome with explicit refits."""

import jax
import numpy as np

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import TALL, plain
from tests.selection.refits import LAMS, K, labels


def cv(problem, lams=LAMS, **extra):
    defaults = {"folds": labels(problem), "n_lams": K}
    return jp.cv(problem.X, problem.y, lams, problem.rho, **problem.keywords, **defaults | extra)


def three_responses(**changes):
    """They differ in signal, noise and scale, so they prefer different lambdas."""
    problem = plain(TALL)
    noise = np.random.default_rng(1).standard_normal((2, TALL[0]))
    others = [3 * problem.X[:, 4] + 1.5 * noise[0], problem.X.sum(axis=1) + 0.1 * noise[1] + 7]
    return problem.replace(y=np.column_stack([problem.y, *others]), **changes)


def response(result, index):
    """One response's share of a `CrossValidation`."""
    columns_first = type(result)(**vars(result) | {"stored_predictions": result.predictions.T})
    return jax.tree.map(lambda leaf: leaf[index], columns_first)


def assert_same_curve(result, expected):
    assert result.converged
    assert_close(result.mean, expected.mean)
    assert_close(result.se, expected.se)
    assert_close(result.lam_min, expected.lams[expected.best])
    assert_close(result.lam_1se, expected.largest_lam_within(expected.se[expected.best]))


def assert_matches(result, expected):
    assert_same_curve(result, expected)
    np.testing.assert_allclose(result.predictions, expected.predictions[expected.best], atol=1e-6)
