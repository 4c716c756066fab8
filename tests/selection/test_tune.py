"""Descent on the held-out loss."""

import numpy as np
import optax

import jaxpen as jp
from tests.assertions import assert_close, assert_exact
from tests.problems import RIDGE, TALL, Problem, plain
from tests.selection import refits


def tune(problem, lam=None, **options):
    return jp.tune(problem.X, problem.y, lam, problem.rho, folds=refits.labels(problem), **options)


def held_out_loss(problem):
    return refits.cross_validate(problem, lams=[problem.lam]).mean[0]


def test_twenty_blocks_beat_the_best_single_lam_on_fresh_rows():
    rng, blocks = np.random.default_rng(0), np.arange(60) // 3
    X = rng.standard_normal((2080, 60))
    y = X @ (rng.standard_normal(60) * (blocks < 3)) + rng.standard_normal(len(X))
    problem = Problem(X[:80], y[:80], rho=RIDGE)

    def fresh_error(intercept, coef):
        return np.mean((y[80:] - intercept - X[80:] @ coef) ** 2)

    singles = [refits.minimizer(problem.replace(lam=lam)) for lam in np.geomspace(1e-3, 10, 50)]
    tuned = tune(problem, blocks=blocks)
    assert fresh_error(tuned.fit.intercept, tuned.fit.coef) < 0.8 * min(
        fresh_error(*fit) for fit in singles
    )
    assert not np.ptp(tuned.penalty_factor.reshape(20, 3), axis=1).any()

    chosen = problem.replace(lam=tuned.lam, penalty_factor=tuned.penalty_factor)
    assert_exact(tuned.fit, chosen)
    assert_close(tuned.losses.min(), held_out_loss(chosen))


def test_lam_and_rho_descend_to_the_level_of_a_fine_grid():
    problem = plain(TALL, lam=0.5, rho=0.5)
    tuned = tune(problem, 0.5, over=["lam", "rho"], n_steps=100)
    chosen = problem.replace(lam=tuned.lam, rho=tuned.rho)
    assert tuned.losses.shape == (100,)
    assert_close(tuned.losses[0], held_out_loss(problem))
    assert_close(tuned.losses.min(), held_out_loss(chosen))
    assert_exact(tuned.fit, chosen)
    assert tuned.rho > 0.5
    grid = refits.cross_validate(problem, lams=np.geomspace(1, 1e-3, 30))
    assert tuned.losses.min() < 1.05 * grid.mean.min()


def test_the_given_optimizer_takes_the_steps():
    tuned = tune(
        plain(TALL, rho=0.5), 0.5, over=["lam", "rho"], optimizer=optax.sgd(0.0), n_steps=3
    )
    assert_close([tuned.lam, tuned.rho], [0.5, 0.5])
