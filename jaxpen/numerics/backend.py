"""What depends on the kind of device."""

import jax


def get_platform() -> str:
    """Return the default device's platform. An eager call makes its data's device the default."""
    device = jax.default_device.value
    if device is None:
        return jax.default_backend()
    return str(device if isinstance(device, str) else device.platform)


def on_cpu() -> bool:
    return get_platform() == "cpu"


def scratch_bytes() -> int:
    """How much temporary data to work on at once: a CPU's cache, or enough to fill a GPU."""
    return 2**20 if on_cpu() else 2**30
