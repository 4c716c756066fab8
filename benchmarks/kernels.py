"""Count what a GPU would wait for: python -m benchmarks.kernels.

Each kernel is a launch, and each loop or branch is at least one round trip to the host. They are
counted on the CPU, for the route that it takes and for the one that a GPU takes.
"""

import re
import tempfile
from pathlib import Path
from unittest import mock

import jax

from benchmarks.cases import CASES
from benchmarks.solvers import jaxpen as adapter

DECISIONS = re.compile(r"(while|cond)\b")


def count(call) -> tuple[int, int]:
    """The kernels that `call` runs, and how many loops and branches it enters."""
    call()
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            call()
        (file,) = Path(folder).rglob("*.xplane.pb")
        profile = jax.profiler.ProfileData.from_file(str(file))
    events = (event for plane in profile.planes for line in plane.lines for event in line.events)
    operations = [name for event in events if (name := dict(event.stats).get("hlo_op"))]
    n_decisions = sum(bool(DECISIONS.match(name)) for name in operations)
    return len(operations) - n_decisions, n_decisions


def main() -> None:
    print("| case | route | kernels | loops and branches |\n|---|---|---|---|")
    for name in ("small", "wide", "tall", "responses"):
        task = CASES[name].build()
        solve = getattr(adapter, task.kind)
        for route in ("cpu", "gpu"):
            with mock.patch.object(jax, "default_backend", return_value=route):
                kernels, decisions = count(lambda solve=solve, task=task: solve(task, None))
            print(f"| {name} | {route} | {kernels} | {decisions} |", flush=True)


if __name__ == "__main__":
    main()
