"""What needs a person's attention in one place, and what they can do about each finding."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from orgmem.domain.entries import Entry
from orgmem.domain.policy import Permissions
from orgmem.domain.scopes import Scope
from orgmem.recall.review import Finding, FindingKind, Review
from orgmem.views.entries import change_button, entry_row
from orgmem.views.panels import Do, Item, Panel, Style, Target, Tone
from orgmem.views.words import capitalized, named

if TYPE_CHECKING:
    from orgmem.memory.session import Session

_REMEDIES = {FindingKind.STALE: "Still true", FindingKind.ORPHANED: "Remove the link"}


async def review_panels(
    session: "Session", scope: Scope, *, with_limits: bool = False
) -> list[Panel]:
    """The heading, then each finding."""
    review, permissions = await session.read.review(scope), await session.admin.permissions(scope)
    today = session.clock().date()
    findings = (finding_panel(each, today, permissions) for each in review.findings)
    return [review_heading(review, with_limits=with_limits), *findings]


def review_heading(review: Review, *, with_limits: bool = False) -> Panel:
    """`with_limits` adds what a review does not check."""
    count, prunable = len(review.findings), review.prune_candidates
    limits = ("Not checked:", *review.not_checked) if with_limits else ()
    return Panel(
        title=f"{count:,} to look at" if count else "Nothing stands out",
        text=f"To make room, start with {named(prunable)}." if prunable else "",
        small_print=(capitalized(review.where.name), review.capacity, *limits),
    )


def finding_panel(finding: Finding, today: date, permissions: Permissions | None = None) -> Panel:
    """Shows every entry that it concerns. With `permissions`, it has ways to clear it."""
    label = _REMEDIES.get(finding.kind, "Keep both")
    argument = " ".join((finding.entries[0].scope, finding.kind, *finding.keys))
    return Panel(
        title=finding.kind.capitalize(),
        tone=Tone.WARNING,
        text=finding.message,
        items=tuple(_item(entry, today, permissions) for entry in finding.entries),
        buttons=(change_button(Do.CLEAR, label, argument, permissions),) if permissions else (),
    )


def _item(entry: Entry, today: date, permissions: Permissions | None) -> Item:
    row = entry_row(entry, today)
    if permissions is None:
        return replace(row, buttons=())
    delete = change_button(Do.DELETE, "Delete", Target.of(entry), permissions, Style.DANGER)
    return replace(row, buttons=(*row.buttons, delete))
