"""An entry, and the immutable revisions that it goes through."""

import re
from datetime import date
from enum import StrEnum

from pydantic import AwareDatetime, Field

from orgmem.domain.citations import Citation
from orgmem.domain.errors import InvalidInput, ValueTooLarge
from orgmem.domain.people import Actor, Role
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope

MAX_VALUE_BYTES = 10_240
MAX_REMARK_CHARS = 300  # a note, or the reason for a change
MAX_SOURCES = 10
MAX_LINKS = 20
MIN_QUOTED_CHARS = 6  # a shorter value turns up in prose by chance
_UNTOUCHED_DAYS = 180
_OUTSIDE_ROLES = {Role.GUEST: "a guest", Role.BOT: "a bot", Role.OUTSIDER: "from another company"}
_MESSAGE_PATH = re.compile(r"/archives/([A-Z0-9]+)")
_SLACK_LINK = re.compile(r"slack\.com/archives/([A-Z0-9]+)")


class Kind(StrEnum):
    FACT = "fact"
    RULE = "rule"
    DECISION = "decision"
    PROCEDURE = "procedure"


class SourceKind(StrEnum):
    SLACK = "slack"
    URL = "url"
    FILE = "file"


class Author(Record):
    """Who wrote a message whose words someone else asked to save."""

    name: str
    role: Role
    id: str = ""  # in Slack, if they are a person there

    @property
    def outside_role(self) -> str | None:
        """In words, unless they are one of the org's own people."""
        return _OUTSIDE_ROLES.get(self.role)


class Source(Record):
    """Where a value came from: a message's link, a URL or a file's name."""

    kind: SourceKind
    reference: str
    captured_at: AwareDatetime | None = None
    sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")  # of the text that was reviewed
    author: Author | None = None
    added_by: str | None = None  # a person's id, kept for a link into Slack
    citation: Citation | None = None

    @property
    def channel_id(self) -> str | None:
        """The channel or direct message that it leads into, if it is a link into Slack."""
        pattern = _MESSAGE_PATH if self.kind is SourceKind.SLACK else _SLACK_LINK
        found = pattern.search(self.reference)
        return found and found[1]


class Relation(StrEnum):
    RELATED = "related"
    SUPERSEDES = "supersedes"


class Link(Record):
    """Points to another entry of the same scope, by id, so that it survives a rename."""

    relation: Relation
    entry_id: str


class Content(Record):
    """Everything about an entry that a person confirms."""

    key: str
    value: str
    note: str = ""  # what qualifies the value, shown wherever the value is
    kind: Kind = Kind.FACT
    sources: tuple[Source, ...] = ()
    links: tuple[Link, ...] = ()
    pinned: bool = False
    protected: bool = False
    overrides_org: bool = False  # a project's value that wins over the org's
    review_on: date | None = None
    owner: Actor | None = None  # left out while that is whoever confirms this revision

    @property
    def superseded_ids(self) -> list[str]:
        return [link.entry_id for link in self.links if link.relation is Relation.SUPERSEDES]

    def is_due_for_review(self, today: date) -> bool:
        return self.review_on is not None and self.review_on < today


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    RESTORE = "restore"
    PURGE = "purge"
    CONFIGURE = "configure"


class Basis(StrEnum):
    """On whose word a change went through."""

    CONFIRMED = "confirmed"
    APPROVED = "approved"  # by a second person
    SELF_APPROVED = "self-approved"  # a second person was needed, and there was none
    OPERATOR_OVERRIDE = "operator override"
    STANDING_APPROVAL = "standing approval"


class Stamp(Record):
    """Who did what, and when."""

    action: Action
    at: AwareDatetime
    proposed_by: Actor
    confirmed_by: Actor
    basis: Basis = Basis.CONFIRMED

    @property
    def who(self) -> str:
        """`NAME`, or `NAME's agent, confirmed by NAME`, or `NAME, self-approved`."""
        proposer, confirmer = self.proposed_by.label, self.confirmed_by.label
        match self.basis:
            case Basis.SELF_APPROVED | Basis.OPERATOR_OVERRIDE if proposer == confirmer:
                return f"{proposer}, {self.basis}"
            case Basis.CONFIRMED if proposer == confirmer:
                return proposer
            case _:
                return f"{proposer}, {self.basis} by {confirmer}"


class RevisionRef(Record):
    """Names one revision while holding none of its content."""

    scope: Scope
    entry_id: str
    revision: int

    def at(self, revision: int) -> "RevisionRef":
        return RevisionRef(scope=self.scope, entry_id=self.entry_id, revision=revision)


class Entry(Content):
    """One revision of an entry. The revision that deletes it holds what was deleted."""

    id: str
    scope: Scope
    revision: int
    stamp: Stamp
    reason: str = ""  # for this revision; kept here, and not in the audit log, so that it is purged
    value_set: Stamp | None = None  # left out while this revision is the one that set the value

    @property
    def value_stamp(self) -> Stamp:
        """Who set the value, and when: pinning or linking an entry does not vouch for it."""
        return self.value_set or self.stamp

    @property
    def owned_by(self) -> Actor:
        return self.owner or self.stamp.confirmed_by

    def is_linked_with(self, other: "Entry") -> bool:
        pairs = ((self, other), (other, self))
        return any(link.entry_id == to.id for one, to in pairs for link in one.links)

    def is_stale(self, today: date) -> bool:
        """Past its review date or, with none, untouched for half a year."""
        if self.review_on:
            return self.is_due_for_review(today)
        return (today - self.stamp.at.date()).days > _UNTOUCHED_DAYS

    @property
    def deleted(self) -> bool:
        return self.stamp.action is Action.DELETE

    @property
    def content(self) -> Content:
        """With its owner named, so that whoever confirms the next revision does not become it."""
        fields = {field: getattr(self, field) for field in Content.model_fields}
        return Content(**fields | {"owner": self.owned_by})

    @property
    def ref(self) -> RevisionRef:
        return RevisionRef(scope=self.scope, entry_id=self.id, revision=self.revision)


def utf8_size(text: str, what: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} is not valid Unicode text.") from None


def check_value(value: str) -> None:
    if not value or value.isspace():
        raise InvalidInput("The value is empty. To remove an entry, delete it.")
    if (size := utf8_size(value, "The value")) > MAX_VALUE_BYTES:
        raise ValueTooLarge(
            f"That value is {size:,} bytes and the limit is {MAX_VALUE_BYTES:,}. "
            "Shorten it, split it over several entries, or save a link to it."
        )


def check_attachments(content: Content) -> None:
    if len(content.sources) > MAX_SOURCES or len(content.links) > MAX_LINKS:
        raise InvalidInput(f"An entry holds at most {MAX_SOURCES} sources and {MAX_LINKS} links.")
