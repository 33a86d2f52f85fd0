"""How Slack's payloads arrive: signed HTTP, for any web framework to mount, or Socket Mode."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from slack_bolt import BoltResponse
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier

from orgmem.slack.client import SILENT, UNREACHABLE, SlackClient, SlackFailed
from orgmem.slack.failures import attempt
from orgmem.telemetry import record

_CONNECT_SECONDS = 15
_WATCH_SECONDS = 0.5
_LONGEST_PAUSE = 30


class Endpoint:
    def __init__(self, app: AsyncApp, signing_secret: str) -> None:
        self._app = app
        self._verifier = SignatureVerifier(signing_secret)

    async def handle(self, headers: Mapping[str, str], body: bytes) -> BoltResponse:
        # Bolt would parse the body first, and so fail on a stranger's malformed one.
        if not self._is_signed(body, headers):
            return BoltResponse(status=401, body="The request is not signed by Slack.")
        try:
            request = AsyncBoltRequest(body=body.decode(), headers=dict(headers))
        except ValueError:
            return BoltResponse(status=400, body="The request is malformed.")
        return await self._app.async_dispatch(request)

    def _is_signed(self, body: bytes, headers: Mapping[str, str]) -> bool:
        try:
            return self._verifier.is_valid_request(body, dict(headers))
        except (ValueError, TypeError, OverflowError):  # a garbled timestamp, signature or body
            return False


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
