import pytest


@pytest.fixture(scope="session")
def is_full_audit(pytestconfig):
    return pytestconfig.getoption("--full-audit")
