"""A process's search: an index for each scope, one embedding model, and vectors kept in Redis."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from orgmem.domain.damage import left_out
from orgmem.domain.entries import Entry
from orgmem.domain.scopes import Scope, ScopeLabel
from orgmem.domain.snapshots import ScopeView, Snapshot
from orgmem.settings import Settings
from orgmem.store.store import Store

if TYPE_CHECKING:  # only a search should pay for loading numpy
    from orgmem.recall.embedding import Embedder
    from orgmem.recall.index import Index


@dataclass(frozen=True, slots=True)
class Found:
    where: ScopeLabel
    entry: Entry
    score: float = 0.0  # of a search, on one scale for all scopes
    nearness: float | None = None  # the cosine with the query, if meaning was used


class Search:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._indexes: dict[Scope, Index] = {}
        self._lasts = False

    async def rank(
        self, query: str, limit: int, views: Sequence[ScopeView]
    ) -> tuple[list[Found], str | None]:
        """The matches, best first, and a notice if the search could not be a full one."""
        found, is_behind = list[Found](), False
        for view in views:
            if view.snapshot.by_key or view.where.scope in self._indexes:
                index = self._index_of(view.where.scope)
                found += (
                    Found(view.where, view.shown(hit.entry), hit.score, hit.nearness)
                    for hit in await index.search(view.snapshot, query, limit)
                )
                is_behind |= index.is_behind
        found.sort(key=lambda each: -each.score)
        damaged = [key for view in views for key in view.snapshot.unreadable]
        notices = [self._why_words_only(is_behind), left_out(damaged) if damaged else None]
        return found[:limit], " ".join(filter(None, notices)) or None

    def follow(self, snapshot: Snapshot) -> None:
        """A process that lasts indexes entries before anyone searches."""
        if self._lasts and snapshot.by_key:
            self._index_of(snapshot.scope).follow(snapshot)

    async def prepare(self, snapshot: Snapshot) -> None:
        """As `follow`, but waits for the words, whose indexing would slow the first requests."""
        self.follow(snapshot)
        if index := self._indexes.get(snapshot.scope):
            await index.search(snapshot, "warm up", 1)

    async def forget(self, scope: Scope) -> None:
        if index := self._indexes.pop(scope, None):
            await index.close()

    async def warm_up(self) -> None:
        """For a process that lasts. The model goes on loading after this returns."""
        await asyncio.to_thread(import_module, "orgmem.recall.index")
        self._lasts = True
        if self._embedder:
            self._embedder.start()

    async def check(self) -> str:
        """Say how search works here, or raise an `Error` that says what to fix."""
        if not (embedder := self._embedder):
            if self._settings.embedding_model:
                return "By words only, since ORGMEM_EMBEDDING_MODEL is off."
            return "By words only. The `semantic` extra adds search by meaning."
        await embedder.loaded()
        return f"By words and, with {embedder.name}, by meaning."

    async def close(self) -> None:
        for index in self._indexes.values():
            await index.close()
        if (self._indexes or self._lasts) and self._embedder:
            await self._embedder.close()

    @cached_property
    def _embedder(self) -> "Embedder | None":
        from orgmem.recall.embedding import embedder_for

        return embedder_for(self._settings.embedding_model)

    def _index_of(self, scope: Scope) -> "Index":
        from orgmem.recall.index import Index
        from orgmem.recall.meanings import Embedded, MeaningIndex

        if scope not in self._indexes:
            shelf = self._store.table("vectors", Embedded, backed_up=False)
            meanings = MeaningIndex(self._embedder, shelf) if self._embedder else None
            self._indexes[scope] = Index(meanings, lasts=self._lasts)
        return self._indexes[scope]

    def _why_words_only(self, is_behind: bool) -> str | None:
        if not (embedder := self._embedder):
            return None
        if embedder.failure:
            return (
                "Searched by words only: the model for search by meaning cannot be fetched or "
                "loaded. Whoever runs the server can see why with: orgmem doctor"
            )
        if embedder.is_being_fetched:
            return "Searched by words only: the model for search by meaning is not downloaded yet."
        if embedder.is_loading:
            return "Searched by words only: the model for search by meaning is still loading."
        if is_behind and self._lasts:
            return "Some entries were searched by words only, until search by meaning catches up."
        if is_behind:
            return (
                "Some entries were searched by words only: there are too many to prepare for "
                "search by meaning now. A running `orgmem serve` prepares them."
            )
        return None
