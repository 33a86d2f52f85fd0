"""Stored data that has changed or gone, and what stands in its place until it is repaired."""

from collections.abc import Iterable
from datetime import datetime

from orgmem.domain.entries import Action, Content, Entry, RevisionRef, Stamp
from orgmem.domain.errors import OutOfMemory, Unreachable
from orgmem.domain.people import Actor, ActorKind, Door

REPAIR = "Whoever runs the server can fix this with: orgmem repair --yes"
ORGMEM = Actor.at_server("orgmem", ActorKind.OPERATOR, Door.CLI)
_UNKNOWN = Actor(id="login:unknown", name="someone", kind=ActorKind.MEMBER, door=Door.CLI)


class Damaged(Unreachable):
    code = "record_damaged"

    @classmethod
    def because(cls, fault: str) -> "Damaged":
        return cls(f"{fault} {REPAIR}")


class DiskFull(OutOfMemory):
    """Nothing can be written, and everything can still be read."""


def left_out(keys: Iterable[str]) -> str:
    """For every answer that is drawn from a memory with damaged entries."""
    return f"Damaged, and so left out: {', '.join(keys)}. {REPAIR}"


def stand_in(
    ref: RevisionRef, key: str, stamp: Stamp, *, protected: bool = False, reason: str = ""
) -> Entry:
    """Keeps a damaged revision's place in its history. No other revision has an empty value."""
    return Entry(
        key=key,
        value="",
        protected=protected,
        id=ref.entry_id,
        scope=ref.scope,
        revision=ref.revision,
        stamp=stamp,
        reason=reason or f"This revision is damaged. {REPAIR}",
    )


def unknown_stamp(action: Action, at: datetime) -> Stamp:
    return Stamp(action=action, at=at, proposed_by=_UNKNOWN, confirmed_by=_UNKNOWN)


def is_lost(content: Content) -> bool:
    return not content.value


def check_intact(content: Content) -> None:
    """Before a value is given to anyone, or carried into another revision."""
    if is_lost(content):
        raise Damaged.because(
            f"That value of {content.key} is damaged. Save it again, restore an earlier revision "
            "by its number, or delete it."
        )
