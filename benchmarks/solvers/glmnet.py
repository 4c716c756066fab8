"""R's glmnet, in one R process that times its own calls, so that file transfer is not counted."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.tasks.base import Fits

FAMILY_CODES = {"gaussian": 1, "binomial": 2, "poisson": 3}


class RSession:
    """The other end of `glmnet.R`."""

    def __init__(self):
        rscript = shutil.which("Rscript")
        if rscript is None:
            raise ModuleNotFoundError("Rscript is not on PATH")
        self.seconds = 0.0
        self.process = subprocess.Popen(
            [rscript, Path(__file__).with_suffix(".R")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        if self.process.stdout.readline().strip() != "ready":
            raise ModuleNotFoundError("R has no package glmnet")

    def solve(self, X, y, lams, alpha, tol, family="gaussian", offset=None) -> Fits:
        n, p = X.shape
        thresh = np.nan if tol is None else tol
        offset = np.empty(0) if offset is None else offset
        header = [n, p, len(lams), alpha, thresh, FAMILY_CODES[family], len(offset)]
        is_sparse = scipy.sparse.issparse(X)
        n_stored, entries = (X.nnz, (X.indptr, X.indices, X.data)) if is_sparse else (0, (X.T,))
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "problem").open("wb") as file:
                for array in (np.array([*header, n_stored]), *entries, y, lams, offset):
                    array.astype(np.float64, copy=False).tofile(file)
            print(folder, file=self.process.stdin, flush=True)
            reply = self.process.stdout.readline()
            if not reply:
                raise RuntimeError("R stopped with an error")
            self.seconds += float(reply)
            solution = np.fromfile(Path(folder, "solution")).reshape(-1, 1 + p)
        return Fits(solution[:, 0], solution[:, 1:])


_session = RSession()


def path(task, tol):
    # glmnet divides the ridge part of its penalty by the standard deviation of y.
    total_weight = task.rho + (1 - task.rho) * task.y.std()
    return _session.solve(
        task.X,
        task.y,
        lams=task.lams * total_weight,
        alpha=task.rho / total_weight,
        tol=tol,
    )


def glm_path(task, tol):
    return _session.solve(task.X, task.y, task.lams, 1.0, tol, task.family, task.offset)


def clock() -> float:
    return _session.seconds


def process_id() -> int:
    return _session.process.pid
