"""How the JAX solvers are called, so that all of them are timed alike."""

import jax
import numpy as np


def call_from_host(function, X, *arguments):
    """Run a jitted function in the precision of X, and wait for its results as NumPy arrays."""
    with jax.enable_x64(X.dtype == np.float64):
        return jax.device_get(function(X, *arguments))
