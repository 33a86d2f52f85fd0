"""One change to one entry, as a card, a receipt, history and the audit log all show it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from orgmem.domain.citations import Citation, Evidence
from orgmem.domain.entries import Action, Content, Relation, Source, SourceKind
from orgmem.domain.proposals import Change
from orgmem.domain.retirement import bar_in
from orgmem.views.diff import Diff
from orgmem.views.panels import Fact, Item
from orgmem.views.words import dotted, preview, traits, when

RELATIONS = {Relation.RELATED: "related to", Relation.SUPERSEDES: "supersedes"}
_LINK = re.compile(r"https?://[\w.-]+(?::\d+)?(?:[/?#][!-~]*)?", re.ASCII)


def change_item(change: Change) -> Item:
    current, after = change.current, change.after
    reason = (Fact("Reason", change.reason),) if change.reason else ()
    if change.action is Action.DELETE:
        return Item(after.key, "delete", after.value, removes=True, facts=(*note(after), *reason))
    is_compared = change.sets_value and after.value and current and current.value
    return Item(
        key=after.key,
        label=f"back to revision {change.restores}" if change.restores and current else "",
        value=after.value,
        diff=Diff(current.value, after.value) if current and is_compared else None,
        is_reminder=not change.sets_value,
        details=tuple(_alterations(change)),
        facts=(*_notes(current, after), *_reminder(change), *_sources(current, after), *reason),
    )


def change_items(changes: Sequence[Change]) -> tuple[Item, ...]:
    """Deletes come first, so that they are the last to be left out for want of room."""
    return tuple(sorted(map(change_item, changes), key=lambda item: not item.removes))


def in_brief(change: Change) -> str:
    """For a list of changes to tick."""
    effect = {Action.UPDATE: "Replaces its value: ", Action.DELETE: "Deletes it: "}
    after = change.after
    return effect.get(change.action, "") + dotted(preview(after.value), after.note)


def what_happened(change: Change) -> str:
    """As in "bob pinned vpn_host"."""
    before, after = change.current, change.after
    if change.action is Action.DELETE:
        return "deleted"
    if change.action is Action.RESTORE:
        return "restored"
    if before is None:
        return "saved"
    done = {
        "changed the value of": before.value != after.value,
        "renamed": before.key != after.key,
        "pinned" if after.pinned else "unpinned": before.pinned != after.pinned,
        "protected" if after.protected else "unprotected": before.protected != after.protected,
        "changed the note of": before.note != after.note,
        "changed the kind of": before.kind != after.kind,
        "changed the links of": before.links != after.links,
        "changed the sources of": before.sources != after.sources,
        "handed over": bool(after.owner and after.owner.id != before.owned_by.id),
        "changed the override of": before.overrides_org != after.overrides_org,
        "changed the review date of": before.review_on != after.review_on,
    }
    return next((words for words, holds in done.items() if holds), "confirmed")


def note(content: Content) -> tuple[Fact, ...]:
    if not content.note:
        return ()
    return (Fact("⚠ Note" if bar_in(content.note) else "Note", content.note),)


def evidence(content: Content) -> list[str]:
    """How each citation stands, for where there is no room for the sources themselves."""
    return [_standing(source.citation) for source in content.sources if source.citation]


def source_facts(source: Source, label: str = "Source") -> Iterator[Fact]:
    reference = source.reference
    captured = f", captured {when(source.captured_at)}" if source.captured_at else ""
    digest = f", fingerprint {source.sha256[:12]}…" if source.sha256 else ""
    url = reference if _LINK.fullmatch(reference) else ""
    if citation := source.citation:
        yield Fact(label, f"{reference} ({_standing(citation)}: {citation.meaning})", url)
    else:
        yield Fact(label, reference + captured + digest, url)
    yield from _author(source)


def authors(content: Content) -> list[Fact]:
    """Whose words it holds, for where there is no room for the sources themselves."""
    return list(dict.fromkeys(fact for source in content.sources for fact in _author(source)))


def _author(source: Source) -> Iterator[Fact]:
    if author := source.author:
        yield Fact("Written by", f"{author.name} ({author.role})")


def _standing(citation: Citation) -> str:
    return f"⚠ {citation.summary}" if citation.status is Evidence.CHANGED else citation.summary


def _alterations(change: Change) -> Iterator[str]:
    current, after = change.current, change.after
    before = current or Content(key=after.key, value="")
    if not after.value:
        yield "this revision was damaged, and its value is lost"
    if before.key != after.key:
        yield f"renamed from {before.key}"
    was, now = traits(before), traits(after)
    yield from (trait for trait in now if trait not in was)
    yield from (f"no longer {trait}" for trait in was if trait not in now)
    if current and after.owner and after.owner.id != current.owned_by.id:
        yield f"handed over from {current.owned_by.name} to {after.owner.name}"
    yield from _links(before, after, change.link_keys)


def _reminder(change: Change) -> Iterator[Fact]:
    current, after = change.current, change.after
    had = current and current.review_on
    old = f"{current.owned_by.name}'s reminder on {had}" if current and had else ""
    if not after.review_on:
        yield from [Fact("No review date", f"this removes {old}.")] if old else []
        return
    is_handed_over = current and after.owner and after.owner.id != current.owned_by.id
    if after.review_on != had or is_handed_over:
        whom = after.owner.name if after.owner else "its owner"
        replaces = f" This replaces {old}." if old else ""
        yield Fact("Reminder", f"for {whom} to review on {after.review_on}.{replaces}")


def _links(before: Content, after: Content, keys: Mapping[str, str]) -> Iterator[str]:
    for link in dict.fromkeys((*after.links, *before.links)):
        if (link in after.links) != (link in before.links):
            other = keys.get(link.entry_id, "another entry") or "a purged entry"
            yield f"{'' if link in after.links else 'no longer '}{RELATIONS[link.relation]} {other}"


def _notes(before: Content | None, after: Content) -> Iterator[Fact]:
    if before and before.note and before.note != after.note:
        yield Fact("Old note" if after.note else "Note removed", before.note)
    yield from note(after)


def _sources(before: Content | None, after: Content) -> Iterator[Fact]:
    had = before.sources if before else ()
    for source in after.sources:
        if source not in had:
            yield from source_facts(source)
    kept = {source.reference for source in after.sources}
    is_replaced = before and before.value != after.value
    for source in had:
        # The message that gave the old value goes with it as a matter of course.
        if source.reference not in kept and not (is_replaced and source.kind is SourceKind.SLACK):
            yield next(source_facts(source, "Source removed"))
