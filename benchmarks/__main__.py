"""The command line: python -m benchmarks [case ...] --data DIR."""

import argparse
import os
import signal
import sys
from pathlib import Path

import benchmarks
from benchmarks import report
from benchmarks.cases import CASES, ON_REQUEST
from benchmarks.data import MissingDataError, real_data
from benchmarks.drawn import draw_case
from benchmarks.race import race
from benchmarks.solvers import SOLVERS

NAMED = CASES | ON_REQUEST


def parse_arguments() -> argparse.Namespace:
    case_list = "\n".join(f"  {name:<15}{case.work}" for name, case in NAMED.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=benchmarks.__doc__,
        epilog=f"cases:\n{case_list}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="case", help="what to run (default: all)")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="folder of real data sets: <name>.npz holding X and y "
        "(for wheat also Y and foldid, and for datacar also offset)",
    )
    parser.add_argument(
        "--draw", type=int, default=0, metavar="COUNT", help="run cases drawn at random"
    )
    parser.add_argument("--seed", type=int, default=0, help="for --draw")
    parser.add_argument(
        "--solvers",
        nargs="+",
        choices=SOLVERS,
        default=list(SOLVERS),
        metavar="NAME",
        help=f"run only these, out of: {', '.join(SOLVERS)}",
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="stop any one call after this long (default: 40, or 600 for cv and 120 for the "
        "Poisson and logistic cases); "
        "a peer at its defaults gets a quarter of it",
    )
    parser.add_argument(
        "--disk-cache", metavar="DIR", help="let JAX keep compiled programs there, between runs"
    )
    arguments = parser.parse_args()
    for name in arguments.cases:
        if name not in NAMED:
            parser.error(f"unknown case {name!r}; choose from {', '.join(NAMED)}")
    if arguments.time_limit is not None and arguments.time_limit <= 0:
        parser.error("--time-limit must be positive")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    # Unwind on SIGTERM as on Ctrl-C, so that the running solver is stopped too.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    # For the solvers' processes. Unless asked, a first call reads nothing compiled earlier.
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = str(arguments.disk_cache is not None)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = arguments.disk_cache or ""
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"

    results = {}
    chosen = {name: NAMED[name] for name in arguments.cases}
    chosen |= {f"draw {k}": draw_case(arguments.seed, k) for k in range(arguments.draw)}
    for name, case in (chosen or CASES).items():
        solvers = [SOLVERS[solver] for solver in case.solvers if solver in arguments.solvers]
        if not solvers:
            print(f"Skipped {name}: none of the chosen solvers does it.\n", flush=True)
            continue
        try:
            inputs = [real_data(arguments.data, case.data_set)] if case.data_set else []
        except MissingDataError as reason:
            print(f"Skipped {name}: {reason}.\n", flush=True)
            continue
        task = case.build(*inputs)
        variants = {name: task}
        if case.also_float32:
            variants[f"{name} (float32)"] = task.in_float32()

        for title, variant in variants.items():
            results[title] = race(variant, solvers, arguments.time_limit or case.time_limit)
            print(report.case_section(title, case.work, variant, results[title]), flush=True)

    if results:
        print(report.summary_section(results))


if __name__ == "__main__":
    main()
