"""What gives a purged entry away in the proposals and conversations around it."""

from collections.abc import Sequence

from orgmem.domain.entries import Entry
from orgmem.domain.keys import fold_key
from orgmem.domain.people import Actor
from orgmem.domain.planning import keys_of
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.threads import Exchange

_TELLING_CHARS = 12  # a shorter value turns up in unrelated proposals by chance


class Traces:
    def __init__(self, revisions: Sequence[Entry]) -> None:
        self.keys = {entry.key for entry in revisions}
        self._values = {entry.value for entry in revisions}
        self._scope = revisions[0].scope

    def in_proposal(self, proposal: Proposal) -> bool:
        related = self._scope in (proposal.scope, proposal.origin)
        if not related and not self._could_have_read(proposal.proposer):
            return False
        return any(self._in_change(change, related) for change in proposal.changes)

    def in_exchange(self, exchange: Exchange) -> bool:
        """A model can paraphrase, so all that had the scope in view goes, quoted or not."""
        if self._scope in exchange.scopes:
            return True
        text = f"{exchange.said}\n{exchange.answered}"
        words = f"_{fold_key(text)}_"
        return self._could_have_read(exchange.asker) and (
            any(offer.key in self.keys for offer in exchange.offers)
            or any(f"_{key}_" in words for key in self.keys)
            or any(value in text for value in self._values)
        )

    def _could_have_read(self, actor: Actor) -> bool:
        """Anyone can purge their own entry, which must not reach what others wrote."""
        return self._scope.kind is not ScopeKind.PERSONAL or actor.id == self._scope.id

    def _in_change(self, change: Change, related: bool) -> bool:
        if related and not self.keys.isdisjoint({*keys_of(change), *change.link_keys.values()}):
            return True
        return any(len(v) >= _TELLING_CHARS and v in change.after.value for v in self._values)
