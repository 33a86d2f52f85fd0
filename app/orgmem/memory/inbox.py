"""Messages that Slack has been told have arrived, kept until one process has answered them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from orgmem import guard
from orgmem.domain.errors import Error, GuardRefusal
from orgmem.domain.records import Record
from orgmem.memory.org import Org
from orgmem.memory.resources import compute

LEASE_SECONDS = 10
_ANSWERED_SECONDS = 86_400  # Slack sends a mention again each time that it is edited
_ANSWERING, _ANSWERED = "answering", "answered"
_LEADING_WORDS = 8
_MAX_RECOVERIES = 3  # a message that kills its process must not go on killing the others


class Queued(Record):
    user_id: str
    channel_id: str
    ts: str
    thread_ts: str | None = None
    text: str = ""
    file_ids: tuple[str, ...] = ()
    app_id: str | None = None  # if an app posted it in the person's name
    is_shared_outside: bool = False
    is_whole: bool = True  # if not, only Slack has all of it

    @property
    def name(self) -> str:
        # By message, not by event id: one message can come as several events.
        return f"message:{self.channel_id}:{self.ts}"


class Inbox:
    def __init__(self, org: Org) -> None:
        self._scratch = org.scratch
        self._rows = org.resources.store.table("inbox", Queued, quotes=True, backed_up=False)

    async def add(self, message: Queued) -> bool:
        """True if answering it falls to the caller, and not to whoever got another copy."""
        text = await kept_of(message.text)
        if text != message.text:
            message = message.model_copy(update={"text": text, "is_whole": False})
        # Even a second copy is kept: the first one's process may have died before it kept it.
        is_ours, _ = await asyncio.gather(
            self._scratch.claim(message.name, LEASE_SECONDS), self._rows.put(message.name, message)
        )
        return is_ours

    async def abandoned(self) -> AsyncIterator[Queued]:
        """Those whose process has died, oldest first. Each now falls to the caller."""
        for message in sorted((await self._rows.all()).values(), key=lambda each: each.ts):
            state = await self._scratch.get(message.name)
            if state == _ANSWERED:
                await self._rows.drop(message.name)
            elif state is None and await self._scratch.claim(message.name, LEASE_SECONDS):
                tries = await self._scratch.count(f"{message.name}:tries", _ANSWERED_SECONDS)
                if tries > _MAX_RECOVERIES:
                    await self._finish(message)
                else:
                    yield message

    @asynccontextmanager
    async def answering(self, message: Queued) -> AsyncIterator[None]:
        """Keeps other processes off it meanwhile. However the answer ends, it counts as given."""
        has_ended = asyncio.Event()
        holding = asyncio.create_task(self._hold(message, has_ended))
        try:
            yield
        finally:
            has_ended.set()
            await holding

    async def _hold(self, message: Queued, has_ended: asyncio.Event) -> None:
        while not has_ended.is_set():
            try:
                await asyncio.wait_for(has_ended.wait(), LEASE_SECONDS / 3)
            except TimeoutError:
                with suppress(Error):  # at worst, another process answers too
                    await self._scratch.put(message.name, _ANSWERING, LEASE_SECONDS)
        await self._finish(message)

    async def _finish(self, message: Queued) -> None:
        await asyncio.gather(
            self._scratch.put(message.name, _ANSWERED, _ANSWERED_SECONDS),
            self._rows.drop(message.name),
            return_exceptions=True,
        )


async def kept_of(text: str) -> str:
    """With secrets blanked out. The guard refuses more than that, and then nothing is kept."""
    return await compute(lambda: _guarded(text), _LEADING_WORDS * len(text), guard.INLINE_CHARS)


def _guarded(text: str) -> str:
    try:
        kept = guard.redact(text).text
    except GuardRefusal:
        return ""
    # Nobody has read it yet, so any of its first words may be a key, and the rest its value.
    rest, key = kept.replace(guard.BLANK, ""), ["", ""]
    for _ in range(_LEADING_WORDS):
        if guard.reasons(" ".join(key[-2:]), rest):
            return ""
        if len(words := rest.split(maxsplit=1)) < 2:
            break
        key, rest = [*key, words[0]], words[1]
    return kept
