"""Makes one process answer a message, however often and to however many Slack sends it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from orgmem.domain.errors import Error, OutOfMemory
from orgmem.slack.interaction import Interaction

LEASE_SECONDS = 10
_ANSWERED_SECONDS = 3_600  # Slack's last retry comes after about six minutes
_POLL_SECONDS = 0.1
_ANSWERING, _ANSWERED = "answering", "answered"


async def once(interaction: Interaction, answer: Callable[[Interaction], Awaitable[None]]) -> None:
    """A second copy waits for the first, and takes over if that one's process dies."""
    scratch, finished = interaction.bot.org.scratch, asyncio.Event()
    # By message, not by event id: one message can come as several events.
    name = f"message:{interaction.event['channel']}:{interaction.event['ts']}"

    async def note(state: str, seconds: int) -> None:
        with suppress(Error):  # at worst, a second copy is answered too
            await scratch.put(name, state, seconds)

    async def hold() -> None:
        try:
            while not await _is_set_within(finished, LEASE_SECONDS / 3):
                await note(_ANSWERING, LEASE_SECONDS)
        finally:
            await note(_ANSWERED, _ANSWERED_SECONDS)

    with suppress(OutOfMemory):  # questions can still be answered, and nothing can be saved twice
        while not await scratch.claim(name, LEASE_SECONDS):
            if await scratch.get(name) == _ANSWERED:
                return
            await asyncio.sleep(_POLL_SECONDS)
    interaction.bot.tasks.start(hold())
    try:
        await answer(interaction)
    finally:
        finished.set()


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
