"""An overview of what in a scope needs a person's attention. It changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from heapq import nsmallest

from orgmem.domain.addresses import Fault, addresses_in, find_faults, may_hold_address
from orgmem.domain.cards import WarningKind
from orgmem.domain.citations import Evidence
from orgmem.domain.doubts import is_vouched_for
from orgmem.domain.entries import Entry, Kind, Relation
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.lookalikes import Lookalikes
from orgmem.domain.policy import overrides
from orgmem.domain.requests import LinkTo, Save, still_true
from orgmem.domain.scopes import ScopeLabel
from orgmem.domain.snapshots import ScopeView, Snapshot, kept_while_alive

_ALWAYS_SUGGESTED = 5
_NEARLY_FULL = 0.8
_SHORT_CHARS = 100

_NOT_CHECKED = (
    "Whether any value is true: saved never means verified.",
    "Whether sources that are not cited still say what they said, or links in values still work.",
    "Entries that repeat or contradict each other in different words under unrelated keys.",
    "Entries in other memories, but for the org's under the same key.",
    "How often an entry is used.",
)


class FindingKind(StrEnum):
    """In the order of how safely such an entry can be pruned."""

    SUPERSEDED = "superseded"
    DUPLICATE = "duplicate"
    STALE = "stale"
    CONFLICTING = "conflicting"
    ORPHANED = "orphaned"
    RETIRED = "retired"
    MALFORMED = "malformed"
    LOOK_ALIKE = "look_alike"
    EVIDENCE_CHANGED = "evidence_changed"
    OWNER_LEFT = "owner_left"
    NAMES_LEAVER = "names_leaver"


@dataclass(frozen=True, slots=True)
class Finding:
    kind: FindingKind
    entries: tuple[Entry, ...]  # the one that it is about, then any that it was compared with
    message: str
    remedy: Save  # clears it and deletes nothing: still true, keep both, or drop a link

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(entry.key for entry in self.entries)


@dataclass(frozen=True, slots=True)
class Review:
    where: ScopeLabel
    used: int
    max_entries: int
    findings: tuple[Finding, ...]
    prune_candidates: tuple[str, ...]  # keys, best first
    not_checked: tuple[str, ...] = _NOT_CHECKED

    @property
    def is_nearly_full(self) -> bool:
        return self.used >= _NEARLY_FULL * self.max_entries

    @property
    def capacity(self) -> str:
        return f"{self.used:,} of {self.max_entries:,} entries"


def review(
    view: ScopeView, today: date, stale: Mapping[str, Sequence[str]] | None = None
) -> Review:
    """`stale` has the warnings, by id, of entries that hold a retired or marked address."""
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
            *_evidence(entry, view, today),
            *_malformed(entry, today),
            *_retired(entry, (stale or {}).get(entry.id, ()), today),
        )
    ]
    found += _lookalikes(snapshot)
    findings = tuple(
        replace(finding, entries=tuple(map(view.shown, finding.entries)))
        for kind in FindingKind
        for finding in found
        if finding.kind is kind
    )
    candidates = [*dict.fromkeys(f.keys[0] for f in findings if _may_go(f.entries[0]))]
    if not candidates and len(oldest_first) >= _NEARLY_FULL * view.max_entries:
        spare = [entry for entry in oldest_first if _may_go(entry)] or oldest_first
        candidates = [entry.key for entry in nsmallest(_ALWAYS_SUGGESTED, spare, key=_loss)]
    return Review(view.where, len(oldest_first), view.max_entries, findings, tuple(candidates))


def against_the_org(view: ScopeView, org: Snapshot) -> Iterator[Finding]:
    """A project's or a person's entries that contradict an address, or what is protected."""
    for key in sorted(view.snapshot.by_key.keys() & org.by_key.keys()):
        entry, theirs = view.snapshot.by_key[key], org.by_key[key]
        ours, others = addresses_in(entry.value), addresses_in(theirs.value)
        is_serious = ours.keys() - others.keys() if ours else theirs.protected
        if is_serious and entry.value != theirs.value and not overrides(entry, theirs):
            apart = f"{key}_{fold_key(view.where.name)}"[:MAX_KEY_CHARS]
            message = (
                f"Org memory has another value for {key}{', and protects it' * theirs.protected}. "
                f"To keep both, this one becomes {apart}."
            )
            remedy = Save(key, rename_to=apart, expect_revision=entry.revision)
            yield Finding(FindingKind.CONFLICTING, (view.shown(entry),), message, remedy)


def _loss(entry: Entry) -> tuple[bool, bool, bool, int]:
    """With nothing to go by, a short, plain fact that was never changed is the least to lose."""
    is_cared_for = bool(entry.revision > 1 or entry.note or entry.sources or entry.links)
    return (
        may_hold_address(entry.value),
        entry.kind is not Kind.FACT,
        is_cared_for,
        len(entry.value) // _SHORT_CHARS,
    )


def _may_go(entry: Entry) -> bool:
    return not (entry.protected or entry.pinned or entry.kind is Kind.RULE)


def _stale(entry: Entry, today: date) -> Iterator[Finding]:
    if not entry.is_stale(today):
        return
    message = f"{entry.key} has not been changed or confirmed since {entry.stamp.at.date()}."
    if entry.review_on:
        message = f"{entry.key} was due for review on {entry.review_on}."
    yield Finding(
        FindingKind.STALE, (entry,), message, still_true(entry.key, entry.revision, today)
    )


def _retired(entry: Entry, warnings: Sequence[str], today: date) -> Iterator[Finding]:
    if warnings and not is_vouched_for(entry):
        remedy = still_true(entry.key, entry.revision, today)
        yield Finding(FindingKind.RETIRED, (entry,), " ".join(warnings), remedy)


def _malformed(entry: Entry, today: date) -> Iterator[Finding]:
    if not is_vouched_for(entry) and (faults := _faults_of(entry)):
        remedy = still_true(entry.key, entry.revision, today)
        yield Finding(FindingKind.MALFORMED, (entry,), f"In {entry.key}, {faults[0]}", remedy)


@kept_while_alive
def _faults_of(entry: Entry) -> list[Fault]:
    return find_faults(entry.value, entry.key)


def _lookalikes(snapshot: Snapshot) -> Iterator[Finding]:
    """Of the later of two entries, unless a link says that someone has told them apart."""
    earlier, holders = Lookalikes(), dict[str, Entry]()
    for entry in sorted(snapshot.entries, key=lambda each: each.value_stamp.at):
        fresh = {name: entry for name in addresses_in(entry.value) if name not in holders}
        resembled = (holders[name] for name in map(earlier.resembled_by, fresh) if name)
        if other := next((each for each in resembled if not each.is_linked_with(entry)), None):
            message = f"An address in {entry.key} looks like one in {other.key}, but differs."
            yield Finding(FindingKind.LOOK_ALIKE, (entry, other), message, _keep_both(entry, other))
        earlier.add(fresh)
        holders |= fresh


def _evidence(entry: Entry, view: ScopeView, today: date) -> Iterator[Finding]:
    citations = (source.citation for source in view.shown(entry).sources)
    if any(citation and citation.status is Evidence.CHANGED for citation in citations):
        message = f"What {entry.key} cites has changed since it was cited."
        remedy = still_true(entry.key, entry.revision, today)
        yield Finding(FindingKind.EVIDENCE_CHANGED, (entry,), message, remedy)


def _links(entry: Entry, snapshot: Snapshot) -> Iterator[Finding]:
    gone = []
    for link in entry.links:
        target = snapshot.by_id.get(link.entry_id)
        if link.relation is Relation.RELATED and target is None:
            gone.append(link.entry_id)
        # Deleting what was superseded is the upkeep that we ask for, not a fault.
        elif link.relation is Relation.SUPERSEDES and target:
            message = f"{target.key} is superseded by {entry.key}."
            yield Finding(
                FindingKind.SUPERSEDED, (target, entry), message, _keep_both(entry, target)
            )
    if gone:
        message = f"{entry.key} links to an entry that was deleted."
        remedy = Save(entry.key, unlink_ids=tuple(gone), expect_revision=entry.revision)
        yield Finding(FindingKind.ORPHANED, (entry,), message, remedy)


def _alike(entry: Entry, others: Iterator[tuple[WarningKind, Entry]]) -> Iterator[Finding]:
    """At most one finding of each kind, for the one of a pair that is better to lose."""
    kept = {kind: other for kind, other in others if _worth(other) > _worth(entry)}
    if other := kept.get(WarningKind.DUPLICATE):
        same = "the same" if entry.value == other.value else "nearly the same"
        message = f"{entry.key} says {same} as {other.key}."
        yield Finding(FindingKind.DUPLICATE, (entry, other), message, _keep_both(entry, other))
    if other := kept.get(WarningKind.CONFLICT):
        message = f"{entry.key} and {other.key} look like one fact with two values."
        yield Finding(FindingKind.CONFLICTING, (entry, other), message, _keep_both(entry, other))


def _keep_both(entry: Entry, other: Entry) -> Save:
    return Save(entry.key, link=(LinkTo(other.key),), expect_revision=entry.revision)


def _worth(entry: Entry) -> tuple[bool, float, str]:
    return not _may_go(entry), entry.stamp.at.timestamp(), entry.key
