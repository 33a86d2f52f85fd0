"""Stored data that has changed or gone, and what stands in its place until it is repaired."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from orgmem.domain.entries import Action, Content, Entry, RevisionRef, Stamp
from orgmem.domain.errors import OutOfMemory, Unreachable
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.scopes import Policy, Scope, ScopeKind, ScopeSettings

REPAIR = "Whoever runs the server can fix this with: orgmem repair --yes"
DELETED_BY_REPAIR = "Its value was lost, and a repair deleted it."  # a revision's reason
NEVER = datetime.fromtimestamp(0, UTC)  # the time of an audit record that is damaged
_CLOCKS_DIFFER = timedelta(minutes=5)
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


def strictest(scope: Scope, known: ScopeSettings) -> ScopeSettings:
    """In place of settings that were lost, whatever they allowed or forbade."""
    if scope.kind is ScopeKind.PERSONAL:
        return ScopeSettings()
    is_project = scope.kind is ScopeKind.PROJECT
    return ScopeSettings(
        policy=Policy.ADMINS,
        personal_memory=known.personal_memory,
        name=known.name,
        closed_to=known.closed_to,
        isolated=is_project,
        model_allowed=not is_project,
    )


def believed(times: Sequence[datetime | None], now: datetime) -> list[datetime]:
    """The times of an entry's revisions, never going back, despite a clock that was wrong.

    One that cannot be right counts from the next that can, or from now. An unknown one counts from
    the one before, so that no earlier value is given for a time that may be the damaged one's.
    """
    trusted = _trusted(times, now)
    following = max([now, *trusted.values()])
    result = [following := trusted.get(n, following) for n in reversed(range(len(times)))][::-1]
    for index in (n for n, at in enumerate(times) if at is None):
        result[index] = result[index - 1] if index else NEVER
    return result


def _trusted(times: Sequence[datetime | None], now: datetime) -> dict[int, datetime]:
    known = [(index, at) for index, at in enumerate(times) if at]
    ahead = [each for each in known if each[1] > now + _CLOCKS_DIFFER]
    if len(ahead) == 1:  # with more, it may be our own clock that is behind
        known.remove(ahead[0])
    kept: list[tuple[int, datetime]] = []
    for (index, at), (_, after) in zip(known, [*known[1:], (0, None)], strict=False):
        if kept and at < (last := kept[-1][1]):
            if last - at < _CLOCKS_DIFFER:
                at = last
            elif at >= kept[-2][1] if len(kept) > 1 else after and after < last:
                kept.pop()  # the one before was ahead
            else:
                continue
        kept.append((index, at))
    return dict(kept)
