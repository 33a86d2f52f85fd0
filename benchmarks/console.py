"""How long each page of the console takes: `python -m benchmarks.console`.

A real server and Redis, signed in as the operator. It prints the first request and the median of
the next 10, in milliseconds of this process's CPU time (not Redis's) and on the clock.
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks.speed.texts import Texts
from orgmem.domain.entries import MAX_VALUE_BYTES
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import stop_embedded_server
from orgmem.memory.session import Session
from orgmem.server.process import LOOPBACK, running
from orgmem.settings import Settings

SHAPES = ((50, MAX_VALUE_BYTES - 20, 12), (5_000, 200, 10))  # entries, bytes, revisions of each
PAGES = (
    *("", "?q=budget", "?type=text", "/entries/fact_7", "/entries/fact_7/compare?from=1"),
    *(
        "/entries/fact_7/edit",
        "/pending",
        "/audit",
        "/audit?period=today",
        "/audit?person=nobody",
        "/review",
    ),
    *("/audit/as-of?day=today", "/agents", "/settings"),
)


async def furnish(operator: Session, count: int, size: int, revisions: int) -> None:
    texts = Texts(size)
    values = [texts.value() for _ in range(count)]
    for revision in range(revisions):
        saves = [Save(f"fact_{n}", f"{value} Take {revision}.") for n, value in enumerate(values)]
        for start in range(0, count, 500):
            await operator.write.apply(saves[start : start + 500], ORG)
    for number in range(5):
        await operator.write.propose([Save(f"fact_{number}", values[number])], ORG)


async def timed(http: aiohttp.ClientSession, path: str) -> tuple[float, float]:
    cpu, clock = time.process_time(), time.perf_counter()
    async with http.get(f"/console{path}", raise_for_status=True) as response:
        await response.read()
    return 1_000 * (time.process_time() - cpu), 1_000 * (time.perf_counter() - clock)


async def measure(home: Path, count: int, size: int, revisions: int) -> None:
    settings = Settings(home=home, redis_url=None, max_entries=count)
    try:
        async with (
            running(settings, LOOPBACK, 0, lambda _: None) as server,
            aiohttp.ClientSession(server.url, cookie_jar=aiohttp.CookieJar(unsafe=True)) as http,
        ):
            operator = server.backend.org.operator(Door.CLI)
            await furnish(operator, count, size, revisions)
            code = (await operator.console.sign_in_link(server.url)).url.partition("=")[2]
            await http.post("/console/sign-in", data={"code": code})
            print(f"\n{count:,} × {size:,} B, {revisions} revisions each: first, CPU, clock")
            for path in PAGES:
                (first, _), *later = [await timed(http, path) for _ in range(11)]
                cpu, clock = map(statistics.median, zip(*later, strict=True))
                print(f"/console{path:<34}{first:8.1f}{cpu:8.1f}{clock:8.1f}")
    finally:
        await stop_embedded_server(settings)


if __name__ == "__main__":
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(Path(folder), *shape))
