"""Takes entries out."""

from pathlib import Path
from typing import Annotated

from typer import Option

from orgmem import intake
from orgmem.cli.drawing.layout import counted
from orgmem.cli.exports import write_file
from orgmem.cli.options import AsJson
from orgmem.cli.records import report_left_out
from orgmem.cli.targets import Where
from orgmem.cli.terminal import UsageError, green, show_exactly, tell
from orgmem.intake import ExportFormat

_BY_SUFFIX = {each.suffix: each for each in ExportFormat}
_NOT_WRITTEN = (".xlsx", ".xls", ".tsv", ".jsonl", ".pdf", ".docx")


async def export(
    where: Where,
    file_format: Annotated[
        ExportFormat | None,
        Option(
            "--format",
            metavar="|".join(ExportFormat),
            case_sensitive=False,
            help="JSON, unless this or the file's name says otherwise.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="Write a file that only you can read."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
    as_json: AsJson = False,
) -> int:
    """JSON and CSV import back unchanged. For history as well, see orgmem backup.

    $ orgmem export --output memory.csv
    """
    suffix = output.suffix.lower() if output and not as_json else ""
    if suffix in _NOT_WRITTEN and not file_format:
        raise UsageError("An export is .json, .md, or .csv, which any spreadsheet opens.")
    async with where.as_operator() as (session, scope):
        [view] = await session.read.for_export([scope])
    text = intake.export([view], file_format or _BY_SUFFIX.get(suffix, ExportFormat.JSON))
    if output and output != Path("-"):
        write_file(output, text, overwrite=force)
        entries = counted(len(view.entries), "entry", "entries")
        tell((green("✓ "), f"Exported {entries} of {view.where.name} to {output}"))
    else:
        show_exactly(text)
    return report_left_out(view.snapshot.unreadable)
