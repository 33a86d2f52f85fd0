"""One message, and the memory that its audience may see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from orgmem import guard
from orgmem.assistant.grammar.names import Names
from orgmem.assistant.grammar.rules import Known
from orgmem.assistant.replies import Recalled
from orgmem.domain.entries import Entry, Source
from orgmem.domain.errors import Forbidden, NotStored
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.snapshots import ScopeView
from orgmem.domain.threads import PastExchange, Post, ReadThread
from orgmem.memory.read import ScopeRead, Status
from orgmem.memory.resources import compute
from orgmem.memory.session import Session

MAX_LIKE_KEYS = 5
MAX_POSTS = 50
# Where a key is looked for when several scopes hold it and the person names none.
_NEAREST = (ScopeKind.PROJECT, ScopeKind.ORG, ScopeKind.PERSONAL)


@dataclass(frozen=True, slots=True)
class Turn:
    session: Session
    thread_id: str
    text: str  # with its secrets blanked out
    sources: tuple[Source, ...]
    today: date
    reaches: Sequence[ScopeRead]
    forwarded: tuple[Post, ...] = ()
    read_thread: ReadThread | None = None

    @classmethod
    async def begin(
        cls, session: Session, thread_id: str, text: str, sources: Sequence[Source]
    ) -> Self:
        org, *others = await session.read.read_all()
        if org.view is None:  # asking for it alone raises the cause
            org = ScopeRead(org.kind, Status.INCLUDED, await session.read.view())
        return cls(session, thread_id, text, tuple(sources), session.clock().date(), [org, *others])

    @property
    def views(self) -> list[ScopeView]:
        """The org first."""
        return [reach.view for reach in self.reaches if reach.view]

    @property
    def nearest_first(self) -> list[ScopeView]:
        return sorted(self.views, key=lambda view: _NEAREST.index(view.where.scope.kind))

    @property
    def known(self) -> Known:
        return Known(Names([view.snapshot for view in self.nearest_first]), self.today)

    @property
    def looked_in(self) -> str:
        return " or ".join(view.where.name for view in self.views)

    def view(self, kind: ScopeKind) -> ScopeView:
        reach = next(reach for reach in self.reaches if reach.kind is kind)
        if reach.view is None:
            raise Forbidden(f"There is no {kind} memory to use here. {reach.reason}")
        return reach.view

    def views_of(self, kind: ScopeKind | None) -> list[ScopeView]:
        return [self.view(kind)] if kind else self.views

    def holder(self, key: str) -> ScopeView | None:
        return next((view for view in self.nearest_first if key in view.snapshot.by_key), None)

    def recalled(self, entry: Entry) -> Recalled:
        return Recalled(
            entry, self.view(entry.scope.kind).where, entry.is_due_for_review(self.today)
        )

    def not_stored(self, key: str) -> NotStored:
        """Names like keys, and never their values."""
        words = {word for word in key.split("_") if len(word) > 2}
        keys = {other for view in self.views for other in view.snapshot.by_key}
        like = sorted(other for other in keys if words.intersection(other.split("_")))
        hint = f" Other entries: {', '.join(like[:MAX_LIKE_KEYS])}." if like else ""
        return NotStored(f"{key} is not stored in {self.looked_in}.{hint}")

    async def past(self) -> list[PastExchange]:
        return await self.session.threads.history(self.thread_id, self.views)

    async def posts(self) -> list[Post]:
        """What was forwarded, or else the thread's other messages, with secrets blanked out."""
        posts = self.forwarded or (await self.read_thread() if self.read_thread else ())
        latest = posts[-MAX_POSTS:]
        return await compute(
            lambda: [replace(post, text=guard.redact(post.text).text) for post in latest],
            sum(len(post.text) for post in latest),
        )
