"""adelie's grpnet, with one column in each group."""

import adelie
import scipy.sparse

from benchmarks.tasks.base import Fits


def path(task, tol):
    return _solve(task, adelie.glm.gaussian(task.y), tol, alpha=task.rho)


def glm_path(task, tol):
    settings = {} if tol is None else {"irls_tol": tol}
    glm = getattr(adelie.glm, task.family)(task.y)
    return _solve(task, glm, tol, offsets=task.offset, **settings)


def _solve(task, glm, tol, **options):
    settings = {} if tol is None else {"tol": tol, "max_iters": 100_000_000}
    state = adelie.grpnet(
        adelie.matrix.sparse(scipy.sparse.csc_matrix(task.X)) if task.is_sparse else task.X,
        glm,
        lmda_path=task.lams,
        early_exit=False,
        progress_bar=False,
        **settings,
        **options,
    )
    return Fits(state.intercepts, state.betas.toarray())
