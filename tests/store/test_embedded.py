import asyncio
import os
import shutil
import signal
import stat
import sys

import pytest

import orgmem
from orgmem.memory.org import stop_embedded_server
from orgmem.settings import Settings
from tests.redis_data import embedded_client

WRITER = """
import asyncio, sys, orgmem
async def main():
    async with orgmem.connect() as memory:
        await memory.set(sys.argv[1], "written")
asyncio.run(main())
"""


def server_pid(home):
    with embedded_client(home) as client:
        return client.info()["process_id"]


async def keys():
    async with orgmem.connect() as memory:
        return [entry.key for entry in await memory.list()]


async def test_processes_that_start_at_once_share_one_server(own_home):
    writers = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", WRITER, key) for key in "abc"
    ]

    assert [await writer.wait() for writer in writers] == [0, 0, 0]
    assert await keys() == ["a", "b", "c"]


async def test_every_write_survives_kill_9_and_an_open_client_carries_on(own_home):
    async with orgmem.connect() as memory:
        for number in range(5):
            await memory.set(f"fact_{number}", "kept")
            os.kill(server_pid(own_home), signal.SIGKILL)

        assert len(await memory.list()) == 5


@pytest.mark.parametrize(
    "name", ["a folder/with \"spaces\" & 'quotes'", "長い" * 30 + "/" + "x" * 200]
)
async def test_awkward_paths_work(monkeypatch, own_home, name):
    monkeypatch.setenv("ORGMEM_HOME", str(own_home / name))
    try:
        async with orgmem.connect() as memory:
            await memory.set("chain", "Base")
        assert await stop_embedded_server(Settings())
        assert await keys() == ["chain"]
    finally:
        await stop_embedded_server(Settings())


async def test_the_server_is_private(own_home):
    async with orgmem.connect() as memory:
        await memory.set("chain", "Base")

    with embedded_client(own_home) as client:
        assert client.info()["tcp_port"] == 0
    paths = [own_home, *own_home.rglob("*")]
    assert [p for p in paths if p.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


async def test_stop_says_whether_a_server_was_running(own_home):
    assert not await stop_embedded_server(Settings())
    await keys()

    assert await stop_embedded_server(Settings())
    assert not await stop_embedded_server(Settings())


async def test_no_write_goes_to_a_server_whose_folder_was_deleted(own_home):
    async with orgmem.connect() as memory:
        await memory.set("before", "lost with the folder")
        orphan = server_pid(own_home)
        shutil.rmtree(own_home)
        try:
            await memory.set("after", "kept")
        finally:
            os.kill(orphan, signal.SIGKILL)

    await stop_embedded_server(Settings())
    assert await keys() == ["after"]


async def test_damaged_files_give_an_error_and_are_left_alone(own_home):
    async with orgmem.connect() as memory:
        await memory.set("chain", "Base")
    await stop_embedded_server(Settings())
    [log] = own_home.rglob("*.incr.aof")
    log.write_bytes(damaged := b"nonsense" + log.read_bytes())

    with pytest.raises(orgmem.Unreachable, match=r"valkey\.log says why"):
        await keys()
    assert log.read_bytes() == damaged


async def test_a_home_that_cannot_be_a_folder_is_named(own_home):
    own_home.write_text("a file")

    with pytest.raises(orgmem.Unreachable, match="ORGMEM_HOME"):
        await keys()
