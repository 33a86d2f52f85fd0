"""How long 10 KB of hostile text keeps a real server's event loop from its other work."""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable
from heapq import nlargest
from statistics import median
from typing import NamedTuple, TextIO

import httpx2

from benchmarks.hostile import HOSTILE, repeated
from benchmarks.speed import ticking
from benchmarks.speed.doors import agent_token
from benchmarks.speed.slack import TimedSlack
from benchmarks.speed.stage import FULL, open_stage, serve
from benchmarks.speed.timing import Stopwatch, progress
from tests.standins.slack import MEMBER

Send = Callable[[str], Awaitable[object]]

_TRIED_AGAIN = 8
_AFTERMATH_SECONDS = 0.03


class Stall(NamedTuple):
    seconds: float
    piece: str


async def measure() -> dict[str, Stall]:
    """The worst for each way in."""
    progress("Timing stalls")
    async with (
        open_stage(FULL) as stage,
        TimedSlack() as slack,
        serve(stage, slack.env(socket_mode=False), (sys.executable, ticking.__file__)) as server,
    ):
        slack.events_url = f"{server.url}/slack/events"
        headers = {"Authorization": f"Bearer {await agent_token(stage, slack)}"}
        async with httpx2.AsyncClient(
            base_url=f"{server.url}/v1", headers=headers, trust_env=False
        ) as http:
            ways = _ways(slack, http, next(stage.keys))
            with (stage.folder / "serve.log").open() as log:
                return {way: await _worst(send, log) for way, send in ways.items()}


async def _worst(send: Send, log: TextIO) -> Stall:
    """The machine has stalls of its own, so the worst few are tried again for a median."""

    async def stall(piece: str, attempt: int) -> float:
        log.read()
        await send(f"{attempt} {repeated(piece, FULL.size - 2)}")  # each differs: no cache helps
        await asyncio.sleep(_AFTERMATH_SECONDS)
        return max(map(float, re.findall(r"late by (\S+)", log.read())), default=0)

    first = [Stall(await stall(piece, 0), piece) for piece in HOSTILE]
    return max(
        [
            Stall(median([await stall(piece, attempt) for attempt in (1, 2, 3)]), piece)
            for _, piece in nlargest(_TRIED_AGAIN, first)
        ]
    )


def _ways(slack: TimedSlack, http: httpx2.AsyncClient, key: str) -> dict[str, Send]:
    async def post(path: str, **body: object) -> None:
        response = await http.post(path, json=body)
        assert response.status_code in (200, 201, 202, 400, 422), response.text

    return {
        "A Slack message": lambda text: slack.ask(Stopwatch(), MEMBER, text),
        "A change in Slack": lambda text: slack.ask(Stopwatch(), MEMBER, f"Set {key} to {text}"),
        "A proposal over HTTP": lambda text: post(
            "/proposals", changes=[{"key": key, "value": text}]
        ),
        "A search over HTTP": lambda text: post("/recall", query=text),
    }
