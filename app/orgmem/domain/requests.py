"""What a door asks for. Keys are as typed, and nothing here has been checked yet."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from orgmem.domain.entries import Kind, Relation, Source
from orgmem.domain.people import Actor

NEXT_REVIEW = timedelta(days=90)


@dataclass(frozen=True, slots=True)
class LinkTo:
    key: str
    relation: Relation = Relation.RELATED


@dataclass(frozen=True, slots=True)
class Save:
    """Create or change an entry. Whatever is left out stays as it is, the value included."""

    key: str
    value: str | None = None
    kind: Kind | None = None
    sources: tuple[Source, ...] = ()
    pinned: bool | None = None
    protected: bool | None = None
    overrides_org: bool | None = None
    review_on: date | Literal["never"] | None = None
    rename_to: str | None = None
    link: tuple[LinkTo, ...] = ()
    unlink: tuple[str, ...] = ()
    expect_revision: int | None = None  # 0: the key must not be in use
    note: str | None = None  # empty removes it
    owner: Actor | None = None
    unlink_ids: tuple[str, ...] = ()  # for a link whose entry was purged, and so has no key
    unsourced: tuple[str, ...] = ()  # identifiers in the value that only a model vouches for
    reason: str = ""
    as_written: bool = False  # a malformed address may be saved with no card
    cite: tuple[str, ...] = ()  # links to issues, pull requests or files, to keep as evidence
    accepts_evidence: bool = False  # evidence that has changed counts as it now stands

    @property
    def bears_on_evidence(self) -> bool:
        return bool(self.cite or self.accepts_evidence or any(s.citation for s in self.sources))


@dataclass(frozen=True, slots=True)
class Delete:
    key: str
    expect_revision: int | None = None
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Restore:
    """Bring back a revision: by default the deleted one, or else the one before the current."""

    key: str
    revision: int | None = None
    expect_revision: int | None = None
    reason: str = ""


Request = Save | Delete | Restore


def still_true(key: str, revision: int, today: date) -> Save:
    """Vouches for the revision that a person has just looked at, until its next review."""
    return Save(key, review_on=today + NEXT_REVIEW, expect_revision=revision, accepts_evidence=True)
