"""The model and the tool servers, loaded on first use and never on the event loop."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from orgmem.memory.session import Session
from orgmem.settings import Settings

if TYPE_CHECKING:
    from orgmem.assistant.model.client import Model
    from orgmem.assistant.toolbox import Toolbox


class Connections:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._model: Model | None = None
        self._toolbox: Toolbox | None = None
        self._loading = asyncio.Lock()

    async def has_model_for(self, session: Session) -> bool:
        return bool(self.settings.model) and (await session.read.allowed()).model

    async def model(self) -> Model:
        async with self._loading:
            self._model = self._model or await asyncio.to_thread(self._load_model)
        return self._model

    async def toolbox(self) -> Toolbox | None:
        async with self._loading:
            if self.settings.tools_file and not self._toolbox:
                self._toolbox = await asyncio.to_thread(_load_toolbox, self.settings.tools_file)
        return self._toolbox

    async def close(self) -> None:
        if self._toolbox:
            await self._toolbox.close()
        if self._model:
            await self._model.close()

    def _load_model(self) -> Model:
        from orgmem.assistant.model.client import Model

        return Model(self.settings)


def _load_toolbox(path: Path) -> Toolbox:
    from orgmem.assistant.toolbox import Toolbox

    return Toolbox(path)
