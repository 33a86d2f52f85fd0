"""The tests' stand-in for Slack, with a clock on it."""

import asyncio
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from benchmarks.speed.timing import Stopwatch
from tests.standins.slack import FakeSlack, Message, dm_of

Wanted = Callable[[Message], object]

_PATIENCE_SECONDS = 60
_LULL_SECONDS = 0.005  # for what the bot does after a reply, so that turns do not overlap


class TimedSlack(FakeSlack):
    def __init__(self) -> None:
        super().__init__()
        self.arrivals: list[tuple[float, Message]] = []
        self._news = asyncio.Event()

    async def ask(
        self,
        watch: Stopwatch,
        user: str,
        text: str,
        files: Sequence[object] = (),
        wanted: Wanted | None = None,
    ) -> Message:
        """A DM, timed until the first reply in its thread, or the first that is `wanted`."""
        event = self.message_event(user, dm_of(user), text, files=files)
        wanted = wanted or (lambda reply: reply.thread_ts == event["ts"])
        return await self._exchange(watch, self.event_payload(event), wanted)

    async def confirm(self, watch: Stopwatch, user: str, card: Message) -> None:
        """A click, timed until its card turns into a receipt."""
        await self._exchange(watch, self.click_payload(user, card, "confirm"), lambda m: m is card)

    async def arrival(self, wanted: Wanted, after: int) -> tuple[float, Message]:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while not (found := [each for each in self.arrivals[after:] if wanted(each[1])]):
                    self._news.clear()
                    await self._news.wait()
        except TimeoutError:
            said = [message.text for _, message in self.arrivals[after:]]
            raise TimeoutError(f"The awaited reply never came. The bot said: {said}") from None
        return found[0]

    async def _exchange(self, watch: Stopwatch, payload: dict[str, Any], wanted: Wanted) -> Message:
        await asyncio.sleep(_LULL_SECONDS)
        seen, sent = len(self.arrivals), perf_counter()
        await self.deliver(payload)
        arrived, reply = await self.arrival(wanted, seen)
        watch.seconds += arrived - sent
        return reply

    def _write(self, message: Message, *text: str, **content: Any) -> Message:
        arrived = perf_counter()  # checking the message is Slack's own time
        self.arrivals.append((arrived, super()._write(message, *text, **content)))
        self._news.set()
        return message


def is_card(message: Message) -> bool:
    return "confirm" in message.action_ids
