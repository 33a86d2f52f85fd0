"""Commands for a repository and its CI."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from orgmem.cli.json_output import Json, show_json
from orgmem.cli.options import USUAL, AsJson, Which
from orgmem.cli.terminal import UsageError, bold, complain, dim, green, show, tell, warn
from orgmem.repository import check as checks
from orgmem.repository import sync as blocks
from orgmem.views.words import entries


async def check(
    *paths: Annotated[Path, Parameter(metavar="PATH")],
    file_format: Annotated[Literal["text", "json", "github"], Parameter(name="--format")] = "text",
    exclude: Annotated[list[str] | None, Parameter(metavar="PATTERN")] = None,
    which: Which = USUAL,
    as_json: AsJson = False,
) -> int:
    """It also finds replaced URLs. It exits 1 if it finds something, or cannot read memory.

    It follows .gitignore, passes over a line that holds orgmem:ignore, and sends no file anywhere.

    $ orgmem check
    $ orgmem check scripts deploy.json --format github

    Args:
        paths: Files or folders; by default, this folder.
        file_format: github prints annotations for GitHub Actions.
        exclude: Leave out what matches, as in a .gitignore. Repeatable.
    """
    if as_json and file_format == "github":
        raise UsageError("Give --json or --format github, not both.")
    async with which.target.memory() as memory:
        book = (await memory.address_book()).book
    report = checks.check(book, paths or [Path()], exclude or ())
    found = report.findings
    if as_json or file_format == "json":
        show_json([_as_json(finding) for finding in found])
    elif file_format == "github":
        show(*(finding.annotation for finding in found))
    else:
        show(*((bold(f"{each.path}:{each.line}:"), f" {each.message}") for each in found))
    warn(*report.warnings)
    for failure in report.failures:
        complain(failure)
    if report.all_clear:
        tell((green("✓ "), report.all_clear))
    return 1 if report.failures else 0


async def sync(file: Path, /, *, check: bool = False, which: Which = USUAL) -> int:
    """It writes the rules and pinned entries into a marked block, and leaves the rest as it is.

    Personal entries and private projects stay out.

    $ orgmem sync AGENTS.md

    Args:
        file: It is made if it does not exist.
        check: Write nothing, and exit 1 if the file is out of date.
    """
    async with which.target.memory() as memory:
        in_project = which.target.project_name is not None
        synced = await blocks.sync(memory, file, in_project=in_project, write=not check)
    warn(*synced.notes)
    if check and not synced.was_current:
        complain(f"{file} is out of date. Run this again without --check, and commit it.")
        return 1
    state = f"{file} is up to date" if synced.was_current else f"Updated {file}"
    show((green("✓ "), f"{state}.", dim(f"  {entries(synced.entries)}")))
    return 0


def _as_json(finding: checks.Finding) -> Json:
    sighting = finding.sighting
    return {
        "path": finding.path,
        "line": finding.line,
        "verdict": sighting.verdict,
        "key": sighting.key,
        "found": sighting.text,
        "current": sighting.current,
    }
