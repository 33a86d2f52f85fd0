"""What a filled-in form asks for. Only what the person edited changes."""

from dataclasses import replace
from datetime import date

from orgmem.domain.entries import Entry, Kind, Relation
from orgmem.domain.planning import request_behind
from orgmem.domain.proposals import Change
from orgmem.domain.requests import Request, Save
from orgmem.views.diff import Diff
from orgmem.views.panels import Item, Panel, Tone

KINDS = {
    Kind.FACT: "Fact",
    Kind.DECISION: "Decision",
    Kind.RULE: "Rule: the assistant always reads it",
    Kind.PROCEDURE: "Procedure: steps, loaded when needed",
}
RELATION_CHOICES = {Relation.RELATED: "is related to", Relation.SUPERSEDES: "supersedes"}
HINTS = {
    "key": "A short name, such as treasury wallet.",
    "note": "Shown wherever the value is, such as “on Base only”.",
    "evidence": "A link to an issue, pull request or file. You are told when it changes.",
    "rename": "The entry keeps its history and its links.",
    "owner": "They are asked whether it is still true.",
    "token": "So that you know it again, such as Cursor on my laptop.",
    "decline": "Whoever proposed it is told.",
    "reason": "Why it changes. Kept in its history.",
    "review_on": "After this day, answers say that the entry is due for review.",
}


def new_entry(
    key: str, value: str, *, note: str, kind: Kind, review_on: date | None, reason: str = ""
) -> Save:
    """If the key turns out to be in use, what was left at its default does not alter that entry."""
    chosen = None if kind is Kind.FACT else kind
    return Save(key, value, chosen, review_on=review_on, note=note.strip() or None, reason=reason)


def edited_entry(
    opened: Entry,
    value: str,
    *,
    note: str,
    kind: Kind,
    review_on: date | None,
    reason: str,
    seen: int | None = None,
) -> Save:
    """`value` is from `diff.as_edited`. `seen` is a newer revision that they have been shown."""
    return Save(
        opened.key,
        None if value == opened.value else value,
        None if kind is opened.kind else kind,
        review_on=None if review_on == opened.review_on else review_on or "never",
        expect_revision=seen or opened.revision,
        note=None if note.strip() == opened.note.strip() else note.strip(),
        reason=reason,
    )


def citing(request: Save, link: str) -> Save:
    """With what was typed as its evidence, if anything was."""
    return replace(request, cite=(link.strip(),)) if link.strip() else request


def edited_change(
    change: Change, key: str, value: str, note: str | None = None, reason: str | None = None
) -> Request:
    """One change of a card as it was retyped, for `proposals.edit`. `None` was not in the form."""
    request = request_behind(change)
    if not isinstance(request, Save):
        return request
    # For a rename, the form holds the new name; otherwise it says which entry to save.
    request = replace(request, rename_to=key) if request.rename_to else replace(request, key=key)
    if note is not None and note.strip() != change.after.note.strip():
        request = replace(request, note=note.strip())
    return replace(request, value=value, reason=request.reason if reason is None else reason)


def changed_meanwhile(opened: Entry, newer: Entry) -> Panel:
    """Goes above a form that keeps what was typed, and that now stands against `newer`."""
    diff = Diff(opened.value, newer.value) if opened.value != newer.value else None
    stamp = newer.stamp
    return Panel(
        title="This entry changed while you were editing",
        tone=Tone.WARNING,
        text="Nothing is saved yet, and your text is kept below. Compare it with the newer value.",
        items=(Item(newer.key, "", newer.value, diff, who=stamp.who, at=stamp.at),),
    )
