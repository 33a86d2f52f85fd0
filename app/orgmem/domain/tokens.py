"""What lets a person's agent reach a server."""

from pydantic import AwareDatetime

from orgmem.domain.people import Actor
from orgmem.domain.records import Record

TOKEN_PREFIX = "orgmem_"  # followed by 48 hex digits, so that the guard and other scanners know one


class Token(Record):
    """A token's description. Its secret is shown once and kept only as a hash."""

    id: str
    owner: Actor
    label: str
    can_propose: bool
    created_at: AwareDatetime
    expires_at: AwareDatetime
    is_service: bool = False  # it belongs to no person, and `owner` only names it
    last_used_at: AwareDatetime | None = None  # to the minute; kept apart, and joined when listed
