"""Profiles: a server's address with a token for it."""

import re
import sys
from getpass import getpass
from typing import Annotated
from urllib.parse import urlsplit

from typer import Argument, Option

from orgmem.api.client import server_url
from orgmem.api.profiles import Profile, bindings_in, profiles_in
from orgmem.cli import records
from orgmem.cli.drawing.layout import counted, dotted, table
from orgmem.cli.keyboard import read_bytes
from orgmem.cli.options import AsJson
from orgmem.cli.terminal import UsageError, dim, green, key_style, show, tell, yellow
from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.domain.tokens import TOKEN_PREFIX
from orgmem.settings import Settings

_NAME = re.compile(r"[\w.:-]{1,100}")
_TOKEN = re.compile(rf"{TOKEN_PREFIX}[0-9a-f]{{16}}", re.IGNORECASE)
_MAX_TOKEN_BYTES = 1_000


async def login(
    url: Annotated[str, Argument(metavar="URL", help="The server's address.")],
    settings: Settings,
    name: Annotated[
        str | None,
        Option("--name", "--profile", metavar="NAME", help="What to call it, if not by its host."),
    ] = None,
    token: Annotated[
        str | None,
        Option("--token", metavar="TOKEN", help="Unsafe: your shell's history would keep it."),
    ] = None,
) -> None:
    """It asks for the token that /memory connect gave you, or reads it from standard input.

    The token is checked, then kept in a file that only you can read.

    $ orgmem login https://memory.example.com
    """
    if _TOKEN.search(f"{url} {name}"):
        raise UsageError("That looks like a token. Give only the address, and wait to be asked.")
    url = server_url(url)
    name = name or urlsplit(url).netloc.replace("[", "").replace("]", "")
    if not _NAME.fullmatch(name):
        raise UsageError("A profile's name is up to 100 letters, digits, dots and dashes.")
    if token is not None:
        tell(yellow("! Your shell's history may keep that token. Leave --token out next time."))
    profile = Profile(url=url, token=(token or _read_token()).strip())
    async with profile.connect() as memory:
        identity = await memory.whoami()
    with profiles_in(settings.home).editing() as known:
        if name in known and known[name].url != url:  # its bindings would follow it there
            raise InvalidInput(f"{name} is another server's profile. Choose another --name.")
        known[name] = profile
    access = "may propose" if identity.can_propose else "read-only"
    expiry = f"until {identity.expires_at:%Y-%m-%d}" if identity.expires_at else None
    show((green("✓ "), f"Logged in to {url} as {identity.actor}."))
    show(dim(f"  {dotted(f'Profile {name}', f'org {identity.org}', access, expiry)}"))
    if len(known) > 1:
        show(dim("  With several profiles, choose one with --profile, or with orgmem bind."))


def logout(
    settings: Settings,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Which profile, if you have several.")
    ] = None,
) -> None:
    """The token itself works until it expires or is revoked at the server."""
    with profiles_in(settings.home).editing() as known:
        if name is None and len(known) == 1:
            [name] = known
        if name is None or known.pop(name, None) is None:
            yours = ", ".join(known)
            raise NotStored(
                f"Name one of your profiles: {yours}." if yours else "You have no profile."
            )
    show((green("✓ "), f"Removed the profile {name} and its token."))
    if bound := [b for b in bindings_in(settings.home).read().values() if b.profile == name]:
        show(dim(f"  {counted(len(bound), 'binding')} to it will fail until you log in or unbind."))


def profiles(settings: Settings, as_json: AsJson = False) -> None:
    """Tokens are never shown."""
    known = profiles_in(settings.home).read()
    if as_json:
        records.show_json([{"name": name, "url": each.url} for name, each in known.items()])
    elif known:
        show(*table(("profile", "server"), [(key_style(n), each.url) for n, each in known.items()]))
    else:
        show("You have no profile, so commands use this machine's memory. orgmem login makes one.")


def _read_token() -> str:
    if not sys.stdin.isatty():
        return read_bytes("-", _MAX_TOKEN_BYTES).decode(errors="replace")
    try:
        return getpass("Token (it will not show): ")
    except EOFError:
        raise InvalidInput("No token was given, so no profile was made.") from None
