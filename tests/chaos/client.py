"""One process that works on memory until it is killed, writing down each try and each answer."""

import asyncio
import json
import random
import sys
import time
from itertools import count

from orgmem.domain.cards import AwaitingApproval, Card, Receipt
from orgmem.domain.damage import Damaged, DiskFull
from orgmem.domain.entries import Kind
from orgmem.domain.errors import Error, Unreachable
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Restore, Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.workspace import ADMIN, MEMBER, Workspace

KEYS = [f"fact_{letter}" for letter in "abcdefgh"]
PURGED_KEYS = KEYS[:2]  # the others keep their values to the end, to be compared
KINDS = {"save": 70, "approve": 20, "delete": 25, "restore": 25, "read": 30, "purge": 1}
REFUSED = {"result": "refused"}


async def read(session, key):
    snapshot = (await session.read.view()).snapshot  # through the cache
    assert not snapshot.unreadable, "a false alarm of damage"
    entry = snapshot.by_key.get(key)
    return _applied(entry) | {"value": entry.value} if entry else REFUSED


async def change(session, request, chance):
    if chance.random() < 0.3:
        return _heard(await session.write.apply([request], ORG))
    card = await session.write.propose([request], ORG)
    if not isinstance(card, Card):
        return REFUSED
    return await _decide(session, card.proposal, chance)


async def approve(org, request, chance):
    """A member's rule, which waits for an admin."""
    member = await org.member(MEMBER)
    proposal = (await member.write.propose([request], ORG)).proposal
    outcome = await member.proposals.confirm(proposal.id)
    if not isinstance(outcome, AwaitingApproval):
        return REFUSED
    return await _decide(await org.member(ADMIN), proposal, chance)


async def purge(session, key):
    [latest] = await session.history.of(key, limit=1)
    receipt = await session.purge(key, expect_revision=latest.revision)
    # Through the proxy the server is another's, whose files the receipt says that it cannot clean.
    is_whole = not any("Redis's own files" in place for place in receipt.may_remain)
    return _applied(latest) | {"cleaned_files": is_whole}


async def _decide(session, proposal, chance):
    if chance.random() < 0.1:
        await session.proposals.cancel(proposal.id)
    clicks = [session.proposals.confirm(proposal.id) for _ in range(chance.choice([1, 1, 2]))]
    outcomes = await asyncio.gather(*clicks, return_exceptions=True)
    before = proposal.changes[0].before
    for outcome in outcomes:
        if isinstance(outcome, Receipt):
            return _heard(outcome) | {"expected": before.revision if before else 0}
    for outcome in outcomes:
        if isinstance(outcome, Unreachable) or (
            isinstance(outcome, Exception) and not isinstance(outcome, Error)
        ):
            raise outcome
    return REFUSED


def _heard(outcome):
    return _applied(outcome.entries[0]) if isinstance(outcome, Receipt) else REFUSED


def _applied(entry):
    return {"result": "applied", "entry_id": entry.id, "revision": entry.revision}


def _start(org, kind, key, value, chance):
    operator = org.operator(Door.PYTHON)
    match kind:
        case "read":
            return read(operator, key)
        case "purge":
            return purge(operator, key)
        case "approve":
            return approve(org, Save(key, value, Kind.RULE), chance)
    request = {"save": Save(key, value, Kind.FACT), "delete": Delete(key), "restore": Restore(key)}
    return change(operator, request[kind], chance)


async def work(seed):
    chance = random.Random(seed)
    async with Org(Settings(), Workspace()) as org:
        for number in count():
            [kind] = chance.choices(list(KINDS), list(KINDS.values()))
            kind = "purge" if number == 20 else kind  # so that even a short run has some
            key, name = chance.choice(PURGED_KEYS if kind == "purge" else KEYS), f"{seed}.{number}"
            value = f"step {number} of client {seed}." if kind in ("save", "approve") else None
            _note(name, kind=kind, key=key, value=value, started=time.monotonic())
            try:
                heard = await _start(org, kind, key, value, chance)
            except Damaged:
                raise  # nothing in a storm damages data, so this would be a false alarm
            except Unreachable as fault:
                _note(name, met_full_disk=isinstance(fault, DiskFull))
                await asyncio.sleep(0.01)
                continue
            except Error:
                heard = REFUSED
            _note(name, ended=time.monotonic(), **heard)


def _note(name, **fields):
    print(json.dumps([name, fields]), flush=True)


if __name__ == "__main__":
    asyncio.run(work(sys.argv[1]))
