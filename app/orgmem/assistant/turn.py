"""One message, the memory that its audience may see, and the conversation around it."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Self

from orgmem import guard, telemetry
from orgmem.assistant.reader.linker import Match, Query, Terms, key_for, rank
from orgmem.assistant.replies import (
    Answer,
    Choices,
    EditByHand,
    History,
    Listing,
    Part,
    Recalled,
    Refusal,
    Reply,
    Text,
    ValueAt,
)
from orgmem.domain.addresses import find_attempts
from orgmem.domain.cards import AskedAgain, Card, Receipt
from orgmem.domain.entries import Entry, Source
from orgmem.domain.errors import Error, Forbidden, GuardRefusal, NotStored, Unreachable
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.snapshots import ScopeView
from orgmem.domain.threads import PastExchange, Post, ReadThread
from orgmem.domain.whois import Whois
from orgmem.memory.inbox import kept_of
from orgmem.memory.read import ScopeRead, Status
from orgmem.memory.resources import compute
from orgmem.memory.session import Session

RECENT = timedelta(minutes=10)  # how long "yes" or "that" can point at an earlier message
INLINE_CHARS = 1_000  # patterns run over a longer text off the event loop
MAX_LIKE_KEYS = 5
MAX_POSTS = 50
_MEANT = 8  # entries asked of search, for their meaning
# Where a key is looked for when several scopes hold it and the person names none.
_NEAREST = (ScopeKind.PROJECT, ScopeKind.ORG, ScopeKind.PERSONAL)


@dataclass(frozen=True, slots=True)
class Turn:
    session: Session
    thread_id: str
    text: str  # with its secrets blanked out
    sources: tuple[Source, ...]
    today: date
    addresses: tuple[str, ...]  # what the text gives as such, sound or not
    reaches: Sequence[ScopeRead]
    forwarded: tuple[Post, ...] = ()
    read_thread: ReadThread | None = None  # only inside a thread
    is_elsewhere: bool = False  # it reads another channel's memory, for the asker's eyes only
    _nearness: dict[str, dict[str, float]] = field(default_factory=dict)  # by meaning, then by key

    @classmethod
    async def begin(
        cls, session: Session, thread_id: str, text: str, sources: Sequence[Source]
    ) -> Self:
        org, *others = await session.read.read_all()
        if org.view is None:  # asking for it alone raises the cause
            org = ScopeRead(org.kind, Status.INCLUDED, await session.read.view())
        addresses = tuple(await compute(lambda: find_attempts(text), len(text), INLINE_CHARS))
        today = session.clock().date()
        return cls(session, thread_id, text, tuple(sources), today, addresses, [org, *others])

    async def in_channel(self, name: str) -> "Turn":
        if any(view.where.name == name for view in self.views):
            return self
        session = await self.session.aside().in_project(name)
        there = await Turn.begin(session, self.thread_id, self.text, self.sources)
        there.view(ScopeKind.PROJECT)  # which raises if it could not be read
        return replace(there, is_elsewhere=True)

    @property
    def views(self) -> list[ScopeView]:
        """The org first."""
        return [reach.view for reach in self.reaches if reach.view]

    @property
    def nearest_first(self) -> list[ScopeView]:
        return sorted(self.views, key=lambda view: _NEAREST.index(view.where.scope.kind))

    @property
    def looked_in(self) -> str:
        return " or ".join(view.where.name for view in self.views)

    def view(self, kind: ScopeKind) -> ScopeView:
        reach = next(reach for reach in self.reaches if reach.kind is kind)
        if reach.status is Status.FAILED:
            raise Unreachable(reach.reason)
        if reach.view is None:
            raise Forbidden(f"There is no {kind} memory to use here. {reach.reason}")
        return reach.view

    def views_of(self, kind: ScopeKind | None) -> list[ScopeView]:
        return [self.view(kind)] if kind else self.views

    def holder(self, key: str) -> ScopeView | None:
        return next((view for view in self.nearest_first if key in view.snapshot.by_key), None)

    def named(self, name: str) -> Entry | None:
        """The entry whose key this is, however it is typed."""
        name = name[: 4 * MAX_KEY_CHARS]
        for key in (fold_key(name), key_for(name), f"{fold_key(name)}_definition"):
            if holder := self.holder(key):
                return holder.snapshot.by_key[key]
        return None

    def recalled(self, entry: Entry) -> Recalled:
        view = self.view(entry.scope.kind)
        return Recalled(view.shown(entry), view.where, entry.is_due_for_review(self.today))

    async def not_stored(self, key: str) -> NotStored:
        """Names like keys, and never their values."""
        like = [match.entry.key for match in (await self.matches(Query.of(key)))[:MAX_LIKE_KEYS]]
        hint = f" Other entries: {', '.join(like)}." if like else ""
        return NotStored(f"{key} is not stored in {self.looked_in}.{hint}")

    async def matches(self, query: Query, meaning: str = "") -> list[Match]:
        """Best first, by their words, and by how near they are to `meaning` if that is given."""
        if meaning and meaning not in self._nearness:
            found = await self.session.read.search(meaning[:INLINE_CHARS], _MEANT, self.views)
            self._nearness[meaning] = {
                f.entry.key: f.nearness or min(f.score, 1) / 3 for f in found
            }
        await asyncio.sleep(0)  # a turn may rank several times, and other turns are waiting
        await self.index_terms()
        return self.ranked(query, self._nearness.get(meaning, {}))

    async def addresses_named(self, words: str) -> list[Entry]:
        """The entries with an address that these words name best, by the words of their keys."""
        named = [match for match in await self.matches(Query.of(words)) if match.names_an_address]
        return [m.entry for m in named if not any(m.own < other.own for other in named)]

    async def index_terms(self) -> None:
        for view in self.views:
            await view.snapshot.indexed(Terms)

    def ranked(self, query: Query, nearness: Mapping[str, float]) -> list[Match]:
        """Call `index_terms` first, or this does that work without a pause."""
        return rank(query, [view.snapshot.index(Terms) for view in self.nearest_first], nearness)

    async def past(self) -> list[PastExchange]:
        """Oldest first. A new direct message carries on from the one before, if that was recent."""
        threads = self.session.threads
        past = await threads.history(self.thread_id, self.views)
        if past or not self._is_top_level_dm:
            return past
        previous = await self.session.scratch.get(self._note("latest-thread"))
        return await threads.history(previous, self.views) if previous else []

    async def own_past(self) -> list[PastExchange]:
        """The asker's exchanges, newest first."""
        past = reversed(await self.past())
        return [each for each in past if each.exchange.asker.id == self.session.actor.id]

    async def own_latest(self) -> PastExchange | None:
        """Even if only the asker saw it: a yes never reaches past that to an older card."""
        aside = replace(self, session=self.session.aside())
        return next(iter(await aside.own_past()), None)

    async def subject(self) -> Entry | None:
        """The entry that "it" or "that" means: the one that the last exchange was about."""
        for past in (await self.past())[-1:]:
            about, offers = past.exchange.subject, past.exchange.offers
            for view in self.nearest_first:
                if about and about.entry_id in view.snapshot.by_id:
                    return view.snapshot.by_id[about.entry_id]
                if len(offers) == 1 and offers[0].key in view.snapshot.by_key:
                    return view.snapshot.by_key[offers[0].key]
        return None

    async def posts(self) -> list[Post]:
        """What was forwarded, or else the thread's other messages, with secrets blanked out."""
        posts = self.forwarded or (await self.read_thread() if self.read_thread else ())
        latest = posts[-MAX_POSTS:]
        return await compute(
            lambda: [replace(post, text=guard.redact(post.text).text) for post in latest],
            sum(len(post.text) for post in latest),
            guard.INLINE_CHARS,
        )

    async def offered_lately(self) -> list[str]:
        """The ids of the asker's cards in this place, in any thread, newest first."""
        notes = await self.session.scratch.members(self._note("cards"))
        return [note.partition(" ")[2] for note in reversed(notes)]

    async def record(self, reply: Reply) -> Reply:
        """Keep the exchange, for follow-ups and for the model."""
        parts = [part.card if isinstance(part, AskedAgain) else part for part in reply.parts]
        cards = [part for part in parts if isinstance(part, Card)]
        # The guard refuses more than it blanks out, and none of that may reach Redis either.
        refused = any(isinstance(p, Refusal) and p.code == GuardRefusal.code for p in parts)
        here = {view.where.scope for view in self.views}
        # Such a verdict rests on another channel's memory, which this thread may not recall.
        holders = (each for part in parts if isinstance(part, Whois) for each in part.holders)
        is_kept = not (
            refused or reply.is_unrecorded or any(h.where.scope not in here for h in holders)
        )
        session = self.session.aside() if reply.is_private else self.session
        is_from_here = len(cards) == 1 and cards[0].where.scope in {*here, session.personal_scope}
        # A request that failed for another reason was never put to the guard as an entry.
        has_failed = any(isinstance(part, Refusal) for part in parts)
        said = "" if refused else await kept_of(self.text) if has_failed else self.text
        try:
            exchange = await session.threads.record(
                self.thread_id,
                said,
                "\n\n".join(filter(None, map(_words, parts))) if is_kept else "",
                self.views,
                given=[entry for part in parts for entry in _given(part)],
                subject=next((entry for part in parts for entry in _about(part)), None),
                proposal=cards[0].proposal if is_from_here else None,
                receipt_id=next((part.id for part in parts if isinstance(part, Receipt)), None),
            )
            if self._is_top_level_dm:
                await session.scratch.put(
                    self._note("latest-thread"), self.thread_id, RECENT.seconds
                )
            if exchange.proposal_id and not session.actor.is_at_server:
                note = f"{exchange.at.timestamp():.6f} {exchange.proposal_id}"
                await session.scratch.add(self._note("cards"), note, 6 * RECENT.seconds)
        except Error as error:
            # The reply holds all the same, and may be the receipt of a change that was made.
            telemetry.record("thread_not_recorded", code=error.code)
            return reply
        is_answer = exchange.answered and any(isinstance(p, Answer | Recalled) for p in parts)
        return replace(reply, exchange_id=exchange.id) if is_answer else reply

    @property
    def _is_top_level_dm(self) -> bool:
        """In Slack, each of those starts a thread of its own."""
        session = self.session
        return session.place.is_private and not (self.read_thread or session.actor.is_at_server)

    def _note(self, name: str) -> str:
        return f"{name}:{self.session.actor.id}:{self.session.place.project}"


def _words(part: Part) -> str:
    """Of lists and histories only the keys are kept, as their values may not outlive an entry."""
    match part:
        case Recalled(entry, where):
            note = f"\nNote: {entry.note}" if entry.note else ""
            return f"{entry.key} ({where.name}): {entry.value}{note}"
        case Answer(text) | Text(text) | Choices(text) | EditByHand(text):
            return text
        case Listing(where, entries):
            return f"Listed from {where.name}: {', '.join(entry.key for entry in entries)}"
        case History(where, revisions):
            return f"Showed the history of {revisions[0].key} in {where.name}."
    return ""


def _given(part: Part) -> Iterator[Entry]:
    if isinstance(part, Recalled):
        yield part.entry
    elif isinstance(part, Answer):
        yield from (used.entry for used in part.used)


def _about(part: Part) -> Iterator[Entry]:
    match part:
        case ValueAt(entry) | EditByHand(_, entry) | History(_, (entry, *_)):
            yield entry
        case Receipt(entries=(entry,)) | Listing(_, (entry,)):
            yield entry
        case _:
            yield from _given(part)
