import pytest

from jaxpen.solvers import affordable


@pytest.fixture
def by_products(monkeypatch):
    """Treat every matrix as too large to factorize."""
    monkeypatch.setattr(affordable, "SMALL_WORK", 0)
    monkeypatch.setattr(affordable, "PRODUCTS_WORTH", 0)
