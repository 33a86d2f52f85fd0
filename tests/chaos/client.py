"""One process that works on memory until it is killed, writing down each try and each answer."""

import asyncio
import json
import random
import sys
import time
from itertools import count

from orgmem.domain.cards import Card, Receipt
from orgmem.domain.errors import Error, Unreachable
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Restore, Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org
from orgmem.settings import Settings

KEYS = [f"fact_{letter}" for letter in "abcdefgh"]
REFUSED = {"result": "refused"}


async def read(session, key):
    entry = (await session.read.view()).snapshot.by_key.get(key)  # through the cache
    if entry is None:
        return REFUSED
    return {"result": "applied", "revision": entry.revision, "value": entry.value}


async def change(session, request, chance):
    if chance.random() < 0.3:
        return _heard(await session.write.apply([request], ORG))
    card = await session.write.propose([request], ORG)
    if not isinstance(card, Card):
        return REFUSED
    proposal = card.proposal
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
    if isinstance(outcome, Receipt):
        return {"result": "applied", "revision": outcome.entries[0].revision}
    return REFUSED


async def work(seed):
    chance = random.Random(seed)
    async with Org(Settings()) as org:
        session = org.operator(Door.PYTHON)
        for number in count():
            key, name = chance.choice(KEYS), f"{seed}.{number}"
            kind = chance.choice(["save", "save", "save", "delete", "restore", "read"])
            value = f"step {number} of client {seed}" if kind == "save" else None
            _note(name, kind=kind, key=key, value=value, started=time.monotonic())
            request = {"save": Save(key, value), "delete": Delete(key), "restore": Restore(key)}
            try:
                heard = await (
                    read(session, key) if kind == "read" else change(session, request[kind], chance)
                )
            except Unreachable:
                continue
            except Error:
                heard = REFUSED
            _note(name, ended=time.monotonic(), **heard)


def _note(name, **fields):
    print(json.dumps([name, fields]), flush=True)


if __name__ == "__main__":
    asyncio.run(work(sys.argv[1]))
