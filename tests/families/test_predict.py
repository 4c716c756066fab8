"""The scales of `predict`, and the per-row data that it asks for."""

import numpy as np
import pytest

from tests import calls
from tests.assertions import assert_close
from tests.families import oracles
from tests.families.problems import each_family, full

COUNTS = full("poisson")
EXPOSURE = np.exp(COUNTS.offset)


@pytest.fixture(scope="module")
def rate_fit():
    return calls.fit(COUNTS.replace(offset=None), exposure=EXPOSURE)


@each_family
def test_the_response_scale_is_the_default(family):
    problem = full(family)
    fit = calls.fit(problem)
    eta = oracles.linear_predictor(problem, fit.intercept, fit.coef)
    predicted = fit.predict(problem.X, offset=problem.offset)
    assert isinstance(predicted, np.ndarray)
    assert_close(predicted, oracles.mean(family, eta), 1e-12)
    assert_close(fit.predict(problem.X, offset=problem.offset, scale="link"), eta, 1e-12)


def test_predict_asks_for_the_offset():
    with pytest.raises(ValueError, match="offset"):
        calls.fit(COUNTS).predict(COUNTS.X)


def test_predict_asks_for_the_exposure(rate_fit):
    with pytest.raises(ValueError, match="exposure"):
        rate_fit.predict(COUNTS.X)


def test_predicted_counts_add_up_to_the_observed(rate_fit):
    predicted = rate_fit.predict(COUNTS.X, exposure=EXPOSURE)
    assert_close(COUNTS.weights @ predicted, COUNTS.weights @ COUNTS.y)


def test_predictions_are_proportional_to_the_exposure(rate_fit):
    rates = rate_fit.predict(COUNTS.X, exposure=np.ones(40))
    assert_close(rate_fit.predict(COUNTS.X, exposure=EXPOSURE), rates * EXPOSURE, 1e-12)


@pytest.mark.parametrize(("scale", "message"), [("class", "binomial"), ("proba", "response")])
def test_a_scale_that_does_not_apply(rate_fit, scale, message):
    with pytest.raises(ValueError, match=message):
        rate_fit.predict(COUNTS.X, exposure=EXPOSURE, scale=scale)


def test_rescale_response_is_refused(rate_fit):
    with pytest.raises(ValueError, match="gaussian"):
        rate_fit.rescale_response(2)
