"""Every test gets a clean environment, and an org of its own on a real embedded server."""

import asyncio
import gc
import os
import uuid

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from orgmem.domain.people import Door
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.settings import Settings
from tests.workspace import Clock, Workspace

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    """Or the collector keeps walking through every module and test that was just loaded."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """One home folder, and so one server, for all the tests of a worker."""
    home = tmp_path_factory.mktemp("home")
    yield home
    asyncio.run(stop_embedded_server(Settings(home=home)))


@pytest.fixture(autouse=True)
def environment(monkeypatch, shared_home):
    """Subprocesses inherit it, so they see the same org as the `org` fixture."""
    for name in list(os.environ):
        if name.startswith(("ORGMEM_", "SLACK_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ORGMEM_HOME", str(shared_home))
    monkeypatch.setenv("ORGMEM_EMBEDDING_MODEL", "off")
    monkeypatch.setenv("ORGMEM_ORG", uuid.uuid4().hex)
    if url := os.environ.get("TEST_REDIS_URL"):
        monkeypatch.setenv("ORGMEM_REDIS_URL", url)


@pytest.fixture
def own_home(tmp_path, monkeypatch, environment):
    """A home folder and embedded server for one test, which may stop, kill or search it."""
    home = tmp_path / "home"
    monkeypatch.setenv("ORGMEM_HOME", str(home))
    monkeypatch.delenv("ORGMEM_REDIS_URL", raising=False)
    yield home
    asyncio.run(stop_embedded_server(Settings(home=home)))


@pytest.fixture
def settings(environment):
    return Settings()


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def org(settings, workspace, clock):
    async with Org(settings, workspace, clock=clock) as org:
        yield org


@pytest.fixture
def operator(org):
    return org.operator(Door.CLI)
