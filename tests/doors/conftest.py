import os

import pytest
import pytest_asyncio

from tests.doors.company import open_company
from tests.redis_servers import RedisServer
from tests.server.conftest import in_one_task


@pytest.fixture(scope="module", autouse=True)
def environment(tmp_path_factory):
    """A module's tests share one home, and so can share one running server."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ORGMEM_", "SLACK_", "OPENAI_")):
                patch.delenv(name)
        patch.setenv("ORGMEM_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("ORGMEM_EMBEDDING_MODEL", "off")
        yield patch


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def company(environment, tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), appendfsync="no") as redis:
        environment.setenv("ORGMEM_REDIS_URL", redis.url)
        async with in_one_task(open_company()) as company:
            yield company
