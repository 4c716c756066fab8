"""Penalty factors and bounds given by column or by level."""

import numpy as np
import pandas as pd
import pytest

from tests.assertions import assert_exact
from tests.frames.patients import NAMES, PROBLEM, each_library, fit, frame, matrix

INF = np.inf


@each_library
@pytest.mark.parametrize(
    ("keywords", "factors"),
    [
        ({"unpenalized": ["smoker", "age"]}, [0, 1, 1, 1, 0, 1, 1, 1]),
        ({"unpenalized": "sex=M"}, [1, 1, 1, 1, 1, 1, 1, 0]),
        ({"penalty_factor": {"area": 3, "band": INF}}, [1, 3, 3, 3, 1, INF, 1, 1]),
        ({"penalty_factor": {"area=north": 5, "area": 2}}, [1, 2, 5, 2, 1, 1, 1, 1]),
        ({"penalty_factor": {"age": 4}, "unpenalized": {"band"}}, [4, 1, 1, 1, 1, 0, 1, 1]),
        ({"penalty_factor": pd.Series(range(1, 9), NAMES[::-1])}, [8, 7, 6, 5, 4, 3, 2, 1]),
    ],
)
def test_penalty_factors(library, keywords, factors):
    expected = PROBLEM.replace(penalty_factor=np.array(factors, dtype=float))
    assert_exact(fit(frame(library), **keywords), expected)


def test_an_unpenalized_category_is_adjusted_for_in_full():
    """Its indicators add up to the intercept, so only their difference is determined."""
    result = fit(frame(), unpenalized=["sex"])
    reference = fit(frame(), unpenalized=["sex=M"], penalty_factor={"sex=F": INF})
    assert_exact(reference, PROBLEM.replace(penalty_factor=np.array([1, 1, 1, 1, 1, 1, INF, 0])))
    assert result.converged
    np.testing.assert_allclose(result.predict(frame()), reference.predict(frame()), rtol=1e-6)


@each_library
def test_bounds(library):
    result = fit(frame(library), lower={"area": 0}, upper={"smoker": 1, "area=east": 0.5})
    lower = np.array([-INF, 0, 0, 0, -INF, -INF, -INF, -INF])
    upper = np.array([INF, 0.5, INF, INF, 1, INF, INF, INF])
    assert_exact(result, PROBLEM.replace(lower=lower, upper=upper))


def test_an_array_takes_column_numbers():
    result = fit(matrix(), unpenalized=[0], penalty_factor={-1: 2})
    assert_exact(result, PROBLEM.replace(penalty_factor=np.array([0.0, 1, 1, 1, 1, 1, 1, 2])))


@pytest.mark.parametrize(
    "keywords",
    [
        {"unpenalized": ["agee"]},
        {"categorical": ["agee"]},
        {"penalty_factor": {"agee": 1}},
        {"lower": {"agee": 0}},
        {"upper": {"area=agee": 0}},
    ],
    ids=str,
)
def test_an_unknown_name_is_shown(keywords):
    with pytest.raises(ValueError, match=rf"{next(iter(keywords))}.*agee"):
        fit(frame(), **keywords)


@pytest.mark.parametrize(
    "keywords",
    [{"penalty_factor": {"band": -1}}, {"lower": {"band": 2}, "upper": {"band": 1}}],
    ids=["negative_factor", "crossed_bounds"],
)
def test_a_bad_value_names_its_column(keywords):
    with pytest.raises(ValueError, match="band"):
        fit(frame(), **keywords)


def test_a_mask_is_not_read_as_column_numbers():
    with pytest.raises(ValueError, match="unpenalized"):
        fit(matrix(), unpenalized=np.arange(8) < 2)
