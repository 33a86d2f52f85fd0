"""An entry: in a list, as an answer, and in full with all that a person may do to it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from orgmem.domain.entries import Entry
from orgmem.domain.policy import Permissions, prevailing, why_not_promote
from orgmem.domain.scopes import ORG, Scope, ScopeKind, ScopeLabel
from orgmem.domain.snapshots import ScopeView
from orgmem.views.changes import RELATIONS, evidence, note, source_facts
from orgmem.views.panels import Button, Caution, Do, Fact, Item, Panel, Style, Target, Tone
from orgmem.views.words import audience, capitalized, counted, named, traits

if TYPE_CHECKING:
    from orgmem.memory.purge import PurgeReceipt
    from orgmem.memory.session import Session


def entry_row(entry: Entry, today: date) -> Item:
    """For a list of live or deleted entries."""
    is_due = not entry.deleted and entry.is_due_for_review(today)
    opening = Do.HISTORY if entry.deleted else Do.OPEN
    stamp = entry.stamp if entry.deleted else entry.value_stamp
    return Item(
        key=entry.key,
        label="deleted" if entry.deleted else "",
        value=entry.value,
        is_reminder=True,
        details=(*traits(entry), *evidence(entry), *(["⚠ due for review"] if is_due else [])),
        facts=note(entry),
        who=stamp.who,
        at=stamp.at,
        buttons=(Button(opening, "Open", str(Target.of(entry))),),
    )


def entry_item(entry: Entry) -> Item:
    """The whole value, with all that qualifies it."""
    return Item(
        key=entry.key,
        value=entry.value,
        details=tuple(traits(entry)),
        facts=(*note(entry), *(fact for each in entry.sources for fact in source_facts(each))),
        who=entry.value_stamp.who,
        at=entry.value_stamp.at,
    )


def answer_panel(entry: Entry, where: ScopeLabel, *, review_due: bool = False) -> Panel:
    """An entry that someone asked for."""
    standing = [where.standing_approval] if where.standing_approval else []
    upkeep = [f"review on {entry.review_on}"] if entry.review_on and not review_due else []
    if entry.review_on or entry.owned_by.id != entry.value_stamp.confirmed_by.id:
        upkeep.append(f"owned by {entry.owned_by.name}")
    return Panel(
        items=(entry_item(entry),),
        cautions=(review_caution(entry),) if review_due else (),
        small_print=(where.name, f"revision {entry.revision}", *upkeep, *standing),
    )


def review_caution(entry: Entry) -> Caution:
    text = f"It has not been changed or confirmed since {entry.stamp.at.date()}."
    if entry.review_on:
        text = f"It was due for review on {entry.review_on}."
    return Caution(
        text, entry.key, button=Button(Do.STILL_TRUE, "Still true", str(Target.of(entry)))
    )


def disagreement(other_value: str, other: ScopeLabel, winner: ScopeLabel | None) -> Caution:
    """Goes under a value for which another memory has a different one."""
    outcome = "Answers show both."
    if winner and winner != other:
        outcome = "This one wins here."
    elif winner:
        outcome = "It is protected, so it wins." if other.scope == ORG else "That one wins here."
    return Caution(f"{capitalized(other.name)} has another value. {outcome}", detail=other_value)


async def entry_panel(session: "Session", scope: Scope, key: str) -> Panel:
    entry, view = await session.read.get(key, scope), await session.read.view(scope)
    permissions, where = await session.admin.permissions(scope), view.where
    org = view if scope == ORG else await session.read.view(ORG)
    of_org = permissions if scope == ORG else await session.admin.permissions(ORG)
    in_org = org.get(entry.key)
    link_keys = await session.read.link_keys(entry) if entry.links else {}
    linking = [
        other.key
        for other in view.snapshot.with_links
        if any(link.entry_id == entry.id for link in other.links)
    ]
    item, is_due = entry_item(entry), entry.is_stale(session.clock().date())
    facts = (
        *item.facts,
        *_links(entry, link_keys, view, permissions),
        *([Fact("Linked from", named(linking, 20))] if linking else []),
        Fact("Owner", entry.owned_by.name),
        *([Fact("Review on", str(entry.review_on))] if entry.review_on and not is_due else []),
    )
    due = review_caution(entry)
    cautions = [due if permissions.propose else replace(due, button=None)] if is_due else []
    warnings = await session.read.warnings([entry], [view] if org is view else [org, view])
    cautions += map(Caution, warnings.get(entry.id, ()))
    if in_org and in_org.value != entry.value:
        winner = prevailing([entry, in_org])
        won_in = where if winner is entry else org.where if winner else None
        cautions.append(disagreement(in_org.value, org.where, won_in))
    return Panel(
        items=(replace(item, facts=facts),),
        cautions=tuple(cautions),
        small_print=(f"In {where.name}", f"revision {entry.revision}", *audience(where)),
        buttons=tuple(_entry_buttons(entry, permissions, in_org, of_org)),
    )


def change_button(
    do: Do, label: str, argument: object, permissions: Permissions, style: Style = Style.PLAIN
) -> Button:
    return Button(do, label, str(argument), style, permissions.why_not("propose"))


def purge_button(entry: Entry, permissions: Permissions) -> Button:
    why_not = permissions.why_not("purge")
    return Button(Do.ASK_PURGE, "Purge", str(Target.of(entry)), Style.DANGER, why_not)


def purge_question(target: Target, where: ScopeLabel) -> Panel:
    return Panel(
        title=f"Purge {target.key} from {where.name}?",
        tone=Tone.QUESTION,
        text=f"This destroys its key and its content in {counted(target.revision, 'revision')}, "
        "in pending cards and in the assistant's record of conversations. It cannot be undone.",
        small_print=("The audit log keeps who did what and when, without the key or the value.",),
        buttons=(Button(Do.PURGE, "Purge for good", str(target), Style.DANGER),),
    )


def purge_receipt(receipt: "PurgeReceipt") -> Panel:
    return Panel(
        title=f"Purged {counted(receipt.revisions, 'revision')} from {receipt.where.name}",
        tone=Tone.DONE,
        text="\n".join(["Copies may remain in:", *(f"• {each}" for each in receipt.may_remain)]),
    )


def _entry_buttons(
    entry: Entry, permissions: Permissions, in_org: Entry | None, of_org: Permissions
) -> Iterator[Button]:
    target, kind = Target.of(entry), entry.scope.kind

    def mark(attribute: str, on: str, off: str) -> Button:
        label, word = (off, "off") if getattr(entry, attribute) else (on, "on")
        return change_button(Do.MARK, label, f"{target} {attribute} {word}", permissions)

    yield change_button(Do.EDIT, "Edit", target, permissions, Style.PRIMARY)
    yield change_button(Do.RENAME, "Rename", target, permissions)
    yield mark("pinned", "Pin", "Unpin")
    if kind is not ScopeKind.PERSONAL:
        yield mark("protected", "Protect", "Unprotect")
        yield change_button(Do.HAND_OVER, "Hand over", target, permissions)
    yield change_button(Do.LINK, "Link", target, permissions)
    if kind is ScopeKind.PROJECT and (entry.overrides_org or (in_org and not in_org.protected)):
        yield mark("overrides_org", "Override the org's value", "Stop overriding")
    if kind is not ScopeKind.ORG:
        why_not = why_not_promote(permissions, of_org)
        yield Button(Do.PROMOTE, "Promote to org memory", str(target), why_not=why_not)
    yield Button(Do.HISTORY, "History", str(target))
    yield change_button(Do.DELETE, "Delete", target, permissions, Style.DANGER)
    yield purge_button(entry, permissions)


def _links(
    entry: Entry, keys: Mapping[str, str], view: ScopeView, permissions: Permissions
) -> Iterator[Fact]:
    for link in entry.links:
        if key := keys.get(link.entry_id):  # a purged entry has left nothing to name
            yield Fact(
                capitalized(RELATIONS[link.relation]),
                key if link.entry_id in view.snapshot.by_id else f"{key} (deleted)",
                button=change_button(Do.UNLINK, "Unlink", f"{Target.of(entry)} {key}", permissions),
            )
