"""Turns a model's calls to `propose` and `delete` into a card, less what it may not offer."""

from collections import defaultdict
from collections.abc import Sequence

from orgmem.assistant import instructions
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.model.messages import Call
from orgmem.assistant.replies import Part, Refusal, Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Receipt
from orgmem.domain.entries import Content
from orgmem.domain.errors import Error, ModelFailed
from orgmem.domain.keys import fold_key
from orgmem.domain.proposals import Ending
from orgmem.domain.requests import Delete, Request, Save
from orgmem.domain.scopes import Scope, ScopeKind
from orgmem.domain.threads import Exchange, Offer, PastExchange

TOOLS = ("propose", "delete")
MAX_SUGGESTIONS = 20
_TELLING_CHARS = 20  # a shorter value, such as USDC, can be two different facts

_MALFORMED = "The model suggested a change that made no sense, so it was left out."
_INEXACT = (
    "The model suggested an address, hash or link that is neither in your words nor in memory, "
    "so it is not offered. To save one, say: remember that NAME is VALUE."
)


def read_save(call: Call) -> Save | None:
    """The arguments of a call to `propose`, if they are usable."""
    arguments = call.arguments or {}
    key, value = arguments.get("key"), arguments.get("value")
    if type(value) is int:  # a float would not be what the person wrote: 1.50
        value = str(value)
    if isinstance(key, str) and isinstance(value, str) and fold_key(key) and value.strip():
        return Save(key, value)
    return None


def _plain(value: str) -> str:
    return value.strip().removesuffix(".").casefold()


def _words(text: str) -> set[str]:
    return set(fold_key(text).split("_"))


class Suggestions:
    """One turn's suggestions. Nothing here commits, unless a project's auto-save is on."""

    def __init__(self, turn: Turn, past: Sequence[PastExchange], provenance: Provenance) -> None:
        self._turn = turn
        self._provenance = provenance
        self._declined = [each.exchange for each in past if each.ending is Ending.CANCELLED]
        self._by_scope: dict[Scope, dict[str, Request]] = defaultdict(dict)
        self._problems: dict[str, Refusal] = {}

    async def offer(self, calls: Sequence[Call], *, may_auto_save: bool) -> Reply:
        for call in calls[:MAX_SUGGESTIONS]:
            await (self._add_save(call) if call.name == "propose" else self._add_delete(call))
        if len(calls) > MAX_SUGGESTIONS:
            self._problem(f"Only the first {MAX_SUGGESTIONS} suggestions are offered.")
        parts: list[Part] = list(self._problems.values())
        for scope, requests in self._by_scope.items():
            unasked = may_auto_save and scope.kind is ScopeKind.PROJECT
            parts += await self._propose(list(requests.values()), scope, unasked)
        private = any(scope.kind is ScopeKind.PERSONAL for scope in self._by_scope)
        return Reply(tuple(parts), is_private=private)

    async def _propose(
        self, requests: Sequence[Request], scope: Scope, unasked: bool
    ) -> list[Part]:
        try:
            reply = await instructions.offer(self._turn, requests, scope, by_assistant=unasked)
        except Error as error:
            return [Refusal.of(error)]
        if isinstance(receipt := reply.parts[0], Receipt):
            return [
                Text(f"Auto-save is on in {receipt.where.name}, so this needed no card."),
                receipt,
            ]
        return list(reply.parts)

    async def _add_save(self, call: Call) -> None:
        if not (save := read_save(call)) or not save.value:
            self._problem(_MALFORMED)
        elif not self._provenance.allows(save.key, save.value):
            self._problem(_INEXACT)
        elif self._is_news(fold_key(save.key), save.value):
            scope = await self._scope_for(save, (call.arguments or {}).get("personal") is True)
            self._by_scope[scope][fold_key(save.key)] = save

    async def _add_delete(self, call: Call) -> None:
        key = fold_key(str((call.arguments or {}).get("key", "")))
        if holder := self._turn.holder(key):
            self._by_scope[holder.where.scope][key] = Delete(key)
        else:
            self._problem(_MALFORMED)

    def _is_news(self, key: str, value: str) -> bool:
        if any(self._repeats(declined, key, value) for declined in self._declined):
            return False
        entries = [entry for view in self._turn.views for entry in view.entries]
        if value.strip() in self._turn.text:  # the person just wrote it
            return not any(entry.key == key and entry.value == value.strip() for entry in entries)
        # A recalled value coming back, under its own key or another.
        same = {entry.key for entry in entries if _plain(entry.value) == _plain(value)}
        return key not in same and (not same or len(value) < _TELLING_CHARS)

    def _repeats(self, declined: Exchange, key: str, value: str) -> bool:
        """Whether this is a declined offer again, in the same words or in others."""
        digest = Offer.of(Content(key=key, value=value)).value_digest
        if any(offer.value_digest == digest for offer in declined.offers):
            return True
        words, said_then = _words(value), _words(declined.said)
        is_alike = words <= said_then or any(offer.key == key for offer in declined.offers)
        return is_alike and not words & (_words(self._turn.text) - said_then)

    async def _scope_for(self, save: Save, personal: bool) -> Scope:
        turn = self._turn
        holder = turn.holder(fold_key(save.key))
        if personal or (holder and holder.where.scope.kind is ScopeKind.PERSONAL):
            return turn.session.personal_scope
        nearest = (holder or turn.nearest_first[0]).where
        if nearest.scope.kind is ScopeKind.PROJECT and (holder or nearest.standing_approval):
            return nearest.scope
        return await turn.session.write.default_scope()

    def _problem(self, message: str) -> None:
        self._problems[message] = Refusal(message, ModelFailed.code)
