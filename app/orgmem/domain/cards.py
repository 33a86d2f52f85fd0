"""What a person is shown before and after a change. Each door draws these in its own way."""

from dataclasses import dataclass
from enum import StrEnum

from orgmem.domain.entries import Action, Entry, Stamp
from orgmem.domain.people import Actor, ActorKind, Person
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.scopes import ScopeLabel


class WarningKind(StrEnum):
    CHECKSUM = "checksum"
    LOOKALIKE = "lookalike"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    LINKED = "linked"
    DIFFERS_FROM_ORG = "differs_from_org"
    RELATIVE_DATE = "relative_date"
    MALFORMED = "malformed"
    RETIRED = "retired"
    ADDRESS_LOST = "address_lost"
    MOSTLY_LOST = "mostly_lost"
    OUTSIDE_AUTHOR = "outside_author"
    UNSOURCED = "unsourced"
    REMINDER_STAYS = "reminder_stays"
    PRIVATE_SOURCE = "private_source"


_ABOUT_AN_ADDRESS = {
    WarningKind.MALFORMED,
    WarningKind.CHECKSUM,
    WarningKind.LOOKALIKE,
    WarningKind.RETIRED,
}


@dataclass(frozen=True, slots=True)
class CardWarning:
    """A warning on a card. It never blocks and never corrects."""

    kind: WarningKind
    key: str  # of the change that it is about
    message: str
    detail: str | None = None  # lines to show in a fixed-width font
    update_instead: str | None = None  # the key of an entry that may be the same fact


class Approval(StrEnum):
    """Who else has to say yes."""

    NONE = "none"
    ADMIN = "admin"
    SECOND_PERSON = "second person"


@dataclass(frozen=True, slots=True)
class Card:
    """A proposal, with all that a person needs in order to decide on it."""

    proposal: Proposal
    where: ScopeLabel
    approval: Approval
    warnings: tuple[CardWarning, ...]
    other_scopes: tuple[ScopeLabel, ...]  # where else it could be saved from here
    offers_protection: bool  # a value is an address and is not protected yet
    offers_override: bool = False  # its reader is the operator, who has nobody to ask

    @property
    def needs_button(self) -> bool:
        """A typed yes is too easily given for a delete, or for a card with a warning."""
        return bool(self.warnings) or any(c.action is Action.DELETE for c in self.proposal.changes)

    @property
    def has_doubtful_address(self) -> bool:
        return any(warning.kind in _ABOUT_AN_ADDRESS for warning in self.warnings)


@dataclass(frozen=True, slots=True)
class Receipt:
    """A committed change. Only this may be announced as saved; `id` is what Undo takes."""

    id: str
    where: ScopeLabel
    changes: tuple[Change, ...]
    entries: tuple[Entry, ...]
    too_late: bool = False  # it had already been saved when this click came
    changed_since: tuple[str, ...] = ()  # keys that no longer hold what this change left
    objection_to: tuple[str, ...] = ()  # who is sent the reason of a decline that came too late

    @property
    def stamp(self) -> Stamp:
        return self.entries[0].stamp


@dataclass(frozen=True, slots=True)
class Unchanged:
    """Memory already says exactly this."""

    where: ScopeLabel
    keys: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AwaitingApproval:
    card: Card
    approvers: tuple[Person, ...]


@dataclass(frozen=True, slots=True)
class AskedAgain:
    """An entry changed, or the proposal was edited, so this card takes the old one's place."""

    card: Card
    out_of_date: bool = False  # an entry changed
    returned_to: Actor | None = None  # its proposer, if the reader is someone else and must wait
    too_late: bool = False  # it had already been replaced when this click came


@dataclass(frozen=True, slots=True)
class Cancelled:
    where: ScopeLabel
    by: Actor
    proposer: Actor
    was_submitted: bool = False
    changes: tuple[Change, ...] = ()  # later on, known only if it was declined or withdrawn
    reason: str = ""
    too_late: bool = False  # it had already ended when this click came

    @property
    def verb(self) -> str:
        if self.by.id != self.proposer.id or self.proposer.kind is ActorKind.AGENT:
            return "declined"
        return "withdrawn" if self.was_submitted else "cancelled"


Outcome = Receipt | Unchanged | AwaitingApproval | AskedAgain | Cancelled
