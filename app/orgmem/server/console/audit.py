"""Looking back and keeping watch: the audit log, memory as of a date, and the review."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from starlette.responses import Response

from orgmem.assistant.assessment import assess
from orgmem.domain.dates import Span
from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput
from orgmem.memory.history import AuditFilter
from orgmem.server.console.visit import Visit
from orgmem.views.entries import entry_row
from orgmem.views.exports import audit_file
from orgmem.views.history import audit_panel, doors_of
from orgmem.views.panels import Panel
from orgmem.views.review import assessment_panels, finding_panel, leavers_tokens, review_heading

_ROWS = 15
_HELD = 100
_FINDINGS = 20
_BARS = 45  # at most
_USUAL_DAYS = 90


async def log(visit: Visit) -> Response:
    cursor, only = visit.number("cursor") or None, _only(visit)
    page = await visit.session.history.audit(visit.scope, only, limit=_ROWS, cursor=cursor)
    span = visit.days("period") or Span(visit.today - timedelta(_USUAL_DAYS - 1), visit.today)
    edges = _edges(span)
    is_narrowed = only.key or only.person  # the chart counts everything, and would mislead
    counts = [] if is_narrowed else await visit.session.history.activity(visit.scope, edges)
    panel = audit_panel(page)
    items = (
        replace(item, details=(*item.details, doors_of(line.record)))
        for item, line in zip(panel.items, page.lines, strict=True)
    )
    return await visit.page(
        "audit",
        panel=replace(panel, items=tuple(items)),
        cursor=page.cursor,
        span=span,
        bars=list(zip(edges, counts, strict=False)),
    )


async def filters_alone(visit: Visit) -> Response:
    return await visit.page("audit", panel=Panel(), bars=[], cursor=None)


async def log_as_csv(visit: Visit) -> Response:
    return visit.download(await audit_file(visit.session, visit.scope, _only(visit)))


async def as_of(visit: Visit) -> Response:
    day = visit.days("day")
    if day and day.first > visit.today:
        raise InvalidInput("That day has not come yet.")
    held: list[Entry] = []
    start, has_more = visit.number("cursor"), True
    while day and has_more and not held:  # all of a page may have been deleted by then
        held, has_more = await visit.session.history.page_at(day.end, visit.scope, start, _HELD)
        start += _HELD
    rows = [
        (visit.url(f"/revisions/{entry.id}/{entry.revision}"), entry_row(entry, day.last))
        for entry in held
        if day
    ]
    return await visit.page("as_of", day=day and day.last, rows=rows, cursor=has_more and start)


async def review(visit: Visit, assessed: Sequence[Panel] = ()) -> Response:
    session, scope = visit.session, visit.scope
    found = await session.read.review(scope)
    paged = visit.part_of(found.findings, _FINDINGS)
    permissions = await session.admin.permissions(scope)
    return await visit.page(
        "review",
        heading=review_heading(found),
        limits=found.not_checked,
        paged=paged,
        panels=[finding_panel(each, visit.today, permissions) for each in paged.items],
        above=[*assessed, *await leavers_tokens(session, scope)],
    )


async def assess_scope(visit: Visit) -> Response:
    view = await visit.session.read.view(visit.scope)
    return await review(visit, assessment_panels(await assess(visit.session, [view])))


def _only(visit: Visit) -> AuditFilter:
    span = visit.days("period")
    key, person = (visit.text(name).strip() or None for name in ("key", "person"))
    return AuditFilter(key, person, span.start, span.end) if span else AuditFilter(key, person)


def _edges(span: Span) -> list[datetime]:
    """Bars of whole days."""
    days = (span.last - span.first).days + 1
    starts = range(0, days, -(-days // _BARS))
    return [*(span.start + timedelta(start) for start in starts), span.end]
