"""`/memory connect`: a token for a member's coding agent, shown to them alone and only once."""

import json
import re
import shlex
from collections.abc import Iterator

from orgmem.domain.errors import InvalidInput
from orgmem.memory.tokens import DEFAULT_DAYS, MAX_LABEL_CHARS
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
from orgmem.slack.panels import draw, draw_buttons, draw_items
from orgmem.views.forms import HINTS
from orgmem.views.panels import Do
from orgmem.views.presses import press
from orgmem.views.tokens import (
    NO_TOKENS,
    SHOWN_ONCE,
    TITLES,
    TokenKind,
    issue,
    token_access,
    token_item,
    token_items,
    token_kinds,
)
from orgmem.views.words import when

NEW_TOKEN = "issue_token"  # its value is a `TokenKind`

_WORDS = ("connect", "tokens", "revoke")
_WRITE = re.compile(r"(?<!\S)[-—–]*(?:write|read-?write|propose)(?!\S)", re.IGNORECASE)
_DAYS = re.compile(r"(?<!\S)(?:for )?(\d{1,9}) ?(?:d|days?)(?!\S)", re.IGNORECASE)
_MAX_LISTED = 15
_USAGE = (
    "/memory connect [write] [NAME] [30 days] makes a token for your agent, read-only without "
    "“write”. /memory tokens lists them, and /memory revoke ID ends one."
)
_NO_ADDRESS = (
    "⚠️ I don't know where your agent reaches me. Ask whoever runs the server for its address, "
    "and put it in place of SERVER_URL below. (Tell them that ORGMEM_PUBLIC_URL is not set.)"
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
            blocks = await _issue(interaction, *_wishes(" ".join(text.split()[1:])))
    await interaction.whisper(blocks)


async def token_form(interaction: Interaction) -> Block:
    kind, kinds = TokenKind(interaction.value), await token_kinds(await interaction.session())
    name = field("name", "Name", text_box(limit=MAX_LABEL_CHARS), hint=HINTS["token"])
    blocks = [name, context(kinds[kind])] if kind in kinds else [name]
    return modal(TITLES[kind], blocks, submit="Create", callback_id=NEW_TOKEN, subject=kind)


async def submit_token(interaction: Interaction) -> None:
    blocks = await _issue(
        interaction, TokenKind(interaction.subject), entered(interaction.view, "name")
    )
    await interaction.show_modal(modal("Connect an agent", blocks))


def new_token_button(kind: TokenKind) -> Block:
    return button(TITLES[kind], f"{NEW_TOKEN}:{kind}", kind)


def _wishes(text: str) -> tuple[TokenKind, str, int]:
    days = _DAYS.search(text)
    name, wants_to_write = _WRITE.subn("", _DAYS.sub("", text))
    kind = TokenKind.PROPOSE if wants_to_write else TokenKind.READ
    return kind, name.strip() or "agent", int(days[1]) if days else DEFAULT_DAYS


async def _issue(
    interaction: Interaction, kind: TokenKind, name: str, days: int = DEFAULT_DAYS
) -> list[Block]:
    session = await interaction.session()
    reach, issued = await token_kinds(session), await issue(session, kind, name, days)
    token, url = issued.token, session.settings.public_url
    standing = (await session.read.label()).standing_approval if token.can_propose else None
    address = (url or "SERVER_URL").rstrip("/")
    set_up = (_set_up_ci if token.is_service else _set_up)(address, issued.secret)
    whose, access = (
        "the service" if token.is_service else "your agent's",
        token_access(token.can_propose),
    )
    can_want_more = not (token.can_propose or interaction.view)
    more_access = [new_token_button(TokenKind.PROPOSE)] if can_want_more else []
    return [
        # A notification repeats the start of a message, so the secret comes well after it.
        paragraph(
            bold(f"Here is {whose} token ({access}). "),
            f"{reach[kind]} Only you can see it. {SHOWN_ONCE}",
        ),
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
    tokens = await token_items(await interaction.session())
    hidden = len(tokens[_MAX_LISTED:])
    return [
        paragraph(bold("Agents' tokens") if tokens else NO_TOKENS),
        *draw_items(tokens[:_MAX_LISTED]),
        context(f"{hidden:,} more are in my Home tab, under Agents" if hidden else None, _USAGE),
    ]
