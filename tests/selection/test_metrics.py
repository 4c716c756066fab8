"""Metrics, and the one-standard-error rule."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import TALL, plain
from tests.selection import refits
from tests.selection.checks import assert_matches, cv
from tests.selection.refits import LAMS

WEIGHTED = plain(TALL, weights=np.linspace(0.5, 2, 40))


@pytest.mark.parametrize(
    ("metric", "loss"),
    [
        ("mse", np.square),
        ("deviance", np.square),
        ("mae", np.abs),
        pytest.param(
            lambda y, fitted: np.exp(y - fitted) - (y - fitted),
            lambda r: np.exp(r) - r,
            id="asymmetric",
        ),
        pytest.param(mean_absolute_error, np.abs, id="sklearn"),
    ],
)
def test_metric(metric, loss):
    assert_matches(cv(WEIGHTED, metric=metric), refits.cross_validate(WEIGHTED, loss=loss))


def test_a_function_sees_the_response_in_its_own_units():
    problem = WEIGHTED.replace(y=WEIGHTED.y + 1000)
    result = cv(problem, metric=lambda y, fitted: (y + fitted) / 2, paired=True)
    np.testing.assert_allclose(result.mean, 1000, atol=2)


@pytest.fixture(scope="module")
def outlier():
    """One wild response widens the usual standard error, but not the paired one."""
    problem = plain(TALL)
    problem = problem.with_entry("X", 0, 0.0).with_entry("y", 0, 20.0)
    return problem, 10 * LAMS


def test_an_empty_lam_1se_is_announced(outlier):
    result = cv(*outlier)
    assert result.empty_1se
    with pytest.warns(jp.EmptyModelWarning, match="paired"):
        assert not result.fit_1se.coef.any()
    assert result.fit.coef.any()


def test_the_paired_standard_error_keeps_a_model(outlier):
    problem, lams = outlier
    result, expected = cv(problem, lams, paired=True), refits.cross_validate(problem, lams=lams)
    assert_close(result.paired_se, expected.paired_se)
    assert result.lam_1se == expected.largest_lam_within(expected.paired_se)
    assert not result.empty_1se
