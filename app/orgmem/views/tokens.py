"""Agents' tokens: the kinds that a person can make, what each reaches, and those in use."""

from enum import StrEnum, auto
from typing import TYPE_CHECKING

from orgmem.domain.tokens import Token
from orgmem.views.panels import Button, Do, Item, Style
from orgmem.views.words import when

if TYPE_CHECKING:
    from orgmem.memory.session import Session
    from orgmem.memory.tokens import IssuedToken

NO_TOKENS = "No agent is connected yet."
WHAT_AGENTS_DO = "An agent reads no more than its person may, and can at most propose."
SHOWN_ONCE = "It is shown only once. Keep it out of repositories and chats."


class TokenKind(StrEnum):
    READ = auto()
    PROPOSE = auto()
    SERVICE = auto()


TITLES = {
    TokenKind.READ: "Read-only token",
    TokenKind.PROPOSE: "Token to propose changes",
    TokenKind.SERVICE: "Service token",
}


async def token_kinds(session: "Session") -> dict[TokenKind, str]:
    """Those that this person may make, with what whoever holds one can do."""
    permissions = await session.admin.permissions()
    personal = ", and your personal memory" if permissions.settings.personal_memory else ""
    reach = f"It reads org memory, those of your projects that allow agents{personal}."
    if session.actor.is_at_server:
        reach = "It reads org memory, and neither projects nor your personal memory."
    kinds = {TokenKind.READ: reach, TokenKind.PROPOSE: f"{reach} You confirm what it proposes."}
    service = "For CI. It only reads, belongs to no person, and outlasts its maker."
    return kinds | {TokenKind.SERVICE: service} if permissions.administer else kinds


async def issue(session: "Session", kind: str, name: str, days: int) -> "IssuedToken":
    can_propose, service = kind == TokenKind.PROPOSE, kind == TokenKind.SERVICE
    return await session.tokens.issue(
        name.strip(), can_propose=can_propose, days=days, service=service
    )


async def token_items(session: "Session") -> list[Item]:
    """The person's own first. An admin gets everyone's."""
    tokens = sorted(await session.tokens.list(), key=lambda each: each.owner.id != session.actor.id)
    return list(map(token_item, tokens))


def token_item(token: Token) -> Item:
    consequence = "The agent that uses it loses access at once."
    owner = "service token" if token.is_service else token.owner.name
    used = f"last used {when(token.last_used_at)}" if token.last_used_at else "never used"
    granted = ["signed in by OAuth"] if token.grant else []
    granted += ["one project only"] if token.grant and token.grant.project else []
    return Item(
        key=token.id,
        label=token.label,
        details=(
            owner,
            token_access(token.can_propose),
            *granted,
            used,
            f"expires {when(token.expires_at)}",
        ),
        buttons=(Button(Do.REVOKE, "Revoke", token.id, Style.DANGER, asks_first=consequence),),
    )


def token_access(can_propose: bool) -> str:
    return "may propose" if can_propose else "read-only"
