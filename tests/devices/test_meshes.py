"""Data spread over four devices gives the answer of one, and stays where it is."""

import math
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose

import jaxpen as jp

pytestmark = pytest.mark.usefixtures("x64")
both_kinds = pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])

COLLECTIVE = re.compile(r"= (.*?) (?:all-gather|all-to-all|all-reduce|collective-permute)[-\w]*\(")


def mesh_of(kind=AxisType.Auto):
    return jax.make_mesh((4,), ("part",), (kind,), devices=jax.devices("cpu"))


def spread(mesh, values, *spec):
    return jax.device_put(values, NamedSharding(mesh, P(*spec)))


def regression(*shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) + 5
    y = X[..., 0] - X[..., 1] + rng.normal(size=shape[:-1])
    return X, y, rng.uniform(0.5, 2, size=y.shape)


def run_and_measure(function, *arguments):
    """The result, and the most entries that any one exchange between devices holds."""
    program = jax.jit(function).lower(*arguments).compile()
    shapes = re.findall(r"\[([\d,]*)\]", " ".join(COLLECTIVE.findall(program.as_text())))
    sizes = [math.prod(int(side) for side in shape.split(",") if side) for shape in shapes]
    return program(*arguments), max(sizes, default=0)


def test_the_measure_sees_a_gather():
    X, _, _ = regression(2000, 12)
    _, moved = run_and_measure(lambda X: jnp.linalg.qr(X, mode="r"), spread(mesh_of(), X, "part"))
    assert moved == X.size


@both_kinds
def test_rows_of_a_tall_problem(kind):
    def coef(X, y, weights):
        return jp.fit(X, y, 0.02, 0.7, weights=weights, standardize=True).coef

    data = regression(2000, 12)
    found, moved = run_and_measure(coef, *(spread(mesh_of(kind), each, "part") for each in data))
    assert_allclose(found, coef(*data), atol=1e-12)
    assert moved <= len(data[0])


@pytest.mark.parametrize("rho", [1.0, 0.0])
def test_rows_of_a_wide_path(rho):
    def coef(X, y):
        return jp.path(X, y, [1.0, 0.3, 0.1], rho).coef

    X, y, _ = regression(80, 6000)
    found, moved = run_and_measure(coef, spread(mesh_of(), X, "part"), spread(mesh_of(), y, "part"))
    assert_allclose(found, coef(X, y), atol=1e-11)
    assert moved < X.size / 4


def test_rows_in_the_cross_validation_of_another_family():
    def curve(X, y):
        return jp.cv(X, y, [0.1, 0.01], folds=np.arange(2000) % 3, family="binomial").mean

    X, y, _ = regression(2000, 12)
    y = (y > 0).astype(float)
    found, moved = run_and_measure(
        curve, spread(mesh_of(), X, "part"), spread(mesh_of(), y, "part")
    )
    assert_allclose(found, curve(X, y), rtol=1e-10)
    assert moved < X.size / 4


def test_derivative_with_sharded_rows():
    def slope(X, y):
        return jax.grad(lambda y: jp.fit(X, y, 0.02).coef[0])(y)

    X, y, _ = regression(2000, 12)
    mesh = mesh_of(AxisType.Explicit)
    with jax.set_mesh(mesh):
        found, moved = run_and_measure(slope, spread(mesh, X, "part"), spread(mesh, y, "part"))
    support = X[:, jp.fit(X, y, 0.02).coef != 0]
    assert_allclose(found, np.linalg.pinv(support - support.mean(axis=0))[0], atol=1e-13)
    assert moved < X.size / 4


def test_a_batch_of_responses_exchanges_only_flags():
    X, y, _ = regression(200, 12)
    Y = y[:, None] + np.random.default_rng(1).normal(size=(200, 400))
    mesh = mesh_of()
    found, moved = run_and_measure(
        lambda X, Y: jp.fit(X, Y, 0.02).coef, spread(mesh, X), spread(mesh, Y, None, "part")
    )
    assert_allclose(found, jp.fit(X, Y, 0.02).coef, atol=1e-12)
    assert moved == 1


@both_kinds
def test_a_batch_of_problems_exchanges_only_flags(kind):
    X, y, _ = regression(404, 100, 12)
    fit_each = jax.vmap(lambda X, y: jp.fit(X, y, 0.02).coef)
    found, moved = run_and_measure(fit_each, *(spread(mesh_of(kind), a, "part") for a in (X, y)))
    for lane in (0, 100, 101, 403):
        assert_allclose(np.asarray(found)[lane], jp.fit(X[lane], y[lane], 0.02).coef, atol=1e-12)
    assert moved == 1


@both_kinds
def test_eager_calls(kind):
    X, y, weights = regression(2000, 12)
    options = {"weights": weights, "standardize": True, "folds": 3, "n_lams": 5}
    sharded = spread(mesh_of(kind), X, "part")
    found, expected = jp.cv(sharded, y, **options), jp.cv(X, y, **options)
    assert_allclose(found.mean, expected.mean, rtol=1e-10)
    assert_allclose(found.fit.predict(sharded), expected.fit.predict(X), atol=1e-11)


def test_a_bad_value_is_located_without_fetching_x():
    X, y, _ = regression(2000, 12)
    X[1500, 7] = np.inf
    with pytest.raises(ValueError, match="X must be finite, but it is inf at row 1500, column 7"):
        jp.lam_max(spread(mesh_of(), X, "part"), y)
