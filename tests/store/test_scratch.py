"""Quick tests of the expiring notes, on fakeredis."""

import asyncio

import pytest
from fakeredis import FakeAsyncRedis

from orgmem.store.servers import Server
from orgmem.store.store import Store


class InProcessServer(Server):
    async def open(self):
        return FakeAsyncRedis(decode_responses=True, protocol=2)


@pytest.fixture
async def scratch(settings):
    store = Store(InProcessServer(), settings.org)
    yield store.scratch
    await store.connection.close()


async def test_one_of_many_claims_wins_until_it_is_released(scratch):
    assert sum(await asyncio.gather(*(scratch.claim("event", 60) for _ in range(10)))) == 1

    await scratch.release("event")

    assert await scratch.claim("event", 60)


async def test_counts_are_kept_apart_by_name(scratch):
    year = 365 * 86_400

    assert [await scratch.count(name, year) for name in ("a", "a", "b")] == [1, 2, 1]


async def test_a_note_is_read_back(scratch):
    await scratch.put("card", "C1:1700000000.000100", 60)

    assert (await scratch.get("card"), await scratch.get("other")) == ("C1:1700000000.000100", None)
