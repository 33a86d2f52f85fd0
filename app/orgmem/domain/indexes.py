"""Indexes that follow a scope's entries, and index again only those that changed."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, Protocol, TypeVar

from orgmem.domain.entries import Entry

SLICE_SECONDS = 0.002  # of work, before the event loop has a turn


class EntryIndex(Protocol):
    """Starts empty. A changed entry is removed as it was, and then added as it is."""

    def add(self, entry: Entry, /) -> None: ...

    def remove(self, entry: Entry, /) -> None: ...


_Index = TypeVar("_Index", bound=EntryIndex)


class Follower(Generic[_Index]):
    """Moves an index from one snapshot's entries to another's, forwards or back."""

    def __init__(self, index: _Index) -> None:
        self._index = index
        self._turn = asyncio.Lock()
        self._held: dict[str, Entry] = {}
        self._at: object = None  # the entries that it holds, unless it is on its way

    def jump_to(self, wanted: Mapping[str, Entry]) -> _Index:
        for _ in self._steps_to(wanted):
            pass
        return self._index

    async def walk_to(self, wanted: Mapping[str, Entry]) -> _Index:
        async with self._turn:
            await in_slices(self._steps_to(wanted))
        return self._index

    def _steps_to(self, wanted: Mapping[str, Entry]) -> Iterator[None]:
        """One for each entry that differs. It starts again if it was moved between two."""
        held = self._held
        while self._at is not wanted:
            come = [entry for key, entry in wanted.items() if held.get(key) is not entry]
            keys = (*(held.keys() - wanted.keys()), *(entry.key for entry in come))
            gone = [held[key] for key in keys if key in held]
            self._at = under_way = object()
            for entry in (*gone, *come):
                if entry.key in held:
                    self._index.remove(held.pop(entry.key))
                else:
                    self._index.add(entry)
                    held[entry.key] = entry
                yield
                if self._at is not under_way:
                    break
            else:
                self._at = wanted


async def in_slices(steps: Iterable[object]) -> None:
    """Takes the steps on the event loop, pausing for other work. A thread would hold the GIL."""
    pause_at = time.monotonic() + SLICE_SECONDS
    for _ in steps:
        if time.monotonic() > pause_at:
            await asyncio.sleep(0)
            pause_at = time.monotonic() + SLICE_SECONDS
