"""Reads proposals, and how they ended."""

import time
from collections.abc import Sequence

from orgmem.domain.proposals import Proposal, Settlement
from orgmem.store.connection import Connection
from orgmem.store.keyspace import Keyspace
from orgmem.store.records import all_intact, parse


class Proposals:
    def __init__(self, connection: Connection, names: Keyspace) -> None:
        self._connection = connection
        self._names = names

    async def find(self, proposal_id: str) -> Proposal | Settlement | None:
        settled, pending = await self._connection.call(
            "MGET", self._names.settlement(proposal_id), self._names.proposal(proposal_id)
        )
        if settled:
            return parse(Settlement, settled)
        return parse(Proposal, pending) if pending else None

    async def declined(self, proposal_id: str) -> Proposal | None:
        texts = await self._texts([self._names.proposal(proposal_id)])
        return parse(Proposal, texts[0]) if texts else None

    async def settlements(self, proposal_ids: Sequence[str]) -> dict[str, Settlement]:
        texts = await self._texts([self._names.settlement(id_) for id_ in proposal_ids])
        return {found.proposal_id: found for found in all_intact(Settlement, texts)}

    async def pending(self, proposer_id: str | None = None) -> list[Proposal]:
        """Oldest first: all of them, or one person's and those that wait for an approver.

        Declined ones are among them for as long as they are kept.
        """
        members, submitted = await self._connection.pipeline(
            [("ZRANGE", index, 0, -1) for index in (self._names.pending, self._names.submitted)]
        )
        waiting = set(submitted)
        keys = [
            self._names.proposal(member.partition(" ")[0])
            for member in members
            if proposer_id in (None, member.partition(" ")[2]) or member in waiting
        ]
        proposals = all_intact(Proposal, await self._texts(keys))
        return sorted(proposals, key=lambda proposal: proposal.created_at)

    async def has_waiting(self, count: int, proposer_id: str) -> bool:
        members = await self._connection.call(
            "ZRANGEBYSCORE", self._names.pending, time.time(), "+inf"
        )
        if sum(member.partition(" ")[2] == proposer_id for member in members) < count:
            return False
        listed = await self.pending(proposer_id)
        return sum(p.proposer.id == proposer_id and not p.declined for p in listed) >= count

    async def _texts(self, keys: Sequence[str]) -> list[str]:
        return [text for text in await self._connection.call("MGET", *keys) if text] if keys else []
