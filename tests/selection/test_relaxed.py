"""The relaxed lasso."""

import functools

import numpy as np
import pytest

from tests import calls
from tests.assertions import assert_close
from tests.problems import TALL, plain
from tests.selection import refits
from tests.selection.checks import cv
from tests.selection.refits import LAMS

PROBLEM = plain(TALL)


@pytest.mark.parametrize(
    ("options", "gamma"), [({"relax": True}, 0), ({"gamma": 0.3}, 0.3), ({"gamma": 1}, 1)]
)
def test_a_path_blends_the_lasso_with_least_squares_on_its_support(options, gamma):
    lams = 5 * LAMS
    path = calls.path(PROBLEM, lams, **options)
    intercept, coef = zip(
        *(refits.relaxed(PROBLEM.replace(lam=lam), gamma) for lam in lams), strict=True
    )
    assert np.all(path.converged)
    assert_close(path.intercept, intercept)
    assert_close(path.coef, coef)
    np.testing.assert_array_equal(path.coef == 0, np.array(coef) == 0)


def test_cv_searches_gamma_and_lambda():
    gammas = [0, 0.25, 0.5, 0.75, 1]
    solvers = [functools.partial(refits.relaxed, gamma=gamma) for gamma in gammas]
    surface = [refits.cross_validate(PROBLEM, solve=solve).mean for solve in solvers]
    result = cv(PROBLEM, relax=True)
    assert_close(result.surface, surface)
    assert result.gamma == gammas[np.min(surface, axis=1).argmin()]
    assert_close(result.mean[result.lams == result.lam_min], [np.min(surface)])
    _, coef = refits.relaxed(PROBLEM.replace(lam=result.lam_min), result.gamma)
    assert_close(result.fit.coef, coef)
