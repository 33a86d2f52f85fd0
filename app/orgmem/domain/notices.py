"""What orgmem tells people without being asked."""

from collections.abc import Mapping
from dataclasses import dataclass

from orgmem.domain.cards import Card, Outcome, Receipt
from orgmem.domain.entries import Entry, Stamp
from orgmem.domain.people import Actor
from orgmem.domain.proposals import Change
from orgmem.domain.scopes import ScopeLabel


@dataclass(frozen=True, slots=True)
class CardNotice:
    """A card from one's agent, or a request for one's approval if the proposal is submitted."""

    person_id: str
    card: Card


@dataclass(frozen=True, slots=True)
class OutcomeNotice:
    """How one's proposal ended, when another person or a standing approval ended it."""

    person_id: str
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class RevisionNotice:
    """A revision as this person may see it."""

    person_id: str
    where: ScopeLabel
    before: Entry
    after: Entry
    link_keys: Mapping[str, str]  # as on a `Change`


class AddressNotice(RevisionNotice):
    """Someone else changed, renamed or deleted an address that this person had confirmed."""


@dataclass(frozen=True, slots=True)
class PurgeNotice:
    """Someone else purged an address that this person had confirmed. Nothing is left to show."""

    person_id: str
    where: ScopeLabel


@dataclass(frozen=True, slots=True)
class CorrectionNotice:
    """Values that a thread was given no longer hold. It names keys, and holds no value."""

    thread_id: str
    private_to: str | None  # the one person who may see it, if the answer was private
    changed: tuple[str, ...]
    deleted: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Due:
    where: ScopeLabel
    entry: Entry
    evidence_changed: bool  # or else its review date has come


@dataclass(frozen=True, slots=True)
class ReminderNotice:
    """Entries that their owner should look at: still true, to update, or to delete."""

    person_id: str
    due: tuple[Due, ...]


@dataclass(frozen=True, slots=True)
class AnswerNotice:
    """A question that this person put to the team now has an entry."""

    person_id: str
    question: str
    where: ScopeLabel
    entries: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class FollowNotice:
    """Changes to addresses or protected entries, for a channel that follows them."""

    channel_id: str
    where: ScopeLabel
    changes: tuple[Change, ...]
    stamp: Stamp


@dataclass(frozen=True, slots=True)
class FollowingNotice:
    """Someone has turned a channel's alerts on or off."""

    channel_id: str
    by: Actor
    on: bool


@dataclass(frozen=True, slots=True)
class SilenceNotice:
    """A channel gets no alerts, and cannot be told so itself."""

    person_id: str
    channel: ScopeLabel
    outside_reason: str
    stopped_by: Actor | None = None  # or else they resume once the outsider has gone


class HandOverNotice(RevisionNotice):
    """Someone else took an entry, and so its reminders, from this person."""


@dataclass(frozen=True, slots=True)
class ObjectionNotice:
    """Someone tried to decline a change that this person had just proposed or approved."""

    person_id: str
    by: Actor
    reason: str
    receipt: Receipt


@dataclass(frozen=True, slots=True)
class EndedNotice:
    """A proposal has ended, so every copy of its card is spent."""

    proposal_id: str


Message = (
    CardNotice
    | OutcomeNotice
    | AddressNotice
    | PurgeNotice
    | CorrectionNotice
    | ReminderNotice
    | AnswerNotice
    | FollowNotice
    | FollowingNotice
    | SilenceNotice
    | HandOverNotice
    | ObjectionNotice
)
Notice = Message | EndedNotice
