"""Run a case in a process of its own, and watch that process's memory. It needs Linux."""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.large.cases import Case

_SAMPLING_SECONDS = 0.005


class Measurement(NamedTuple):
    first_seconds: float
    """With compilation."""
    warm_seconds: float | None
    peak_bytes: int
    """Of the first call: all resident memory, with the user's X and the pages of a mapped file."""
    anonymous_bytes: int
    """The same without those pages, which the system is free to drop."""
    largest_support: int


def measure(case: Case, folder: Path | None, repeats: bool) -> Measurement:
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory(dir=folder) as name,
        ProcessPoolExecutor(1, context) as process,
    ):
        case.write(Path(name))
        pid = process.submit(os.getpid).result()
        first, anonymous = process.submit(_time, case, Path(name)), 0
        while not wait([first], _SAMPLING_SECONDS).done:
            anonymous = max(anonymous, _memory(pid, "RssAnon"))
        (seconds, support), peak = first.result(), _memory(pid, "VmHWM")
        warm = process.submit(_time, case, Path(name)).result()[0] if repeats else None
    return Measurement(seconds, warm, peak, anonymous, support)


def _time(case: Case, folder: Path) -> tuple[float, int]:
    X, y = case.read(folder)
    start = time.perf_counter()
    path = case.solve(X, y)
    seconds = time.perf_counter() - start
    return seconds, int(np.count_nonzero(path.coef[..., -1, :], axis=-1).max())


def _memory(pid: int, field: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
