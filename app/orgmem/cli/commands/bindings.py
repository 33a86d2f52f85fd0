"""Bindings: which memory a repository uses."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from orgmem import guard
from orgmem.api.profiles import Binding, bindings_in, repository_here
from orgmem.cli import records
from orgmem.cli.options import AsJson
from orgmem.cli.targets import Target
from orgmem.cli.terminal import UsageError, dim, green, show, tell, yellow
from orgmem.domain.errors import Error, NotStored
from orgmem.domain.keys import to_key
from orgmem.domain.scopes import ScopeKind
from orgmem.settings import Settings


async def bind(
    target: Target,
    none: Annotated[bool, Option("--none", help="Use no memory at all here.")] = False,
) -> None:
    """It covers subfolders and git worktrees, holds no token, and is kept outside the repository.

    Flags beat the binding, which beats a sole profile.

    $ orgmem bind --project treasury
    $ orgmem bind --local
    """
    if none and target != Target(target.settings):
        raise UsageError("--none goes with no other choice.")
    chosen = Binding(off=True) if none else _binding_to(target)
    folder = repository_here()
    with bindings_in(target.settings.home).editing() as table:
        table[str(folder)] = chosen
    show((green("✓ "), f"{folder} now uses {_described(chosen)}."))
    if chosen.profile and chosen.project:
        await _warn_if_unreadable(Target(target.settings, chosen.project, chosen.profile))


def binding(settings: Settings, as_json: AsJson = False) -> None:
    target = Target(settings)
    folder, in_use = target.bound or (None, Binding(profile=target.sole_profile_name))
    if as_json:
        records.show_json({"folder": folder and str(folder), **in_use.model_dump()})
    elif folder:
        show(f"{folder} is bound to {_described(in_use)}.")
    else:
        show(f"This folder is not bound, so it uses {_described(in_use)}.")


def unbind(settings: Settings) -> None:
    bound = Target(settings).bound
    if bound is None:
        raise NotStored("This folder is not bound.")
    with bindings_in(settings.home).editing() as table:
        table.pop(str(bound[0]), None)
    show((green("✓ "), f"{bound[0]} is no longer bound."))


def _binding_to(target: Target) -> Binding:
    """With no flag it keeps the bound profile, or else takes the sole one."""
    is_off = target.bound and target.bound[1].off
    if is_off and not target.local and target.profile is None:
        sole = target.sole_profile_name
        target = replace(target, profile=sole, local=sole is None)
    if target.project is not None:
        guard.check(target.project, "")
        to_key(target.project)
    return Binding(profile=target.server and target.profile_name, project=target.project)


async def _warn_if_unreadable(target: Target) -> None:
    try:
        async with target.memory() as memory:
            await memory.list(ScopeKind.PROJECT, limit=1)
    except Error as error:
        tell(yellow(f"! That project cannot be read just now. {error}"))
        tell(dim("  orgmem projects lists them. A channel with no entries yet is named by its id."))


def _described(binding: Binding) -> str:
    if binding.off:
        return "no memory"
    place = f"the profile {binding.profile}" if binding.profile else "this machine's memory"
    return f"{place}, project {binding.project}" if binding.project else f"{place}, with no project"
