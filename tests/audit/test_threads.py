"""Calls from several threads at once, in both precisions, do not disturb each other."""

import threading
from concurrent.futures import Future

import jax
import jax.numpy as jnp
import numpy as np

from tests import calls, oracles
from tests.assertions import FLOAT32_ACCURACY, assert_close, assert_exact
from tests.families import oracles as family_oracles
from tests.families import problems as family_problems
from tests.problems import RIDGE, TALL, plain
from tests.selection import refits
from tests.selection.checks import assert_matches, cv

N_THREADS = 6
PATIENCE = 600


def lasso(seed):
    problem = plain(TALL, seed)
    fit = calls.fit(problem)
    assert fit.coef.dtype == np.float64
    assert_exact(fit, problem)


def lasso_on_jax_arrays(seed):
    """Other threads have float64 switched on meanwhile."""
    problem = plain(TALL, seed)
    fit = calls.fit(problem.replace(X=jnp.asarray(problem.X)))
    assert fit.coef.dtype == np.float32
    exact = oracles.closed_form(problem, oracles.ActiveSet.of(problem, np.asarray(fit.coef)))
    assert oracles.kkt_violation(problem, exact) < 1e-9
    assert_close(fit.coef, exact, FLOAT32_ACCURACY)


def ridge_cross_validation(seed):
    problem = plain(TALL, seed, rho=RIDGE)
    assert_matches(cv(problem), refits.cross_validate(problem))


def poisson(seed):
    problem = family_problems.full("poisson", lam=0.01 + 1e-4 * seed)
    family_oracles.assert_exact(calls.fit(problem), problem)


TASKS = (lasso, lasso_on_jax_arrays, ridge_cross_validation, poisson)


def in_a_thread(work, *arguments):
    """A daemon, so that a deadlock fails the test instead of hanging the suite."""
    future = Future()

    def run():
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def test_each_thread_gets_its_own_answers(is_full_audit):
    n_calls = 200 if is_full_audit else 20
    start = threading.Barrier(N_THREADS)

    def work(thread):
        # Some threads start on the same task, and so race to compile it.
        start.wait()
        for call in range(n_calls):
            TASKS[(thread + call) % len(TASKS)](seed=thread * n_calls + call)
            assert not jax.config.jax_enable_x64

    for future in [in_a_thread(work, thread) for thread in range(N_THREADS)]:
        future.result(PATIENCE)
