"""One entry in full, with all that this person may do to it."""

import re
from collections.abc import Iterator

from orgmem.assistant.replies import Recalled
from orgmem.domain.entries import Entry, Relation, Source
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG, ScopeKind
from orgmem.memory.admin import Permissions
from orgmem.memory.session import Session
from orgmem.slack.blocks import (
    Block,
    actions,
    button,
    code,
    context,
    divider,
    line,
    modal,
    paragraph,
    rich,
    section,
    verbatim,
    when,
)
from orgmem.slack.cards import audience
from orgmem.slack.home.position import HomeAction, Target
from orgmem.slack.interaction import Interaction
from orgmem.slack.replies import review_prompt, stamped
from orgmem.slack.text import shorten
from orgmem.views.wording import traits

_LINK = re.compile(r"https://[\w.-]+(?:/[!-~]*)?", re.ASCII)
_RELATIONS = {Relation.RELATED: "Related to", Relation.SUPERSEDES: "Supersedes"}


async def entry_modal(interaction: Interaction) -> Block:
    session, (scope, key, _) = await interaction.session(), Target.parse(interaction.value)
    entry, where = await session.read.get(key, scope), await session.read.label(scope)
    permissions = await session.admin.permissions(scope)
    in_org = None if scope == ORG else (await session.read.view(ORG)).snapshot.by_key.get(key)
    is_due = entry.is_due_for_review(session.clock().date())
    review = f"Review on {entry.review_on}" if entry.review_on else None
    blocks = [
        rich(line(code(key)), verbatim(entry.value)),
        context(f"Revision {entry.revision}", stamped(entry.stamp), *traits(entry), review),
        *(review_prompt(Recalled(entry, where, is_due)) if permissions.propose else []),
        *([actions(*_changes(entry, permissions, in_org))] if permissions.propose else []),
        *([_beside_the_orgs(entry, in_org)] if in_org and in_org.value != entry.value else []),
        *await _links(session, entry, permissions),
        *([rich(*map(_source, entry.sources))] if entry.sources else []),
        divider(),
        context(f"In {where.name}", *audience(where)),
        actions(*_past_and_end(entry, permissions)),
    ]
    return modal("Entry", blocks)


def _changes(entry: Entry, permissions: Permissions, in_org: Entry | None) -> Iterator[Block]:
    target, kind = str(Target.of(entry)), entry.scope.kind

    def mark(attribute: str, on: str, off: str) -> Block:
        label, word = (off, "off") if getattr(entry, attribute) else (on, "on")
        return button(label, HomeAction.MARK.of(f"{attribute} {word}"), target)

    yield button("Edit", HomeAction.EDIT, target, "primary")
    yield button("Rename", HomeAction.RENAME, target)
    yield mark("pinned", "Pin", "Unpin")
    if kind is not ScopeKind.PERSONAL:
        yield mark("protected", "Protect", "Unprotect")
    yield button("Link", HomeAction.LINK, target)
    if kind is ScopeKind.PROJECT and (entry.overrides_org or (in_org and not in_org.protected)):
        yield mark("overrides_org", "Override the org's value", "Stop overriding")
    if kind is not ScopeKind.ORG and not permissions.settings.isolated:
        yield button("Promote to org memory", HomeAction.PROMOTE, target)


def _past_and_end(entry: Entry, permissions: Permissions) -> Iterator[Block]:
    target = str(Target.of(entry))
    yield button("History", HomeAction.HISTORY, target)
    if permissions.propose:
        yield button("Delete", HomeAction.DELETE, target, "danger")
    if permissions.purge:
        yield button("Purge", HomeAction.ASK_PURGE, target, "danger")


def _beside_the_orgs(entry: Entry, in_org: Entry) -> Block:
    winner = prevailing([entry, in_org])
    outcome = "Answers show both."
    if winner:
        outcome = "This one wins here." if winner is entry else "It is protected, so it wins."
    return rich(line(f"Org memory has another value. {outcome}"), verbatim(in_org.value))


async def _links(session: Session, entry: Entry, permissions: Permissions) -> list[Block]:
    view = await session.read.view(entry.scope)
    known, blocks = view.snapshot.by_id, []
    if any(link.entry_id not in known for link in entry.links):
        known = {**known, **{e.id: e for e in await session.history.deleted(entry.scope)}}
    for link in entry.links:
        if other := known.get(link.entry_id):  # a purged entry has left nothing to name
            text = f"{_RELATIONS[link.relation]} {other.key}{' (deleted)' if other.deleted else ''}"
            unlink = button("Unlink", HomeAction.UNLINK.of(other.key), str(Target.of(entry)))
            blocks.append(section(text, unlink) if permissions.propose else paragraph(text))
    linking = [e.key for e in view.entries if any(to.entry_id == entry.id for to in e.links)]
    if linking:
        blocks.append(context(shorten(f"Linked from {', '.join(linking)}", 1_000)))
    return blocks


def _source(source: Source) -> Block:
    shown = shorten(source.reference, 300)
    return line(
        "Source: ",
        {"type": "link", "url": shown} if _LINK.fullmatch(shown) else shown,
        f", captured {when(source.captured_at)}" if source.captured_at else "",
        f", SHA-256 {shorten(source.sha256, 64)}" if source.sha256 else "",
    )
