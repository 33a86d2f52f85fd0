"""How Slack reaches an app: over Socket Mode, or as signed HTTP."""

import asyncio
import json
import time
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from tests.standins.slack.api import APP_TOKEN, BOT_TOKEN, WebApi

SIGNING_SECRET = "test-signing-secret"


async def until(condition, seconds=20):
    """Polls until `condition()` gives something, and returns that."""
    async with asyncio.timeout(seconds):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.003)
    return result


def signed(body):
    timestamp = str(int(time.time()))
    signature = SignatureVerifier(SIGNING_SECRET).generate_signature(timestamp=timestamp, body=body)
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": signature}


class Server(WebApi):
    def __init__(self, scopes):
        super().__init__(scopes)
        self.events_url = None  # set it, and payloads go there instead of down a socket
        self.sockets = []
        self._acks = {}
        self._turn = 0

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", "/api/{method}", self.serve_method)
        app.router.add_post("/respond/{id}", self.serve_response_url)
        app.router.add_post("/upload/{id}", self.serve_upload)
        app.router.add_get("/files/{id}/{name}", self.serve_download)
        app.router.add_get("/socket", self._serve_socket)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        return self

    async def __aexit__(self, failure, *_):
        await self._http.close()
        await self._runner.cleanup()
        assert failure or not self.violations, self.violations

    def env(self, *, socket_mode=True):
        """The settings that point a bot here."""
        way_in = (
            {"SLACK_APP_TOKEN": APP_TOKEN}
            if socket_mode
            else {"SLACK_SIGNING_SECRET": SIGNING_SECRET}
        )
        return {"SLACK_API_URL": f"{self.url}/api/", "SLACK_BOT_TOKEN": BOT_TOKEN, **way_in}

    async def drop_sockets(self):
        for socket in list(self.sockets):
            await socket.close()

    async def deliver(self, payload):
        """Sends one payload, and returns the body of its acknowledgement."""
        send = self._post if self.events_url else self._push
        if not self.events_url:
            await until(lambda: self.sockets)
        async with asyncio.timeout(3):
            return await send(self.terse(payload))

    async def _post(self, payload):
        if payload.get("type") == "event_callback":
            body, content_type = json.dumps(payload), "application/json"
        else:
            form = payload if "command" in payload else {"payload": json.dumps(payload)}
            body, content_type = urlencode(form), "application/x-www-form-urlencoded"
        headers = {"Content-Type": content_type, **signed(body)}
        async with self._http.post(self.events_url, data=body, headers=headers) as response:
            assert response.status == 200, f"acknowledged with {response.status}"
            return json.loads(await response.text() or "{}")

    async def _push(self, payload):
        kinds = {"event_callback": "events_api", None: "slash_commands"}
        envelope = {
            "envelope_id": self.next_id("envelope"),
            "type": kinds.get(payload.get("type"), "interactive"),
            "payload": payload,
            "retry_attempt": 0,
        }
        ack = self._acks[envelope["envelope_id"]] = asyncio.get_running_loop().create_future()
        self._turn += 1  # any open connection may be given a payload
        await self.sockets[self._turn % len(self.sockets)].send_json(envelope)
        return await ack

    async def _serve_socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        try:
            async for frame in socket:
                ack = frame.json()
                if not (awaited := self._acks.pop(ack["envelope_id"])).done():  # or else it is late
                    awaited.set_result(ack.get("payload") or {})
        finally:
            self.sockets.remove(socket)
        return socket
