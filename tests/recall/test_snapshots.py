import asyncio
import random
import time
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orgmem.domain.entries import Action
from orgmem.domain.errors import InvalidInput, NotStored, Unreachable
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, LinkTo, Restore, Save
from orgmem.domain.scopes import ORG
from orgmem.domain.snapshots import ScopeState
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.recall.builders import entry, link, snapshot, snapshot_of
from tests.workspace import MEMBER, OTHER_WALLET, PRIVATE, WALLET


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


async def answers(session, addresses):
    view, read = await session.read.view(), session.read
    found = [await read.search(query) for query in ("payroll", "vault on Base", "ledger")]
    return (
        view.snapshot.by_key,
        view.snapshot.by_id,
        view.snapshot.with_links,
        [sorted((each.entry.key, round(each.score, 6)) for each in hits) for hits in found],
        (await read.context("payroll")).text,
        [await session.addresses.whois(address) for address in addresses],
    )


@pytest.mark.parametrize("seed", [1, 2])
async def test_a_process_that_followed_every_change_answers_as_a_new_one(seed):
    pick, keys = random.Random(seed).choice, ["payroll", "vault", "bank", "fees", "ledger"]
    addresses = [WALLET, OTHER_WALLET]

    def save():
        words = (pick([*keys, *addresses, "Base"]) for _ in range(3))
        return Save(pick(keys), " ".join(words), pinned=pick([None, None, True]))

    others = (
        lambda: Delete(pick(keys)),
        lambda: Restore(pick(keys)),
        lambda: Save(pick(keys), rename_to=pick(keys)),
        lambda: Save(pick(keys), link=(LinkTo(pick(keys)),)),
    )
    async with Org(Settings()) as ours, Org(Settings()) as theirs:
        follower = ours.operator(Door.PYTHON)
        for step in range(1, 61):
            writer = pick([follower, theirs.operator(Door.PYTHON)])
            with suppress(InvalidInput, NotStored):
                await writer.write.apply([pick([save, save, *others])()], ORG)
                if not step % 25:
                    await writer.purge(pick(keys))
            followed = await answers(follower, addresses) if pick([True, False]) else None
            if followed and not step % 3:
                async with Org(Settings()) as new:
                    assert followed == await answers(new.operator(Door.PYTHON), addresses)


async def test_entries_that_came_and_went_between_two_searches_leave_no_trace(operator):
    await operator.write.apply([Save("bank", "Mercury"), Save("chain", "Base")], ORG)
    before = await operator.read.search("bank")
    await operator.write.apply([Save(f"key_{n}", "x") for n in range(9)], ORG)
    await operator.read.search("?")
    await operator.write.apply([Delete(f"key_{n}") for n in range(9)], ORG)
    assert await operator.read.search("bank") == before


async def test_a_scope_that_fails_to_load_is_not_taken_for_an_empty_one(org, workspace):
    member = await org.member_in(MEMBER, PRIVATE)
    await member.read.views()
    del workspace.members[PRIVATE]  # so that looking them up fails
    with pytest.raises(Unreachable):
        await member.read.views()
