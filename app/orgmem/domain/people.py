"""Who acts, and what the workspace knows about people and channels."""

from collections.abc import Sequence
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
    is_shared_outside: bool  # with another company, or invited to be


class Directory(Protocol):
    """Who is who. An answer may be 60 seconds old unless `fresh`; failure is `LookupFailed`."""

    async def person(self, person_id: str, *, fresh: bool = False) -> Person: ...

    async def people(self) -> Sequence[Person]:
        """Everyone in the workspace, guests included."""
        ...

    async def guest_ids(self) -> frozenset[str]: ...

    async def channel(self, channel_id: str, *, fresh: bool = False) -> Channel: ...

    async def member_ids(self, channel_id: str, *, fresh: bool = False) -> frozenset[str]: ...
