"""Where an actor is, and so who reads the answer."""

from dataclasses import dataclass
from enum import StrEnum

from orgmem.domain.errors import LookupFailed
from orgmem.domain.scopes import Scope
from orgmem.memory.resources import Resources

_SHARED = "this channel is shared with another company"


class Audience(StrEnum):
    PRIVATE = "private"  # a DM, App Home, a terminal or an agent
    CHANNEL = "channel"  # everyone in a channel, all of whom belong to the org
    ASIDE = "aside"  # the asker alone, in a channel


@dataclass(frozen=True, slots=True)
class Place:
    audience: Audience = Audience.PRIVATE
    project: Scope | None = None  # the channel, or the project that a command or repository names
    outside_reason: str | None = None  # why the channel may not read along

    @property
    def is_private(self) -> bool:
        return self.audience is not Audience.CHANNEL


async def place_of(
    shared: Resources, channel_id: str, *, shared_outside: bool = False, fresh: bool = False
) -> Place:
    """A channel is answered aside unless all who read it are known to belong to the org."""
    try:
        reason = (
            _SHARED if shared_outside else await outside_reason(shared, channel_id, fresh=fresh)
        )
    except LookupFailed:
        reason = "I could not check who is in this channel"
    return Place(Audience.ASIDE if reason else Audience.CHANNEL, Scope.project(channel_id), reason)


async def outside_reason(shared: Resources, channel_id: str, *, fresh: bool) -> str | None:
    directory = shared.directory
    if (await directory.channel(channel_id, fresh=fresh)).is_shared_outside:
        return _SHARED
    # One list of guests serves every channel; asking about each member would not scale. Members
    # come first, because a face that the directory has not seen makes it renew that list.
    members = await directory.member_ids(channel_id, fresh=fresh)
    present = members & await directory.guest_ids()
    if present and present - (await shared.store.heads.read()).org_settings.trusted_guests:
        return "a guest is in this channel"
    return None
