"""Writes exports to files that only their owner can read."""

import asyncio
import os
from itertools import count
from pathlib import Path

from orgmem.api.profiles import owner_only
from orgmem.domain.errors import InvalidInput
from orgmem.domain.scopes import Scope
from orgmem.intake import ExportFormat, export
from orgmem.memory.session import Session


async def export_here(session: Session, scope: Scope, format_name: str) -> Path:
    """Into the current folder, under a name that is free."""
    file_format = ExportFormat(format_name)
    text = export(await session.read.for_export([scope]), file_format)
    return await asyncio.to_thread(_write_new, f"orgmem-{scope.kind}", file_format.suffix, text)


def _write_new(stem: str, suffix: str, text: str) -> Path:
    names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
    path = next(Path(name).absolute() for name in names if not os.path.lexists(name))
    write_file(path, text)
    return path


def write_file(path: Path, text: str, *, overwrite: bool = False) -> None:
    try:
        with open(path, "wb" if overwrite else "xb", opener=owner_only) as file:
            if path.is_file():  # one that is replaced keeps its mode; a device's is not ours
                path.chmod(0o600)
            file.write(text.encode())
    except FileExistsError:
        raise InvalidInput(f"{path} exists. Choose another name, or add --force.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from None
