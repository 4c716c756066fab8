"""Two real processes on this machine, joined by `jax.distributed`."""

import contextlib
import ipaddress
import socket
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxpen as jp
from tests.devices import one_of_two


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def has_loopback_name():
    """The processes exchange data at the address of the host's name, which no option changes."""
    try:
        return ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback
    except OSError:
        return False


def test_each_process_holds_half_of_the_rows(tmp_path):
    if not has_loopback_name():
        pytest.skip("the host's name is not a loopback address")
    port, files = free_port(), [tmp_path / f"{process}.npz" for process in range(2)]
    with contextlib.ExitStack() as stack:
        running = []
        for process, file in enumerate(files):
            command = [sys.executable, "-m", one_of_two.__name__, str(process), str(port), file]
            running.append(stack.enter_context(subprocess.Popen(command)))
            stack.callback(running[-1].kill)
        assert [each.wait(timeout=600) for each in running] == [0, 0]

    X, y, weights = one_of_two.whole_data()
    expected = jp.cv(X, y, weights=weights, **one_of_two.OPTIONS)
    for file, rows in zip(files, np.split(X, 2), strict=True):
        with np.load(file) as found:
            assert_allclose(found["mean"], expected.mean, rtol=1e-10)
            assert_allclose(found["coef"], expected.fit.coef, atol=1e-12)
            assert_allclose(found["predictions"], expected.fit.predict(rows), atol=1e-11)
            assert "NaN at row 450, column 3" in str(found["message"])
