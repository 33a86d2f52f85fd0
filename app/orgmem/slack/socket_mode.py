"""A Socket Mode connection that always comes back."""

import asyncio
from contextlib import suppress

from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from orgmem.slack.client import SILENT, UNREACHABLE, SlackClient, SlackFailed
from orgmem.slack.failures import attempt
from orgmem.telemetry import record

_CONNECT_SECONDS = 15
_WATCH_SECONDS = 0.5
_LONGEST_PAUSE = 30


class SocketMode:
    """The SDK reconnects by itself, but can retry an expired address for ever. So whenever the
    connection is found down, this starts again with a new client and a new address.
    """

    def __init__(self, app: AsyncApp, client: SlackClient, app_token: str) -> None:
        self._app, self._client, self._app_token = app, client, app_token
        self._handler: AsyncSocketModeHandler | None = None

    async def __aenter__(self) -> None:
        with suppress(SlackFailed):  # an outage, unlike a refused token, is the watcher's to mend
            await self._connect()
        self._watcher = asyncio.create_task(self._keep_connected())

    async def __aexit__(self, *_: object) -> None:
        self._watcher.cancel()
        await self._close()

    async def is_connected(self) -> bool:
        return self._handler is not None and await self._handler.client.is_connected()

    async def _connect(self) -> None:
        await self._close()
        url = await self._client.socket_url(self._app_token)
        self._handler = AsyncSocketModeHandler(self._app, self._app_token, SILENT, self._client)
        self._handler.client.wss_uri = url
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await self._handler.connect_async()  # type: ignore[no-untyped-call]
        except TimeoutError:
            await self._close()
            raise SlackFailed("Socket Mode", UNREACHABLE) from None
        record("slack_socket_connected")

    async def _keep_connected(self) -> None:
        pause = _WATCH_SECONDS
        while True:
            await asyncio.sleep(pause)
            if await self.is_connected() or await attempt(self._connect()):
                pause = _WATCH_SECONDS
            else:
                record("slack_socket_down")
                pause = min(2 * pause, _LONGEST_PAUSE)

    async def _close(self) -> None:
        handler, self._handler = self._handler, None
        if handler:
            await handler.close_async()  # type: ignore[no-untyped-call]
