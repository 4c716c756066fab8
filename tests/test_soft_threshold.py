"""The proximal operator of the L1 norm."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxpen as jp

Z = np.array([-3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 3.0])


def test_shrinks_towards_zero_and_stops_there():
    np.testing.assert_array_equal(jp.soft_threshold(Z, 1.0), [-2, 0, 0, 0, 0, 0, 2])


def test_threshold_may_differ_by_entry():
    threshold = np.array([0, np.inf, 0.25, 1, 0, 2, 0.5])
    np.testing.assert_array_equal(jp.soft_threshold(Z, threshold), [-3, 0, -0.25, 0, 0.5, 0, 2.5])


def test_numpy_input_keeps_float64():
    result = jp.soft_threshold(Z + 1e-12, 0.0)
    assert isinstance(result, np.ndarray)
    np.testing.assert_array_equal(result, Z + 1e-12)


def test_derivatives_in_the_point_and_the_threshold():
    gradient = jax.jit(jax.vmap(jax.grad(jp.soft_threshold, argnums=(0, 1)), in_axes=(0, None)))
    in_z, in_threshold = gradient(jnp.array([-3.0, 0.0, 0.5, 3.0]), 1.0)
    np.testing.assert_array_equal(in_z, [1, 0, 0, 1])
    np.testing.assert_array_equal(in_threshold, [1, 0, 0, -1])
