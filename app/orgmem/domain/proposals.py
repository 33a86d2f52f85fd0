"""Exact changes that wait for a person, and the record of how each one ended."""

from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import AwareDatetime

from orgmem.domain.base import Record
from orgmem.domain.entries import Action, Content, Entry, RevisionRef, Stamp
from orgmem.domain.people import Actor
from orgmem.domain.scopes import Scope

PROPOSAL_LIFETIME = timedelta(days=7)


class Change(Record):
    """One entry's next revision, tied to the revision that it was made against."""

    action: Action
    entry_id: str
    before: Entry | None  # a deleted revision when the key is being used again
    after: Content  # for a delete, what would go

    @property
    def key(self) -> str:
        return self.after.key

    @property
    def current(self) -> Entry | None:
        """What the key holds now, if anything."""
        return None if self.before is None or self.before.deleted else self.before

    def as_revision(self, scope: Scope, stamp: Stamp) -> Entry:
        revision = self.before.revision + 1 if self.before else 1
        return Entry(
            **vars(self.after), id=self.entry_id, scope=scope, revision=revision, stamp=stamp
        )


class Proposal(Record):
    """Changes to one scope that apply together or not at all."""

    id: str
    scope: Scope
    origin: Scope | None  # the scope that the text comes from, which may later be isolated
    proposer: Actor
    changes: tuple[Change, ...]
    created_at: AwareDatetime
    is_undo: bool = False
    submitted: bool = False  # the proposer has said yes, and it waits for an approver

    @property
    def expires_at(self) -> datetime:
        return self.created_at + PROPOSAL_LIFETIME


class Ending(StrEnum):
    APPLIED = "applied"
    CANCELLED = "cancelled"
    REPLACED = "replaced"


class Settlement(Record):
    """How a proposal ended. It takes the proposal's place, and holds no key or value."""

    proposal_id: str
    scope: Scope
    origin: Scope | None
    ending: Ending
    proposer: Actor
    by: Actor
    revisions: tuple[RevisionRef, ...] = ()
    successor_id: str | None = None
