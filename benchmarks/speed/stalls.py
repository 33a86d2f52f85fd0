"""How long 10 KB of hostile text keeps a real server's event loop from its other work."""

import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable
from statistics import median
from time import monotonic
from typing import NamedTuple

import httpx2

from benchmarks.hostile import HOSTILE, repeated
from benchmarks.speed import ticking
from benchmarks.speed.doors import agent_token
from benchmarks.speed.slack import TimedSlack
from benchmarks.speed.stage import FULL, open_stage, serve
from benchmarks.speed.timing import Stopwatch, progress
from tests.standins.slack import MEMBER

_TRIES = 3  # the middle one counts, because the machine has stalls of its own


class Stall(NamedTuple):
    seconds: float
    piece: str


async def measure() -> dict[str, Stall]:
    """The worst for each way in."""
    progress("Timing stalls")
    windows = defaultdict[tuple[str, str], list[tuple[float, float]]](list)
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
            for piece in HOSTILE:
                for way, send in ways.items():
                    for attempt in range(_TRIES):  # each differs, so that no cache helps
                        started = monotonic()
                        await send(f"{attempt} {repeated(piece, FULL.size - 2)}")
                        windows[way, piece].append((started, monotonic()))
        lines = (stage.folder / "serve.log").read_text().splitlines()
    ticks = [tuple(map(float, line.split()[-2:])) for line in lines if ticking.LATE in line]

    def longest(start: float, end: float) -> float:
        return max((late for due, late in ticks if start <= due + late and due <= end), default=0)

    stalls = {name: median(longest(*each) for each in own) for name, own in windows.items()}
    return {way: max(Stall(stalls[way, piece], piece) for piece in HOSTILE) for way in ways}


def _ways(
    slack: TimedSlack, http: httpx2.AsyncClient, key: str
) -> dict[str, Callable[[str], Awaitable[object]]]:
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
