"""Turns the changes that a model calls for into cards, less what it may not offer."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from orgmem import guard
from orgmem.assistant import instructions
from orgmem.assistant.checks import requests
from orgmem.assistant.checks.identifiers import identifiers_in, is_identifier, is_url
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter.safeguards import is_not_for_keeping
from orgmem.assistant.model.messages import Call, Omissible, phrase
from orgmem.assistant.reader.linker import Query
from orgmem.assistant.reader.reading import read
from orgmem.assistant.replies import EditByHand, Part, Refusal, Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Receipt
from orgmem.domain.entries import Author, Content, Entry, Kind, Source, SourceKind
from orgmem.domain.errors import Error, GuardRefusal, ModelFailed
from orgmem.domain.keys import fold_key
from orgmem.domain.people import Role
from orgmem.domain.proposals import Ending
from orgmem.domain.requests import Delete, Request, Restore, Save
from orgmem.domain.scopes import Scope, ScopeKind
from orgmem.domain.threads import Exchange, Offer, PastExchange, Post
from orgmem.memory.read import found_in
from orgmem.recall.terms import COMMON_WORDS

MAX_SUGGESTIONS = 20
_TELLING_CHARS = 20  # a shorter value, such as USDC, can be two different facts
_MAX_AUTHORS = 3

_SCOPES = {"org": ScopeKind.ORG, "channel": ScopeKind.PROJECT, "personal": ScopeKind.PERSONAL}
_QUERY = re.compile(
    r"""(?is)\bselect\b.{1,2000}\bfrom\b|[a-z_][({][^(){}]*(?:0x|://)"""
    r"""|\n.{0,80}= ?["']|^(?:curl|cast) """
)

_MALFORMED = "The model suggested a change that made no sense, so it was left out."
_INEXACT = (
    "The model suggested an address, hash or link that is neither in your words nor in memory, "
    "so it is not offered. To save one, say: remember that NAME is VALUE."
)

# A float would not be what the person wrote: 1.50.
_Text = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]


class _Keyed(BaseModel):
    key: str = Field(pattern=r"[^\W_]")
    reason: str = ""


class Proposed(_Keyed):
    value: _Text = Field(pattern=r"\S")
    note: Omissible[str] = None
    kind: Omissible[Kind] = None
    scope: Omissible[Literal["org", "channel", "personal"]] = None


class _Edited(_Keyed):
    find: _Text = ""
    replace: _Text
    all: bool = False


class _Deleted(_Keyed):
    pass


class _Restored(_Keyed):
    revision: Omissible[int] = None


class _Adjusted(_Keyed):
    rename_to: Omissible[str] = None
    protected: bool | None = None
    pinned: bool | None = None
    review_on: Omissible[date] = None


TOOLS: dict[str, type[_Keyed]] = {
    "propose": Proposed,
    "edit": _Edited,
    "delete": _Deleted,
    "restore": _Restored,
    "adjust": _Adjusted,
}


class Suggestions:
    """One turn's suggestions. Nothing here commits, unless a project's auto-save is on.

    `guess` says which memory the person's own words asked for, if any.
    """

    def __init__(
        self,
        turn: Turn,
        past: Sequence[PastExchange],
        provenance: Provenance,
        guess: Intent,
    ) -> None:
        self._turn = turn
        self._past = past
        self._provenance = provenance
        self._named, self._channel = guess.scope, guess.channel
        self._by_scope: dict[Scope, dict[str, Request]] = defaultdict(dict)
        self._problems: dict[str, Refusal] = {}
        self.unplaced: dict[str, Entry] = {}  # by key: an edit did not say where in the value
        self.count = 0

    @property
    def has_offers(self) -> bool:
        return any(self._by_scope.values())

    async def add(self, calls: Sequence[Call]) -> list[str]:
        """Takes one step's calls, and returns what the model is told of each."""
        for call in calls:  # a second try
            self.unplaced.pop(fold_key(str((call.arguments or {}).get("key"))), None)
        return [await self._add(call) for call in calls]

    async def _add(self, call: Call) -> str:
        self.count += 1
        try:
            if self.count > MAX_SUGGESTIONS:
                raise ModelFailed(f"Only the first {MAX_SUGGESTIONS} suggestions are offered.")
            if not (asked := call.parse(TOOLS[call.name])):
                raise ModelFailed(_MALFORMED)
            return await self._take(fold_key(asked.key), asked) or phrase("noted")
        except Error as error:
            self._problems[str(error)] = Refusal.of(error)
            return phrase("not_offered", cause=error)

    async def offer(self, posts: Sequence[Post], *, may_auto_save: bool) -> Reply:
        parts: list[Part] = list(self._problems.values())
        for key, entry in self.unplaced.items():
            text = f"I could not tell which part of {key} to change, so nothing is offered for it."
            parts.append(EditByHand(text, entry, self._turn.recalled(entry).where))
            for pending in self._by_scope.values():  # half of an edit is a wrong value
                pending.pop(key, None)
        private = False
        for scope, pending in self._by_scope.items():
            credited = [await asyncio.to_thread(self._credited, r, posts) for r in pending.values()]
            if credited:
                unasked = may_auto_save and scope.kind is ScopeKind.PROJECT
                reply = await self._propose(credited, scope, unasked)
                parts += reply.parts
                private |= reply.is_private
        return Reply(tuple(parts), is_private=private)

    async def _propose(self, changes: Sequence[Request], scope: Scope, unasked: bool) -> Reply:
        try:
            reply = await instructions.offer(self._turn, changes, scope, by_assistant=unasked)
        except Error as error:
            return Reply((Refusal.of(error),), is_private=scope.kind is ScopeKind.PERSONAL)
        if isinstance(receipt := reply.parts[0], Receipt):
            why = Text(f"Auto-save is on in {receipt.where.name}, so this needed no card.")
            return replace(reply, parts=(why, receipt))
        return reply

    async def _take(self, key: str, asked: _Keyed) -> str | None:
        ends = self._turn.text[:300], self._turn.text[-300:]
        if any(is_not_for_keeping(read(end)) for end in ends):
            return None
        if isinstance(asked, Proposed):
            await self._take_value(key, asked)
            return None
        scopes = [view.where.scope for view in self._turn.nearest_first]
        if self._named:  # the sort is stable
            scopes.sort(key=lambda scope: scope.kind is not self._named)
        pending = next((s for s in scopes if key in self._by_scope.get(s, ())), None)
        scope = pending or await self._turn.session.history.home_of(key, scopes)
        match asked:
            case _Edited():
                return await self._take_edit(key, asked, scope)
            case _Restored():
                self._by_scope[scope][key] = Restore(key, asked.revision, reason=asked.reason)
            case _Adjusted():
                fields = asked.model_dump(exclude={"key"}, exclude_defaults=True)
                self._by_scope[scope][key] = replace(self._pending(scope, key), **fields)
            case _:
                self._by_scope[scope][key] = Delete(key, reason=asked.reason)
        return None

    async def _take_value(self, key: str, asked: Proposed) -> None:
        value = asked.value
        if " " not in value and await asyncio.to_thread(is_identifier, value):
            value = self._provenance.original_of(value) or value
        remarks = asked.key, asked.note or "", asked.reason
        unsourced = await asyncio.to_thread(self._vetted, value, *remarks)
        scope = await self._scope_for(key, _SCOPES.get(asked.scope or "") or self._named)
        near = [each.entry for each in found_in(self._turn.views, key)]
        near += (match.entry for match in await self._turn.matches(Query.of(value)))
        if await asyncio.to_thread(self._is_news, key, asked, scope, near):
            self._by_scope[scope][key] = replace(
                self._pending(scope, key),
                key=asked.key,  # as it was written, for the guard
                value=value,
                note=asked.note,
                kind=asked.kind,
                reason=asked.reason,
                unsourced=unsourced,
            )

    async def _take_edit(self, key: str, asked: _Edited, scope: Scope) -> str | None:
        entry = self._turn.view(scope.kind).get(key)
        if self._named and self._named is not scope.kind:  # its own version, for that memory
            scope = await self._scope_for(key, self._named)
        save = self._pending(scope, key)
        if not (old := save.value or (entry and entry.value)):
            raise await self._turn.not_stored(key)
        count = old.count(asked.find) if asked.find else 1
        if count != 1 and not (count and asked.all):
            self.unplaced |= {key: entry} if entry else {}
            return phrase("no_place", count=count)
        value = (
            old.replace(asked.find, asked.replace) if asked.find else _joined(old, asked.replace)
        )
        self._by_scope[scope][key] = replace(
            save,
            value=value,
            reason=asked.reason or save.reason,
            unsourced=await asyncio.to_thread(self._vetted, value, asked.reason),
            expect_revision=entry.revision if entry and entry.scope == scope else None,
        )
        return None

    def _pending(self, scope: Scope, key: str) -> Save:
        earlier = self._by_scope.get(scope, {}).get(key)
        return earlier if isinstance(earlier, Save) else Save(key)

    def _vetted(self, value: str, *remarks: str) -> tuple[str, ...]:
        """The identifiers that the model supplied, where a warning is enough. Others refuse it."""
        provenance = self._provenance
        if guard.BLANK in value:
            raise GuardRefusal("Nothing is offered for saving that has a part blanked out.")
        unsourced = provenance.unsourced(value)
        shown_before = identifiers_in(*(each.exchange.answered for each in self._past))

        def may_stand(identifier: str) -> bool:
            is_wanted_link = is_url(identifier) and (
                provenance.is_built(identifier)
                or identifier in shown_before
                or len(identifiers_in(identifier)) > 1
            )
            return not provenance.is_slip(identifier) and bool(
                is_wanted_link or _QUERY.search(value)
            )

        if provenance.unsourced(*remarks) or not all(map(may_stand, unsourced)):
            raise ModelFailed(_INEXACT)
        return tuple(unsourced)

    def _is_news(self, key: str, asked: Proposed, scope: Scope, near: Sequence[Entry]) -> bool:
        said, value = self._turn.text, asked.value
        if requests.is_one_question(said) and not _words(value) & (_words(said) - _words(key)):
            return False  # it stands in for an answer
        if requests.asks_to_keep(said):
            return True
        declined = (each.exchange for each in self._past if each.ending is Ending.CANCELLED)
        if any(self._repeats(exchange, key, value) for exchange in declined):
            return False
        same = [entry for entry in near if _alike(entry.value, value)]
        if stored := [entry for entry in same if entry.key == key]:
            is_moved = bool(asked.scope) and all(entry.scope != scope for entry in stored)
            is_respelled = value in said and all(entry.value != value for entry in stored)
            adds_to_it = any(
                asked.note not in (None, entry.note) or asked.kind not in (None, entry.kind)
                for entry in stored
            )
            return is_moved or is_respelled or adds_to_it
        # A recalled value coming back under another key, which the person did not speak of.
        is_spoken_of = value.strip() in said or bool(_words(key) & _words(said))
        return not same or is_spoken_of or len(value) < _TELLING_CHARS

    def _repeats(self, declined: Exchange, key: str, value: str) -> bool:
        """Whether this is a declined offer again, in the same words or in others."""
        digest = Offer.of(Content(key=key, value=value)).value_digest
        if any(offer.value_digest == digest for offer in declined.offers):
            return value not in self._turn.text
        words, said_then = _words(value), _words(declined.said)
        is_alike = words <= said_then or any(offer.key == key for offer in declined.offers)
        return is_alike and not words & (_words(self._turn.text) - said_then)

    async def _scope_for(self, key: str, named: ScopeKind | None) -> Scope:
        turn = self._turn
        if self._channel and named is ScopeKind.PROJECT:
            return await turn.session.write.scope_for(named, self._channel)
        holder = turn.holder(key)
        nearest = (holder or turn.nearest_first[0]).where
        is_own = holder and nearest.scope.kind is not ScopeKind.ORG
        saves_itself = nearest.scope.kind is ScopeKind.PROJECT and nearest.standing_approval
        if not named and (is_own or saves_itself):
            return nearest.scope
        return await turn.session.write.scope_for(named)

    def _credited(self, request: Request, posts: Sequence[Post]) -> Request:
        """Names who wrote the words of a value that the asker did not."""
        if not isinstance(request, Save) or not request.value:
            return request
        turn, asker = self._turn, self._turn.session.actor.id
        holder = turn.holder(fold_key(request.key))
        old = holder.snapshot.by_key[fold_key(request.key)].value if holder else ""
        own = [each.exchange.said for each in self._past if each.exchange.asker.id == asker]
        own += (post.text for post in posts if post.is_askers)
        unexplained = _words(request.value) - _words(" ".join([turn.text, old, *own]))
        others = [post for post in posts if not post.is_askers]
        others += (
            Post(
                each.exchange.said,
                Author(name=each.exchange.asker.name, role=Role.MEMBER, id=each.exchange.asker.id),
            )
            for each in self._past
            if each.exchange.asker.id != asker
        )
        sources: list[Source] = []
        while others and len(sources) < _MAX_AUTHORS:
            # By length, so that whoever gave an address is named first.
            post = max(others, key=lambda post: sum(map(len, unexplained & _words(post.text))))
            if not (given := unexplained & _words(post.text)):
                break
            unexplained -= given
            link = post.link or next((source.reference for source in turn.sources), "this thread")
            sources.append(Source(kind=SourceKind.SLACK, reference=link, author=post.author))
        return replace(request, sources=tuple(sources))


def _joined(value: str, more: str) -> str:
    if not more or more[0] in " \n,;.":
        return value + more
    return value + ("\n" if "\n" in value else ", " if ", " in value else " ") + more


def _alike(one: str, other: str) -> bool:
    return one.strip().removesuffix(".").casefold() == other.strip().removesuffix(".").casefold()


def _words(text: str) -> set[str]:
    return set(fold_key(text).split("_")) - COMMON_WORDS - {""}
