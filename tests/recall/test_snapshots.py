import asyncio
import time
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from orgmem.domain.entries import Action
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.domain.snapshots import ScopeState
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.recall.builders import entry, link, snapshot, snapshot_of


class Values:
    def __init__(self):
        self.held, self.added = {}, []

    def add(self, entry):
        assert entry.id not in self.held
        self.held[entry.id] = entry.value
        self.added.append(entry.value)

    def remove(self, entry):
        assert self.held.pop(entry.id) == entry.value


class SlowValues(Values):
    def add(self, entry):
        time.sleep(0.003)
        super().add(entry)


async def test_an_index_takes_only_what_changed_and_goes_with_a_purge():
    async with Org(Settings()) as org:
        session = org.operator(Door.CLI)

        async def after(*saves):
            await session.write.apply(saves, ORG)
            return (await session.read.view()).snapshot

        first = await after(Save("chain", "Base"), Save("bank", "Mercury"))
        first.index(Values).added.clear()
        second = await after(Save("chain", "Arbitrum"))
        assert second.index(Values).added == ["Arbitrum"]
        assert set(first.index(Values).held.values()) == {"Base", "Mercury"}
        await session.purge("chain")
        assert (await session.read.view()).snapshot.index(Values).added == ["Mercury"]
        async with Org(Settings()) as elsewhere:
            await elsewhere.operator(Door.CLI).purge("bank")
        assert (await session.read.view()).snapshot.index(Values).added == []


async def test_an_index_that_is_moved_while_it_is_built_still_arrives():
    one = snapshot_of(dict.fromkeys("abc", "one"))
    other = replace(snapshot_of(dict.fromkeys("cd", "other")), followers=one.followers)
    building = asyncio.create_task(one.indexed(SlowValues))
    await asyncio.sleep(0)
    assert not building.done()
    assert list(other.index(SlowValues).held.values()) == ["other"] * 2
    assert list((await building).held.values()) == ["one"] * 3


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from("abcd-"))), st.randoms())
def test_an_index_holds_what_its_snapshot_does_in_whatever_order_they_are_read(moves, random):
    """Each move gives an entry a key, or with `-` deletes it."""
    history, keys = [snapshot()], {}
    for number, (entry_id, key) in enumerate(moves):
        if key in keys.values() or (key == "-" and entry_id not in keys):
            continue
        made = entry(keys.pop(entry_id) if key == "-" else key, str(number), links=(link("a"),))
        stamp = made.stamp.model_copy(update={"action": Action.DELETE if key == "-" else "update"})
        keys |= {} if key == "-" else {entry_id: key}
        made = made.model_copy(update={"id": entry_id, "stamp": stamp})
        history.append(later := history[-1].after([made], ScopeState(ORG, number, None)))
        assert {each.id: key for key, each in later.by_key.items()} == keys
        assert later.with_links == later.entries
    for each in random.choices(history, k=10):
        assert each.index(Values).held == {id_: held.value for id_, held in each.by_id.items()}
