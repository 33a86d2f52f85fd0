"""An overview of what in a scope needs a person's attention. It changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from orgmem.domain.cards import WarningKind
from orgmem.domain.entries import Entry, Kind, Relation
from orgmem.domain.scopes import ScopeLabel
from orgmem.domain.snapshots import ScopeView, Snapshot

_UNTOUCHED_DAYS = 180

_NOT_CHECKED = (
    "Whether any value is true: saved never means verified.",
    "Whether sources still say what they said, or links in values still work.",
    "Entries that repeat or contradict each other in different words under unrelated keys.",
    "Entries in other scopes.",
    "How often an entry is used.",
)


class FindingKind(StrEnum):
    """In the order of how safely such an entry can be pruned."""

    SUPERSEDED = "superseded"
    DUPLICATE = "duplicate"
    STALE = "stale"
    CONFLICTING = "conflicting"
    ORPHANED = "orphaned"


@dataclass(frozen=True, slots=True)
class Finding:
    kind: FindingKind
    keys: tuple[str, ...]  # the entry that it is about, then any that it was compared with
    message: str


@dataclass(frozen=True, slots=True)
class Review:
    where: ScopeLabel
    used: int
    max_entries: int
    findings: tuple[Finding, ...]
    prune_candidates: tuple[str, ...]  # keys, best first
    not_checked: tuple[str, ...] = _NOT_CHECKED

    @property
    def capacity(self) -> str:
        return f"{self.used:,} of {self.max_entries:,} entries"


def review(view: ScopeView, today: date) -> Review:
    # Imported here, so that a door can draw a review without loading the libraries behind it.
    from orgmem.recall.similar import alike, buckets_for

    snapshot = view.snapshot
    buckets = buckets_for(snapshot.entries, snapshot)
    oldest_first = sorted(snapshot.entries, key=lambda entry: entry.stamp.at)
    found = [
        finding
        for entry in oldest_first
        for finding in (
            *_links(entry, snapshot),
            *_alike(entry, alike(entry, entry.id, buckets)),
            *_stale(entry, today),
        )
    ]
    findings = tuple(finding for kind in FindingKind for finding in found if finding.kind is kind)
    candidates = dict.fromkeys(f.keys[0] for f in findings if _may_go(snapshot.by_key[f.keys[0]]))
    return Review(view.where, len(oldest_first), view.max_entries, findings, tuple(candidates))


def _may_go(entry: Entry) -> bool:
    return not (entry.protected or entry.pinned or entry.kind is Kind.RULE)


def _stale(entry: Entry, today: date) -> Iterator[Finding]:
    changed = entry.stamp.at.date()
    if entry.is_due_for_review(today):
        message = f"{entry.key} was due for review on {entry.review_on}."
        yield Finding(FindingKind.STALE, (entry.key,), message)
    elif entry.review_on is None and (today - changed).days > _UNTOUCHED_DAYS:
        message = f"{entry.key} has not been changed or confirmed since {changed}."
        yield Finding(FindingKind.STALE, (entry.key,), message)


def _links(entry: Entry, snapshot: Snapshot) -> Iterator[Finding]:
    orphaned = False
    for link in entry.links:
        target = snapshot.by_id.get(link.entry_id)
        if link.relation is Relation.RELATED:
            orphaned |= target is None
        elif target:  # deleting what was superseded is the upkeep that we ask for, not a fault
            message = f"{target.key} is superseded by {entry.key}."
            yield Finding(FindingKind.SUPERSEDED, (target.key, entry.key), message)
    if orphaned:
        message = f"{entry.key} links to an entry that was deleted."
        yield Finding(FindingKind.ORPHANED, (entry.key,), message)


def _alike(entry: Entry, others: Iterator[tuple[WarningKind, Entry]]) -> Iterator[Finding]:
    """At most one finding of each kind, for the one of a pair that is better to lose."""
    kept = {kind: other for kind, other in others if _worth(other) > _worth(entry)}
    if other := kept.get(WarningKind.DUPLICATE):
        same = "the same" if entry.value == other.value else "nearly the same"
        message = f"{entry.key} says {same} as {other.key}."
        yield Finding(FindingKind.DUPLICATE, (entry.key, other.key), message)
    if other := kept.get(WarningKind.CONFLICT):
        message = f"{entry.key} and {other.key} look like one fact with two values."
        yield Finding(FindingKind.CONFLICTING, (entry.key, other.key), message)


def _worth(entry: Entry) -> tuple[bool, float, str]:
    return not _may_go(entry), entry.stamp.at.timestamp(), entry.key
