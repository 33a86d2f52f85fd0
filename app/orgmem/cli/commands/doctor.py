"""Checks that all the parts work, and repairs damaged data."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial

from orgmem import guard
from orgmem.api.profiles import Profile, profiles_in
from orgmem.api.target import Target
from orgmem.assistant.service import Assistant
from orgmem.cli import json_output
from orgmem.cli.keyboard import check_can_confirm, require_yes
from orgmem.cli.options import THIS_MACHINE, AsJson, Machine, Yes
from orgmem.cli.terminal import bold, complain, dim, green, red, show
from orgmem.domain.damage import Damaged
from orgmem.domain.errors import Error
from orgmem.evidence.doctor import CHECKS as EVIDENCE_CHECKS
from orgmem.memory import repair as repairs
from orgmem.memory.org import Org
from orgmem.memory.repair import Repair, check_integrity, check_space
from orgmem.settings import Settings
from orgmem.slack.setup import CHECKS as SLACK_CHECKS

Check = Callable[[Settings], Awaitable[str]]


async def doctor(*, machine: Machine = THIS_MACHINE, as_json: AsJson = False) -> int:
    """It tries Redis, the data, the disk, the guard, the model, search, trackers and Slack."""
    settings = machine.settings
    checks = _checks(settings)
    width = max(map(len, checks))
    results = []
    for title, check in checks.items():
        try:
            ok, found = True, await check(settings)
        except Error as error:
            ok, found = False, str(error)
        results.append({"check": title, "ok": ok, "message": found})
        if not as_json:
            mark = dim("○ ") if check is _no_slack else green("✓ ") if ok else red("✗ ")
            show((mark, bold(title.ljust(width)), f"  {found}"))
    if as_json:
        json_output.show_json(results)
    return 0 if all(result["ok"] for result in results) else 1


async def repair(
    *, yes: Yes = False, machine: Machine = THIS_MACHINE, as_json: AsJson = False
) -> None:
    """It copies the files aside, restores what it can, says what was lost, and audits that."""
    async with Org(machine.settings) as org:
        done = await repairs.repair(org) if yes or await _is_repair_wanted(org) else Repair()
    if as_json:
        json_output.show_json(asdict(done) | {"copy": done.copy and str(done.copy)})
    else:
        show(*done.lines)


async def _is_repair_wanted(org: Org) -> bool:
    try:
        await check_integrity(org)
    except Damaged as damage:
        complain(str(damage))
        check_can_confirm(yes=False)
        await require_yes("Repair it now?")
        return True
    return False


def _checks(settings: Settings) -> dict[str, Check]:
    profiles = profiles_in(settings.home).read()
    return {
        "Redis": partial(_of_org, _redis),
        "Data": partial(_of_org, check_integrity),
        "Disk": partial(_of_org, check_space),
        "Guard": _guard,
        "Model": _model,
        "Search": partial(_of_org, _search),
        **EVIDENCE_CHECKS,
        **(SLACK_CHECKS if settings.uses_slack else {"Slack": _no_slack}),
        **{f"Profile {name}": partial(_server, profile) for name, profile in profiles.items()},
        **({"ORGMEM_URL": _named_server} if settings.url else {}),
    }


async def _of_org(check: Callable[[Org], Awaitable[str]], settings: Settings) -> str:
    async with Org(settings) as org:
        return await check(org)


async def _redis(org: Org) -> str:
    health = await org.health()
    usage = f"{health.org_entries:,} of {health.max_entries:,}"
    return f"{health.server}. The org {org.settings.org} holds {usage} entries."


async def _guard(_: Settings) -> str:
    await asyncio.to_thread(guard.check, "doctor", "An ordinary note about release 0123456789ab.")
    return "It loads and runs."


async def _model(settings: Settings) -> str:
    assistant = Assistant(settings)
    try:
        return await assistant.check_model()
    finally:
        await assistant.close()


async def _search(org: Org) -> str:
    return await org.resources.search.check()


async def _no_slack(_: Settings) -> str:
    return "Not set up, so not checked. orgmem manifest is the first step."


async def _server(profile: Profile, _: Settings) -> str:
    async with profile.connect() as memory:
        return f"{profile.url} knows you as {(await memory.whoami()).actor}."


async def _named_server(settings: Settings) -> str:
    server = Target(settings).server
    assert server, "ORGMEM_URL names one, or else that raises"
    return await _server(server, settings)
