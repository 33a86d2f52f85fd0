"""What needs a person's attention in one place, and what they can do about each finding."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from orgmem.domain.entries import Entry
from orgmem.domain.snapshots import ScopeView
from orgmem.recall.review import Finding, FindingKind, Review
from orgmem.views.entries import change_button, entry_row
from orgmem.views.panels import Do, Item, Panel, Style, Target, Tone
from orgmem.views.words import capitalized, named

if TYPE_CHECKING:
    from orgmem.memory.admin import Permissions


def review_heading(review: Review, *, with_limits: bool = False) -> Panel:
    """`with_limits` adds what a review does not check."""
    count, prunable = len(review.findings), review.prune_candidates
    limits = ("Not checked:", *review.not_checked) if with_limits else ()
    return Panel(
        title=f"{count:,} to look at" if count else "Nothing stands out",
        text=f"To make room, start with {named(prunable)}." if prunable else "",
        small_print=(capitalized(review.where.name), review.capacity, *limits),
    )


def finding_panel(
    finding: Finding, view: ScopeView, today: date, permissions: "Permissions | None" = None
) -> Panel:
    """Shows every entry that it concerns. With `permissions`, each has ways to clear it."""
    concerned = filter(None, map(view.snapshot.by_key.get, finding.keys))
    return Panel(
        title=finding.kind.capitalize(),
        tone=Tone.WARNING,
        text=finding.message,
        items=tuple(_item(entry, finding, today, permissions) for entry in concerned),
    )


def _item(entry: Entry, finding: Finding, today: date, permissions: "Permissions | None") -> Item:
    row, target = entry_row(entry, today), Target.of(entry)
    if permissions is None:
        return replace(row, buttons=())
    vouching = change_button(Do.STILL_TRUE, "Still true", target, permissions)
    return replace(
        row,
        buttons=(
            *([vouching] if finding.kind is FindingKind.STALE else []),
            *row.buttons,
            change_button(Do.DELETE, "Delete", target, permissions, Style.DANGER),
        ),
    )
