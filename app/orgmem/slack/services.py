"""What every handler works with. It knows no handler, so any of them may import it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from orgmem.assistant.service import Assistant
from orgmem.memory.org import Org
from orgmem.settings import Settings
from orgmem.slack.client import SlackClient, Workspace
from orgmem.slack.directory import SlackDirectory
from orgmem.slack.posting import Poster


class Services:
    """`announce` speaks to the operator. It may be given keys, so it is not for a log."""

    def __init__(
        self,
        settings: Settings,
        client: SlackClient,
        workspace: Workspace,
        announce: Callable[[str], None],
    ) -> None:
        self.client, self.workspace, self.announce = client, workspace, announce
        self.org = Org(settings)
        self.directory = SlackDirectory(client, workspace, self.org)
        self.org.resources.directory = self.directory
        self.assistant = Assistant(settings)
        self.poster = Poster(client)
        self.tasks = Tasks()
        self._is_tied = False

    async def tie_to_workspace(self) -> None:
        """Nothing is read for Slack until the org is known to be this workspace's."""
        if not self._is_tied:
            shared = await self.org.tie_to_workspace(self.workspace.id)
            self._is_tied = True
            if shared is not None:
                keys = f" Its members can now read: {', '.join(shared)}." if shared else ""
                self.announce(f"This org now belongs to {self.workspace.name} on Slack.{keys}")


class Tasks:
    """Work that goes on after Slack has had its acknowledgement."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[object]] = set()

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def idle(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    async def drain(self, seconds: float) -> None:
        """Lets work finish for so long, then cancels what is left."""
        try:
            async with asyncio.timeout(seconds):
                await self.idle()
        except TimeoutError:
            for task in self._running:
                task.cancel()
            await self.idle()
