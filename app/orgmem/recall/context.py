"""What of memory a model gets to read: whole entries, in tags that no stored text can close."""

import hashlib
import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from itertools import chain
from weakref import WeakKeyDictionary, ref

from orgmem.domain.damage import left_out
from orgmem.domain.entries import Entry, Kind, Relation
from orgmem.domain.errors import InvalidInput
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG, Scope
from orgmem.domain.snapshots import ScopeView, Snapshot
from orgmem.prompting import phrase_from, prompt

MAX_CONTEXT_CHARS = 32_000
_CHARS_PER_NAMED = 213  # so that 32,000 characters name every key of three full scopes
_MIN_BLOCK_CHARS = 53  # no entry takes less, however short it is
_MAX_DAMAGED_NAMED = 20
_LOOKS_LIKE_OUR_TAG = re.compile(r"[<＜]\W{0,16}(?:entry|memory)", re.IGNORECASE)
_ESCAPES = str.maketrans({"<": "&lt;", ">": "&gt;", '"': "&quot;"})

_phrase = partial(phrase_from, "context")

Warnings = Mapping[str, Sequence[str]]  # by entry id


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
    warn: Callable[[Sequence[Entry]], Awaitable[Warnings]] | None = None,
) -> Context:
    """All of memory if it fits. Only if not is `rank` asked for the most relevant entries.

    `warn` is asked once about each entry that is shown.
    """
    for view in views:
        await view.snapshot.indexed(_Outline)
    layout = _layout_of(views, today, max_chars)
    ranked = None if layout.whole else await rank()
    context = layout.whole or layout.select(ranked or ())
    while warn and (unasked := [e for e in context.entries if e.id not in layout.warnings]):
        layout.add_warnings(unasked, await warn(unasked))
        if not any(layout.warnings[entry.id] for entry in context.entries):
            break  # or else they take room, and it chooses again
        if ranked is None and not layout.whole:
            ranked = await rank()
        context = layout.whole or layout.select(ranked or ())
    if all(view.is_as_stored for view in views):
        return context
    shown = {view.where.scope: view.shown for view in views}
    return Context(
        context.text,
        tuple(shown[entry.scope](entry) for entry in context.entries),
        tuple(shown[entry.scope](entry) for entry in context.left_out),
    )


def render_entries(
    entries: Sequence[Entry],
    views: Sequence[ScopeView],
    today: date,
    warnings: Warnings | None = None,
) -> str:
    """These entries of the views, framed as the context frames them."""
    frame = _Frame(views, today)
    frame.warnings |= warnings or {}
    lines: dict[Scope, list[str]] = {}
    for entry in frame.current(entries):
        lines.setdefault(entry.scope, []).append(frame.block(entry))
    return frame.text(lines) if lines else _phrase("none_fetched")


class _Outline:
    """What a context needs to know of a whole scope, so that a save costs it no reading of all."""

    def __init__(self) -> None:
        self.chars = 0  # of all values
        self.by_length: list[tuple[int, str]] = []  # each key, after the length of its value
        self.key_lengths: list[int] = []  # in order
        self.marked: dict[str, Entry] = {}  # anything but a plain fact
        self.cited: dict[str, Entry] = {}
        self.imitations: dict[str, str] = {}  # values that hold something like our tags

    def add(self, entry: Entry) -> None:
        key, value = entry.key, entry.value
        self.chars += len(value)
        insort(self.by_length, (len(value), key))
        insort(self.key_lengths, len(key))
        if entry.pinned or entry.kind is not Kind.FACT:
            self.marked[key] = entry
        if any(source.citation for source in entry.sources):
            self.cited[key] = entry
        if ("<" in value or "＜" in value) and _LOOKS_LIKE_OUR_TAG.search(value):
            self.imitations[key] = value

    def remove(self, entry: Entry) -> None:
        self.chars -= len(entry.value)
        del self.by_length[bisect_left(self.by_length, (len(entry.value), entry.key))]
        del self.key_lengths[bisect_left(self.key_lengths, len(entry.key))]
        for group in (self.marked, self.cited, self.imitations):
            group.pop(entry.key, None)


def _outlines(views: Sequence[ScopeView]) -> dict[Scope, _Outline]:
    return {view.where.scope: view.snapshot.index(_Outline) for view in _org_first(views)}


def _org_first(views: Sequence[ScopeView]) -> list[ScopeView]:
    return sorted(views, key=lambda view: view.where.scope)


def _evidence_in(views: Sequence[ScopeView]) -> dict[tuple[Scope, str], str]:
    """By entry id. It differs by reader, and changes while a snapshot stands."""
    cited = (view.shown(e) for view in views for e in view.snapshot.index(_Outline).cited.values())
    return {
        (e.scope, e.id): "; ".join(s.citation.summary for s in e.sources if s.citation)
        for e in cited
    }


class _Layout:
    """Chooses the entries. It works out once all that does not depend on the question."""

    def __init__(self, views: Sequence[ScopeView], today: date, max_chars: int) -> None:
        self._frame = frame = _Frame(views, today)
        self.warnings = frame.warnings
        self._max_chars = max_chars
        self._max_named = max_chars // _CHARS_PER_NAMED
        self._blocks: dict[int, str] = {}
        outlines, most = _outlines(views), max_chars // _MIN_BLOCK_CHARS
        self._count = sum(map(len, frame.by_key.values()))
        self._may_fit = self._count <= most and sum(o.chars for o in outlines.values()) <= max_chars
        marked = [o.marked[key] for o in outlines.values() for key in sorted(o.marked)]
        # Rules, then pinned entries, are wanted whatever the question.
        self._standing = [entry for entry in marked if entry.kind is Kind.RULE]
        self._standing += (e for e in marked if e.pinned and e.kind is not Kind.RULE)
        self._procedures = [entry for entry in marked if entry.kind is Kind.PROCEDURE]
        self._shortest = sorted(
            (length, scope, key)
            for scope, outline in outlines.items()
            for length, key in outline.by_length[:most]
        )[:most]
        lengths = sorted(chain.from_iterable(o.key_lengths for o in outlines.values()))
        self._names_chars = sum(length + 2 for length in lengths[-self._max_named :])

    @cached_property
    def whole(self) -> Context | None:
        if not self._may_fit:
            return None
        entries = [held[key] for held in self._frame.by_key.values() for key in sorted(held)]
        context = self._write(entries, [])
        return context if len(context.text) <= self._max_chars else None

    def add_warnings(self, entries: Sequence[Entry], warnings: Warnings) -> None:
        self.warnings |= {entry.id: warnings.get(entry.id, ()) for entry in entries}
        if warnings:
            self._blocks.clear()
            vars(self).pop("whole", None)

    def select(self, ranked: Sequence[Entry]) -> Context:
        ranked, room = self._frame.current(ranked), self._room
        shown: dict[int, Entry] = {}

        def offer(entry: Entry) -> None:
            nonlocal room
            on_demand = entry.kind is Kind.PROCEDURE and not entry.pinned
            if on_demand or id(entry) in shown or len(entry.value) >= room:
                return
            if (size := len(self._block(entry)) + 1) <= room:
                shown[id(entry)] = entry
                room -= size

        for entry in self._by_priority(ranked):
            offer(entry)
        # Search can miss what a question means, so spare room goes to as many facts as it holds.
        for entry in self._shortest_first():
            if len(entry.value) + _MIN_BLOCK_CHARS > room + 1:
                break
            offer(entry)
        named: dict[int, Entry] = {}
        for entry in chain(self._standing, ranked, self._procedures, self._shortest_first()):
            if len(named) >= self._max_named:
                break
            if id(entry) not in shown:
                named[id(entry)] = entry
        return self._write([*shown.values()], [*named.values()])

    def _by_priority(self, ranked: list[Entry]) -> Iterator[Entry]:
        frame = self._frame
        yield from self._standing
        for entry in self._standing:
            yield from (*frame.rivals(entry), *frame.successors(entry))
        for entry in (*ranked, *self._standing):
            yield from (entry, *frame.rivals(entry), *frame.successors(entry), *frame.linked(entry))

    def _shortest_first(self) -> Iterator[Entry]:
        return (self._frame.by_key[scope][key] for _, scope, key in self._shortest)

    @cached_property
    def _room(self) -> int:
        """What is left for entries once the frame and the longest list of names have theirs."""
        scopes = self._frame.by_key
        footers = [_phrase("procedures", keys=""), _phrase("left_out", keys="")]
        footers.append(_phrase("unnamed", count=f"{self._count:,}"))
        bare = self._frame.text({scope: footers if held else [] for scope, held in scopes.items()})
        if (room := self._max_chars - len(bare) - self._names_chars) < 0:
            raise InvalidInput(f"{len(scopes)} scopes are too many for one prompt. Pick fewer.")
        return room

    def _write(self, shown: list[Entry], named: list[Entry]) -> Context:
        lines = {}
        for scope, held in self._frame.by_key.items():
            blocks = [self._block(entry) for entry in shown if entry.scope == scope]
            absent = sorted((e for e in named if e.scope == scope), key=lambda entry: entry.key)
            lines[scope] = [*blocks, *_footers(absent, len(held) - len(blocks) - len(absent))]
        return Context(self._frame.text(lines), tuple(shown), tuple(named))

    def _block(self, entry: Entry) -> str:
        if id(entry) not in self._blocks:
            self._blocks[id(entry)] = self._frame.block(entry)
        return self._blocks[id(entry)]


def _footers(named: list[Entry], unnamed: int) -> Iterator[str]:
    if keys := _keys_of(entry for entry in named if entry.kind is Kind.PROCEDURE):
        yield _phrase("procedures", keys=keys)
    if keys := _keys_of(entry for entry in named if entry.kind is not Kind.PROCEDURE):
        yield _phrase("left_out", keys=keys)
    if unnamed:
        yield _phrase("unnamed", count=f"{unnamed:,}")


# Under the last of its snapshots, which is the narrowest scope's, and gone when that one is.
_layouts: WeakKeyDictionary[Snapshot, tuple[object, _Layout]] = WeakKeyDictionary()


def _layout_of(views: Sequence[ScopeView], today: date, max_chars: int) -> _Layout:
    if not (views := _org_first(views)):
        return _Layout(views, today, max_chars)
    scopes = [(ref(view.snapshot), view.where.name) for view in views]
    made_for = today, max_chars, scopes, _evidence_in(views)
    cached = _layouts.get(views[-1].snapshot)
    if cached is None or cached[0] != made_for:
        cached = _layouts[views[-1].snapshot] = made_for, _Layout(views, today, max_chars)
    return cached[1]


class _Frame:
    """Writes the entries of these views. It keeps no snapshot alive, so one may key a cache."""

    def __init__(self, views: Sequence[ScopeView], today: date) -> None:
        snapshots = {view.where.scope: view.snapshot for view in _org_first(views)}
        self.by_key = {scope: snapshot.by_key for scope, snapshot in snapshots.items()}
        self._by_id = {scope: snapshot.by_id for scope, snapshot in snapshots.items()}
        self._damaged = {scope: snapshot.unreadable for scope, snapshot in snapshots.items()}
        self._names = {view.where.scope: view.where.name for view in views}
        self._evidence = _evidence_in(views)
        self.warnings: dict[str, Sequence[str]] = {}
        self._today = today
        self._successors: defaultdict[tuple[Scope, str], list[Entry]] = defaultdict(list)
        for entry in chain.from_iterable(each.with_links for each in snapshots.values()):
            for entry_id in entry.superseded_ids:
                self._successors[entry.scope, entry_id].append(entry)
        imitations = (
            v for outline in _outlines(views).values() for v in outline.imitations.values()
        )
        self._mark = _mark_absent_from("".join(sorted(imitations)).lower())
        self._preface = prompt("context", entry=f"entry{self._mark}")

    def current(self, entries: Iterable[Entry]) -> list[Entry]:
        """The views' own revisions of these entries, without those that they do not hold."""
        return [own for e in entries if (own := self._by_id.get(e.scope, {}).get(e.id))]

    def rivals(self, entry: Entry) -> list[Entry]:
        """Entries of other scopes with the same key and another value."""
        return [other for other in self._namesakes(entry) if other.value != entry.value]

    def successors(self, entry: Entry) -> list[Entry]:
        return self._successors.get((entry.scope, entry.id), [])

    def linked(self, entry: Entry, relation: Relation | None = None) -> list[Entry]:
        ids = (link.entry_id for link in entry.links if relation in (None, link.relation))
        return [target for id_ in ids if (target := self._by_id[entry.scope].get(id_))]

    def block(self, entry: Entry) -> str:
        attributes = _attributes(
            key=entry.key,
            kind="" if entry.kind is Kind.FACT else entry.kind,
            by=entry.value_stamp.who,
            on=entry.value_stamp.at.date().isoformat(),
            related=_keys_of(self.linked(entry, Relation.RELATED)),
            supersedes=_keys_of(self.linked(entry, Relation.SUPERSEDES)),
            note=entry.note,
            evidence=self._evidence.get((entry.scope, entry.id), ""),
            caution=" ".join(self._cautions(entry)),
        )
        return f"<entry{self._mark}{attributes}>\n{entry.value}\n</entry{self._mark}>"

    def text(self, lines: dict[Scope, list[str]]) -> str:
        """The preface, then each scope's lines under its name."""
        parts = [self._preface if lines else _phrase("nowhere")]
        for scope, body in lines.items():
            opening = f"<memory{self._mark}{_attributes(scope=self._names[scope])}>"
            if damaged := self._damaged[scope]:
                body = [*body, left_out(damaged[:_MAX_DAMAGED_NAMED])]
            parts += [opening, *(body or [_phrase("empty")]), f"</memory{self._mark}>"]
        return "\n".join(parts)

    def _namesakes(self, entry: Entry) -> list[Entry]:
        return [held[entry.key] for held in self.by_key.values() if entry.key in held]

    def _cautions(self, entry: Entry) -> Iterable[str]:
        yield from self.warnings.get(entry.id, ())
        if entry.is_due_for_review(self._today):
            yield _phrase("review_passed", date=entry.review_on)
        if self._evidence.get((entry.scope, entry.id)):
            yield _phrase("evidence")
        if successors := self.successors(entry):
            yield _phrase("superseded", keys=_keys_of(successors))
        if rivals := self.rivals(entry):
            yield self._precedence(entry, rivals)

    def _precedence(self, entry: Entry, rivals: list[Entry]) -> str:
        others = ", ".join(self._names[rival.scope] for rival in rivals)
        if winner := prevailing(self._namesakes(entry)):
            if winner.value == entry.value:
                return _phrase("wins", others=others)
            return _phrase("loses", winner=self._names[winner.scope])
        if entry.scope == ORG:
            return _phrase("default", others=others)
        if any(rival.scope == ORG for rival in rivals):
            return _phrase("not_default", default=self._names[ORG])
        return _phrase("differs", others=others)


def _keys_of(entries: Iterable[Entry]) -> str:
    return ", ".join(entry.key for entry in entries)


def _attributes(**values: str) -> str:
    # People choose their own names and their channels', so these must stay text too.
    lines = {name: " ".join(value.split()) for name, value in values.items() if value}
    return "".join(f' {name}="{line.translate(_ESCAPES)}"' for name, line in lines.items())


def _mark_absent_from(imitations: str) -> str:
    """A suffix for our tags: none, unless a value imitates them, and then one that it lacks."""
    mark, digest = "", hashlib.sha256(imitations.encode())
    while imitations and mark in imitations:
        mark = f"-{digest.hexdigest()[:8]}"
        digest.update(b"again")
    return mark
