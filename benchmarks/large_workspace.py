"""The bot in a large workspace, under Slack's rate tiers: `python -m benchmarks.large_workspace`.

A real `orgmem serve` runs against the tests' stand-in for Slack, where a page of people takes a
second and every other call 50 ms. Every tenth mention is in a channel that holds everyone.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from time import perf_counter

from benchmarks.speed.slack import TimedSlack
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.settings import Settings
from tests.doors.processes import orgmem_serve
from tests.standins.slack import ADMIN, GENERAL, GUEST, MEMBER, Message
from tests.standins.slack.delivery import until

EVERYONE, QUESTION = "C0EVERYONE", "/memory get main_chain"
_APPROVALS = 20
_chance = random.Random(0)


def populate(slack: TimedSlack, people: int, projects: int) -> list[str]:
    """A quarter of the projects are private, and a tenth have a guest. Returns their channels."""
    staff = [f"U{number}" for number in range(people)]
    for number, user in enumerate(staff):
        slack.add_user(user, f"Person {number}", is_admin=number % 1_000 == 999)
    slack.add_channel(EVERYONE, "everyone", staff)
    channels = [f"C{number}P" for number in range(projects)]
    for number, channel in enumerate(channels):
        members = _chance.sample(staff, _chance.choice((4, 8, 15, 60)))
        members += [GUEST] * (number % 10 == 0) + [MEMBER] * (number % 25 == 0)
        slack.add_channel(channel, f"project-{number}", members, is_private=number % 4 == 0)
    slack.has_rate_limits = True
    slack.latency, slack.delays["users.list"] = 0.05, 1
    return channels


async def fill(settings: Settings, channels: list[str]) -> None:
    async with Org(settings) as org:
        operator = org.operator(Door.CLI)
        await operator.write.apply([Save("main_chain", "Base")], ORG)
        await operator.admin.set_policy(Policy.REVIEW)
        for channel in channels:
            await operator.write.apply([Save("lead", "Someone")], Scope.project(channel))


async def report(slack: TimedSlack, title: str, act: Awaitable[object]) -> None:
    """Reading the roster goes on in the background, and is not counted."""
    before, began = len(slack.calls), perf_counter()
    await act
    seconds = perf_counter() - began
    await asyncio.sleep(1)
    calls = Counter(method for method, _ in slack.calls[before:] if method != "users.list")
    print(f"{title}: {seconds:.2f} s, {calls.total()} calls {dict(calls)}")


async def wait_for_approval(slack: TimedSlack) -> None:
    for number in range(_APPROVALS):
        user = f"U{number}"
        slack.open_dm(user)
        await slack.click(
            user, await slack.say(user, f"/memory set fee_{number} {number}"), "confirm"
        )
    while perf_counter() - slack.arrivals[-1][0] < 5:  # noqa: ASYNC110 - the admins are being told
        await asyncio.sleep(1)


async def keep_mentioning(slack: TimedSlack, channels: list[str], count: int) -> None:
    sent: dict[tuple[str, str], float] = {}
    seen, began = len(slack.arrivals), perf_counter()
    askers = {c: sorted(u for u in slack.members[c] if u[1] != "0") for c in (EVERYONE, *channels)}
    waiting: dict[tuple[str, str | None], list[str]] = {}
    deliveries = []
    for number in range(count):
        await asyncio.sleep(began + number - perf_counter())
        channel = EVERYONE if number % 10 == 9 else _chance.choice(channels)
        event = slack.message_event(_chance.choice(askers[channel]), channel, QUESTION)
        sent[channel, event["ts"]] = perf_counter()
        waiting.setdefault((channel, event["user"]), []).append(event["ts"])
        deliveries.append(asyncio.create_task(slack.deliver(slack.event_payload(event))))
    late = sum(
        isinstance(each, TimeoutError)
        for each in await asyncio.gather(*deliveries, return_exceptions=True)
    )

    def answers() -> list[tuple[float, Message]]:
        return [each for each in slack.arrivals[seen:] if each[1].channel in askers]

    with suppress(TimeoutError):
        await until(lambda: len(answers()) >= count, 90)
    waits, private, overheard = [], 0, 0
    for at, answer in answers():
        if answer.only_for:  # outside its thread, so it answers its reader's earliest question
            ts = next(
                ts
                for ts in waiting[answer.channel, answer.only_for]
                if (answer.channel, ts) in sent
            )
        else:
            ts = answer.thread_ts
        waits.append(at - sent.pop((answer.channel, ts)))
        private += bool(answer.only_for) and GUEST not in slack.members[answer.channel]
        overheard += slack.can_see(GUEST, answer)
    right = sum("Base" in answer.text for _, answer in answers())
    print(
        f"{count} mentions: {len(sent)} lost, {right} right, {overheard} read by a guest, "
        f"{private} private with no guest there. Median {statistics.median(waits):.2f} s, "
        f"95th percentile {statistics.quantiles(waits, n=20)[-1]:.2f} s, "
        f"longest {max(waits):.2f} s."
    )
    print(f"Acknowledged late: {late}. Over a rate limit: {dict(Counter(slack.rate_limited))}")


async def measure(people: int, projects: int, mentions: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder))
        try:
            async with TimedSlack() as slack:
                channels = populate(slack, people, projects)
                await fill(settings, channels)
                environment = slack.env() | {"ORGMEM_HOME": folder, "ORGMEM_EMBEDDING_MODEL": "off"}
                began = perf_counter()
                async with orgmem_serve(Path(folder, "serve.log"), environment):
                    print(f"Start: {perf_counter() - began:.2f} s")
                    for title in ("First mention", "Warm mention"):
                        await report(slack, title, slack.mention(MEMBER, GENERAL, QUESTION))
                    await wait_for_approval(slack)
                    for title, user in (("a member", MEMBER), ("an admin", ADMIN)):
                        await report(slack, f"App Home of {title}", slack.open_home(user))
                    if mentions:
                        await keep_mentioning(slack, channels, mentions)
        finally:
            await stop_embedded_server(settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--projects", type=int, default=500)
    parser.add_argument("--mentions", type=int, default=600, help="one a second")
    asyncio.run(measure(**vars(parser.parse_args())))
