"""The commands that keep running."""

import signal
from typing import Annotated

from typer import Option

from orgmem.cli.targets import Target
from orgmem.cli.terminal import show
from orgmem.settings import Settings


async def serve(
    settings: Settings,
    host: Annotated[str, Option(metavar="ADDRESS", help="What to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, metavar="N", help="0 picks a free one.")] = 8080,
) -> None:
    """Slack is served by Socket Mode or at POST /slack/events, and health at GET /healthz."""
    from orgmem.server.serving import serve  # each of these two would only slow the other's start

    await serve(settings, host=host, port=port, announce=lambda text: show(*text.split("\n")))


async def mcp(target: Target) -> None:
    """The agent reads and proposes, and never approves.

    With no profile it reads this machine's org and the bound project, and its proposals wait in
    orgmem proposals.
    """
    from orgmem.server.mcp_server import serve_stdio

    # The SDK reads in a thread that nothing can interrupt, and there is nothing to tidy up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    project = target.project_name
    if server := target.server:
        async with server.connect(project) as remote:
            await serve_stdio(remote, may_choose_project=not (project or target.bound))
    else:
        from orgmem.api.local import LocalMemory
        from orgmem.memory.org import Org

        async with Org(target.settings) as org:
            await serve_stdio(LocalMemory(org.local_agent(), target.settings.org, project))
