"""The files that a person can take away: a memory now or on a date, and its audit log."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from orgmem.domain.damage import left_out
from orgmem.domain.entries import Entry
from orgmem.domain.scopes import Scope, ScopeLabel
from orgmem.intake import ExportFormat, export_audit, export_entries
from orgmem.views.history import describe

if TYPE_CHECKING:
    from orgmem.memory.history import AuditFilter
    from orgmem.memory.session import Session

FORMATS = {  # each one's name, and what it is for
    ExportFormat.CSV: ("CSV", "For a spreadsheet. Values import back unchanged."),
    ExportFormat.JSON: ("JSON", "Values import back unchanged; its sources and links do not."),
    ExportFormat.MARKDOWN: ("Markdown", "For reading."),
    ExportFormat.SAFE: ("Safe address book", "The addresses, each on its chain."),
}


@dataclass(frozen=True, slots=True)
class File:
    name: str
    text: str  # write it as UTF-8 without translating line ends, or values will change
    notes: Sequence[str] = ()  # what it could not hold


@dataclass(frozen=True, slots=True)
class _Past:
    where: ScopeLabel
    entries: Sequence[Entry]


async def export_file(
    session: "Session",
    scope: Scope,
    kind: ExportFormat,
    as_of: datetime | None = None,
    chain: str | None = None,
) -> File:
    [view] = await session.read.for_export([scope])
    past = as_of and _Past(view.where, await session.history.scope_at(as_of, scope))
    export = await asyncio.to_thread(export_entries, [past or view], kind, chain=chain)
    unreadable = view.snapshot.unreadable
    damaged = [left_out(unreadable)] if unreadable else []
    day = f"-{as_of:%Y-%m-%d}" if as_of else ""
    what = "safe-address-book" if kind is ExportFormat.SAFE else "memory"
    return File(f"{scope.kind}-{what}{day}{kind.suffix}", export.text, (*export.notes, *damaged))


async def audit_file(session: "Session", scope: Scope, only: "AuditFilter") -> File:
    page = await session.history.whole_audit(scope, only)
    text = await asyncio.to_thread(export_audit, page.lines, describe)
    return File(f"{scope.kind}-audit-log.csv", text)
