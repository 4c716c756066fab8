"""Default grids find the optimum."""

import numpy as np

from tests.assertions import assert_close
from tests.problems import RIDGE, TALL, plain
from tests.selection import refits
from tests.selection.checks import assert_matches, cv, three_responses
from tests.selection.refits import LAMS, K


def with_noise(level):
    problem, rng = plain(TALL), np.random.default_rng(1)
    return problem.replace(y=problem.X @ np.arange(1.0, 7.0) + level * rng.standard_normal(40))


def usual_grid(problem, min_ratio=1e-4):
    top = np.abs((problem.y - problem.y.mean()) @ problem.X).max() / len(problem.y)
    return np.geomspace(top, top * min_ratio, K)


def test_a_grid_with_an_inner_minimum_is_kept():
    problem = plain(TALL)
    problem = problem.replace(X=problem.X + 3, y=problem.y + 1000)
    assert 0 < refits.cross_validate(problem, lams=usual_grid(problem)).best < K - 1
    np.testing.assert_allclose(cv(problem, None).lams, usual_grid(problem), rtol=1e-9)


def test_a_grid_whose_low_end_is_best_is_stretched():
    problem = with_noise(1e-4)
    usual, result = usual_grid(problem), cv(problem, None)
    assert result.lams.shape == (K,)
    assert_close(result.lams[0], usual[0])
    assert result.lams[-1] < usual[-1] / 2
    assert np.all(np.diff(result.lams) < 0)
    assert result.mean.min() < refits.cross_validate(problem, lams=usual).mean.min() / 2
    assert_matches(result, refits.cross_validate(problem, lams=result.lams))


def test_noiseless_data_stops_stretching():
    result = cv(with_noise(0), None)
    assert result.converged
    assert result.lams[-1] > 1e-10 * result.lams[0]
    assert_close(result.fit.coef, np.arange(1.0, 7.0), 1e-4)


def test_a_grid_that_the_user_chose_is_not_stretched():
    problem = with_noise(0)
    np.testing.assert_array_equal(cv(problem).lams, LAMS)
    np.testing.assert_allclose(cv(problem, None, min_ratio=0.1).lams, usual_grid(problem, 0.1))


def test_only_the_responses_that_need_it_are_stretched():
    problem = three_responses().with_entry("y", np.s_[:, 2], with_noise(1e-4).y)
    result = cv(problem, None)
    np.testing.assert_allclose(result.lams[0], usual_grid(plain(TALL)))
    np.testing.assert_allclose(result.lams[2], cv(with_noise(1e-4), None).lams)


def test_ridge_finds_the_same_model_in_other_units():
    problem = plain(TALL, rho=RIDGE)
    result, rescaled = cv(problem, None), cv(problem.replace(X=1e-3 * problem.X), None)
    assert_close(rescaled.mean, result.mean)
    assert_close(rescaled.lam_min, 1e-6 * result.lam_min)
    assert_close(rescaled.fit.coef, 1e3 * result.fit.coef)


def test_a_constant_response():
    result = cv(plain(TALL, y=np.full(40, 3.0)), None)
    assert result.converged
    assert np.all(np.isfinite(result.lams) & (result.lams > 0))
    assert_close(result.predictions, np.full(40, 3.0))
