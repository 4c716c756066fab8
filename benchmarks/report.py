"""Format the results as Markdown."""

from benchmarks.race import Entry, Outcome
from benchmarks.tasks.base import Task
from benchmarks.timing import Timing


def case_section(title: str, work: str, task: Task, entries: list[Entry]) -> str:
    jaxpen = _defaults_of("jaxpen", entries)
    matched_rows = [_equal_accuracy_row(entry, jaxpen) for entry in entries]
    default_rows = [_defaults_row(entry, jaxpen) for entry in entries]
    parts = [
        f"## {title}",
        f"{work}. X takes {_megabytes(task.X_bytes)} MB.",
        f"At equal accuracy ({task.goal:.0e}):",
        _table(matched_rows),
        "At each solver's defaults:",
        _table(default_rows),
    ]
    return "\n\n".join(parts) + "\n"


def summary_section(results: dict[str, list[Entry]]) -> str:
    rows = [_summary_row(title, entries) for title, entries in results.items()]
    return f"## Summary\n\n{_table(rows)}"


def _equal_accuracy_row(entry: Entry, jaxpen: Timing | None) -> dict[str, str]:
    outcome = entry.at_equal_accuracy
    row = {"solver": entry.solver.name}
    notes = [outcome.note]
    if timing := outcome.timing:
        row["tolerance"] = "default" if timing.tol is None else f"{timing.tol:.0e}"
        row["seconds"] = _figure(timing.seconds)
        row |= _error_cells(timing)
        if not timing.accurate:
            notes.insert(0, "not accurate enough")
    row["time / jaxpen"] = _equal_accuracy_ratio(outcome, jaxpen)
    row["note"] = "; ".join(filter(None, notes))
    return row


def _defaults_row(entry: Entry, jaxpen: Timing | None) -> dict[str, str]:
    row = {"solver": entry.solver.name}
    if timing := entry.at_defaults.timing:
        row["seconds"] = _figure(timing.seconds)
        row |= _error_cells(timing)
        row["time / jaxpen"] = _ratio(timing.seconds, jaxpen)
        row["first call, s"] = _figure(timing.first_call_seconds)
        row["peak MB"] = _megabytes(timing.peak_bytes)
        row["MB before the call"] = _megabytes(timing.bytes_at_start)
    row["note"] = entry.at_defaults.note
    return row


def _summary_row(title: str, entries: list[Entry]) -> dict[str, str]:
    row = {"case": title}
    if jaxpen := _defaults_of("jaxpen", entries):
        row["jaxpen, s"] = _time_with_error(jaxpen)
        row["first call, s"] = _figure(jaxpen.first_call_seconds)

    peers = {
        entry.solver.name: entry.at_equal_accuracy for entry in entries if entry.solver.is_peer
    }
    accurate = {name: outcome.timing for name, outcome in peers.items() if outcome.accurate}
    if accurate:
        fastest = min(accurate, key=lambda name: accurate[name].seconds)
        row["fastest accurate peer, s"] = f"{fastest} {_time_with_error(accurate[fastest])}"
        row["speed-up"] = _equal_accuracy_ratio(peers[fastest], jaxpen)
    else:
        row["fastest accurate peer, s"] = "none"

    if glmnet := _defaults_of("glmnet", entries):
        row["glmnet default, s"] = _time_with_error(glmnet)
        row["glmnet default / jaxpen"] = _ratio(glmnet.seconds, jaxpen)
    return row


def _defaults_of(name: str, entries: list[Entry]) -> Timing | None:
    return next((entry.at_defaults.timing for entry in entries if entry.solver.name == name), None)


def _equal_accuracy_ratio(outcome: Outcome, jaxpen: Timing | None) -> str:
    """The ratio of times, or a lower bound on it for a solver that never became accurate."""
    if jaxpen is None or not jaxpen.accurate:
        return ""
    if outcome.accurate:
        return _ratio(outcome.timing.seconds, jaxpen)
    if outcome.stopped_after is not None:
        return f"> {_ratio(outcome.stopped_after, jaxpen)}"
    return f"> {_ratio(outcome.timing.seconds, jaxpen)}" if outcome.timing else ""


def _ratio(seconds: float, jaxpen: Timing | None) -> str:
    return f"{_figure(seconds / jaxpen.seconds)}x" if jaxpen else ""


def _error_cells(timing: Timing) -> dict[str, str]:
    return {name: f"{error:.1e}" for name, error in timing.errors.items()}


def _time_with_error(timing: Timing) -> str:
    return f"{_figure(timing.seconds)} ({timing.judged_error:.0e})"


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _megabytes(n_bytes: int | None) -> str:
    return "" if n_bytes is None else _figure(n_bytes / 1e6)


def _table(rows: list[dict[str, str]]) -> str:
    """A table of the columns that hold anything, ordered as in the fullest row."""
    fullest_first = sorted(rows, key=len, reverse=True)
    names = dict.fromkeys(name for row in fullest_first for name in row)
    columns = [name for name in names if any(row.get(name) for row in rows)]
    body = [[row.get(name, "").replace("|", "/") for name in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(columns, *body, strict=True)]

    def line(cells):
        padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        return f"| {' | '.join(padded)} |"

    rule = ["-" * width for width in widths]
    return "\n".join(line(cells) for cells in [columns, rule, *body])
