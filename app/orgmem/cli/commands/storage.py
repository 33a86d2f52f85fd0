"""Backups and the embedded server. These always mean this machine's Redis, never a profile."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from orgmem.cli.terminal import dim, green, show, tell
from orgmem.memory.backup import load_backup, save_backup
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.settings import Settings

File = Annotated[Path, Argument(metavar="FILE", help="The backup's file.")]


async def save(file: File, settings: Settings) -> None:
    """History and audit are in it, tokens are not. The file is new, and only you can read it."""
    async with Org(settings) as org:
        show((green("✓ "), f"Saved to {file}: {await save_backup(org, file)}"))


async def load(file: File, settings: Settings) -> None:
    """It loads whole or not at all, and word for word: the guard is not asked."""
    async with Org(settings) as org:
        show((green("✓ "), f"Loaded {file}: {await load_backup(org, file)}"))


async def stop(settings: Settings) -> None:
    """Nothing is lost, and the next command starts it again."""
    stopped = await stop_embedded_server(settings)
    show("Stopped the embedded server." if stopped else "The embedded server is not running.")
    if settings.redis_url:
        tell(dim("The Redis at ORGMEM_REDIS_URL is left alone."))
