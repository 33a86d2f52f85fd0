"""What orgmem tells people without being asked."""

from dataclasses import dataclass

from orgmem.domain.cards import Card, Outcome
from orgmem.domain.entries import Entry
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
class AddressNotice:
    """Someone else changed, renamed or deleted an address that this person had confirmed."""

    person_id: str
    where: ScopeLabel
    before: Entry
    after: Entry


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


Notice = CardNotice | OutcomeNotice | AddressNotice | PurgeNotice | CorrectionNotice
