import pytest

from jaxpen.inputs.forms import reading
from jaxpen.matrices import source, store


@pytest.fixture(autouse=True)
def small_counts_as_large(monkeypatch):
    """Test data then takes several blocks of several tiles, none of which divides it evenly."""
    monkeypatch.setattr(reading, "SMALL_BYTES", 0)
    monkeypatch.setattr(source, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(store, "_LARGEST_TILE", 250)
