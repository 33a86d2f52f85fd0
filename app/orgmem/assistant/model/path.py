"""The one way to the model. Its libraries load on first use, and never on the event loop."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from orgmem.assistant.intents import Intent
from orgmem.assistant.model import conversation, documents
from orgmem.assistant.model.documents import Progress
from orgmem.assistant.model.messages import Message, Prompt, phrase, tool
from orgmem.assistant.replies import Reply
from orgmem.assistant.turn import Turn
from orgmem.domain.errors import Misconfigured
from orgmem.intake import Document, Shortlist, find_candidates
from orgmem.memory.session import Session
from orgmem.prompting import prompt
from orgmem.settings import Settings

if TYPE_CHECKING:
    from orgmem.assistant.model.client import Model
    from orgmem.assistant.model.team_tools import Toolbox

__all__ = ["ModelPath", "Progress"]


class ModelPath:
    """One for each process."""

    def __init__(self, settings: Settings) -> None:
        self.is_set_up = bool(settings.model)
        self._settings = settings
        self._model: Model | None = None
        self._toolbox: Toolbox | None = None
        self._loading = asyncio.Lock()

    async def serves(self, session: Session) -> bool:
        """Whether there is a model, and this place allows calls to it."""
        return self.is_set_up and (await session.read.allowed()).model

    async def converse(self, turn: Turn, guess: Intent) -> Reply:
        """The whole, checked reply. `guess` is how the message was read without the model."""
        model, toolbox = await self.connected(), await self._team_tools()
        return await conversation.converse(turn, model, toolbox, guess)

    async def draw_facts(
        self, session: Session, document: Document, progress: Progress | None = None
    ) -> Shortlist:
        """A document's candidate facts, drawn by the model where there may be one.

        `progress` is told how many parts are done, and how many there are.
        """
        if not await self.serves(session):
            return await find_candidates(document)
        return await documents.draw_facts(session, document, await self.connected(), progress)

    async def check(self) -> str:
        """Say what was found on calling the model, or raise an `Error` that says what to fix."""
        settings = self._settings
        if not self.is_set_up:
            return "No model is set, and everyday requests need none. ORGMEM_MODEL names one."
        found = f"{settings.model} answers through the {settings.model_api} API."
        if not await _completes_a_tool_turn(await self.connected(), settings.context_chars):
            found = (
                f"⚠ {found[:-1]}, but did not call a tool when told to, so it may offer no cards."
            )
        if not (toolbox := await self._team_tools()):
            return found
        labels = [each.label for each in await toolbox.tools()]
        if toolbox.missing:
            raise Misconfigured(
                f"{found} But these tools of ORGMEM_TOOLS_FILE cannot be used: "
                f"{', '.join(toolbox.missing)}. Check that their server runs and has them."
            )
        return f"{found} It may call {', '.join(labels) or 'no tools'}."

    async def warm_up(self) -> None:
        """Load the libraries and reach the tool servers, so that no turn waits for them."""
        if self.is_set_up:
            await self.connected()
            if toolbox := await self._team_tools():
                await toolbox.tools()

    async def close(self) -> None:
        if self._toolbox:
            await self._toolbox.close()
        if self._model:
            await self._model.close()

    async def connected(self) -> Model:
        async with self._loading:
            self._model = self._model or await asyncio.to_thread(_load_model, self._settings)
        return self._model

    async def _team_tools(self) -> Toolbox | None:
        async with self._loading:
            if (path := self._settings.tools_file) and not self._toolbox:
                self._toolbox = await asyncio.to_thread(_load_toolbox, path)
        return self._toolbox


async def _completes_a_tool_turn(model: Model, context_chars: int) -> bool:
    """Many faults show only in a second step, or in a prompt as long as a full memory's."""
    line = phrase("filler") + "\n"
    instructions = prompt("check", filler=line * (context_chars // len(line)))
    asked = Prompt(instructions, (tool("recall"),), (Message("user", phrase("check")),))
    first = await model.complete(asked)
    if first.calls:
        await model.complete(asked.after(first, [phrase("checked")] * len(first.calls)))
    return bool(first.calls)


def _load_model(settings: Settings) -> Model:
    from orgmem.assistant.model.client import Model

    return Model(settings)


def _load_toolbox(path: Path) -> Toolbox:
    from orgmem.assistant.model.team_tools import Toolbox

    return Toolbox(path)
