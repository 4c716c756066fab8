"""Time and score one solver at one tolerance."""

import time
from dataclasses import dataclass, replace

from benchmarks.process import SolverProcess
from benchmarks.solvers import Solver
from benchmarks.tasks.base import Task

COMPILE_SECONDS = 20.0  # added to the limit of a call in which JAX compiles
REPEAT_SECONDS = 1.5
MAX_REPEATS = 50
LONG_CALL_SECONDS = 5.0  # a call this long is steady enough without repeats


@dataclass(frozen=True)
class Timing:
    tol: float | None
    seconds: float
    first_call_seconds: float
    errors: dict[str, float]
    goal: float
    peak_bytes: int | None
    bytes_at_start: int | None

    @property
    def judged_error(self) -> float:
        return next(iter(self.errors.values()))

    @property
    def accurate(self) -> bool:
        return self.judged_error <= self.goal


@dataclass(frozen=True)
class Timer:
    process: SolverProcess
    solver: Solver
    task: Task

    def once(self, tol: float | None, time_limit: float) -> Timing:
        """One call, after another to compile if the solver needs it."""
        if self.solver.traced:
            first_call = self.process.call(tol, time_limit + COMPILE_SECONDS)
            call = self.process.call(tol, time_limit)
        else:
            first_call = call = self.process.call(tol, time_limit)
        return Timing(
            tol=tol,
            seconds=call.seconds,
            first_call_seconds=first_call.seconds,
            errors=self.task.errors(call.answer),
            goal=self.task.goal,
            peak_bytes=first_call.peak_bytes,
            bytes_at_start=first_call.bytes_at_start,
        )

    def best_of_repeats(self, timing: Timing) -> Timing:
        if timing.seconds > LONG_CALL_SECONDS:
            return timing
        times = [timing.seconds]
        deadline = time.monotonic() + REPEAT_SECONDS
        while len(times) <= MAX_REPEATS and time.monotonic() < deadline:
            times.append(self.process.call(timing.tol, 10 * LONG_CALL_SECONDS).seconds)
        return replace(timing, seconds=min(times))
