"""Who acts, and what the workspace knows about people and channels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, Self

from orgmem.domain.records import Record

_LOGIN = "login:"


class Door(StrEnum):
    SLACK = "slack"
    CLI = "cli"
    PYTHON = "python"
    HTTP = "http"
    MCP = "mcp"
    CONSOLE = "console"


class ActorKind(StrEnum):
    MEMBER = "member"
    AGENT = "agent"
    OPERATOR = "operator"


class Actor(Record):
    """Who acts, and through which door. An agent has the id of the person it acts for.

    An actor carries no role: roles change, so they are looked up when they are needed.
    """

    id: str
    name: str
    kind: ActorKind
    door: Door

    @classmethod
    def at_server(cls, login: str, kind: ActorKind, door: Door) -> Self:
        return cls(id=_LOGIN + "_".join(login.split()), name=login, kind=kind, door=door)

    @property
    def is_at_server(self) -> bool:
        """The operator or their local agent, neither of whom Slack knows."""
        return self.id.startswith(_LOGIN)

    @property
    def label(self) -> str:
        match self.kind:
            case ActorKind.MEMBER:
                return self.name
            case ActorKind.AGENT:
                return f"{self.name}'s agent"
            case ActorKind.OPERATOR:
                return f"{self.name} (operator)"


class Role(StrEnum):
    ADMIN = "admin"  # a Slack admin or owner of this workspace
    MEMBER = "member"
    GUEST = "guest"
    OUTSIDER = "outsider"  # from another company
    BOT = "bot"
    DEACTIVATED = "deactivated"


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    role: Role

    @property
    def is_full_member(self) -> bool:
        return self.role in (Role.ADMIN, Role.MEMBER)

    def as_actor(self, door: Door = Door.SLACK) -> Actor:
        return Actor(id=self.id, name=self.name, kind=ActorKind.MEMBER, door=door)


@dataclass(frozen=True, slots=True)
class Channel:
    id: str
    name: str
    creator_id: str
    is_private: bool  # group DMs too
    is_shared_outside: bool  # with another workspace, or invited to be
    is_within_company: bool = False  # those workspaces are all of this company's Grid


@dataclass(frozen=True, slots=True)
class Roster:
    """Everyone in the workspace, guests and former members included."""

    people: Mapping[str, Person]
    admins: Collection[Person]
    is_complete: bool  # until it is, that someone is missing proves nothing


@dataclass(frozen=True, slots=True)
class NearbyChannels:
    """The channels that the bot or one person is in."""

    by_id: Mapping[str, Channel]
    joined_ids: Collection[str]  # by the person


class Directory(Protocol):
    """Who is who. An answer may be 60 seconds old unless `fresh`; failure is `LookupFailed`."""

    async def person(self, person_id: str, *, fresh: bool = False) -> Person: ...

    async def roster(self) -> Roster:
        """As far as it is known. It is kept up in the background, and costs Slack nothing."""
        ...

    async def channel(self, channel_id: str, *, fresh: bool = False) -> Channel: ...

    async def member_ids(self, channel_id: str, *, fresh: bool = False) -> frozenset[str]: ...

    async def guests_in(self, channel_id: str, *, fresh: bool = False) -> frozenset[str]:
        """Its guests and outsiders. It fails, rather than waits, if they are not known yet."""
        ...

    async def channels_near(self, person_id: str) -> NearbyChannels:
        """Many channels for the price of one."""
        ...

    async def project_id(self, channel_id: str) -> str:
        """The id that the channel's project goes by. It stays when Slack changes the channel's."""
        ...
