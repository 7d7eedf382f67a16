import os

import pytest
from hypothesis import HealthCheck, settings

from reference import ENV_IDS, SHIPPED

# Tests run on every core already, and torch's idle threads would spin on them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=round(100 * float(os.environ.get("EXAMPLES_SHARE", 1))),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=list(ENV_IDS))
def game(request):
    return request.param


@pytest.fixture(params=list(SHIPPED))
def shipped(request):
    return request.param


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
