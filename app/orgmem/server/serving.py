"""`orgmem serve`: opens the port, runs until told to stop, and lets work in flight finish."""

import asyncio
import gc
import signal
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from ipaddress import ip_address

import uvicorn

from orgmem.domain.errors import Misconfigured
from orgmem.server.app import open_app
from orgmem.server.backend import Backend, open_backend
from orgmem.server.logs import structured_logs
from orgmem.settings import Settings
from orgmem.telemetry import record

LOOPBACK = "127.0.0.1"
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


async def serve(
    settings: Settings,
    host: str = LOOPBACK,
    port: int = 8080,
    announce: Callable[[str], None] = print,
) -> None:
    """`announce` speaks to the operator. It may be given keys, so it is not for a log."""
    with structured_logs(), _stop_signal() as stop:
        async with running(settings, host, port, announce):
            gc.freeze()  # the libraries are loaded for good, so no collection need walk them
            await stop.wait()
            record("stopping")
        record("stopped")


@asynccontextmanager
async def running(
    settings: Settings, host: str, port: int, announce: Callable[[str], None]
) -> AsyncIterator[Running]:
    """Leaving stops taking requests first, and then drains the bot."""
    # The port comes first: a second copy must fail before it takes any of Slack's events.
    with _listen(host, port) as listener:
        async with open_backend(settings, announce) as backend, open_app(backend) as app:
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
            url = _url_of(listener)
            for line in _greeting(settings, backend, url):
                announce(line)
            record("started", url=url)
            try:
                yield Running(url, backend)
            finally:
                server.should_exit = True
                await serving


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
    return f"http://[{host}]:{port}" if ip_address(host).version == 6 else f"http://{host}:{port}"


def _greeting(settings: Settings, backend: Backend, url: str) -> Iterator[str]:
    if backend.bot is None:
        yield (
            "Slack is not set up, so this serves only the API and MCP. At this server, "
            "`orgmem tokens create` makes a token and `orgmem proposals` approves proposals."
        )
    else:
        way = "Socket Mode" if settings.slack_app_token else "POST /slack/events"
        yield f"Slack: {backend.bot.workspace.name}, by {way}."
    yield f"Serving org {settings.org} at {url} (MCP: /mcp, API: /docs, health: /healthz)."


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
