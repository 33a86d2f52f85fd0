"""Many people at once, against a model that takes its time."""

import asyncio
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

from benchmarks.peers import MODEL
from benchmarks.speed.features import ANSWER
from benchmarks.speed.slack import TimedSlack
from benchmarks.speed.stage import FULL, SMALL, Shape, open_stage, serve
from benchmarks.speed.texts import question_about
from benchmarks.speed.timing import Stopwatch, progress
from tests.standins.openai_server import OpenAIServer, say
from tests.standins.slack import MEMBER
from tests.standins.slack.delivery import until

PEOPLE = 200
MODEL_SECONDS = 2


class Setup(NamedTuple):
    shape: Shape
    embeddings: bool = False
    socket_mode: bool = False

    def __repr__(self) -> str:
        way = "Socket Mode" if self.socket_mode else "HTTP"
        return f"{self.shape}, {way}{', embeddings' if self.embeddings else ''}"


@dataclass(frozen=True)
class Crowd:
    setup: Setup
    slowest_ack: float
    last_answer: float
    answered_once: int
    megabytes: float


SETUPS = [
    Setup(SMALL),
    Setup(SMALL, socket_mode=True),
    Setup(FULL),
    Setup(SMALL, embeddings=True),
    Setup(FULL, embeddings=True),
]


async def measure() -> list[Crowd]:
    return [await _rush(setup) for setup in SETUPS]


async def _rush(setup: Setup) -> Crowd:
    progress(f"Timing a crowd at {setup}")
    async with (
        open_stage(setup.shape) as stage,
        TimedSlack() as slack,
        OpenAIServer(default=say(ANSWER)) as model,
    ):
        events = [_newcomer(slack, number, next(stage.keys)) for number in range(PEOPLE)]
        settings = slack.env(socket_mode=setup.socket_mode) | model.env
        settings |= {"ORGMEM_EMBEDDING_MODEL": MODEL} if setup.embeddings else {}
        async with serve(stage, settings) as server:
            slack.events_url = None if setup.socket_mode else f"{server.url}/slack/events"
            # A search loads the embedding model, which a server at work would be holding.
            await slack.ask(Stopwatch(), MEMBER, "Search memory for wallets")
            model.delay, seen = MODEL_SECONDS, len(slack.arrivals)
            started = perf_counter()
            await asyncio.gather(*(slack.deliver(slack.event_payload(event)) for event in events))
            acknowledged = perf_counter()
            await until(lambda: len(slack.arrivals) >= seen + PEOPLE, seconds=60)
            megabytes = server.peak_megabytes()
        # The server has drained and stopped, so any second answer is in by now.
        replies = [slack.posted_in(event["channel"]) for event in events]
        return Crowd(
            setup,
            slowest_ack=acknowledged - started,
            last_answer=slack.arrivals[-1][0] - started,
            answered_once=sum(len(each) == 1 and ANSWER in each[0].text for each in replies),
            megabytes=megabytes,
        )


def _newcomer(slack: TimedSlack, number: int, key: str) -> dict[str, str]:
    user = f"U{number:08}"
    slack.add_user(user, f"Member {number}")
    return slack.message_event(user, slack.open_dm(user), question_about(key))
