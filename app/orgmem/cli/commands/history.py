"""What memory held before, and who changed it."""

import sys
from typing import Annotated

from typer import Option

from orgmem.api.results import MAX_PAGE
from orgmem.cli import records
from orgmem.cli.drawing.changes import draw_audit, draw_history
from orgmem.cli.options import AsJson, Key, Limit, past_days
from orgmem.cli.targets import Where
from orgmem.cli.terminal import UsageError, dim, show, tell
from orgmem.domain.audit import AuditLine
from orgmem.domain.entries import Entry
from orgmem.memory.history import AuditFilter

_SCREENFUL = 50


async def history(key: Key, where: Where, limit: Limit = None, as_json: AsJson = False) -> None:
    """Newest first, for a deleted entry too: the latest 50, or with --json all of them."""
    wanted = _wanted(limit, as_json)
    revisions: list[Entry] = []
    scope, cursor = where.named_scope, None
    async with where.memory() as memory:
        while not revisions or (cursor and len(revisions) < wanted):
            size = min(MAX_PAGE, wanted - len(revisions))
            page = await memory.history(key, scope, limit=size, cursor=cursor)
            revisions += page.entries
            scope, cursor = page.where.scope.kind, page.next_cursor
    if as_json:
        records.show_json([records.of_entry(entry) for entry in revisions])
    else:
        show(*draw_history(page.where, revisions))
    if cursor:
        tell(dim("There are older revisions. A higher --limit shows them."))


async def audit(
    where: Where,
    key: Annotated[str | None, Option("--key", metavar="KEY", help="Only this entry.")] = None,
    person: Annotated[
        str | None, Option(metavar="NAME", help="Only what this person proposed or confirmed.")
    ] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="From the start of this day.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="To the end of this day.")] = None,
    on: Annotated[
        str | None, Option("--on", "--date", metavar="DATE", help="Within this day or period.")
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Newest first: the latest 50 records, or with --json all of them. Days are in UTC.

    $ orgmem audit --key treasury_wallet --since "last month"
    """
    if on and (since or until):
        raise UsageError("Give --on, or else --since and --until.")
    first, last = since or on, until or on
    only = AuditFilter(
        key,
        person,
        past_days(first).start if first else None,
        past_days(last).end if last else None,
    )
    wanted = _wanted(limit, as_json)
    lines: list[AuditLine] = []
    cursor = None
    async with where.as_operator() as (session, scope):
        while True:
            size = min(MAX_PAGE, wanted - len(lines))
            page = await session.history.audit(scope, only, limit=size, cursor=cursor)
            lines += page.lines
            if (cursor := page.cursor) is None or len(lines) == wanted:
                break
    if as_json:
        records.show_json([records.of_audit_line(line) for line in lines])
    else:
        show(*draw_audit(page.where, lines))
    if cursor is not None:
        tell(dim("There are older records. A higher --limit shows them."))


def _wanted(limit: int | None, as_json: bool) -> int:
    return limit or (sys.maxsize if as_json else _SCREENFUL)
