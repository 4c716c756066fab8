"""Importing jaxpen has no side effects."""

import os
import subprocess
import sys

SCRIPT = """
import sys
import jax

before = dict(jax.config.values)
import jaxpen

changed = [name for name, value in before.items() if jax.config.values[name] != value]
print(changed + [name for name in ("matplotlib", "sklearn") if name in sys.modules])
"""


def test_import_starts_no_backend_changes_no_setting_and_loads_no_extras():
    # No such platform exists, so anything that starts a backend raises.
    environment = os.environ | {"JAX_PLATFORMS": "absent"}
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.strip() == "[]"
