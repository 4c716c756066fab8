"""Bad input gives an error that names it."""

import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from tests.problems import RIDGE, TALL, plain
from tests.selection.checks import cv
from tests.selection.refits import LAMS

PROBLEM = plain(TALL)
ROWS = np.arange(40)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 2.5}, "folds"),
        ({"folds": 41}, "only 40 rows"),
        ({"folds": "kfold"}, "loo"),
        pytest.param({"folds": None}, "folds", id="no_folds"),
        ({"folds": ROWS[:-1]}, "folds.*shape"),
        ({"folds": 0 * ROWS}, "two folds"),
        ({"folds": np.where(ROWS == 3, np.nan, ROWS % 5)}, "folds.*3"),
        ({"folds": [(ROWS[:30], ROWS[30:] + 5)]}, "folds"),
        ({"folds": 5, "groups": ROWS % 3}, "only 3 groups"),
        ({"folds": 5, "groups": ROWS[:-1]}, "groups.*shape"),
        ({"groups": ROWS // 4}, "group 0"),
        ({"folds": "alo", "groups": ROWS // 4}, "groups"),
        ({"folds": "alo", "relax": True}, "relaxed"),
        ({"metric": "r2"}, "metric"),
        ({"metric": lambda y, prediction: np.zeros(3)}, "metric"),
        pytest.param({"metric": lambda y, prediction: np.nan * y}, "metric", id="nan_metric"),
        ({"gamma": [0.5, 2]}, "gamma"),
        ({"missing": "ignore"}, "missing"),
        ({"lams": -LAMS}, "lams"),
        ({"lams": None, "n_lams": 0}, "n_lams"),
    ],
)
def test_cv_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cv(PROBLEM, **options)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (PROBLEM.with_entry("X", (4, 2), np.nan), "X.*row 4"),
        (PROBLEM.with_entry("y", 9, np.inf), "y.*row 9"),
        (PROBLEM.replace(weights=np.where(ROWS == 5, -1.0, 1)), "weights.*row 5"),
        (PROBLEM.replace(weights=np.where(ROWS % 5 == 0, 1.0, 0)), "weight"),
        (PROBLEM.replace(rho=[0.5, 1.5]), "rho"),
        (PROBLEM.replace(rho=[]), "rho"),
    ],
)
def test_cv_data(problem, message):
    with pytest.raises(ValueError, match=message):
        cv(problem)


@pytest.mark.parametrize(("name", "index"), [("X", (4, 2)), ("y", 4)])
def test_closed_form_leave_one_out_notices_nan(name, index):
    with pytest.raises(ValueError, match=f"{name}.*row 4"):
        cv(plain(TALL, rho=RIDGE).with_entry(name, index, np.nan), folds="loo")


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (jp.tune, {"over": "alpha"}, "over"),
        (jp.tune, {"over": "lam", "blocks": range(6)}, "blocks"),
        (jp.tune, {"blocks": [0, 1]}, "blocks"),
        (jp.tune, {"lam": 0}, "lam"),
        (jp.tune, {"n_steps": 0}, "n_steps"),
        (jp.bootstrap, {"lam": 0.1, "n_resamples": 0}, "n_resamples"),
        (jp.bootstrap, {"lam": 0.1, "groups": 0 * ROWS}, "two groups"),
        (jp.stability_selection, {"rho": 0}, "rho"),
    ],
)
def test_tuning_and_resampling_options(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(PROBLEM.X, PROBLEM.y, **options)


@pytest.mark.parametrize(
    ("options", "lengths", "message"),
    [
        ({"chunk_size": 0}, (4, 4), "chunk_size"),
        ({"chunk_size": 2, "in_axes": (0, 1)}, (4, 4), "in_axes"),
        ({"chunk_size": 2}, (4, 5), "length"),
    ],
)
def test_chunk_options(options, lengths, message):
    with pytest.raises(ValueError, match=message):
        jp.vmap_in_chunks(jnp.add, **options)(*map(np.ones, lengths))
