"""`cv` under `jit` and `grad`, and batches under `vmap`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import TALL, plain
from tests.selection import refits
from tests.selection.checks import assert_matches
from tests.selection.refits import LAMS


def test_cv_under_jit_has_the_right_value_and_gradient(x64):
    problem = plain(TALL, rho=0.5, weights=np.linspace(0.5, 2, 40))
    inputs = {"X": problem.X, "y": problem.y, "lams": LAMS, "weights": problem.weights}

    def total(inputs):
        result = jp.cv(**inputs, rho=0.5, folds=refits.labels(problem))
        return result.mean.sum(), result

    def explicit_total(lams, **data):
        return refits.cross_validate(problem.replace(**data), lams=lams).mean.sum()

    gradient, result = jax.jit(jax.grad(total, has_aux=True))(inputs)
    assert_matches(result, refits.cross_validate(problem))
    rng, step = np.random.default_rng(0), 1e-6
    for name, value in inputs.items():
        direction = rng.standard_normal(value.shape)
        up, down = (explicit_total(**inputs | {name: value + h * direction}) for h in (step, -step))
        assert_close(np.vdot(gradient[name], direction), (up - down) / (2 * step), 1e-4)


@pytest.mark.parametrize("batched", [("y", "lam"), ("weights",)], ids="_and_".join)
def test_a_shared_X_is_not_copied_for_each_lane(batched):
    lanes, n, p = 64, 4000, 100
    shapes = {"X": (n, p), "y": (n,), "lam": (), "weights": (n,)}
    axes = {name: 0 if name in batched else None for name in shapes}
    shapes |= {name: (lanes, *shapes[name]) for name in batched}
    inputs = {name: jax.ShapeDtypeStruct(shape, jnp.float32) for name, shape in shapes.items()}
    program = jax.jit(jax.vmap(lambda inputs: jp.fit(**inputs).coef, (axes,))).lower(inputs)
    copies_of_X = program.compile().memory_analysis().temp_size_in_bytes / (4 * n * p)
    assert copies_of_X < lanes / 2


def test_chunks_of_different_problems_equal_single_fits():
    problems = [plain(TALL, seed) for seed in range(7)]
    X, y = np.stack([each.X for each in problems]), np.stack([each.y for each in problems])
    fits = jp.vmap_in_chunks(jp.fit, (0, 0, None), chunk_size=3)(X, y, 0.1)
    assert isinstance(fits.coef, np.ndarray)
    assert_close(fits.coef, [refits.minimizer(each)[1] for each in problems], 1e-9)


@pytest.mark.parametrize("transform", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_chunks_of_numpy_data_are_differentiable_in_what_the_function_closes_over(transform):
    values = np.arange(7.0)

    def total(scale):
        return jp.vmap_in_chunks(lambda x: (scale * x) ** 2, chunk_size=3)(values).sum()

    assert transform(jax.grad(total))(3.0) == 6 * np.sum(values**2)


@pytest.mark.parametrize("chunk_size", [1, 3, 7, 100])
@pytest.mark.parametrize("xp", [np, jnp], ids=["numpy", "jax"])
def test_any_chunk_size_gives_every_lane_once(chunk_size, xp):
    values = xp.arange(7.0)
    result = jp.vmap_in_chunks(lambda x: {"square": x**2}, chunk_size=chunk_size)(values)
    assert type(result["square"]) is type(values)
    np.testing.assert_array_equal(result["square"], np.arange(7) ** 2)
