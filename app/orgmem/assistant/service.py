"""The assistant's entry points."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Literal

from orgmem.assistant.replies import Reply
from orgmem.domain.entries import Source

if TYPE_CHECKING:
    from orgmem.intake import Candidate, Document
    from orgmem.memory import Session
    from orgmem.settings import Settings

Progress = Callable[[int, int], Awaitable[None]]  # parts done, and parts in all


class Assistant:
    """One for each process. Expected failures of a turn come back as a `Refusal` part."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def warm_up(self) -> None:
        """Import the model's libraries off the event loop, so that no turn waits for them."""

    async def reply(
        self, session: Session, thread_id: str, text: str, *, sources: Sequence[Source] = ()
    ) -> Reply:
        """Answer one message, given as typed: no mention of the bot, and no Slack escapes."""
        raise NotImplementedError

    async def command(
        self, session: Session, thread_id: str, name: Literal["memory", "remember"], text: str
    ) -> Reply:
        """Run `/memory TEXT` or `/remember TEXT`, never with the model."""
        raise NotImplementedError

    async def draw_facts(
        self, session: Session, document: Document, progress: Progress | None = None
    ) -> Sequence[Candidate]:
        """A document's candidate facts, drawn by the model where there may be one."""
        raise NotImplementedError

    async def check_model(self) -> str:
        """Say what was found on calling the model, or raise an `Error` that says what to mend."""
        raise NotImplementedError

    async def close(self) -> None:
        """Close the connections to the model."""
