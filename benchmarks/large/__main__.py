"""The command line. It prints a Markdown row as each case ends."""

import argparse
import dataclasses
from pathlib import Path

from benchmarks.large.cases import FULL_SIZE, SCALING, Case
from benchmarks.large.measure import measure

_COLUMNS = (
    "case", "work", "n x p", "responses", "X, GB", "support",
    "first call, s", "warm, s", "peak, GB", "anonymous, GB",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large")
    names = [*FULL_SIZE, *SCALING]
    parser.add_argument("cases", nargs="*", help=f"by default all of: {', '.join(names)}")
    parser.add_argument("--folder", type=Path, help="on a disk with 4 GB free, for the data")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(names):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")

    _print_row(*_COLUMNS)
    _print_row(*["---"] * len(_COLUMNS))
    for name in arguments.cases or names:
        if name in FULL_SIZE:
            _report(name, FULL_SIZE[name], arguments.folder, repeats=False)
            continue
        case, size = SCALING[name]
        for factor in (1, 10):
            scaled = dataclasses.replace(case, **{size: factor * getattr(case, size)})
            _report(f"{name}, {factor}x", scaled, arguments.folder, repeats=True)


def _report(name: str, case: Case, folder: Path | None, repeats: bool) -> None:
    found = measure(case, folder, repeats)
    _print_row(
        name,
        case.work,
        f"{case.n:,} x {case.p:,}",
        str(case.n_responses),
        f"{case.data_bytes / 1e9:.2f}",
        str(found.largest_support),
        f"{found.first_seconds:.1f}",
        "" if found.warm_seconds is None else f"{found.warm_seconds:.2f}",
        f"{found.peak_bytes / 1e9:.2f}",
        f"{found.anonymous_bytes / 1e9:.2f}",
    )


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
