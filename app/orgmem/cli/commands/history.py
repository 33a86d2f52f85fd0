"""What memory held before, who changed it, and what needs another look."""

import sys
from dataclasses import asdict, replace
from typing import Annotated, Literal

from cyclopts import Parameter

from orgmem.api.results import MAX_PAGE
from orgmem.cli.drawing import draw_panel
from orgmem.cli.json_output import Json, of_audit_line, of_entry, show_json
from orgmem.cli.options import HERE, AsJson, Date, Key, Limit, Name, Where, days
from orgmem.cli.terminal import UsageError, dim, show, show_exactly, tell
from orgmem.domain.entries import Entry
from orgmem.domain.scopes import ORG
from orgmem.memory.history import AuditFilter
from orgmem.recall.review import Review
from orgmem.views.history import audit_panel, describe, history_panel
from orgmem.views.words import named

_SCREENFUL = 50


async def history(
    key: Key, /, *, limit: Limit = None, where: Where = HERE, as_json: AsJson = False
) -> None:
    """Newest first, for a deleted entry too: the latest 50, or with --json all of them."""
    wanted = limit or (sys.maxsize if as_json else _SCREENFUL)
    revisions: list[Entry] = []
    scope, cursor, link_keys = where.named_scope, None, dict[str, str]()
    async with where.target.memory() as memory:
        # One more than is wanted, to compare the oldest with.
        while not revisions or (cursor and len(revisions) <= wanted):
            size = min(MAX_PAGE, wanted + 1 - len(revisions))
            page = await memory.history(key, scope, limit=size, cursor=cursor)
            revisions += page.entries
            link_keys |= page.link_keys
            scope, cursor = page.where.scope.kind, page.next_cursor
    if as_json:
        show_json([of_entry(entry) for entry in revisions[:wanted]])
    else:
        panel = history_panel(page.where, revisions, link_keys)
        show(*draw_panel(replace(panel, items=panel.items[:wanted])))
    if len(revisions) > wanted:
        tell(dim("There are older revisions. A higher --limit shows them."))


async def audit(
    *,
    key: str | None = None,
    person: Name = None,
    since: Date = None,
    until: Date = None,
    on: Annotated[Date, Parameter(alias="--date")] = None,
    file_format: Annotated[Literal["text", "json", "csv"], Parameter(name="--format")] = "text",
    limit: Limit = None,
    where: Where = HERE,
    as_json: AsJson = False,
) -> None:
    """Newest first, with the value before and after: the latest 50, or as JSON or CSV all of them.

    $ orgmem audit --key treasury_wallet --since "last month"
    $ orgmem audit --on q1 --format csv > audit.csv

    Args:
        key: Only this entry, by its key or a former one.
        person: Only what this person proposed or confirmed.
        since: From the start of this day.
        until: To the end of this day.
        on: Within this day or period, such as q1.
        file_format: How to print it.
    """
    if on and (since or until):
        raise UsageError("Give --on, or else --since and --until.")
    if as_json and file_format == "csv":
        raise UsageError("Give --json or --format csv, not both.")
    first, last = since or on, until or on
    only = AuditFilter(
        key,
        person,
        days(first).start if first else None,
        days(last).end if last else None,
    )
    file_format = "json" if as_json else file_format
    wanted = limit or (_SCREENFUL if file_format == "text" else sys.maxsize)
    async with where.session() as (session, scope):
        page = await session.history.audit(scope, only, limit=min(MAX_PAGE, wanted))
        lines = list(page.lines)
        while page.cursor is not None and len(lines) < wanted:
            size = min(MAX_PAGE, wanted - len(lines))
            page = await session.history.audit(scope, only, limit=size, cursor=page.cursor)
            lines += page.lines
        others = await session.projects.visible() if scope == ORG and not where.org else []
    if file_format == "json":
        show_json([of_audit_line(line) for line in lines])
    elif file_format == "csv":
        from orgmem.intake import export_audit  # slow to import

        show_exactly(export_audit(lines, describe))
    else:
        show(*draw_panel(audit_panel(replace(page, lines=tuple(lines)))))
    if others:
        names = named([each.name for each in others])
        tell(dim(f"This is org memory's log. With --project, see that of {names}."))
    if page.cursor is not None:
        tell(dim("There are older records. A higher --limit shows them."))


async def review(
    *, assess: bool = False, limits: bool = False, where: Where = HERE, as_json: AsJson = False
) -> None:
    """It changes nothing.

    Args:
        assess: Also ask the model for contradictions, vague or risky rules, and what looks old.
        limits: Also say what a review does not check.
    """
    from orgmem.views.review import assessment_panels, review_panels  # history has no use for it

    async with where.session() as (session, scope):
        opinion = None
        if assess:
            from orgmem.assistant import assessment  # slow to import

            opinion = await assessment.assess(session, [await session.read.view(scope)])
        if as_json:
            assessed = {"assessment": opinion.model_dump(mode="json")} if opinion else {}
            show_json(_as_json(await session.read.review(scope)) | assessed)
            return
        heading, *findings = await review_panels(session, scope, with_limits=limits)
    show(*draw_panel(heading))
    for panel in (*findings, *(assessment_panels(opinion) if opinion else ())):
        show("", *draw_panel(panel))
    if findings:
        show("", dim("orgmem still-true KEY confirms an entry, and orgmem delete KEY removes it."))


def _as_json(found: Review) -> Json:
    findings = [{"kind": f.kind, "keys": f.keys, "message": f.message} for f in found.findings]
    return asdict(replace(found, findings=())) | {"findings": findings}
