"""Running orgmem on this machine: its servers, its health and its data.

Each command imports what it needs itself, since the others' imports would slow its start.
"""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from orgmem.cli.json_output import show_json
from orgmem.cli.options import THIS_MACHINE, USUAL, Machine, Which, number
from orgmem.cli.terminal import UsageError, dim, done, is_attended, show, tell, warn

Port = number(0, 65_535)
Backup = Annotated[Path, Parameter(help="The backup's file.")]


async def serve(
    *,
    host: Annotated[str, Parameter(metavar="ADDRESS")] = "127.0.0.1",
    port: Annotated[int, Port] = 8080,
    machine: Machine = THIS_MACHINE,
) -> None:
    """Slack is served by Socket Mode or at POST /slack/events, and health at GET /healthz.

    Args:
        host: What to listen on.
        port: 0 picks a free one.
    """
    from orgmem.server.process import serve

    await serve(machine.settings, host, port, lambda text: show(*text.split("\n")))


async def mcp(*, which: Which = USUAL) -> None:
    """The agent reads and proposes, and never approves.

    With no server it reads this machine's org and the bound project, and its proposals wait in
    orgmem proposals.
    """
    from orgmem.server.mcp_server import serve_stdio

    # The SDK reads in a thread that nothing can interrupt, and there is nothing to tidy up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    target = which.target
    async with target.agent() as memory:
        is_free = bool(target.server) and not (target.project_name or target.bound)
        await serve_stdio(memory, may_choose_project=is_free)


async def console(
    *, port: Annotated[int | None, Port] = None, no_browser: bool = False, which: Which = USUAL
) -> None:
    """It prints a link that works once. If no server is running, it is one until Ctrl-C.

    Args:
        port: Start a server on this port; 0 picks a free one.
        no_browser: Only print the link.
    """
    import webbrowser

    from orgmem.memory.console import SignInLink
    from orgmem.server.process import open_console

    def show_link(link: SignInLink) -> None:
        show(link.url)
        tell(dim(link.advice))
        if is_attended() and sys.stdout.isatty() and not no_browser and _has_a_desktop():
            webbrowser.open(link.url)

    which.target.check_is_local()
    await open_console(which.settings, show_link, lambda text: tell(*text.split("\n")), port)


def manifest(*, url: str | None = None, machine: Machine = THIS_MACHINE) -> None:
    """Paste it into "Create New App", "From a manifest", on Slack's site for apps.

    Args:
        url: Where Slack reaches the bot, if not by Socket Mode.
    """
    from orgmem.slack.setup import manifest

    if url is not None and not url.startswith("https://"):
        raise UsageError("Slack needs a --url that starts with https://.")
    show_json(manifest(url))


async def save_backup(file: Backup, /, *, machine: Machine = THIS_MACHINE) -> None:
    """It holds history and the audit log, but no tokens. Only you can read the new file."""
    from orgmem.memory.backup import save_backup
    from orgmem.memory.org import Org

    async with Org(machine.settings) as org:
        saved = await save_backup(org, file)
    show(done(f"Saved to {file}: {saved.summary}"))
    warn(*filter(None, [saved.warning]))


async def load_backup(file: Backup, /, *, machine: Machine = THIS_MACHINE) -> None:
    """It loads whole or not at all, and word for word: the guard is not asked."""
    from orgmem.memory.backup import load_backup
    from orgmem.memory.org import Org

    async with Org(machine.settings) as org:
        show(done(f"Loaded {file}: {await load_backup(org, file)}"))
    tell(dim("  A backup holds no tokens: agents and CI need new ones. Restart orgmem serve too."))


async def stop(*, machine: Machine = THIS_MACHINE) -> None:
    """Nothing is lost, and the next command starts it again."""
    from orgmem.memory.org import stop_embedded_server

    stopped = await stop_embedded_server(machine.settings)
    show("Stopped the embedded server." if stopped else "The embedded server is not running.")
    if machine.settings.redis_url:
        tell(dim("The Redis at ORGMEM_REDIS_URL is left alone."))


def _has_a_desktop() -> bool:
    """Elsewhere `webbrowser` would start a text browser, which takes over the terminal."""
    return sys.platform != "linux" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
