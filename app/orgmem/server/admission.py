"""What every request passes before any of it is parsed: the token, the rates, the size, the log."""

import asyncio
import re
import time
from collections import Counter

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from orgmem.api.local import LocalMemory
from orgmem.api.results import API
from orgmem.domain.errors import Forbidden, InvalidInput, RateLimited, Unauthorized
from orgmem.domain.people import Door
from orgmem.memory.console import CONSOLE
from orgmem.server.backend import MCP, RESOURCE_METADATA, SLACK, Backend
from orgmem.server.failures import WINDOW_SECONDS, BodyTooLarge, response_for
from orgmem.telemetry import record

FAILED_SIGN_INS_PER_MINUTE = 20
OAUTH_STEPS_PER_MINUTE = 60
_OAUTH_STEPS = ("/register", "/authorize", "/token", "/revoke")
_PROBES = ("/healthz", "/metrics")
_CALLER_LEFT = 499
MAX_BODY_BYTES = 2 << 20  # a full scope of the largest values, with room for JSON's escapes
MAX_BODY_ITEMS = 20_000  # each one that is wrong costs a validation error, of a kilobyte or so
_BODY_SECONDS = 30
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class Admission:
    """Gives a request under `/v1` or `/mcp` its agent's memory, as `request.state.memory`."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._backend = app, backend
        settings = backend.org.settings
        self._requests = RateLimit(settings.requests_per_minute, "requests")
        self._failures = RateLimit(FAILED_SIGN_INS_PER_MINUTE, "requests with no valid token")
        self._oauth_steps = RateLimit(OAUTH_STEPS_PER_MINUTE, "sign-in requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started, status = Request(scope, receive), time.monotonic(), _CALLER_LEFT
        door = _door_at(scope["path"])

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).setdefault("cache-control", "no-store")
            await send(message)

        try:
            if door:
                request.state.memory = await self._admit(request, door)
                receive = replayed(await _read_json(request), receive)
            elif scope["path"] in _OAUTH_STEPS:
                self._oauth_steps.count(f"{scope['path']} {_address_of(request)}")
                receive = replayed(await _read_json(request), receive)
            await self._app(scope, receive, send_noting_status)
        except ClientDisconnect:
            pass
        except Exception as error:  # noqa: BLE001
            response = response_for(error, door or Door.HTTP)
            if response.status_code == 401 and door is Door.MCP and self._backend.offers_oauth:
                described_at = self._backend.address_for(request) + RESOURCE_METADATA
                response.headers["WWW-Authenticate"] = f'Bearer resource_metadata="{described_at}"'
            if status == _CALLER_LEFT:
                await response(scope, receive, send_noting_status)
        _log(request, status, time.monotonic() - started)

    async def _admit(self, request: Request, door: Door) -> LocalMemory:
        if door is Door.MCP and not self._is_own(request.headers.get("origin")):
            raise Forbidden("MCP is not served to web pages of other sites.")
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() != "bearer" or not secret.strip():
                raise Unauthorized("Send the header `Authorization: Bearer <token>`.")
            memory = await self._backend.memory_for(secret.strip(), door)
        except Unauthorized:
            # Only failures are turned away, or one stale token would lock a whole office out.
            self._failures.count(_address_of(request))
            raise
        self._requests.count(memory.session.actor.id)
        return memory

    def _is_own(self, origin: str | None) -> bool:
        """A page that DNS has pointed here still has another site's name as its origin."""
        return origin is None or origin in self._backend.origins


def _address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _door_at(path: str) -> Door | None:
    if path.rstrip("/") == MCP:
        return Door.MCP
    return Door.HTTP if path.startswith(f"{API}/") else None


def replayed(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def next_message() -> Message:
        return unread.pop() if unread else await receive()

    return next_message


def _log(request: Request, status: int, seconds: float) -> None:
    """Names the route and not the path, which can hold a key."""
    path = request.scope["path"]
    area = next(filter(path.startswith, (MCP, API, CONSOLE, SLACK, *_OAUTH_STEPS)), "other")
    route = getattr(request.scope.get("route"), "path", area)
    if route in _PROBES and status == 200:
        return
    memory: LocalMemory | None = getattr(request.state, "memory", None)
    token = memory and memory.session.token
    who = {"token_id": token.id} if token else {}
    record("request", route=route, status=status, seconds=seconds, **who)


class RateLimit:
    """Counts in this process, so that it costs no write and holds while Redis is down."""

    def __init__(self, per_minute: int, of_what: str) -> None:
        self._per_minute, self._of_what = per_minute, of_what
        self._counts: Counter[str] = Counter()
        self._ends = 0.0

    def count(self, caller: str) -> None:
        if (now := time.monotonic()) >= self._ends:
            self._counts.clear()
            self._ends = now + WINDOW_SECONDS
        self._counts[caller] += 1
        if self._counts[caller] > self._per_minute:
            raise RateLimited(
                f"The limit is {self._per_minute:,} {self._of_what} a minute. Wait a minute."
            )


async def read_body(request: Request, max_bytes: int = MAX_BODY_BYTES) -> bytes:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body), max_bytes)
    except TimeoutError:
        raise InvalidInput(f"The body did not arrive within {_BODY_SECONDS} seconds.") from None
    return bytes(body)


async def _read_json(request: Request) -> bytes:
    body = await read_body(request)
    if len(body) > MAX_BODY_ITEMS and _JSON_STRING.sub(b"", body).count(b",") > MAX_BODY_ITEMS:
        raise BodyTooLarge(f"A request's body holds at most {MAX_BODY_ITEMS:,} items. Send less.")
    return body


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise BodyTooLarge(f"A request's body is at most {max_bytes:,} bytes. Send less.")
