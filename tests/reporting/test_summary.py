"""Tables, as text, as HTML and as data."""

import dataclasses
from xml.etree import ElementTree

import jax
import numpy as np
import pandas as pd
import pytest

import jaxpen as jp
from tests.reporting.results import stacked, with_coef, with_family


def test_heading_and_columns(cv):
    summary = cv.fit.summary()
    assert {"family", "lam", "rho", "convention", "standardized", "converged"} <= {*summary.heading}
    table = pd.DataFrame(summary.columns)
    assert list(table) == ["term", "coef"]
    assert list(table.term) == ["(intercept)", *cv.fit.names]
    assert list(table.coef) == [cv.fit.intercept, *cv.fit.coef]


@pytest.mark.parametrize("family, column", [("poisson", "relativity"), ("binomial", "odds_ratio")])
def test_ratios(cv, family, column):
    columns = with_family(cv.fit, family).summary().columns
    np.testing.assert_array_equal(columns[column], np.exp(columns["coef"]))


def test_a_failure_shows(cv):
    failed = dataclasses.replace(cv.fit, converged=np.False_, status=jp.Status(np.int32(1)))
    assert "NO: the duality gap is above" in str(failed.summary())
    assert "did not converge" in str(dataclasses.replace(cv, converged=np.False_).summary())


def test_a_wide_fit_lists_its_largest_and_counts_the_rest(cv):
    fit = with_coef(cv.fit, np.r_[-np.arange(1.0, 61), np.zeros(4028)])
    text = str(fit.summary())
    assert "10 smaller in size, 4028 at zero" in text
    assert "x10 " in text and "x9 " not in text
    assert len(fit.summary().columns["term"]) == len(fit.summary(all_rows=True).listed) == 4089


def test_cross_validation_describes_the_chosen_fit(cv):
    assert f"{cv.mean.min():.6g}" in cv.summary().heading["held out"]
    np.testing.assert_array_equal(cv.summary("lam_1se").columns["coef"][1:], cv.fit_1se.coef)
    with pytest.raises(ValueError, match="at must be one of"):
        cv.summary("best")


def test_names_stay_text_in_html(cv):
    custom = with_family(cv.fit, jp.Family("<i>mine", lambda y, eta: (y - eta) ** 2))
    for result in (cv, custom, custom.summary()):
        page = ElementTree.fromstring(result._repr_html_())
        assert {"$a_{$", "<b>&x"} <= {cell.text for cell in page.iter("td")}
        assert "mathjax_ignore" in page.get("class")


def test_several_responses(cv):
    doubled = cv.fit.rescale_response(2)
    both = stacked(cv.fit, doubled)
    assert str(both.summary(response=1)) == str(doubled.summary())
    assert both._repr_html_() is None
    with pytest.raises(ValueError, match="Pick one with response="):
        both.summary()
    for fit, response in [(both, 2), (both, "y"), (doubled, 0)]:
        with pytest.raises(ValueError, match="response must be"):
            fit.summary(response=response)


def test_a_traced_fit_is_refused(cv):
    with pytest.raises(TypeError, match="outside jit"):
        jax.eval_shape(jp.Fit.summary, cv.fit)
