"""What a list holds, in which order and on which page, and what it says while it is empty."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from orgmem.domain.entries import Entry
from orgmem.domain.keys import fold_key
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.snapshots import ScopeView, Snapshot, kept_while_alive
from orgmem.memory.session import Session
from orgmem.recall.terms import words_of
from orgmem.views.panels import Panel

T = TypeVar("T")

MAX_MATCHES = 50
WHAT_BELONGS = {
    ScopeKind.ORG: "Keep what everyone should get right: addresses, definitions, decisions, rules.",
    ScopeKind.PROJECT: "Keep what matters to this channel's work, beside what the org knows.",
    ScopeKind.PERSONAL: "Keep your own preferences and notes, for you and your agents alone.",
}
NO_CARDS = Panel(
    title="Nothing is waiting",
    text="Your own cards, your agents' proposals and changes that need your approval wait here.",
)
NONE_DELETED = Panel(
    title="No deleted entries", text="A deleted entry keeps its history and can be restored."
)


class Paged(Generic[T]):
    """Counted from 0. A page past the end, after the list has shrunk, is the last one."""

    def __init__(self, everything: Sequence[T], size: int, wanted: int) -> None:
        self.last = max(len(everything) - 1, 0) // size
        self.number = min(max(wanted, 0), self.last)
        self.items = everything[self.number * size : (self.number + 1) * size]
        self.label = f"Page {self.number + 1:,} of {self.last + 1:,}"

    @property
    def turns(self) -> dict[str, int]:
        turns = {"Previous": self.number - 1, "Next": self.number + 1}
        return {label: number for label, number in turns.items() if 0 <= number <= self.last}


@kept_while_alive
def pinned_first(snapshot: Snapshot) -> list[Entry]:
    return sorted(snapshot.entries, key=lambda entry: not entry.pinned)


async def matches(session: Session, view: ScopeView, query: str) -> tuple[list[Entry], set[str]]:
    """Those that hold what was typed come first. With the keys of the rest."""
    found = await session.read.search(query, MAX_MATCHES, [view])
    typed, words = fold_key(query), query.casefold().split()
    # A half-typed word is no word to a search, so keys that hold it are listed too.
    by_key = [entry for entry in view.snapshot.entries if typed in entry.key] if typed else []
    others = [each.entry for each in found if not (typed and typed in each.entry.key)]
    related = {entry.key for entry in others if not _holds(entry, words)}
    return by_key + sorted(others, key=lambda entry: entry.key in related), related


def _holds(entry: Entry, words: Sequence[str]) -> bool:
    text = " ".join((entry.key, *words_of(entry.key), entry.note, entry.value)).casefold()
    return all(word in text for word in words)
