"""How much memory there is, and the refusal of work that needs more."""

import contextlib
import functools
from pathlib import Path

import jax
import psutil
from jax.extend.backend import get_default_device

_UNITS = ("bytes", "kB", "MB", "GB", "TB", "PB")


def memory_bytes(on_host: bool = False) -> int:
    """Return the memory capacity of the default device, or of the host."""
    return _get_capacity(None if on_host else get_default_device())


@functools.cache
def _get_capacity(device: jax.Device | None) -> int:
    if statistics := device and device.memory_stats():  # A CPU device reports none.
        return int(statistics["bytes_limit"])
    return min([int(psutil.virtual_memory().total), *read_cgroup_limits(Path("/"))])


def read_cgroup_limits(root: Path) -> list[int]:
    """Return the memory limits, in bytes, of this process's Linux cgroups and their ancestors."""
    membership, limits = root / "proc/self/cgroup", []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        file_name = "memory.limit_in_bytes" if controllers else "memory.max"  # Version 1 or 2.
        group = Path(name.lstrip("/"))
        for directory in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # No limit is written as "max".
                file = root / "sys/fs/cgroup" / controllers / directory / file_name
                limits.append(int(file.read_text()))
    return limits


def require_memory(n_bytes: int, what: str, on_host: bool = False) -> None:
    """Refuse at once what would otherwise fail, or be killed, after a long wait.

    `what` is the subject of a sentence, such as "The 90000 x 90000 Gram matrix".
    """
    if n_bytes > (present := memory_bytes(on_host)):
        raise MemoryError(
            f"{what} would need {_readable(n_bytes)} of memory, "
            f"but there is only {_readable(present)}."
        )


def _readable(n_bytes: int) -> str:
    power = min((len(str(n_bytes)) - 1) // 3, len(_UNITS) - 1)
    return f"{n_bytes / 1000**power:,.1f} {_UNITS[power]}"
