"""A handle on a solver's process, which can be stopped in the middle of a call."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import tempfile
from pathlib import Path

from benchmarks.solvers import Solver
from benchmarks.tasks.base import Task
from benchmarks.worker import Call, SolverError, serve

STARTUP_SECONDS = 120.0  # for imports and numba's compilation


class OverTimeError(SolverError):
    def __init__(self, seconds: float):
        super().__init__(f"over the limit of {seconds:.3g} s")
        self.seconds = seconds


class SolverProcess:
    """A context manager. The process starts at the first call, and again after any failure."""

    def __init__(self, solver: Solver, task: Task):
        self._solver = solver
        self._process = None
        self._folder = tempfile.TemporaryDirectory()
        # Unlike a pipe, a file is read without a second copy that would inflate peak memory.
        self._task_file = Path(self._folder.name, "task.pickle")
        with self._task_file.open("wb") as file:
            pickle.dump(task.in_column_order() if solver.column_order else task, file, protocol=5)

    def __enter__(self) -> SolverProcess:
        return self

    def __exit__(self, *_exception) -> None:
        self._stop()
        self._folder.cleanup()

    def call(self, tol: float | None, time_limit: float) -> Call:
        try:
            if self._process is None:
                self._start()
            self._connection.send(tol)
            return self._receive(time_limit)
        except SolverError:
            self._stop()
            raise

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, far_end = context.Pipe()
        self._process = context.Process(target=serve, args=(far_end, self._solver, self._task_file))
        self._process.start()
        far_end.close()
        try:
            self._receive(STARTUP_SECONDS)
        except OverTimeError:
            raise SolverError("failed (its process did not start in time)") from None

    def _receive(self, time_limit: float):
        if not self._connection.poll(time_limit):
            raise OverTimeError(time_limit)
        try:
            message = self._connection.recv()
        except EOFError, ConnectionError:
            raise SolverError("failed (its process died)") from None
        if isinstance(message, SolverError):
            raise message
        return message

    def _stop(self) -> None:
        if self._process is None:
            return
        with contextlib.suppress(ProcessLookupError):  # it may not lead its group yet
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self._connection.close()
        self._process = None
