"""Command-line options and fixtures for the whole suite."""

from pathlib import Path

import jax
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.assertions")

jax.config.update("jax_num_cpu_devices", 4)  # For the tests of sharding.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--data",
        type=Path,
        metavar="DIR",
        help="folder with the real data sets (NAME.npz) and glmnet's answers (glmnet/NAME.npz)",
    )
    parser.addoption(
        "--full-audit",
        action="store_true",
        help="every draw of the audit, 2,000 resamples of real data, and 1,000 varying shapes",
    )


_OPTIMIZATION_FLAG = "jax_disable_most_optimizations"


def pytest_runtest_setup(item):
    """Tests marked `optimized` run the machine code that users run. The rest compile faster.

    JAX does not key its programs by this flag, so changing it clears them.
    """
    is_disabled = item.get_closest_marker("optimized") is None
    if jax.config.read(_OPTIMIZATION_FLAG) != is_disabled:
        jax.config.update(_OPTIMIZATION_FLAG, is_disabled)
        jax.clear_caches()


def pytest_runtest_teardown(item, nextitem):
    """The tests' own jitted functions would otherwise use up the process's memory mappings."""
    if nextitem is not None and nextitem.path.parent != item.path.parent:
        jax.clear_caches()


@pytest.fixture(scope="session")
def data_folder(pytestconfig):
    folder = pytestconfig.getoption("--data")
    if folder is None:
        pytest.skip("needs --data=DIR")
    return folder


@pytest.fixture
def x64():
    """Let JAX arrays be float64 for the whole test."""
    with jax.enable_x64(True):
        yield


@pytest.fixture
def compilations():
    """A list that gains an entry whenever XLA compiles."""
    events = []

    def record(event, duration, **details):
        if event.endswith("backend_compile_duration"):
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(record)
    yield events
    jax.monitoring.unregister_event_duration_listener(record)
