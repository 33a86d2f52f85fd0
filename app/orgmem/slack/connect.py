"""`/memory connect`: a token for a member's coding agent, shown to them alone and only once."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator

from orgmem.domain.errors import InvalidInput
from orgmem.domain.tokens import Token
from orgmem.memory.session import Session
from orgmem.memory.tokens import DEFAULT_DAYS, MAX_LABEL_CHARS, IssuedToken
from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    context,
    entered,
    field,
    line,
    modal,
    paragraph,
    rich,
    text_box,
    verbatim,
)
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import draw, draw_buttons, draw_item
from orgmem.views.panels import Do
from orgmem.views.presses import press
from orgmem.views.settings import token_access, token_item
from orgmem.views.words import when

NEW_TOKEN = "issue_token"  # its value is one of `_KINDS`

_WORDS = ("connect", "tokens", "revoke")
_WRITE = re.compile(r"(?<!\S)[-—–]*(?:write|read-?write|propose)(?!\S)", re.IGNORECASE)
_DAYS = re.compile(r"(?<!\S)(?:for )?(\d{1,9}) ?(?:d|days?)(?!\S)", re.IGNORECASE)
_MAX_LISTED = 15
_USAGE = (
    "/memory connect [write] [NAME] [30 days] makes a token for your agent, read-only without "
    "“write”. /memory tokens lists them, and /memory revoke ID ends one."
)
_KINDS = {
    "read": "Read-only token",
    "write": "Token to propose changes",
    "service": "Service token",
}
_CARE = (
    "Only you can see this, and it is shown only once. {} Keep it out of repositories and chats."
)
_REACH = "Whoever holds it can read all that you may read, your personal memory included."
_SERVICE = "A service token is for CI. It only reads, belongs to no person, and outlasts its maker."
_NO_ADDRESS = (
    "⚠️ I don't know where your agent reaches me. Ask whoever runs orgmem for the address, and "
    "put it in place of SERVER_URL below. (Tell them that ORGMEM_PUBLIC_URL is not set.)"
)


def is_about_tokens(text: str) -> bool:
    """Whether what follows `/memory` is for `run_command`."""
    return any(word.lower() in _WORDS for word in text.split()[:1])


async def run_command(interaction: Interaction, text: str) -> None:
    match text.lower().split():
        case ["tokens"] | ["connect" | "tokens", "list"]:
            blocks = await _list(interaction)
        case ["revoke", token_id] | ["connect" | "tokens", "revoke", token_id]:
            revoked = await press(await interaction.session(), Do.REVOKE, token_id.strip("`"))
            blocks = await draw(revoked.panel)
        case ["connect", "help" | "revoke", *_] | ["tokens" | "revoke", *_]:
            raise InvalidInput(_USAGE)
        case _:
            blocks = await _issue(interaction, " ".join(text.split()[1:]))
    await interaction.whisper(blocks)


async def token_form(interaction: Interaction) -> Block:
    await interaction.session()
    hint = "So that you know it again, such as Cursor on my laptop."
    name = field("name", "Name", text_box(limit=MAX_LABEL_CHARS), hint=hint)
    blocks = [name, context(_SERVICE)] if interaction.value == "service" else [name]
    title, kind = _KINDS[interaction.value], interaction.value
    return modal(title, blocks, submit="Create", callback_id=NEW_TOKEN, subject=kind)


async def submit_token(interaction: Interaction) -> None:
    kind, tokens = interaction.subject, (await interaction.session()).tokens
    name = entered(interaction.view, "name").strip()
    issued = await tokens.issue(name, can_propose=kind == "write", service=kind == "service")
    await interaction.show_modal(modal("Connect an agent", await _draw_issued(interaction, issued)))


async def own_tokens_first(session: Session) -> list[Token]:
    """An admin gets everyone's."""
    return sorted(await session.tokens.list(), key=lambda token: token.owner.id != session.actor.id)


def draw_tokens(tokens: Iterable[Token]) -> list[Block]:
    return [block for token in tokens for block in draw_item(token_item(token))]


def new_token_buttons(*, for_services: bool) -> list[Block]:
    return [_new_token_button(kind) for kind in _KINDS if for_services or kind != "service"]


def _new_token_button(kind: str) -> Block:
    return button(_KINDS[kind], f"{NEW_TOKEN}:{kind}", kind)


async def _issue(interaction: Interaction, wishes: str) -> list[Block]:
    days = _DAYS.search(wishes)
    label, wants_to_write = _WRITE.subn("", _DAYS.sub("", wishes))
    issued = await (await interaction.session()).tokens.issue(
        label.strip() or "agent",
        can_propose=bool(wants_to_write),
        days=int(days[1]) if days else DEFAULT_DAYS,
    )
    return await _draw_issued(interaction, issued)


async def _draw_issued(interaction: Interaction, issued: IssuedToken) -> list[Block]:
    session, token = await interaction.session(), issued.token
    standing = (await session.read.label()).standing_approval if token.can_propose else None
    url = interaction.bot.org.settings.public_url
    address = (url or "SERVER_URL").rstrip("/")
    set_up = (_set_up_ci if token.is_service else _set_up)(address, issued.secret)
    whose, reach = ("the service", _SERVICE) if token.is_service else ("your agent's", _REACH)
    more_access = [] if token.can_propose or interaction.view else [_new_token_button("write")]
    return [
        # A notification repeats the start of a message, so the secret comes well after it.
        paragraph(bold(f"Here is {whose} token ({token_access(token)}). "), _CARE.format(reach)),
        context(f"Token {token.id}", f"Expires {when(token.expires_at)}", standing),
        *([] if url else [paragraph(_NO_ADDRESS)]),
        rich(*set_up),
        context(_USAGE),
        actions(*more_access, *draw_buttons(token_item(token).buttons)),
    ]


def _set_up_ci(url: str, secret: str) -> Iterator[Block]:
    yield line("Give your CI these two settings, the second as a secret:")
    yield verbatim(f"ORGMEM_URL={url}\nORGMEM_TOKEN={secret}")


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
        *draw_tokens(tokens[:_MAX_LISTED]),
        context(f"{hidden:,} more are in my Home tab, under Agents" if hidden else None, _USAGE),
    ]
