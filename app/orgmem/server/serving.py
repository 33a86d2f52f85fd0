"""Moved to `process`."""

from orgmem.server.process import open_console, serve

__all__ = ["open_console", "serve"]
