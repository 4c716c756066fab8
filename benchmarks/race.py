"""Run solvers on one task, finding for each the loosest tolerance that is accurate enough."""

import math
import sys
from dataclasses import dataclass

from benchmarks.process import OverTimeError, SolverProcess
from benchmarks.solvers import Solver
from benchmarks.tasks.base import Task
from benchmarks.timing import Timer, Timing
from benchmarks.worker import SolverError

HOPELESS_SLOWDOWN = 3  # a peer this many times slower than the best one need not finish
SHORTEST_CUTOFF = 3.0  # seconds; a shorter one could stop a fast peer that started cold
DEFAULTS_SHARE = 0.25  # of the time limit, for a peer at its defaults


@dataclass(frozen=True)
class Outcome:
    timing: Timing | None = None  # of the last call that finished
    note: str = ""
    stopped_after: float | None = None  # seconds, if a call was cut off

    @property
    def accurate(self) -> bool:
        return self.timing is not None and self.timing.accurate


@dataclass(frozen=True)
class Entry:
    solver: Solver
    at_defaults: Outcome
    at_equal_accuracy: Outcome


def race(task: Task, solvers: list[Solver], time_limit: float) -> list[Entry]:
    entries = []
    best_peer_seconds = math.inf
    for solver in solvers:
        print(f"running {solver.name}", file=sys.stderr, flush=True)
        entry = _run_solver(solver, task, time_limit, HOPELESS_SLOWDOWN * best_peer_seconds)
        entries.append(entry)
        if solver.is_peer and entry.at_equal_accuracy.accurate:
            best_peer_seconds = min(best_peer_seconds, entry.at_equal_accuracy.timing.seconds)
    return entries


def _run_solver(solver: Solver, task: Task, time_limit: float, hopeless_seconds: float) -> Entry:
    has_tolerance = solver.ladder and task.iterative
    with SolverProcess(solver, task) as process:
        timer = Timer(process, solver, task)
        if not has_tolerance:
            outcome = _run_defaults(timer, time_limit)
            return Entry(solver, outcome, outcome)
        at_defaults = _run_defaults(timer, DEFAULTS_SHARE * time_limit)
        ladder = _promising_rungs(solver, task, time_limit)
        return Entry(solver, at_defaults, _climb(timer, ladder, time_limit, hopeless_seconds))


def _run_defaults(timer: Timer, time_limit: float) -> Outcome:
    try:
        return Outcome(timer.best_of_repeats(timer.once(None, time_limit)))
    except OverTimeError as error:
        return Outcome(note=str(error), stopped_after=error.seconds)
    except SolverError as error:
        return Outcome(note=str(error))


def _promising_rungs(solver: Solver, task: Task, time_limit: float) -> tuple[float, ...]:
    """The solver's ladder, less the tolerances that are too loose even for the task's pilot."""
    pilot = task.pilot()
    if pilot is None:
        return solver.ladder
    with SolverProcess(solver, pilot) as process:
        reached = _climb(Timer(process, solver, pilot), solver.ladder, time_limit, math.inf).timing
    return tuple(tol for tol in solver.ladder if reached is None or tol <= reached.tol)


def _climb(
    timer: Timer, ladder: tuple[float, ...], time_limit: float, hopeless_seconds: float
) -> Outcome:
    cutoff = min(time_limit, max(hopeless_seconds, SHORTEST_CUTOFF))
    too_slow = f"over {HOPELESS_SLOWDOWN}x the best peer's time"
    timing = None
    for tol in ladder:
        try:
            timing = timer.once(tol, cutoff)
            if timing.accurate:
                return Outcome(timer.best_of_repeats(timing))
        except OverTimeError as error:
            reason = too_slow if cutoff < time_limit else error
            return Outcome(timing, f"stopped at tolerance {tol:.0e}: {reason}", error.seconds)
        except SolverError as error:
            return Outcome(timing, str(error))
        # A tighter tolerance can only take longer.
        if timing.seconds > hopeless_seconds:
            return Outcome(timing, f"not tightened further: already {too_slow}")
    return Outcome(timing, "its tightest tolerance")
