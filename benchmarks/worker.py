"""What runs inside a solver's own process: load the task, then time each call asked for."""

import importlib
import os
import pickle
import sys
import tempfile
import time
import warnings
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.solvers import Solver


class SolverError(Exception):
    """A solver gave no answer. The message is fit for a table cell."""


class Call(NamedTuple):
    answer: Any
    seconds: float
    peak_bytes: int | None
    bytes_at_start: int | None  # the interpreter, the imports and the data


def serve(connection: Connection, solver: Solver, task_file: Path) -> None:
    os.setsid()  # lead a process group, so that stopping this process stops R too
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # keep chatter out of the report
    tempfile.tempdir = str(task_file.parent)  # removed by the parent, even after a kill
    try:
        adapter = importlib.import_module(f"benchmarks.solvers.{solver.module}")
    except ImportError as error:
        connection.send(SolverError(f"missing ({error})"))
        return
    warnings.simplefilter("ignore")  # the benchmark judges convergence for itself
    try:
        _answer_requests(connection, solver, adapter, task_file)
    except EOFError:
        return
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        connection.send(SolverError(f"failed ({type(error).__name__}: {first_line:.100})"))


def _answer_requests(connection: Connection, solver: Solver, adapter, task_file: Path) -> None:
    with task_file.open("rb") as file:
        task = pickle.load(file)
    solve = getattr(adapter, solver.function or task.kind, None)
    if solve is None:
        solve = partial(_solve_by_paths, adapter)
    if hasattr(adapter, "warm_up"):
        adapter.warm_up(task)
    clock = getattr(adapter, "clock", time.perf_counter)
    process_id = getattr(adapter, "process_id", os.getpid)()
    bytes_at_start = _peak_bytes(process_id)
    connection.send("ready")

    while True:
        tol = connection.recv()
        start = clock()
        answer = solve(task, tol)
        seconds = clock() - start
        connection.send(Call(answer, seconds, _peak_bytes(process_id), bytes_at_start))
        del answer  # or it would count towards the peak of the next call


def _solve_by_paths(adapter, task, tol):
    return task.by_paths(partial(getattr(adapter, task.path_kind), tol=tol))


def _peak_bytes(process_id: int) -> int | None:
    """Peak resident memory, on Linux. getrusage will not do: it inherits the parent's peak."""
    status = Path(f"/proc/{process_id}/status")
    if status.exists():
        for line in status.read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return None
