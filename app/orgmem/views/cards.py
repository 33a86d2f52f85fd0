"""A card, and what it turns into once someone has decided."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import assert_never

from orgmem.domain.cards import (
    Approval,
    AskedAgain,
    AwaitingApproval,
    Cancelled,
    Card,
    CardWarning,
    Outcome,
    Receipt,
    Unchanged,
)
from orgmem.domain.entries import Action
from orgmem.domain.errors import Error, MemoryFull
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.scopes import ScopeKind, ScopeLabel
from orgmem.views.changes import change_items, what_happened
from orgmem.views.panels import Button, Caution, Do, Item, Panel, Style, Tone
from orgmem.views.words import audience, capitalized, entries, named, when

CLOSED = Panel(text="This card is no longer open.", tone=Tone.ENDED)

_MOST_EDITED = 10
_MOST_EDITED_CHARS = 25_000
TOO_LATE = "That came too late, and changed nothing."
_PROTECTED = "This changes a protected entry, so it takes two people."
_APPROVER = {Approval.ADMIN: "an admin", Approval.SECOND_PERSON: "a second person"}
_VERBS = {
    Action.CREATE: "save",
    Action.UPDATE: "update",
    Action.RESTORE: "restore",
    Action.DELETE: "delete",
}
_SMALL_DEEDS = {
    "renamed": "Rename",
    "pinned": "Pin",
    "unpinned": "Unpin",
    "protected": "Protect",
    "unprotected": "Unprotect",
    "changed the note of": "Change the note of",
    "changed the links of": "Change the links of",
}


def outcome_panel(outcome: Card | Outcome, viewer: Actor | None = None) -> Panel:
    """`viewer` matters only where someone other than the proposer may be looking at a card."""
    match outcome:
        case Card():
            return card_panel(outcome, viewer)
        case AskedAgain():
            return _asked_again(outcome, viewer)
        case AwaitingApproval(card, approvers) if viewer and viewer.id in {p.id for p in approvers}:
            return card_panel(card, viewer)
        case AwaitingApproval():
            return _waiting(outcome)
        case Receipt():
            return _receipt(outcome)
        case Unchanged(where, keys):
            held_as = f" as {named(keys)}" if keys else ""
            text = f"Nothing to change: {where.name} already has this{held_as}."
            return Panel(text=text, tone=Tone.ENDED)
        case Cancelled():
            return _cancelled(outcome)
        case _:
            assert_never(outcome)


def card_panel(card: Card, viewer: Actor | None = None) -> Panel:
    proposal, proposer = card.proposal, card.proposal.proposer
    is_approver = proposal.submitted or bool(viewer and viewer.id != proposer.id)
    names_proposer = not proposal.submitted and (is_approver or proposer.kind is ActorKind.AGENT)
    approver = None if is_approver else _APPROVER.get(card.approval)
    needs = f"approval from {approver}" if approver else "your confirmation"
    if card.offers_override or needs_override(card):
        override = "your override" if card.offers_override else "--override-protection"
        needs = f"a second person in Slack, or {override}, which is audited"
    return Panel(
        preface=f"Proposed by {proposer.label}" if names_proposer else "",
        title=_question(card),
        tone=Tone.QUESTION,
        text=_PROTECTED if card.approval is Approval.SECOND_PERSON else "",
        items=change_items(proposal.changes),
        cautions=tuple(_caution(card, each, is_approver) for each in card.warnings),
        small_print=(*audience(card.where), f"Nothing changes without {needs}"),
        buttons=tuple(_approver_buttons(proposal) if is_approver else _proposer_buttons(card)),
        proposal_id=proposal.id,
    )


def pending_panel(card: Card, viewer: Actor) -> Panel:
    """A card from `proposals.pending`, as it stands for this person."""
    if waits_for_others(card.proposal, viewer):
        return _waiting(AwaitingApproval(card, ()))
    return card_panel(card, viewer)


def waits_for_others(proposal: Proposal, viewer: Actor) -> bool:
    return proposal.submitted and proposal.proposer.id == viewer.id


def spent_panel(proposal_id: str, outcome: Outcome, *, for_outsiders: bool = False) -> Panel:
    """What stays of a copy of a card whose outcome, with any buttons, is shown elsewhere."""
    if isinstance(outcome, AwaitingApproval) and outcome.card.proposal.id == proposal_id:
        return Panel(text="This card was sent for approval.", tone=Tone.WAITING)
    if isinstance(outcome, AskedAgain | AwaitingApproval):
        is_outdated = isinstance(outcome, AskedAgain) and outcome.out_of_date
        cause = "Memory changed after this card was made. " if is_outdated else ""
        return Panel(text=f"{cause}A newer card has taken this one's place.", tone=Tone.ENDED)
    if for_outsiders:  # how it ended, but not what, where or by whom
        ending = outcome.verb if isinstance(outcome, Cancelled) else "confirmed"
        return Panel(text=f"This card was {ending}.", tone=Tone.ENDED)
    return replace(outcome_panel(outcome), buttons=())


def summary(changes: Sequence[Change]) -> str:
    """On one line, for a list: "update vpn_host; delete a, b"."""
    keys: dict[str, list[str]] = {}
    for change in changes:
        verb, key = _SMALL_DEEDS.get(what_happened(change), _VERBS[change.action]), change.key
        if change.current and change.current.key != key:
            key = f"{change.current.key} to {key}"
        keys.setdefault(verb.lower(), []).append(key)
    return "; ".join(f"{verb} {named(each)}" for verb, each in keys.items())


def left_out(items: Sequence[Item], room: int) -> str:
    """Stands for changes that a door has no room for. It names deletes, in `room` characters."""
    deleted = [item.key for item in items if item.removes]
    lines = []
    if deleted:
        most = sum(total <= room for total in accumulate(len(key) + 2 for key in deleted))
        lines.append(f"More deletes ({len(deleted):,}): {named(deleted, most)}.")
    if others := len(items) - len(deleted):
        lines.append(f"…and {others:,} more to save.")
    return "\n".join(lines)


def is_editable(change: Change) -> bool:
    return change.action in (Action.CREATE, Action.UPDATE)


def _counts(changes: Sequence[Change]) -> dict[str, int]:
    """By verb. Saves and updates together are saves; a delete is always counted apart."""
    counts = Counter(_VERBS[change.action] for change in changes)
    deletes = counts.pop("delete", 0)
    kept = {"save": counts.total()} if len(counts) > 1 else dict(counts)
    return kept | {"delete": deletes} if deletes else kept


def _deeds(changes: Sequence[Change], place: str, what: str, *, done: bool = False) -> str:
    """As in "Save 1 entry and delete 19 in org memory". `what` stands for a single entry."""
    (verb, count), *deletes = _counts(changes).items()
    ending = "d" if done else ""
    if deletes:
        also = f"delete{ending} {deletes[0][1]:,}"
        return f"{capitalized(verb)}{ending} {entries(count)} and {also} in {place}"
    if count > 1:
        what = entries(count) if done else f"these {entries(count)}"
    verb = "save" if done and verb == "update" else verb
    preposition = {"update": "in", "delete": "from"}.get(verb, "to")
    return " ".join(filter(None, (capitalized(verb) + ending, what, preposition, place)))


def _question(card: Card) -> str:
    proposal, place = card.proposal, card.where.name
    changes = proposal.changes
    if proposal.submitted:
        what = "this change to" if len(changes) == 1 else "these changes to"
        deletes = _counts(changes).get("delete")
        warning = f", deleting {entries(deletes)}" if deletes else ""
        return f"{proposal.proposer.label} asks for approval of {what} {place}{warning}"
    if proposal.is_undo:
        what = f"the change to these {entries(len(changes))}" if changes[1:] else "this change"
        return f"Undo {what} in {place}?"
    if len(changes) == 1 and (verb := _SMALL_DEEDS.get(what_happened(changes[0]))):
        return f"{verb} this in {place}?"
    return f"{_deeds(changes, place, 'this')}?"


def _approver_buttons(proposal: Proposal) -> Iterator[Button]:
    deletes = _counts(proposal.changes).get("delete", 0)
    label = f"Approve, deleting {deletes:,}" if deletes and len(proposal.changes) > 1 else "Approve"
    yield Button(Do.CONFIRM, label, proposal.id, Style.DANGER if deletes else Style.PRIMARY)
    yield Button(Do.DECLINE, "Decline", proposal.id)


def _proposer_buttons(card: Card) -> Iterator[Button]:
    proposal, changes = card.proposal, card.proposal.changes
    style = Style.DANGER if "delete" in _counts(changes) else Style.PRIMARY
    if card.has_doubtful_address:
        if _fits_a_form(changes):
            yield Button(Do.EDIT_CARD, "Edit", proposal.id, Style.PRIMARY)
        if len(changes) > 1:
            yield Button(Do.CHOOSE, "Choose…", proposal.id)
        yield Button(Do.CONFIRM, f"{_main_label(card)} anyway", proposal.id)
        yield Button(Do.CANCEL, "Cancel", proposal.id)
        return
    yield Button(Do.CONFIRM, _main_label(card), proposal.id, style)
    if not proposal.is_undo:
        if card.offers_protection and card.approval is Approval.NONE:
            yield Button(Do.SAVE_AND_PROTECT, "Save and protect", proposal.id)
        for other in card.other_scopes:
            argument = f"{proposal.id} {other.scope}"
            yield Button(Do.SAVE_ELSEWHERE, _save_for(other, proposal), argument)
        if _fits_a_form(changes):
            yield Button(Do.EDIT_CARD, "Edit", proposal.id)
        if len(changes) > 1:
            yield Button(Do.CHOOSE, "Choose…", proposal.id)
    yield Button(Do.CANCEL, "Cancel", proposal.id)


def needs_override(card: Card) -> bool:
    """Whoever runs the server has nobody to ask."""
    is_operator = card.proposal.proposer.kind is ActorKind.OPERATOR
    return is_operator and card.approval is Approval.SECOND_PERSON


def _fits_a_form(changes: Sequence[Change]) -> bool:
    size = sum(len(change.after.value) for change in changes)
    fits = len(changes) <= _MOST_EDITED and size <= _MOST_EDITED_CHARS
    return fits and any(map(is_editable, changes))


def _main_label(card: Card) -> str:
    if card.offers_override:
        return "Go on to override"
    if card.approval is not Approval.NONE and not needs_override(card):
        return "Ask for approval"
    counts = _counts(card.proposal.changes)
    (verb, count), *deletes = counts.items()
    if deletes:
        return f"{capitalized(verb)} {count:,} and delete {counts['delete']:,}"
    if verb in ("delete", "restore"):
        return capitalized(verb) + f" {count:,}" * (count > 1)
    is_org = card.where.scope.kind is ScopeKind.ORG
    return "Save" if is_org else _save_for(card.where, card.proposal)


def _save_for(where: ScopeLabel, proposal: Proposal) -> str:
    if where.scope.kind is not ScopeKind.PROJECT:
        return "Save for everyone" if where.scope.kind is ScopeKind.ORG else "Save for me"
    was_asked_there = proposal.proposer.door is Door.SLACK and proposal.origin == where.scope
    return f"Save for {'this channel' if was_asked_there else where.name}"


def _caution(card: Card, warning: CardWarning, is_approver: bool) -> Caution:
    twin, button = warning.update_instead, None
    if twin and not is_approver:
        argument = f"{card.proposal.id} {warning.key} {twin}"
        button = Button(Do.UPDATE_INSTEAD, f"Update {twin} instead", argument)
    return Caution(warning.message, warning.key, warning.detail or "", button)


def _waiting(waiting: AwaitingApproval) -> Panel:
    card = waiting.card
    names = named([person.name for person in waiting.approvers], 10)
    return Panel(
        title=f"Waiting for approval from {_APPROVER.get(card.approval, 'someone else')}",
        tone=Tone.WAITING,
        text=f"I have asked {names}, and will tell you the outcome." if names else "",
        items=change_items(card.proposal.changes),
        small_print=(f"Nothing has changed in {card.where.name} yet", *audience(card.where)),
        buttons=(Button(Do.CANCEL, "Withdraw", card.proposal.id),),
        proposal_id=card.proposal.id,
    )


def _receipt(receipt: Receipt) -> Panel:
    stamp, changes, since = receipt.stamp, receipt.changes, receipt.changed_since
    is_old = receipt.too_late or bool(since)
    revision = [f"revision {receipt.entries[0].revision}"] if len(receipt.entries) == 1 else []
    moved_on = f"Memory has changed since, and no longer holds this: {named(since)}."

    def title(key: str) -> str:
        deeds = _deeds(changes, receipt.where.name, key, done=True)
        return f"Already {deeds[0].lower()}{deeds[1:]}" if is_old else deeds

    return Panel(
        preface=TOO_LATE if receipt.too_late else "",
        title=title(changes[0].key),
        short_title=title(""),
        tone=Tone.PLAIN if is_old else Tone.DONE,
        text=moved_on if since else "",
        items=change_items(changes),
        small_print=(f"By {stamp.who}", when(stamp.at), *revision, *audience(receipt.where)),
        buttons=() if since else (Button(Do.UNDO, "Undo", receipt.id),),
    )


def _cancelled(ended: Cancelled) -> Panel:
    reason = f"\nReason: {ended.reason}" if ended.reason else ""
    is_shown = ended.verb == "declined"
    about = f" It was to {summary(ended.changes)}." if ended.changes and not is_shown else ""
    return Panel(
        preface=TOO_LATE if ended.too_late else "",
        title=f"{capitalized(ended.verb)} by {ended.by.label}",
        tone=Tone.ENDED,
        text=f"Nothing changed in {ended.where.name}.{about}{reason}",
        items=change_items(ended.changes) if is_shown else (),
    )


def _asked_again(again: AskedAgain, viewer: Actor | None) -> Panel:
    cause = "Memory changed after this card was made" if again.out_of_date else "This card changed"
    late = f"{TOO_LATE} " if again.too_late else ""
    if proposer := again.returned_to:
        return Panel(
            preface=late.strip(),
            title="This request is out of date",
            tone=Tone.ENDED,
            text=f"{cause}, so nothing was approved. {proposer.name} has to look at it again.",
        )
    return replace(card_panel(again.card, viewer), preface=f"{late}{cause}. Please look again.")


def refusal_panel(error: Error) -> Panel:
    """Why something was not done. What a full memory refused can be tried again."""
    retry_id = error.retry_id if isinstance(error, MemoryFull) else None
    retry = (Button(Do.RETRY, "Try again", retry_id),) if retry_id else ()
    panel = Panel(text=str(error), tone=Tone.WARNING, buttons=retry)
    kept = error.kept if isinstance(error, MemoryFull) else None
    if isinstance(kept, Card) and is_retried_at_once(kept):
        items = change_items(kept.proposal.changes)
        return replace(panel, items=items, small_print=audience(kept.where))
    return panel


def is_retried_at_once(kept: Card) -> bool:
    """The refusal shows such a change in full, so its button can be the yes."""
    return len(kept.proposal.changes) == 1 and not kept.needs_button
