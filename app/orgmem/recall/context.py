"""Chooses what of memory a model gets to read."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from weakref import WeakKeyDictionary, ref

from orgmem.domain.entries import Entry, Kind, Source
from orgmem.domain.errors import InvalidInput
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import ScopeView, Snapshot
from orgmem.recall.frame import Frame, keys_of, phrase

MAX_CONTEXT_CHARS = 32_000
_CHARS_PER_NAMED = 213  # so that 32,000 characters name every key of three full scopes
_MIN_BLOCK_CHARS = 53  # no entry takes less, however short it is


@dataclass(frozen=True, slots=True)
class Context:
    text: str
    entries: tuple[Entry, ...]  # whose values are in the text
    left_out: tuple[Entry, ...]  # only named in it; past 150, the rest are only counted


async def build_context(
    views: Sequence[ScopeView],
    rank: Callable[[], Awaitable[Sequence[Entry]]],
    today: date,
    max_chars: int = MAX_CONTEXT_CHARS,
) -> Context:
    """All of memory if it fits. Only if not is `rank` asked for the most relevant entries."""
    layout = _layout_of(views, today, max_chars)
    return layout.whole or layout.select(await rank())


def render_entries(entries: Sequence[Entry], views: Sequence[ScopeView], today: date) -> str:
    """These entries of the views, framed as the context frames them."""
    frame = Frame(sorted(views, key=lambda view: view.where.scope), today)
    lines: dict[Scope, list[str]] = {}
    for entry in frame.current(entries):
        lines.setdefault(entry.scope, []).append(frame.block(entry))
    return frame.text(lines) if lines else phrase("none_fetched")


class _Layout:
    """All that can be worked out before the question is known."""

    def __init__(self, views: Sequence[ScopeView], today: date, max_chars: int) -> None:
        self.frame = Frame(views, today)
        self._max_chars = max_chars
        self._max_named = max_chars // _CHARS_PER_NAMED
        self._max_shown = max_chars // _MIN_BLOCK_CHARS
        self._sizes = {view.where.scope: len(view.snapshot.by_key) for view in views}
        self._blocks: dict[int, str] = {}
        self._last: tuple[list[int], Context] | None = None

    @cached_property
    def whole(self) -> Context | None:
        entries = self.frame.entries
        if len(entries) > self._max_shown or sum(len(e.value) for e in entries) > self._max_chars:
            return None
        context = self._write(entries, [])
        return context if len(context.text) <= self._max_chars else None

    def select(self, ranked: Sequence[Entry]) -> Context:
        ranked = self.frame.current(ranked)
        order = [id(entry) for entry in ranked]
        if self._last is None or self._last[0] != order:
            self._last = order, self._fill(ranked)
        return self._last[1]

    def _fill(self, ranked: list[Entry]) -> Context:
        room = self._room
        shown: dict[int, Entry] = {}
        for entry in self._by_priority(ranked):
            on_demand = entry.kind is Kind.PROCEDURE and not entry.pinned
            if on_demand or id(entry) in shown or len(entry.value) >= room:
                continue
            if (size := len(self._block(entry)) + 1) <= room:
                shown[id(entry)] = entry
                room -= size
        worth_naming = (*self._standing, *ranked, *self._procedures, *self._shortest)
        named = {id(entry): entry for entry in worth_naming if id(entry) not in shown}
        return self._write(list(shown.values()), list(named.values())[: self._max_named])

    def _by_priority(self, ranked: list[Entry]) -> Iterator[Entry]:
        frame = self.frame
        yield from self._standing
        for entry in self._standing:
            yield from (*frame.rivals(entry), *frame.successors(entry))
        for entry in (*ranked, *self._standing):
            yield from (entry, *frame.rivals(entry), *frame.successors(entry), *frame.linked(entry))
        # Search can miss what a question means, so spare room goes to as many facts as it holds.
        yield from self._shortest

    @cached_property
    def _standing(self) -> list[Entry]:
        """Rules, then pinned entries: wanted whatever the question."""
        standing = [entry for entry in self._marked if entry.pinned or entry.kind is Kind.RULE]
        return sorted(standing, key=lambda entry: entry.kind is not Kind.RULE)

    @cached_property
    def _procedures(self) -> list[Entry]:
        return [entry for entry in self._marked if entry.kind is Kind.PROCEDURE]

    @cached_property
    def _marked(self) -> list[Entry]:
        fact = Kind.FACT  # looking it up for each entry would triple the time
        return [entry for entry in self.frame.entries if entry.pinned or entry.kind is not fact]

    @cached_property
    def _shortest(self) -> list[Entry]:
        return sorted(self.frame.entries, key=lambda entry: len(entry.value))[: self._max_shown]

    @cached_property
    def _room(self) -> int:
        """What is left for entries once the frame and the longest list of names have theirs."""
        footers = [phrase("procedures", keys=""), phrase("left_out", keys="")]
        footers.append(phrase("unnamed", count=f"{len(self.frame.entries):,}"))
        bare = self.frame.text({scope: footers if n else [] for scope, n in self._sizes.items()})
        names = sorted(len(key) + 2 for key in self.frame.keys)[-self._max_named :]
        if (room := self._max_chars - len(bare) - sum(names)) < 0:
            raise InvalidInput(
                f"{len(self._sizes)} scopes are too many for one prompt. Pick fewer."
            )
        return room

    def _write(self, shown: list[Entry], named: list[Entry]) -> Context:
        lines = {}
        for scope, size in self._sizes.items():
            blocks = [self._block(entry) for entry in shown if entry.scope == scope]
            absent = sorted((e for e in named if e.scope == scope), key=lambda entry: entry.key)
            lines[scope] = [*blocks, *_footers(absent, size - len(blocks) - len(absent))]
        return Context(self.frame.text(lines), tuple(shown), tuple(named))

    def _block(self, entry: Entry) -> str:
        if id(entry) not in self._blocks:
            self._blocks[id(entry)] = self.frame.block(entry)
        return self._blocks[id(entry)]


def _footers(named: list[Entry], unnamed: int) -> Iterator[str]:
    if keys := keys_of(entry for entry in named if entry.kind is Kind.PROCEDURE):
        yield phrase("procedures", keys=keys)
    if keys := keys_of(entry for entry in named if entry.kind is not Kind.PROCEDURE):
        yield phrase("left_out", keys=keys)
    if unnamed:
        yield phrase("unnamed", count=f"{unnamed:,}")


# Under the last of its snapshots, which is the narrowest scope's, and gone when that one is.
_layouts: WeakKeyDictionary[Snapshot, tuple[object, _Layout]] = WeakKeyDictionary()


def _sources_in(view: ScopeView) -> list[tuple[Source, ...]]:
    """These differ by reader, and a citation's status changes while its snapshot stands."""
    may_differ = view.snapshot.linked_channels or view.snapshot.citation_names
    return [entry.sources for entry in view.entries if entry.sources] if may_differ else []


def _layout_of(views: Sequence[ScopeView], today: date, max_chars: int) -> _Layout:
    if not views:
        return _Layout(views, today, max_chars)
    views = sorted(views, key=lambda view: view.where.scope)  # the org first
    made_for = today, max_chars, [(ref(v.snapshot), v.where.name, _sources_in(v)) for v in views]
    cached = _layouts.get(views[-1].snapshot)
    if cached is None or cached[0] != made_for:
        cached = _layouts[views[-1].snapshot] = made_for, _Layout(views, today, max_chars)
    return cached[1]
