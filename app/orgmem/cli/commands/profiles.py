"""Which memory to use. A profile is a server with a token; a binding ties a repository to one."""

import re
import sys
from getpass import getpass
from typing import Annotated
from urllib.parse import urlsplit

from cyclopts import Parameter

from orgmem.api.client import server_url
from orgmem.api.profiles import Binding, Profile, bindings_in, profiles_in, repository_here
from orgmem.api.target import Target
from orgmem.cli import json_output
from orgmem.cli.drawing import table
from orgmem.cli.keyboard import read_bytes
from orgmem.cli.options import THIS_MACHINE, USUAL, AsJson, Machine, Name, Which
from orgmem.cli.terminal import UsageError, dim, done, key_style, show, tell, warn
from orgmem.domain.errors import Error, InvalidInput, NotStored
from orgmem.domain.keys import to_key
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.tokens import TOKEN_PREFIX
from orgmem.views.tokens import token_access
from orgmem.views.words import counted, dotted

_NAME = re.compile(r"[\w.:-]{1,100}")
_TOKEN = re.compile(rf"{TOKEN_PREFIX}[0-9a-f]{{16}}", re.IGNORECASE)
_MAX_TOKEN_BYTES = 1_000


async def login(
    url: str,
    /,
    *,
    name: Annotated[Name, Parameter(alias="--profile")] = None,
    token: str | None = None,
    machine: Machine = THIS_MACHINE,
) -> None:
    """It asks for the token that /memory connect gave you, or reads it from standard input.

    The token is checked, then kept in a file that only you can read.

    $ orgmem login https://memory.example.com

    Args:
        url: The server's address.
        name: What to call it, if not by its host.
        token: Unsafe: your shell's history would keep it.
    """
    if _TOKEN.search(f"{url} {name}"):
        raise UsageError("That looks like a token. Give only the address, and wait to be asked.")
    url = server_url(url)
    name = name or urlsplit(url).netloc.replace("[", "").replace("]", "")
    if not _NAME.fullmatch(name):
        raise UsageError("A profile's name is up to 100 letters, digits, dots and dashes.")
    if token is not None:
        warn("Your shell's history may keep that token. Leave --token out next time.")
    profile = Profile(url=url, token=(token or _read_token()).strip())
    async with profile.connect() as memory:
        identity = await memory.whoami()
    with profiles_in(machine.settings.home).editing() as known:
        if name in known and known[name].url != url:  # its bindings would follow it there
            raise InvalidInput(f"{name} is another server's profile. Choose another --name.")
        known[name] = profile
    access = token_access(identity.can_propose)
    expiry = f"until {identity.expires_at:%Y-%m-%d}" if identity.expires_at else None
    show(done(f"Logged in to {url} as {identity.actor}."))
    show(dim(f"  {dotted(f'Profile {name}', f'org {identity.org}', access, expiry)}"))
    if len(known) > 1:
        show(dim("  With several profiles, choose one with --profile, or with orgmem bind."))


def logout(
    name: Annotated[Name, Parameter(help="Which profile, if you have several.")] = None,
    /,
    *,
    machine: Machine = THIS_MACHINE,
) -> None:
    """The token itself works until it expires or is revoked at the server."""
    with profiles_in(machine.settings.home).editing() as known:
        if name is None and len(known) == 1:
            [name] = known
        if name is None or known.pop(name, None) is None:
            yours = ", ".join(known)
            raise NotStored(
                f"Name one of your profiles: {yours}." if yours else "You have no profile."
            )
    show(done(f"Removed the profile {name} and its token."))
    bindings = bindings_in(machine.settings.home).read().values()
    if bound := sum(each.profile == name for each in bindings):
        show(dim(f"  {counted(bound, 'binding')} to it will fail until you log in or unbind."))


def profiles(*, machine: Machine = THIS_MACHINE, as_json: AsJson = False) -> None:
    """Tokens are never shown."""
    known = profiles_in(machine.settings.home).read()
    if as_json:
        json_output.show_json([{"name": name, "url": each.url} for name, each in known.items()])
    elif known:
        show(*table(("profile", "server"), [(key_style(n), each.url) for n, each in known.items()]))
    else:
        show("You have no profile, so commands use this machine's memory. orgmem login makes one.")


async def bind(*, none: bool = False, which: Which = USUAL) -> None:
    """It covers subfolders and git worktrees, holds no token, and is kept outside the repository.

    $ orgmem bind --project treasury
    $ orgmem bind --local

    Args:
        none: Use no memory at all here.
    """
    if none and which != Which(which.env_file):
        raise UsageError("--none goes with no other choice.")
    if which.project is not None:
        from orgmem import guard  # slow to load, and only a name needs it

        guard.check(which.project, "")
        to_key(which.project)
    chosen = Binding(off=True) if none else which.target.as_binding()
    folder = repository_here()
    with bindings_in(which.settings.home).editing() as table:
        table[str(folder)] = chosen
    show(done(f"{folder} now uses {_described(chosen)}."))
    if chosen.project and (chosen.profile or chosen.url):
        await _warn_if_unreadable(Target(which.settings, chosen.project, chosen.profile))


def binding(*, machine: Machine = THIS_MACHINE, as_json: AsJson = False) -> None:
    """Flags beat ORGMEM_URL, which beats a binding, which beats a sole profile."""
    target = Target(machine.settings)
    folder, in_use = target.bound or (None, None)
    if in_use is None or (machine.settings.url and not in_use.off):
        in_use = Target(machine.settings, target.project_name).as_binding()
    if as_json:
        json_output.show_json({"folder": folder and str(folder), **in_use.model_dump()})
    elif folder:
        show(f"{folder} is bound to {_described(in_use)}.")
    else:
        show(f"This folder is not bound, so it uses {_described(in_use)}.")


def unbind(*, machine: Machine = THIS_MACHINE) -> None:
    bound = Target(machine.settings).bound
    if bound is None:
        raise NotStored("This folder is not bound.")
    with bindings_in(machine.settings.home).editing() as table:
        table.pop(str(bound[0]), None)
    show(done(f"{bound[0]} is no longer bound."))


def _read_token() -> str:
    if not sys.stdin.isatty():
        return read_bytes("-", _MAX_TOKEN_BYTES).decode(errors="replace")
    try:
        return getpass("Token (it will not show): ")
    except EOFError:
        raise InvalidInput("No token was given, so no profile was made.") from None


async def _warn_if_unreadable(target: Target) -> None:
    try:
        async with target.memory() as memory:
            await memory.list(ScopeKind.PROJECT, limit=1)
    except Error as error:
        warn(f"That project cannot be read just now. {error}")
        tell(dim("  orgmem projects lists them. A channel with no entries yet is named by its id."))


def _described(binding: Binding) -> str:
    if binding.off:
        return "no memory"
    server = f"the profile {binding.profile}" if binding.profile else binding.url
    place = server or "this machine's memory"
    return f"{place}, project {binding.project}" if binding.project else f"{place}, with no project"
