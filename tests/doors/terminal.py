"""Runs a command line in this process, which spares it the start of an interpreter."""

import asyncio
import io
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from orgmem import cli


async def orgmem(*arguments, stdin=""):
    """All that it printed. In a thread, since a command runs an event loop of its own."""
    printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
    typed = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    with redirect_stdout(printed), redirect_stderr(printed), patch("sys.stdin", typed):
        await asyncio.to_thread(cli.run, arguments)
    return printed.buffer.getvalue().decode()
