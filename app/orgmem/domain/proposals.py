"""Exact changes that wait for a person, and the record of how each one ended."""

from datetime import datetime, timedelta
from enum import StrEnum
from hashlib import sha256

from pydantic import AwareDatetime, Field

from orgmem.domain.entries import Action, Basis, Content, Entry, RevisionRef, Stamp
from orgmem.domain.people import Actor
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope

PROPOSAL_LIFETIME = timedelta(days=7)


class Change(Record):
    """One entry's next revision, tied to the revision that it was made against."""

    action: Action
    entry_id: str
    before: Entry | None  # a deleted revision when the key is being used again
    after: Content  # for a delete, what would go
    restores: int | None = None  # the revision that a restore brings back
    link_keys: dict[str, str] = Field(default_factory=dict)  # by id; empty if purged
    reason: str = ""
    unsourced: tuple[str, ...] = ()  # as on a `Save`

    @property
    def key(self) -> str:
        return self.after.key

    @property
    def current(self) -> Entry | None:
        """What the key holds now, if anything."""
        return None if self.before is None or self.before.deleted else self.before

    @property
    def sets_value(self) -> bool:
        """Whether the key would hold a value that it does not hold now."""
        current = self.current
        return self.action is not Action.DELETE and (
            not current or current.value != self.after.value
        )

    @property
    def changed_link_ids(self) -> set[str]:
        before = self.current.links if self.current else ()
        return {link.entry_id for link in set(before) ^ set(self.after.links)}

    @classmethod
    def between(cls, before: Entry | None, after: Entry) -> "Change":
        """The change that a committed revision made."""
        return cls(
            action=after.stamp.action,
            entry_id=after.id,
            before=before,
            after=after.content.model_copy(update={"owner": after.owner}),
            reason=after.reason,
        )

    def as_revision(self, scope: Scope, stamp: Stamp) -> Entry:
        revision = self.before.revision + 1 if self.before else 1
        return Entry(
            **vars(self.after),
            id=self.entry_id,
            scope=scope,
            revision=revision,
            stamp=stamp,
            reason=self.reason,
            value_set=self.before.value_stamp if self.before and not self.sets_value else None,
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
    question_id: str | None = None  # of the open question that it answers
    submitted: bool = False  # the proposer has said yes, and it waits for an approver
    # Declined, or withdrawn from its approvers: it is kept only so that they can be told what.
    declined: bool = False
    decline_reason: str = ""

    @property
    def expires_at(self) -> datetime:
        return self.created_at + PROPOSAL_LIFETIME

    @property
    def fingerprint(self) -> str:
        """The same for two tries at one thing, whose new ids and capture times differ."""
        digest = sha256(f"{self.proposer.id} {self.scope} {self.origin}".encode())
        for change in self.changes:
            before = change.before and change.before.ref
            digest.update(f"{change.action} {before} {change.reason}".encode())
            digest.update(change.after.model_dump_json(exclude={"sources", "links"}).encode())
            digest.update(repr([source.reference for source in change.after.sources]).encode())
            for link in change.after.links:
                digest.update(f"{link.relation} {change.link_keys.get(link.entry_id)}".encode())
        return digest.hexdigest()[:32]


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
    at: AwareDatetime
    basis: Basis = Basis.CONFIRMED
    revisions: tuple[RevisionRef, ...] = ()
    successor_id: str | None = None
    question_id: str | None = None
    was_submitted: bool = False
    was_outdated: bool = False  # replaced because an entry had changed, and not by an edit
