"""Where entries live, and the settings of each such place."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, Self

from pydantic import AwareDatetime
from pydantic_core import CoreSchema, core_schema

from orgmem.domain.people import Actor
from orgmem.domain.records import Record

_SCOPE = re.compile(r"org|(?:project|personal):[^\s{}]+")
_LOCAL = "local:"


class ScopeKind(StrEnum):
    ORG = "org"
    PROJECT = "project"
    PERSONAL = "personal"


_KINDS = {kind.value: kind for kind in ScopeKind}  # ten times quicker than calling the enum


class Scope(str):
    """`org`, `project:<channel id>` or `personal:<person id>`."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        if not _SCOPE.fullmatch(text):
            raise ValueError("a scope is org, project:ID or personal:ID")
        return super().__new__(cls, text)

    @classmethod
    def project(cls, channel_id: str) -> Self:
        return cls(f"project:{channel_id}")

    @classmethod
    def local_project(cls, key: str) -> Self:
        """A project made at the server, with no Slack channel behind it."""
        return cls.project(_LOCAL + key)

    @classmethod
    def personal(cls, person_id: str) -> Self:
        return cls(f"personal:{person_id}")

    @property
    def kind(self) -> ScopeKind:
        return _KINDS[self.partition(":")[0]]

    @property
    def id(self) -> str:
        return self.partition(":")[2]

    @property
    def is_channel(self) -> bool:
        return self.kind is ScopeKind.PROJECT and not self.id.startswith(_LOCAL)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        checked_once = lru_cache(maxsize=4_096)(cls)  # every record of a scope repeats it
        return core_schema.no_info_after_validator_function(checked_once, core_schema.str_schema())


ORG = Scope("org")


class Policy(StrEnum):
    OPEN = "open"  # members confirm their own proposals; rules and procedures need an admin
    REVIEW = "review"  # an admin approves everything
    ADMINS = "admins"  # members only read


class StandingApproval(Record):
    """A yes that a person gave in advance, so that some writes need no card."""

    by: Actor
    until: AwareDatetime | None = None


class ScopeSettings(Record):
    policy: Policy = Policy.OPEN

    # The org's.
    memory_admins: frozenset[str] = frozenset()
    trusted_guests: frozenset[str] = frozenset()
    personal_memory: bool = True
    citable: frozenset[str] = frozenset()  # such as github:acme/ops, linear:eng and jira:ops
    following: frozenset[Scope] = frozenset()  # channels told of addresses and protected entries
    write_mode: StandingApproval | None = None

    # A project's.
    name: str = ""
    channel_id: str = ""  # if Slack has given the channel a new id
    # The channel's people when it was last seen private. They outlast the privacy, so that
    # making the channel public does not open its entries.
    closed_to: frozenset[str] | None = None
    isolated: bool = False
    model_allowed: bool = True
    tools_allowed: bool = False
    auto_save: StandingApproval | None = None

    @property
    def is_closed(self) -> bool:
        """Only the channel's own people may see it."""
        return self.isolated or self.closed_to is not None

    @property
    def allows_model(self) -> bool:
        return self.model_allowed or not self.isolated

    @property
    def allows_tools(self) -> bool:
        return self.tools_allowed or not self.isolated


@dataclass(frozen=True, slots=True)
class ScopeLabel:
    """A scope as people read it."""

    scope: Scope
    name: str  # "org memory", "#treasury", "personal memory"
    readers: str  # "everyone in the org", "the people in #treasury", "only you"
    standing_approval: str | None = None  # says which one is on, to be shown with the name
    is_closed: bool = False  # personal, or a private or isolated channel's


def project_name(scope: Scope, settings: ScopeSettings) -> str:
    return settings.name or scope.id.removeprefix(_LOCAL)


def label_of(scope: Scope, settings: ScopeSettings, standing_approval: str | None) -> ScopeLabel:
    match scope.kind:
        case ScopeKind.ORG:
            name, readers = "org memory", "everyone in the org"
        case ScopeKind.PERSONAL:
            name, readers = "personal memory", "only you"
        case ScopeKind.PROJECT if scope.is_channel:
            name = f"#{project_name(scope, settings)}"
            readers = f"only the people in {name}" if settings.is_closed else "everyone in the org"
        case ScopeKind.PROJECT:
            name = f"project {project_name(scope, settings)}"
            readers = "whoever runs the server, and their agents"
    is_closed = settings.is_closed or scope.kind is ScopeKind.PERSONAL
    return ScopeLabel(scope, name, readers, standing_approval, is_closed)


class Audience(StrEnum):
    PRIVATE = "private"  # a DM, App Home, a terminal or an agent
    CHANNEL = "channel"  # everyone in a channel, all of whom belong to the org
    EPHEMERAL = "ephemeral"  # the asker alone, in a channel


@dataclass(frozen=True, slots=True)
class Place:
    audience: Audience = Audience.PRIVATE
    project: Scope | None = None  # the channel, or the project that a command or repository names
    outside_reason: str | None = None  # why the channel may not read along

    @property
    def is_private(self) -> bool:
        return self.audience is not Audience.CHANNEL
