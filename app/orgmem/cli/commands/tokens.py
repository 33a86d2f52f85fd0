"""Tokens made at the server. Slack's members get theirs with `/memory connect`."""

from typing import Annotated

from typer import Argument, Option

from orgmem.cli import records
from orgmem.cli.drawing.layout import table
from orgmem.cli.options import AsJson
from orgmem.cli.targets import operator
from orgmem.cli.terminal import dim, green, key_style, show, tell
from orgmem.domain.tokens import Token
from orgmem.memory.tokens import DEFAULT_DAYS
from orgmem.settings import Settings


async def list_tokens(settings: Settings, as_json: AsJson = False) -> None:
    """Everyone's, at this server. The tokens themselves are not kept, so they cannot be shown."""
    async with operator(settings) as session:
        tokens = await session.tokens.list()
    if as_json:
        records.show_json([token.model_dump(mode="json") for token in tokens])
    elif tokens:
        rows = [
            (key_style(t.id), t.label, t.owner.label, _access(t), f"{t.expires_at:%Y-%m-%d}")
            for t in tokens
        ]
        show(*table(("id", "name", "owner", "access", "expires"), rows))
    else:
        show("No token is in use at this server. orgmem tokens create makes one.")


async def create(
    settings: Settings,
    name: Annotated[str, Argument(metavar="[NAME]", help="What it is for.")] = "agent",
    can_propose: Annotated[
        bool, Option("--can-propose", help="Let it propose changes as well as read.")
    ] = False,
    days: Annotated[int, Option(metavar="N", help="How long it lasts.")] = DEFAULT_DAYS,
    as_json: AsJson = False,
) -> None:
    """It is printed once, alone on standard output.

    $ orgmem tokens create ci --can-propose | orgmem login http://127.0.0.1:8080
    """
    async with operator(settings) as session:
        issued = await session.tokens.issue(name, can_propose=can_propose, days=days)
    token = issued.token
    if as_json:
        records.show_json(token.model_dump(mode="json") | {"token": issued.secret})
        return
    tell((green("✓ "), f"Token {token.id}: {_access(token)}, until {token.expires_at:%Y-%m-%d}."))
    tell(dim("  It is shown only this once. orgmem login URL asks for it."))
    show(issued.secret)


async def revoke(
    token_id: Annotated[str, Argument(metavar="ID", help="As orgmem tokens lists it.")],
    settings: Settings,
) -> None:
    """It counts from the token's next request."""
    async with operator(settings) as session:
        await session.tokens.revoke(token_id)
    show((green("✓ "), f"Revoked token {token_id}."))


def _access(token: Token) -> str:
    return "may propose" if token.can_propose else "read-only"
