"""Finds and drops what repeats a purged entry: proposals, thread history and rows of tables."""

from collections.abc import Iterator
from typing import Protocol

from orgmem.domain.proposals import Proposal
from orgmem.domain.threads import Exchange
from orgmem.store.connection import Command, Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import intact
from orgmem.store.tables import table_kinds

_BATCH = 500


class Finder(Protocol):
    entry_id: str

    def in_proposal(self, proposal: Proposal) -> bool: ...

    def in_exchange(self, exchange: Exchange) -> bool: ...

    def in_row(self, text: str) -> bool: ...


async def sweep(connection: Connection, names: Keyspace, traces: Finder) -> None:
    """It compares no counter, so no amount of writing can make it start again.

    Whatever is too damaged to judge goes too.
    """
    await _sweep_proposals(connection, names, traces)
    await _sweep_threads(connection, names, traces)
    await _sweep_tables(connection, names, traces)


async def _sweep_proposals(connection: Connection, names: Keyspace, traces: Finder) -> None:
    for members in _batches(await connection.call("ZRANGE", names.pending, 0, -1)):
        keys = [names.proposal(member.partition(" ")[0]) for member in members]
        texts, drops = await connection.call("MGET", *keys), list[Command]()
        for member, key, text in zip(members, keys, texts, strict=True):
            proposal = intact(Proposal, text)
            if text and (proposal is None or traces.in_proposal(proposal)):
                drops += [("DEL", key), ("ZREM", names.pending, member)]
                drops += [("ZREM", names.submitted, member)]
        await connection.pipeline(drops)


async def _sweep_threads(connection: Connection, names: Keyspace, traces: Finder) -> None:
    for thread_ids in _batches(await connection.call("ZRANGE", names.threads, 0, -1)):
        keys = list(map(names.thread, thread_ids))
        threads = await connection.pipeline([("LRANGE", key, 0, -1) for key in keys])
        drops = [
            ("LREM", key, 0, text) if exchange else ("DEL", key)
            for key, texts in zip(keys, threads, strict=True)
            for text in texts
            if (exchange := intact(Exchange, text)) is None or traces.in_exchange(exchange)
        ]
        await connection.pipeline(drops, atomic=True)  # so that the server syncs once


async def _sweep_tables(connection: Connection, names: Keyspace, traces: Finder) -> None:
    kinds = {names.table(n): kind for n, kind in (await table_kinds(connection, names)).items()}
    for keys in _batches(list(kinds)):
        tables = await connection.pipeline(
            [("HGETALL" if kinds[key].quotes else "HKEYS", key) for key in keys]
        )
        drops = [
            ("HDEL", key, row)
            for key, rows in zip(keys, tables, strict=True)
            for row in rows
            if traces.entry_id in row or (kinds[key].quotes and traces.in_row(rows[row]))
        ]
        await connection.pipeline(drops)


def _batches(items: list[str]) -> Iterator[list[str]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
