"""`/memory connect`: a token for a member's coding agent, shown to them alone and only once."""

import json
import re
import shlex
from collections.abc import Iterator
from enum import StrEnum

from orgmem.domain.errors import InvalidInput
from orgmem.domain.tokens import Token
from orgmem.memory.session import Session
from orgmem.memory.tokens import DEFAULT_DAYS
from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    context,
    line,
    modal,
    paragraph,
    rich,
    section,
    verbatim,
    when,
)
from orgmem.slack.controls import asking_first
from orgmem.slack.interaction import Interaction

_WORDS = ("connect", "tokens", "revoke")
_WRITE = re.compile(r"(?<!\S)[-—–]*(?:write|read-?write|propose)(?!\S)", re.IGNORECASE)
_DAYS = re.compile(r"(?<!\S)(?:for )?(\d{1,9}) ?(?:d|days?)(?!\S)", re.IGNORECASE)
_MAX_LISTED = 25
_USAGE = (
    "/memory connect [write] [NAME] [30 days] makes a token for your agent, read-only without "
    "“write”. /memory tokens lists them, and /memory revoke ID ends one."
)
_CARE = (
    "Only you can see this, and it is shown only once. Whoever holds it can read all that you "
    "may read, your personal memory included, so keep it out of repositories and chats."
)
_NO_ADDRESS = (
    "⚠️ I cannot say where your agent reaches me, because ORGMEM_PUBLIC_URL is not set. Ask "
    "whoever runs orgmem to set it, or ask them for the address and put it in place of SERVER_URL."
)


class TokenAction(StrEnum):
    ISSUE = "issue_token"
    REVOKE = "revoke_token"


def is_about_tokens(text: str) -> bool:
    """Whether what follows `/memory` is for `run_command`."""
    return any(word.lower() in _WORDS for word in text.split()[:1])


async def run_command(interaction: Interaction, text: str) -> None:
    match text.lower().split():
        case ["tokens"] | ["connect" | "tokens", "list"]:
            blocks = await _list(interaction)
        case ["revoke", token_id] | ["connect" | "tokens", "revoke", token_id]:
            blocks = await _revoke(interaction, token_id.strip("`"))
        case ["connect", "help" | "revoke", *_] | ["tokens" | "revoke", *_]:
            raise InvalidInput(_USAGE)
        case _:
            blocks = await _issue(interaction, " ".join(text.split()[1:]))
    await interaction.whisper(blocks)


async def issue(interaction: Interaction) -> None:
    wishes = "write" if interaction.value == "write" else ""

    async def build() -> Block:
        return modal("Connect an agent", await _issue(interaction, wishes))

    if interaction.view:
        await interaction.open_modal(build())
    else:  # beside the message that was clicked, whose token is still good
        await interaction.whisper(await _issue(interaction, wishes))


async def revoke(interaction: Interaction) -> None:
    await interaction.replace(await _revoke(interaction, interaction.value))


async def own_tokens_first(session: Session) -> list[Token]:
    """An admin gets everyone's."""
    return sorted(await session.tokens.list(), key=lambda token: token.owner.id != session.actor.id)


def draw_token(token: Token) -> Block:
    title = f"{token.label} · {token.owner.name} · {_access(token)}"
    return section(f"{title}\n{token.id} · expires {when(token.expires_at)}", _revoke_button(token))


def connect_button(*, can_propose: bool) -> Block:
    label, value = (
        ("Token that may propose", "write") if can_propose else ("Read-only token", "read")
    )
    return button(label, f"{TokenAction.ISSUE}:{value}", value)


async def _issue(interaction: Interaction, wishes: str) -> list[Block]:
    days = _DAYS.search(wishes)
    label, wants_to_write = _WRITE.subn("", _DAYS.sub("", wishes))
    session = await interaction.session()
    standing = (await session.read.label()).standing_approval if wants_to_write else None
    issued = await session.tokens.issue(
        label.strip() or "agent",
        can_propose=bool(wants_to_write),
        days=int(days[1]) if days else DEFAULT_DAYS,
    )
    token, url = issued.token, interaction.bot.org.settings.public_url
    more_access = [] if token.can_propose else [connect_button(can_propose=True)]
    return [
        # A notification repeats the start of a message, so the secret comes well after it.
        paragraph(bold(f"Here is your agent's token ({_access(token)}). "), _CARE),
        context(f"Token {token.id}", f"Expires {when(token.expires_at)}", standing),
        *([] if url else [paragraph(_NO_ADDRESS)]),
        rich(*_set_up((url or "SERVER_URL").rstrip("/"), issued.secret)),
        context(_USAGE),
        actions(*more_access, _revoke_button(token)),
    ]


def _set_up(url: str, secret: str) -> Iterator[Block]:
    endpoint, authorization = f"{url}/mcp", f"Bearer {secret}"
    server = {"url": endpoint, "headers": {"Authorization": authorization}}
    yield line("For Claude Code, run:")
    yield verbatim(
        f"claude mcp add --scope user --transport http orgmem {shlex.quote(endpoint)} "
        f'--header "Authorization: {authorization}"'
    )
    yield line("For Cursor, put this in ~/.cursor/mcp.json:")
    yield verbatim(json.dumps({"mcpServers": {"orgmem": server}}))
    yield line("For the command line, and any agent that runs `orgmem mcp`, run:")
    yield verbatim(f"orgmem login {shlex.quote(url)}")
    yield line("and paste the token when it asks:")
    yield verbatim(secret)


async def _list(interaction: Interaction) -> list[Block]:
    tokens = await own_tokens_first(await interaction.session())
    hidden = len(tokens[_MAX_LISTED:])
    return [
        paragraph(bold("Agents' tokens") if tokens else "You have no tokens."),
        *map(draw_token, tokens[:_MAX_LISTED]),
        context(f"{hidden:,} more are in my Home tab, under Agents" if hidden else None, _USAGE),
    ]


async def _revoke(interaction: Interaction, token_id: str) -> list[Block]:
    await (await interaction.session()).tokens.revoke(token_id)
    return [paragraph(f"✅ Token {token_id} is revoked. Its agent's next request is refused.")]


def _revoke_button(token: Token) -> Block:
    consequence = "The agent that uses it loses access at once."
    element = button("Revoke", TokenAction.REVOKE, token.id, "danger")
    return asking_first(element, "Revoke this token?", consequence, "Revoke")


def _access(token: Token) -> str:
    return "may propose" if token.can_propose else "read-only"
