"""K-fold cross-validation equals explicit refits."""

import numpy as np

from tests.assertions import assert_close, assert_exact
from tests.problems import RIDGE, TALL, WIDE, each_penalty, full, plain
from tests.selection import refits
from tests.selection.checks import assert_matches, assert_same_curve, cv
from tests.selection.refits import LAMS


@each_penalty
def test_curve_predictions_and_refits(rho):
    problem = plain(TALL, rho=rho)
    result = cv(problem)
    assert_matches(result, refits.cross_validate(problem))
    assert_exact(result.fit, problem.replace(lam=result.lam_min))
    assert_exact(result.fit_1se, problem.replace(lam=result.lam_1se))
    for lam, fit in zip(LAMS, result.path, strict=True):
        assert_exact(fit, problem.replace(lam=lam))
    assert isinstance(result.mean, np.ndarray)


def test_wide_lasso():
    assert_matches(cv(plain(WIDE)), refits.cross_validate(plain(WIDE)))


def test_lams_keep_their_order():
    lams = np.random.default_rng(0).permutation(LAMS)
    result = cv(plain(TALL), lams)
    np.testing.assert_array_equal(result.lams, lams)
    assert_matches(result, refits.cross_validate(plain(TALL), lams=lams))


def test_each_fold_is_scaled_by_its_own_training_rows():
    problem = plain(TALL, standardize=True).with_entry("X", (7, 4), 30.0)
    assert_matches(cv(problem), refits.cross_validate(problem))


def test_integer_weights_equal_repeated_rows():
    counts = np.random.default_rng(0).multinomial(8, np.full(8, 1 / 8), 5).T.ravel()
    problem = plain(TALL, weights=counts.astype(float)).with_entry("y", counts == 0, 1e6)
    rows = np.repeat(np.arange(40), counts)
    repeated = refits.on_rows(problem, rows).replace(weights=None)
    folds = refits.labels(problem)[rows]
    result = cv(problem, None)
    assert_close(result.lams, cv(repeated, None, folds=folds).lams)
    assert_same_curve(result, refits.cross_validate(repeated, refits.pairs_of(folds), result.lams))


def test_a_fold_without_weight_is_left_out():
    problem = full(lower=None, upper=None, rho=RIDGE).with_entry("weights", np.s_[2::5], 0)
    assert_matches(cv(problem), refits.cross_validate(problem))


def test_a_list_of_rho_is_searched_on_the_same_folds():
    problem, rhos = plain(TALL), [0.0, 1.0, 0.5]
    result = cv(problem.replace(rho=rhos))
    curves = [refits.cross_validate(problem.replace(rho=rho)) for rho in rhos]
    best = np.argmin([curve.mean.min() for curve in curves])
    assert_close(result.surface, [curve.mean for curve in curves])
    assert result.rho == rhos[best]
    assert_matches(result, curves[best])
    assert_exact(result.fit, problem.replace(lam=result.lam_min, rho=rhos[best]))


def test_each_rho_has_its_own_default_grid():
    problem = plain(TALL, rho=[0.5, 1.0])
    top = np.abs((problem.y - problem.y.mean()) @ problem.X).max() / 40
    assert_close(cv(problem, None).surface_lams[:, 0], [2 * top, top])
