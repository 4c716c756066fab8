"""Inputs on which Newton's method overflows, stalls or has no minimizer to find."""

import numpy as np
import pytest

import jaxpen as jp
from tests import calls
from tests.assertions import assert_close
from tests.families.oracles import assert_exact
from tests.families.problems import TWEEDIE, each_family, full, neutral

pytestmark = pytest.mark.optimized


def separable(**changes):
    problem = neutral("binomial", **changes)
    return problem.replace(y=(problem.X[:, 0] > np.median(problem.X[:, 0])).astype(float))


def test_poisson_with_a_column_in_the_thousands():
    X, y = np.zeros((40, 6)), np.repeat([20.0, 400.0], 20)
    X[20:, 0] = 4000
    fit = calls.fit(neutral("poisson", X=X, y=y, lam=1e-9))
    assert fit.converged
    assert_close(fit.predict(X, offset=np.zeros(40)), y)


@pytest.mark.parametrize("lam", [0.1, 1e-4, 1e-8])
def test_separable_classes_have_a_finite_penalized_fit(lam):
    problem = separable(lam=lam)
    assert_exact(calls.fit(problem), problem)


def test_separation_at_lam_0_is_named_and_overlap_is_not():
    with pytest.warns(jp.ConvergenceWarning, match="separation"):
        fit = calls.fit(separable(lam=0.0))
    assert fit.status == "separation"
    assert not fit.converged

    overlapping = neutral("binomial", lam=0.0, y=np.tile([0.0, 1.0], 20))
    assert_exact(calls.fit(overlapping), overlapping)


def test_separation_by_an_unpenalized_column_is_named():
    with pytest.warns(jp.ConvergenceWarning, match="separation"):
        calls.fit(separable().with_entry("penalty_factor", 0, 0))


def test_an_unpenalized_level_without_any_count_is_named_as_separation():
    problem = neutral("poisson").with_entry("penalty_factor", 5, 0)
    problem = problem.with_entry("X", np.s_[:, 5], np.arange(40) < 5).with_entry("y", np.s_[:5], 0)
    with pytest.warns(jp.ConvergenceWarning, match="separation"):
        calls.fit(problem)


@pytest.mark.parametrize(
    ("family", "value"), [("poisson", 0.0), (TWEEDIE, 0.0), ("binomial", 0.0), ("binomial", 1.0)]
)
def test_y_at_the_edge_of_its_range_in_every_row_is_an_error(family, value):
    with pytest.raises(ValueError, match=r"\by\b.*every row"):
        calls.fit(full(family, y=np.full(40, value)))


@each_family
def test_a_constant_y_inside_the_range_gives_the_intercept_alone(family):
    fit = calls.fit(neutral(family, y=np.full(40, 0.25)))
    assert fit.converged
    assert not fit.coef.any()
    assert_close(fit.intercept, np.log(1 / 3 if family == "binomial" else 0.25))


@each_family
def test_a_timestamp_and_constant_columns_move_only_the_intercept(family):
    problem = neutral(family).with_entry("X", np.s_[:, 4:], [0.0, 0.1])
    problem = problem.replace(X=np.round(problem.X * 1024) / 1024)
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert not fit.coef[4:].any()
    shifted = calls.fit(problem.with_entry("X", np.s_[:, 0], problem.X[:, 0] + 1.7e9))
    assert_close(shifted.coef, fit.coef)


@pytest.mark.parametrize(("family", "power"), [("poisson", 1), ("gamma", 2), (TWEEDIE, 1.3)])
@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_unit_of_y_moves_only_the_intercept(family, power, unit):
    problem = full(family)
    scaled = calls.fit(problem.replace(y=unit * problem.y, lam=problem.lam * unit ** (2 - power)))
    fit = calls.fit(problem)
    assert_close(scaled.coef, fit.coef)
    assert_close(scaled.intercept, fit.intercept + np.log(unit))


@each_family
def test_a_wild_row_of_weight_zero_changes_nothing(family):
    problem = full(family).with_entry("weights", 7, 0)
    wild = problem.with_entry("X", 7, 1e6).with_entry("offset", 7, 1e3)
    wild = wild.with_entry("y", 7, 1 if family == "binomial" else 1e6)
    assert_exact(calls.fit(wild), problem)


def test_one_huge_count():
    problem = full("poisson").with_entry("y", 3, 1e4)
    assert_exact(calls.fit(problem), problem)


def test_too_few_steps_are_reported():
    with pytest.warns(jp.ConvergenceWarning, match="max_iter"):
        assert not calls.fit(full("poisson"), max_iter=1).converged
