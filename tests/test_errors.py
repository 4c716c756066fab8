"""Bad input raises when it is concrete, and sets a status when it is traced."""

import jax
import numpy as np
import pytest

import jaxpen as jp
from tests import calls
from tests.assertions import assert_exact
from tests.problems import TALL, full

N, P = TALL
BAD_VALUES = [  # argument, index, value, status
    ("X", (17, 3), np.nan, "bad_X"),
    ("X", (17, 3), np.inf, "bad_X"),
    ("y", (17,), np.nan, "bad_y"),
    ("y", (17,), -np.inf, "bad_y"),
    ("weights", (17,), np.nan, "bad_weights"),
    ("weights", (17,), np.inf, "bad_weights"),
    ("weights", (17,), -1.0, "bad_weights"),
    ("weights", (), 0.0, "bad_weights"),
    ("offset", (17,), np.nan, "bad_offset"),
    ("lam", (), -0.1, "bad_lam"),
    ("lam", (), np.nan, "bad_lam"),
    ("lam", (), np.inf, "bad_lam"),
    ("rho", (), -0.1, "bad_rho"),
    ("rho", (), 1.1, "bad_rho"),
    ("rho", (), np.nan, "bad_rho"),
    ("penalty_factor", (3,), -1.0, "bad_penalty_factor"),
    ("penalty_factor", (3,), np.nan, "bad_penalty_factor"),
    ("lower", (3,), 6.0, "bad_bounds"),
    ("upper", (3,), np.nan, "bad_bounds"),
]
BAD_SHAPES = [
    ("X", (N, P, 2)),
    ("y", (N - 1,)),
    ("y", (N, 2, 2)),
    ("lam", (3,)),
    ("weights", (N + 1,)),
    ("offset", (N - 1,)),
    ("penalty_factor", (P + 1,)),
    ("lower", (P - 1,)),
    ("upper", (P + 1,)),
]


@jax.jit
@jax.vmap
def fit_each_lane(inputs):
    return jp.fit(**inputs, standardize=True)


@pytest.mark.parametrize(("name", "index", "value"), [row[:3] for row in BAD_VALUES])
def test_bad_value_names_the_argument_and_the_place(name, index, value):
    with pytest.raises(ValueError, match=rf"\b{name}\b") as error:
        calls.fit(full().with_entry(name, index, value))
    for position in index:
        error.match(rf"\b{position}\b")


def test_the_first_bad_row_is_named():
    with pytest.raises(ValueError, match=r"\b17\b"):
        calls.fit(full().with_entry("y", [17, 29], np.nan))


@pytest.mark.parametrize("call", [calls.path, calls.lam_max])
def test_other_functions_validate_too(call):
    with pytest.raises(ValueError, match=r"\by\b") as error:
        call(full().with_entry("y", 17, np.nan))
    error.match(r"\b17\b")


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("name", "index", "value", "status"), BAD_VALUES)
def test_bad_traced_value_spoils_only_its_own_lane(name, index, value, status):
    good = full()
    bad = good.with_entry(name, index, value)
    fits = fit_each_lane(jax.tree.map(lambda *lanes: np.stack(lanes), bad.inputs, good.inputs))
    np.testing.assert_array_equal(fits.status.name, [status, "converged"])
    np.testing.assert_array_equal(fits.converged, [False, True])
    assert np.all(np.isnan(fits.coef[0]))
    assert_exact(jax.tree.map(lambda leaf: leaf[1], fits), good)


@pytest.mark.parametrize(("name", "shape"), BAD_SHAPES)
@pytest.mark.parametrize("traced", [False, True], ids=["concrete", "traced"])
def test_wrong_shape(name, shape, traced):
    def fit(inputs):
        return jp.fit(**inputs)

    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        (jax.jit(fit) if traced else fit)(full().inputs | {name: np.ones(shape)})


def test_no_rows():
    with pytest.raises(ValueError, match="row"):
        jp.fit(np.empty((0, P)), np.empty(0), 0.1)


@pytest.mark.parametrize("name", ["X", "y", "weights"])
@pytest.mark.parametrize("dtype", [complex, str])
def test_wrong_dtype(name, dtype):
    inputs = full().inputs
    with pytest.raises(TypeError, match=rf"\b{name}\b"):
        jp.fit(**inputs | {name: inputs[name].astype(dtype)})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("family", "gausian"),
        ("convention", "lars"),
        ("solver", "guess"),
        ("tol", -1.0),
        ("max_iter", -1),
        ("init", np.zeros(P + 1)),
    ],
)
def test_wrong_option_of_fit(name, value):
    with pytest.raises(ValueError, match=name):
        jp.fit(**full().inputs, **{name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [("lams", [0.1, -1.0]), ("lams", []), ("n_lams", 0), ("min_ratio", 0.0), ("min_ratio", 2.0)],
)
def test_wrong_option_of_path(name, value):
    with pytest.raises(ValueError, match=name):
        calls.path(full(), **{name: value})
