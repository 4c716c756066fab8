"""The bootstrap and stability selection."""

import itertools

import numpy as np

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import TALL, plain
from tests.selection import refits

PROBLEM = plain(TALL)
B = 40
GROUPS = np.arange(40) % 4


def refits_on_groups(draws, lam):
    """The coefficients for each way of drawing groups."""
    subsets = [
        np.concatenate([np.flatnonzero(group == GROUPS) for group in draw]) for draw in draws
    ]
    return np.array(
        [refits.minimizer(refits.on_rows(PROBLEM.replace(lam=lam), rows))[1] for rows in subsets]
    )


def bootstrap(lam=0.1, **options):
    return jp.bootstrap(PROBLEM.X, PROBLEM.y, lam, n_resamples=B, **options)


def test_each_bootstrap_fit_is_a_refit_on_groups_drawn_with_replacement():
    possible = refits_on_groups(itertools.combinations_with_replacement(range(4), 4), 0.1)
    result = bootstrap(groups=GROUPS)
    distances = np.abs(result.coef[:, None] - possible).max(axis=-1)
    assert np.all(result.converged)
    assert distances.min(axis=1).max() < 1e-6
    assert len(set(distances.argmin(axis=1))) > 10
    assert_close(result.frequency, np.mean(possible[distances.argmin(axis=1)] != 0, axis=0))


def test_the_bootstrap_spread_is_that_of_an_explicit_one():
    draws = np.random.default_rng(1).integers(40, size=(200, 40))
    expected = np.array([refits.minimizer(refits.on_rows(PROBLEM, rows))[1] for rows in draws])
    result = bootstrap()
    np.testing.assert_allclose(result.coef.std(axis=0)[:3], expected.std(axis=0)[:3], rtol=0.35)
    np.testing.assert_allclose(result.frequency, np.mean(expected != 0, axis=0), atol=0.25)


def test_the_seed_decides_the_resamples():
    np.testing.assert_array_equal(bootstrap(seed=1).coef, bootstrap(seed=1).coef)
    assert not np.array_equal(bootstrap(seed=1).coef, bootstrap(seed=2).coef)


def test_stability_is_a_mixture_of_the_supports_of_halves():
    lams = np.geomspace(1, 0.01, 20)
    result = jp.stability_selection(PROBLEM.X, PROBLEM.y, lams, n_resamples=B, groups=GROUPS % 2)
    first, second = np.stack([refits_on_groups([(0, 2), (1, 3)], lam) != 0 for lam in lams], 1)
    share = result.by_lam[first & ~second][0]
    assert 0.2 < share < 0.8
    assert_close(result.by_lam, share * first + (1 - share) * second)
    selected = share * first.any(axis=0).sum() + (1 - share) * second.any(axis=0).sum()
    assert_close(result.mean_selected, selected)
    assert_close(result.expected_false(0.9), selected**2 / (0.8 * 6))


def test_stability_separates_signal_from_noise_on_its_default_grid():
    result = jp.stability_selection(PROBLEM.X, PROBLEM.y, n_resamples=B)
    assert result.converged
    assert result.frequency[0] == 1
    assert result.frequency[:2].min() > result.frequency[3:].max()
    _, coef = refits.minimizer(PROBLEM.replace(lam=result.lams[-1]))
    assert 0 < np.count_nonzero(coef) <= np.sqrt(0.8 * 6)


def test_the_default_grid_of_stability_means_the_same_for_a_sum():
    results = [
        jp.stability_selection(PROBLEM.X, PROBLEM.y, n_resamples=B, convention=convention)
        for convention in ("jaxpen", "sum")
    ]
    assert_close(results[1].by_lam, results[0].by_lam)
