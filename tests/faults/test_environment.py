"""JAX's contexts, threads, forks, and the limits of the process."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, PartitionSpec

import jaxpen as jp
from jaxpen.numerics import backend, chunks, compiling, memory
from jaxpen.sklearn import Lasso
from jaxpen.solvers import affordable
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.faults.data import make_regression

X, Y = make_regression()


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
def test_cv_works_under_set_mesh(axis_type):
    expected = jp.cv(X, Y).mean
    with jax.set_mesh(jax.make_mesh((jax.device_count(),), ("rows",), (axis_type,))):
        assert_close(jp.cv(X, Y).mean, expected, 1e-12)


def compute_lasso(X, y):
    return jp.fit(X, y, 0.1).coef


def compute_logistic_path(X, y):
    return jp.path(X, y > 0, rho=0.5, n_lams=3, min_ratio=0.1, family="binomial").coef[-1]


def compute_gradient(X, y):
    return jax.grad(lambda y: jp.fit(X, y, 0.1, 0.5).coef.sum())(y)


def compute_batch(X, y):
    return jax.vmap(lambda lam: jp.fit(X, y, lam).predict(X))(jnp.array([0.1, 0.2])).ravel()


each_program = pytest.mark.parametrize(
    "compute", [compute_lasso, compute_logistic_path, compute_gradient, compute_batch]
)


@each_program
def test_each_shard_of_shard_map_gets_its_own_fit(compute, x64):
    count, spec = jax.device_count(), PartitionSpec("shards")
    mesh = jax.make_mesh((count,), ("shards",), (AxisType.Auto,))
    actual = jax.jit(jax.shard_map(compute, mesh=mesh, in_specs=spec, out_specs=spec))(X, Y)
    shards = zip(np.split(X, count), np.split(Y, count), strict=True)
    assert_close(actual, np.concatenate([compute(*shard) for shard in shards]))


@each_program
def test_strict_promotion_changes_nothing(compute):
    data = np.stack([X, X[::-1]]).astype(np.float32), np.stack([Y, Y[::-1]]).astype(np.float32)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        actual = jax.vmap(jax.jit(compute))(*data)[0]
        eager = compute(X, Y)
    assert_close(actual, eager, FLOAT32_ACCURACY)


def test_worker_threads_inherit_the_callers_context():
    def read_context(_):
        mesh = jax.sharding.get_abstract_mesh()
        return jax.default_device.value == device and jax.debug_infs.value and not mesh.empty

    device = jax.devices()[-1]
    mesh = jax.make_mesh((jax.device_count(),), ("rows",))
    with jax.default_device(device), jax.debug_infs(True), jax.set_mesh(mesh):
        assert list(chunks.in_threads(read_context, range(2), 2)) == [True, True]


def test_the_route_follows_the_default_device_and_the_data(monkeypatch):
    device, platforms = jax.devices("cpu")[-1], []
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert not backend.on_cpu()
    with jax.default_device(device):
        assert backend.on_cpu()

    def record_platform(y, prediction):
        platforms.append(backend.get_platform())
        return abs(y - prediction)

    result = jp.cv(jax.device_put(X, device), Y, [0.1], folds=2, metric=record_platform)
    assert set(platforms) == {"cpu"}
    assert result.fit.coef.devices() == {device}


def test_other_thresholds_get_another_program(monkeypatch):
    @compiling.compiled()
    def add_threshold(value):
        return value + (affordable.SMALL_WORK > 0)

    assert add_threshold(1) == 2
    monkeypatch.setattr(affordable, "SMALL_WORK", 0)
    assert add_threshold(1) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs affinity masks")
def test_the_core_count_follows_the_affinity_mask():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert chunks.count_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_cgroup_limits_are_read_from_every_ancestor(tmp_path):
    files = {
        "proc/self/cgroup": "0::/job/step\n4:memory:/old\n3:cpu:/other\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        "sys/fs/cgroup/job/memory.max": "1000\n",
        "sys/fs/cgroup/memory/old/memory.limit_in_bytes": "2000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.read_cgroup_limits(tmp_path) == [1000, 2000]
    assert memory.read_cgroup_limits(tmp_path / "absent") == []


FORK_SCRIPT = """
import multiprocessing
import jaxpen as jp

arguments = [0, 1, 2], [0, 2, 4], 0.1
jp.lam_max(*arguments[:2])
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply_async(jp.fit, arguments).get(timeout=60)
"""


def test_a_forked_child_is_told_to_use_spawn():
    process = subprocess.run([sys.executable, "-c", FORK_SCRIPT], capture_output=True, text=True)
    assert "RuntimeError: jaxpen cannot run in a process that was forked" in process.stderr
    assert "spawn" in process.stderr


def test_estimators_on_threads_leave_the_warning_state_unchanged():
    Lasso(0.1).fit(X, Y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        filters = list(warnings.filters)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: Lasso(0.1).fit(X, Y), range(200)))
        assert warnings.filters == filters
        warnings.warn("a later warning", stacklevel=1)
    assert [str(each.message) for each in caught] == ["a later warning"]
