"""Who changed what, when and why: an entry's revisions, and the audit log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import zip_longest
from typing import TYPE_CHECKING

from orgmem.domain.audit import AuditLine, AuditPage
from orgmem.domain.entries import Action, Entry, Stamp
from orgmem.domain.errors import NotStored
from orgmem.domain.people import Door
from orgmem.domain.policy import Permissions
from orgmem.domain.proposals import Change
from orgmem.domain.scopes import ScopeLabel
from orgmem.views.changes import change_item, what_happened
from orgmem.views.entries import change_button, entry_item, purge_button
from orgmem.views.panels import Button, Do, Item, Panel, Target
from orgmem.views.words import audience, capitalized, when

if TYPE_CHECKING:
    from orgmem.memory.session import Session

_TOKEN_RECORD = re.compile(r"(.*token \S+) (issued|revoked)(.*)")
_SWITCH_RECORD = re.compile(r"([^:]*): (on|off)")
_THROUGH = {
    Door.SLACK: "in Slack",
    Door.CLI: "at the command line",
    Door.PYTHON: "from Python",
    Door.HTTP: "over HTTP",
    Door.MCP: "over MCP",
    Door.CONSOLE: "in the console",
}


def revision_item(entry: Entry, before: Entry | None, link_keys: Mapping[str, str] = {}) -> Item:
    """What one revision changed. `before` may be any earlier revision, to compare the two."""
    change = Change.between(before, entry).model_copy(update={"link_keys": link_keys})
    stamp = entry.stamp
    return replace(change_item(change), label=what_happened(change), who=stamp.who, at=stamp.at)


def history_panel(
    where: ScopeLabel, revisions: Sequence[Entry], link_keys: Mapping[str, str] = {}
) -> Panel:
    """Newest first. The last of `revisions` is only compared with, unless it is the first."""
    items = (
        _numbered(revision_item(entry, before, link_keys), entry)
        for entry, before in zip_longest(revisions, revisions[1:])
        if before or entry.revision == 1
    )
    return Panel(
        title=f"History of {revisions[0].key}",
        items=tuple(items),
        small_print=_whereabouts(revisions[0], where),
    )


async def history_page(
    session: "Session", latest: Entry, start: int, size: int
) -> tuple[Panel, int | None]:
    """From revision `start` backwards, with buttons. Also where an older page starts, if any."""
    scope = latest.scope
    revisions = await session.history.of(latest.key, scope, limit=size + 1, before=start + 1)
    if not revisions:
        raise NotStored("That entry has no earlier revision.")
    where, permissions = await session.read.label(scope), await session.admin.permissions(scope)
    shown = history_panel(where, revisions, await session.read.link_keys(*revisions)).items
    back = Button(Do.OPEN, "Back to the entry", str(Target.of(latest)))
    panel = Panel(
        title=f"History of {latest.key}",
        items=tuple(
            replace(item, buttons=_revision_buttons(entry, latest, permissions))
            for item, entry in zip(shown, revisions, strict=False)
        ),
        small_print=_whereabouts(latest, where),
        buttons=(purge_button(latest, permissions) if latest.deleted else back,),
    )
    return panel, revisions[-1].revision if revisions[-1].revision > 1 else None


def _whereabouts(latest: Entry, where: ScopeLabel) -> tuple[str, ...]:
    return f"{'Deleted from' if latest.deleted else 'In'} {where.name}", *audience(where)


def _numbered(item: Item, entry: Entry) -> Item:
    return replace(item, details=(f"revision {entry.revision}", *item.details))


def comparison_item(old: Entry, new: Entry, link_keys: Mapping[str, str]) -> Item:
    """Of what two revisions hold, even if one of them is a delete."""
    stamp = old.stamp.model_copy(update={"action": Action.UPDATE})
    before, after = (each.model_copy(update={"stamp": stamp, "reason": ""}) for each in (old, new))
    return revision_item(after, before, link_keys)


def revision_panel(entry: Entry, where: ScopeLabel, day: date | None = None) -> Panel:
    """One revision in full. `day` is the one at whose end it was in force, if that was asked."""
    stamp = entry.stamp
    return Panel(
        items=(replace(entry_item(entry), details=(f"at the end of {day}",) if day else ()),),
        small_print=(
            where.name,
            f"Revision {entry.revision}",
            *([when(stamp.at)] if entry.value_set else []),
            f"Proposed by {stamp.proposed_by.label}",
            f"Confirmed by {stamp.confirmed_by.label}",
        ),
    )


def audit_item(line: AuditLine) -> Item:
    """Reads as "`who` `label` `key`"."""
    record, entry = line.record, line.entry
    if entry is None:
        return Item("", _without_content(line), who=record.who, at=record.at)
    item = _numbered(revision_item(entry, line.before, line.link_keys), entry)
    opening = Button(Do.REVISION, "Open", f"{entry.scope} {entry.id} {entry.revision}")
    facts = item.facts
    if line.before is None or line.before.value != entry.value:  # the button leads to its sources
        facts = tuple(fact for fact in facts if not fact.label.startswith("Source"))
    return replace(item, is_reminder=True, facts=facts, buttons=(opening,))


def audit_panel(page: AuditPage) -> Panel:
    nothing = f"No changes are recorded {page.period}".strip() + "."
    if not page.knows_person:
        nothing = f"Nobody of that name has changed {page.where.name}. Check the spelling."
    period = [capitalized(page.period)] if page.lines and page.period else []
    return Panel(
        title=f"Audit log of {page.where.name}",
        text="" if page.lines else nothing,
        items=tuple(map(audit_item, page.lines)),
        small_print=(*period, "Declined and cancelled cards are not logged"),
    )


def doors_of(stamp: Stamp) -> str:
    proposed, confirmed = _THROUGH[stamp.proposed_by.door], _THROUGH[stamp.confirmed_by.door]
    return proposed if proposed == confirmed else f"proposed {proposed}, confirmed {confirmed}"


def values_around(line: AuditLine) -> tuple[str | None, str | None]:
    """What the entry held before and after. A purge leaves neither."""
    before, after = (
        entry.value if entry and not entry.deleted else None for entry in (line.before, line.entry)
    )
    return before, after


def describe(line: AuditLine) -> str:
    """What happened, as `intake.export_audit` takes it."""
    item = audit_item(line)
    return f"{item.label} {item.key}".strip()


def _without_content(line: AuditLine) -> str:
    record = line.record
    if record.setting:
        if token := _TOKEN_RECORD.fullmatch(record.setting):
            return token.expand(r"\2 \1\3")
        if record.setting.startswith("repair:"):
            return f"ran a {record.setting}"
        if switch := _SWITCH_RECORD.fullmatch(record.setting):
            return switch.expand(r"turned \2 \1")
        return f"set {record.setting}" if record.action is Action.CONFIGURE else record.setting
    if record.action is Action.PURGE:
        return "purged an entry"
    done = {Action.CREATE: "saved", Action.UPDATE: "changed"}.get(record.action)
    return f"{done or f'{record.action}d'} an entry that has since been purged"


def _revision_buttons(entry: Entry, latest: Entry, permissions: Permissions) -> tuple[Button, ...]:
    whole = Button(Do.REVISION, "Show in full", f"{entry.scope} {entry.id} {entry.revision}")
    if not latest.deleted and entry.content == latest.content:
        return (whole,)
    restore = f"{Target.of(latest)} {entry.revision}"
    return change_button(Do.RESTORE, "Restore", restore, permissions), whole
