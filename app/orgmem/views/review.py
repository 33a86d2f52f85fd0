"""What needs a person's attention in one place, and what they can do about each finding."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from orgmem.domain.assessments import Assessment, Cited
from orgmem.domain.entries import Entry
from orgmem.domain.policy import Permissions
from orgmem.domain.scopes import ORG, Scope
from orgmem.recall.review import Finding, FindingKind, Review
from orgmem.views.entries import change_button, entry_row
from orgmem.views.panels import Button, Do, Item, Panel, Style, Target, Tone
from orgmem.views.tokens import token_item
from orgmem.views.words import capitalized, named, when

if TYPE_CHECKING:
    from orgmem.memory.session import Session

_TITLES = {
    FindingKind.MALFORMED: "A malformed address",
    FindingKind.LOOK_ALIKE: "Two addresses that look alike",
    FindingKind.RETIRED: "It holds a retired address",
    FindingKind.ORPHANED: "It links to a deleted entry",
    FindingKind.EVIDENCE_CHANGED: "Its evidence has changed",
    FindingKind.OWNER_LEFT: "Its owner has left",
    FindingKind.NAMES_LEAVER: "Someone has left",
}
_REMEDIES = {
    FindingKind.MALFORMED: "Still true",
    FindingKind.RETIRED: "Still true",
    FindingKind.STALE: "Still true",
    FindingKind.NAMES_LEAVER: "Still true",
    FindingKind.EVIDENCE_CHANGED: "Still true",
    FindingKind.OWNER_LEFT: "Take it over",
    FindingKind.ORPHANED: "Remove the link",
}


async def review_panels(
    session: "Session", scope: Scope, *, with_limits: bool = False
) -> list[Panel]:
    """The heading, then each finding."""
    review, permissions = await session.read.review(scope), await session.admin.permissions(scope)
    today = session.clock().date()
    findings = (finding_panel(each, today, permissions) for each in review.findings)
    heading = review_heading(review, with_limits=with_limits)
    return [heading, *findings, *await leavers_tokens(session, scope)]


async def leavers_tokens(session: "Session", scope: Scope) -> list[Panel]:
    """For an admin's review of the org."""
    departed = await session.people.departed_ids() if scope == ORG else None
    tokens = [t for t in await session.tokens.list() if t.owner.id in departed] if departed else []
    text = "They no longer work. Revoke them, so that they stay dead if the account comes back."
    title, items = "Tokens of people who have left", tuple(map(token_item, tokens))
    return [Panel(title=title, tone=Tone.WARNING, text=text, items=items)] if tokens else []


def assessment_panels(assessment: Assessment) -> list[Panel]:
    """What was and was not read, then each of the model's findings."""
    made = [f"Assessed {when(assessment.at)}"] if assessment.at else []
    reused = ["nothing has changed since"] if assessment.reused else []
    findings = (
        Panel(
            title=capitalized(risk.kind.replace("_", " ")),
            tone=Tone.WARNING,
            text=risk.explanation,
            items=tuple(map(_cited_item, risk.entries)),
        )
        for risk in assessment.findings
    )
    heading = Panel(title="Assessment", text=assessment.summary, small_print=(*made, *reused))
    return [heading, *findings]


def review_heading(review: Review, *, with_limits: bool = False) -> Panel:
    """`with_limits` adds what a review does not check."""
    count, prunable = len(review.findings), review.prune_candidates if review.is_nearly_full else ()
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
        title=_TITLES.get(finding.kind, finding.kind.capitalize()),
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


def _cited_item(cited: Cited) -> Item:
    opening = Button(Do.OPEN, "Open", str(Target(cited.scope, cited.key, cited.revision)))
    return Item(cited.key, details=(f"revision {cited.revision}",), buttons=(opening,))
