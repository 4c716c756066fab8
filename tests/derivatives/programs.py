"""Fits as functions of all their numeric inputs, so that one compilation serves many tests."""

import functools

import jax
import jax.numpy as jnp
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.derivatives.differences import PREDICTED_ROWS, Differences, direction, inner, score
from tests.problems import NUMERIC_INPUTS

each_input = pytest.mark.parametrize("name", NUMERIC_INPUTS)
jit_with_options = functools.partial(
    jax.jit, static_argnames=("fit_intercept", "standardize", "convention")
)


def flatten(result, inputs):
    """Coefficients, intercept and a few predictions of a fit or a path, along the last axis."""
    offset = inputs["offset"][:PREDICTED_ROWS] if "offset" in inputs else None
    predictions = result.predict(inputs["X"][:PREDICTED_ROWS], offset=offset)
    return jnp.concatenate([result.coef, result.intercept[..., None], predictions], axis=-1)


def fit_outputs(inputs, **options):
    return flatten(jp.fit(**inputs, **options), inputs)


def score_and_outputs(inputs, **options):
    outputs = fit_outputs(inputs, **options)
    return score(outputs), outputs


@jit_with_options
def reverse(inputs, **options):
    """The gradient of the score, and the outputs."""
    return jax.grad(score_and_outputs, has_aux=True)(inputs, **options)


@jit_with_options
def forward(inputs, tangent, **options):
    """The outputs, and their derivative along the tangent."""
    return jax.jvp(functools.partial(fit_outputs, **options), (inputs,), (tangent,))


def assert_gradient(gradient, outputs, problem, names=None, accuracy=1e-6):
    """Compare the gradient of the score with differences, one input at a time."""
    differences = Differences(problem, outputs)
    for name in names or gradient:
        tangent = direction(problem, [name])
        expected = differences.of_score(tangent)
        assert_close(inner(gradient, tangent), expected, accuracy, floor=accuracy / 10)
