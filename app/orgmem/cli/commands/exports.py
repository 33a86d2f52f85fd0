"""Takes entries out, to standard output or to a file that only its owner can read."""

import os
from itertools import count
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from orgmem.api.profiles import owner_only
from orgmem.cli.commands.read import report_damage
from orgmem.cli.options import HERE, AsJson, Date, File, Name, Where, days
from orgmem.cli.terminal import UsageError, done, show_exactly, tell, warn
from orgmem.domain.errors import InvalidInput
from orgmem.intake import ExportFormat, export_entries
from orgmem.views.words import entries

_BY_SUFFIX = {".csv": ExportFormat.CSV, ".md": ExportFormat.MARKDOWN}
_NOT_WRITTEN = (".xlsx", ".xls", ".tsv", ".jsonl", ".pdf", ".docx")


async def export(
    *,
    file_format: Annotated[ExportFormat | None, Parameter(name="--format")] = None,
    at: Date = None,
    chain: Name = None,
    output: File = None,
    force: bool = False,
    where: Where = HERE,
    as_json: AsJson = False,
) -> int:
    """Values import back unchanged from JSON and CSV. For everything else, see orgmem backup.

    $ orgmem export --at q1 --output memory.csv
    $ orgmem export --format safe --chain base

    Args:
        file_format: JSON, unless this or the file's name says otherwise. safe is a Safe's address
            book.
        at: As it stood at the end of that day or period.
        chain: For a Safe: the chain of addresses whose key does not end in one.
        output: Write a file that only you can read.
        force: Replace that file if it exists.
    """
    suffix = output.suffix.lower() if output and not as_json else ""
    if suffix in _NOT_WRITTEN and not file_format:
        raise UsageError("An export is .json, .md, or .csv, which any spreadsheet opens.")
    if chain and file_format is not ExportFormat.SAFE:
        raise UsageError("--chain goes with --format safe.")
    moment = None if at is None else days(at).end
    async with where.target.memory() as memory:
        whole = await memory.export(where.named_scope, at=moment)
    file_format = file_format or _BY_SUFFIX.get(suffix, ExportFormat.JSON)
    exported = export_entries([whole], file_format, chain=chain)
    if output and output != Path("-"):
        _write_file(output, exported.text, overwrite=force)
        what = "the addresses" if file_format is ExportFormat.SAFE else entries(len(whole.entries))
        tell(done(f"Exported {what} of {whole.where.name} to {output}"))
    else:
        show_exactly(exported.text)
    warn(*exported.notes)
    return report_damage(whole.unreadable)


def write_here(wanted: Path, text: str) -> Path:
    """Into the current folder, under a name that is free."""
    names = (f"{wanted.stem}{f'-{n}' if n > 1 else ''}{wanted.suffix}" for n in count(1))
    path = next(Path(name).absolute() for name in names if not os.path.lexists(name))
    _write_file(path, text)
    return path


def _write_file(path: Path, text: str, *, overwrite: bool = False) -> None:
    try:
        with open(path, "wb" if overwrite else "xb", opener=owner_only) as file:
            if path.is_file():  # one that is replaced keeps its mode; a device's is not ours
                path.chmod(0o600)
            file.write(text.encode())
    except FileExistsError:
        raise InvalidInput(f"{path} exists. Choose another name, or add --force.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from None
