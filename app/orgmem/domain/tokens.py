"""What lets a person's agent reach a server."""

from datetime import timedelta
from hashlib import sha256

from pydantic import AwareDatetime

from orgmem.domain.people import Actor
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope

TOKEN_PREFIX = "orgmem_"  # followed by 48 hex digits, so that the guard and other scanners know one
ACCESS_LIFETIME = timedelta(hours=1)  # of an OAuth access token

GETTING_A_TOKEN = "Get one with /memory connect in Slack, or orgmem tokens create at the server."


class Grant(Record):
    """What a person chose when an agent signed in by OAuth."""

    client_id: str
    audience: str  # the MCP address, which alone takes its access tokens
    project: Scope | None = None  # then it is the only project that the agent can use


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
    grant: Grant | None = None


def digest_of(secret: str) -> str:
    """All that is stored of a secret that orgmem made. 192 random bits need no slow hash."""
    return sha256(secret.encode(errors="replace")).hexdigest()
