"""Several responses, each with its own lambda, weights and missing rows."""

import pickle

import numpy as np
import pytest

import jaxpen as jp
from jaxpen import responses
from jaxpen.api import validation
from tests.assertions import assert_close, assert_exact
from tests.selection import refits
from tests.selection.checks import assert_matches, assert_same_curve, cv, response, three_responses
from tests.selection.refits import LAMS, K

WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, (40, 3))


def with_gaps():
    return three_responses().with_entry("y", ([0, 6, 7, 7], [0, 0, 0, 2]), np.nan)


def assert_each_matches(result, problem):
    for index, y in enumerate(problem.y.T):
        weights = None if problem.weights is None else problem.weights[:, index]
        single, own = problem.replace(y=y, weights=weights), response(result, index)
        assert_matches(own, refits.cross_validate(single, lams=own.lams))
        assert_exact(own.fit, single.replace(lam=own.lam_min))
        assert_exact(own.fit_1se, single.replace(lam=own.lam_1se))


def test_each_response_has_its_own_grid_and_lambda():
    problem = three_responses()
    result = cv(problem, None)
    assert result.predictions.shape == (40, 3)
    assert result.path.coef.shape == (3, K, 6)
    assert_each_matches(result, problem)
    for lams, y in zip(result.lams, problem.y.T, strict=True):
        assert_close(lams, cv(problem.replace(y=y), None).lams)


def test_each_response_has_its_own_weights():
    problem = three_responses(weights=WEIGHTS)
    assert_each_matches(cv(problem), problem)


def test_missing_rows_are_dropped_for_their_own_response_only():
    problem = with_gaps()
    result = cv(problem, missing="drop")
    np.testing.assert_array_equal(result.n_missing, [3, 0, 1])
    for index, y in enumerate(problem.y.T):
        kept, own = ~np.isnan(y), response(result, index)
        single = refits.on_rows(problem.replace(y=y), kept)
        expected = refits.cross_validate(single, refits.pairs_of(refits.labels(problem)[kept]))
        assert_same_curve(own, expected)
        assert_close(own.predictions[kept], expected.predictions[expected.best])
        assert_exact(own.fit, single.replace(lam=own.lam_min))


def test_missing_rows_are_an_error_by_default():
    with pytest.raises(ValueError, match=r"y.*row 0"):
        cv(with_gaps())


def test_dropping_cannot_leave_a_response_without_rows():
    with pytest.raises(ValueError, match=r"\by\b"):
        cv(with_gaps().with_entry("y", np.s_[:, 1], np.nan), missing="drop")


def test_blocks_of_responses_change_nothing(monkeypatch):
    monkeypatch.setattr(responses, "_BLOCK_BYTES", 1)
    problem = three_responses()
    assert_each_matches(cv(problem, None), problem)


def test_a_large_path_is_solved_on_demand(monkeypatch):
    monkeypatch.setattr(validation, "_LARGEST_EAGER_PATH", 0)
    monkeypatch.setattr(responses, "_BLOCK_BYTES", 1)
    problem = three_responses()
    problem = problem.replace(y=np.tile(problem.y, 2))  # The path must also be larger than X.
    result = cv(problem)
    assert not isinstance(result.stored_path, jp.Path)
    singles = [problem.replace(y=y) for y in problem.y.T]
    expected = np.array(
        [[refits.minimizer(one.replace(lam=lam))[1] for lam in LAMS] for one in singles]
    )
    best = [refits.cross_validate(single).best for single in singles]
    assert_close(result.fit.coef, expected[np.arange(6), best])
    assert_close(result.path.coef, expected)
    assert_close(pickle.loads(pickle.dumps(result)).path.coef, expected)
