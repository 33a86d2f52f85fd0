"""`orgmem serve`: opens the port, runs until told to stop, and lets work in flight finish."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from ipaddress import ip_address
from urllib.parse import quote

import httpx2
import uvicorn
from starlette.types import ASGIApp
from yarl import URL

from orgmem.domain.errors import Misconfigured
from orgmem.domain.people import Door
from orgmem.memory.citations import keep_checking
from orgmem.memory.console import CONSOLE, SignInLink, listening_address
from orgmem.memory.org import Org
from orgmem.server.backend import ORG_HEADER, Backend, open_backend
from orgmem.server.logs import structured_logs
from orgmem.settings import Settings
from orgmem.telemetry import record

LOOPBACK = "127.0.0.1"
PORT = 8080
_ALLOCATIONS_BETWEEN_COLLECTIONS = 5_000
_THREAD_SLICE_SECONDS = 0.001
_REQUEST_GRACE_SECONDS = 5
_KEEP_ALIVE_SECONDS = 125  # longer than a proxy keeps an idle connection, so it never meets a reset


@dataclass(frozen=True, slots=True)
class Running:
    url: str
    backend: Backend


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # Uvicorn would raise SIGTERM again when it is done, and so kill the turns in flight.
        yield


async def serve(settings: Settings, host: str, port: int, announce: Callable[[str], None]) -> None:
    """`announce` speaks to the operator. It may be given keys, so it is not for a log."""
    with structured_logs(), _stop_signal() as stop:
        async with running(settings, host, port, announce):
            _keep_pauses_short()
            await stop.wait()
            record("stopping")
        record("stopped")


def _keep_pauses_short() -> None:
    gc.freeze()  # the libraries are loaded for good, so no collection need walk them
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_THREAD_SLICE_SECONDS)  # the loop waits this long after each system call


async def open_console(
    settings: Settings,
    show_link: Callable[[SignInLink], None],
    announce: Callable[[str], None] = print,
    port: int | None = None,
) -> None:
    """Gives the operator a link. If no server answers, it is one until told to stop."""
    async with Org(settings) as org:
        if port is None and (address := await _address_that_answers(org)):
            show_link(await org.operator(Door.CONSOLE).console.sign_in_link(address))
            return
    with structured_logs(logging.WARNING), _stop_signal() as stop:
        port = _usual_port_if_free() if port is None else port
        async with running(settings, LOOPBACK, port, lambda _: None) as server:
            operator = server.backend.org.operator(Door.CONSOLE)
            _keep_pauses_short()
            show_link(await operator.console.sign_in_link(server.url))
            announce(f"Serving the console at {server.url}{CONSOLE}. Press Ctrl-C to stop.")
            await stop.wait()


async def _address_that_answers(org: Org) -> str | None:
    """A server that was killed leaves its address behind, where another org's may now listen."""
    local, public = await listening_address(org.resources), org.settings.public_url
    for url in filter(None, (local, public)):
        with suppress(httpx2.HTTPError):
            async with httpx2.AsyncClient(timeout=5, trust_env=url == public) as http:
                answer = await http.get(f"{url.rstrip('/')}/healthz")
            if answer.headers.get(ORG_HEADER) == quote(org.settings.org):
                return (public or url).rstrip("/")
    return None


def _usual_port_if_free() -> int:
    with suppress(Misconfigured), _listen(LOOPBACK, PORT):
        return PORT
    return 0


@asynccontextmanager
async def running(
    settings: Settings, host: str, port: int, announce: Callable[[str], None]
) -> AsyncIterator[Running]:
    """Leaving stops taking requests first, and then drains the bot."""
    # The port comes first: a second copy must fail before it takes any of Slack's events.
    with _listen(host, port) as listener:
        url = _url_of(listener)
        async with open_backend(settings, url, announce) as backend, await _app_for(backend) as app:
            config = uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,  # it would hold keys, which are in paths
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_REQUEST_GRACE_SECONDS,
            )
            server = _Uvicorn(config)
            serving = asyncio.create_task(server.serve([listener]))
            chores = (backend.keep_address_known(), keep_checking(backend.org.resources))
            background = list(map(asyncio.create_task, chores))
            for line in _greeting(settings, backend, url):
                announce(line)
            record("started", url=url)
            try:
                yield Running(url, backend)
            finally:
                server.should_exit = True
                for task in background:
                    task.cancel()
                await backend.withdraw_address()
                await serving


async def _app_for(backend: Backend) -> AbstractAsyncContextManager[ASGIApp]:
    """FastAPI and the MCP SDK take a second to load, which Slack need not wait for."""
    await asyncio.to_thread(import_module, "orgmem.server.app")
    from orgmem.server.app import open_app

    return open_app(backend)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2_048)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise Misconfigured(
            f"Cannot listen on {host}, port {port}: {cause.partition(' (')[0].rstrip('.')}. "
            "Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if ip_address(host).is_unspecified:  # every interface, of which a link can name only one
        host = "::1" if ":" in host else LOOPBACK
    return str(URL.build(scheme="http", host=host, port=port))


def _greeting(settings: Settings, backend: Backend, url: str) -> Iterator[str]:
    if backend.bot is None:
        yield (
            "Slack is not set up, so this serves only the API and MCP, and the console. At this "
            "server, `orgmem console` signs you in, and `orgmem tokens create` makes a token."
        )
    else:
        way = "Socket Mode" if settings.slack_app_token else "POST /slack/events"
        yield f"Slack: {backend.bot.services.workspace.name}, by {way}."
    paths = "console: /console, MCP: /mcp, API: /docs, health: /healthz"
    yield f"Serving org {settings.org} at {url} ({paths})."


@contextmanager
def _stop_signal() -> Iterator[asyncio.Event]:
    """Set by the first SIGTERM or Ctrl-C. A second one ends the process at once."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
