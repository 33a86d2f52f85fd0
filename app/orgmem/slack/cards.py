"""Cards, and what they turn into once someone has decided."""

from collections.abc import Iterator
from enum import StrEnum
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
from orgmem.domain.people import Door
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.scopes import ScopeKind, ScopeLabel
from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    code,
    context,
    line,
    paragraph,
    rich,
    size,
    verbatim,
    when,
)
from orgmem.slack.changes import draw_change, previews
from orgmem.slack.layout import MESSAGE
from orgmem.slack.text import shorten
from orgmem.views import wording

_MAX_EDITED = 10
_MAX_CAUTIONS = 4
_SPARE = 200
_REMINDER = 4_000  # characters of a change that has already been read and decided on
_APPROVER = {Approval.ADMIN: "an admin", Approval.SECOND_PERSON: "a second person"}


class CardAction(StrEnum):
    """Each button's value starts with the proposal's id."""

    CONFIRM = "confirm"
    CANCEL = "cancel"
    EDIT = "edit_card"
    CHOOSE = "choose_changes"
    EXPAND = "expand_card"
    TURN_PAGE = "turn_card_page"
    MOVE = "move_card"
    PROTECT = "protect_card"
    UPDATE_INSTEAD = "update_instead"
    UNDO = "undo"


def draw_card(card: Card, preface: str | None = None, *, proviso: str = "") -> list[Block]:
    """Fits one message, however much is proposed. `proviso` ends the main button's label."""
    warnings = [
        block for warning in card.warnings[:_MAX_CAUTIONS] for block in _caution(card, warning)
    ]
    if hidden := len(card.warnings[_MAX_CAUTIONS:]):
        warnings.append(paragraph(f"⚠️ …and {hidden:,} more warnings."))
    top = paragraph(f"{preface}\n" if preface else "", bold(_question(card)))
    approver = _APPROVER.get(card.approval)
    needs = f"approval from {approver}" if approver else "your confirmation"
    small_print = context(*audience(card.where), f"Nothing changes without {needs}")
    frame = [top, *warnings, small_print, actions(*_buttons(card, proviso, is_whole=False))]
    changes, is_whole = previews(card.proposal.changes, MESSAGE.characters - size(frame) - _SPARE)
    buttons = actions(*_buttons(card, proviso, is_whole=is_whole and not hidden))
    return [top, *changes, *warnings, small_print, buttons]


def draw_in_full(card: Card) -> list[Block]:
    """Every character of every change, and every warning. It may take many pages."""
    return [
        context(*audience(card.where)),
        *(_warning(warning) for warning in card.warnings),
        *(draw_change(change) for change in card.proposal.changes),
    ]


def draw_receipt(receipt: Receipt, preface: str | None = None) -> list[Block]:
    done = {"Delete": "Deleted from", "Restore": "Restored to"}.get(wording.verb(receipt.changes))
    headline = bold(f"✅ {done or 'Saved to'} {receipt.where.name}")
    top = paragraph(f"{preface}\n" if preface else "", headline)
    changes, _ = previews(receipt.changes, _REMINDER)
    stamp = receipt.stamp
    small_print = context(f"By {stamp.who}", when(stamp.at), *audience(receipt.where))
    return [top, *changes, small_print, actions(button("Undo", CardAction.UNDO, receipt.id))]


def draw_outcome(outcome: Card | Outcome) -> list[Block]:
    match outcome:
        case Card():
            return draw_card(outcome)
        case Receipt():
            return draw_receipt(outcome)
        case AskedAgain(card):
            return draw_card(card, "This changed after the card was made. Please look again.")
        case AwaitingApproval():
            return _waiting(outcome)
        case Unchanged(where, keys):
            named = shorten(", ".join(keys), 500)
            return [paragraph(f"Nothing to change: {where.name} already has this as {named}.")]
        case Cancelled(where, by):
            return [paragraph(f"Cancelled by {by.label}. Nothing changed in {where.name}.")]
        case _:
            assert_never(outcome)


def draw_spent(outcome: Outcome) -> list[Block]:
    """What stays of a card whose outcome, with any buttons, is in a later message."""
    if isinstance(outcome, AskedAgain):
        return [paragraph("A newer card has taken this one's place.")]
    if isinstance(outcome, AwaitingApproval):
        return [paragraph("This card was sent for approval.")]
    return [block for block in draw_outcome(outcome) if block["type"] != "actions"]


def audience(where: ScopeLabel) -> tuple[str, str | None]:
    return f"Visible to {where.readers}", where.standing_approval


def is_editable(change: Change) -> bool:
    return change.action in (Action.CREATE, Action.UPDATE)


def _can_edit(proposal: Proposal) -> bool:
    """Whether there is something to retype, and it fits one modal."""
    changes = proposal.changes
    fits = len(changes) <= _MAX_EDITED and sum(len(c.after.value) for c in changes) <= 25_000
    return fits and not proposal.is_undo and any(map(is_editable, changes))


def _question(card: Card) -> str:
    proposal = card.proposal
    if proposal.submitted:
        return f"{proposal.proposer.label} asks for approval of this change to {card.where.name}"
    return wording.question(card)


def _buttons(card: Card, proviso: str, *, is_whole: bool) -> Iterator[Block]:
    proposal = card.proposal
    label, is_delete = _main_label(card) + proviso, wording.verb(proposal.changes) == "Delete"
    yield button(label, CardAction.CONFIRM, proposal.id, "danger" if is_delete else "primary")
    if not proposal.submitted:
        if card.offers_protection:
            yield button("Save and protect", CardAction.PROTECT, proposal.id)
        for other in card.other_scopes:
            action_id = f"{CardAction.MOVE}:{other.scope}"
            yield button(_save_for(other, proposal), action_id, f"{proposal.id} {other.scope}")
        if _can_edit(proposal):
            yield button("Edit", CardAction.EDIT, proposal.id)
        if len(proposal.changes) > 1 and not proposal.is_undo:
            yield button("Choose…", CardAction.CHOOSE, proposal.id)
    if not is_whole:
        yield button("Show in full", CardAction.EXPAND, proposal.id)
    yield button("Decline" if proposal.submitted else "Cancel", CardAction.CANCEL, proposal.id)


def _main_label(card: Card) -> str:
    verb, kind = wording.verb(card.proposal.changes), card.where.scope.kind
    if card.proposal.submitted:
        return "Approve"
    if card.approval is not Approval.NONE:
        return "Ask for approval"
    if verb not in ("Save", "Update"):
        return verb
    return "Save" if kind is ScopeKind.ORG else _save_for(card.where, card.proposal)


def _save_for(where: ScopeLabel, proposal: Proposal) -> str:
    if where.scope.kind is not ScopeKind.PROJECT:
        return "Save for everyone" if where.scope.kind is ScopeKind.ORG else "Save for me"
    was_asked_there = proposal.proposer.door is Door.SLACK and proposal.origin == where.scope
    return f"Save for {'this channel' if was_asked_there else where.name}"


def _caution(card: Card, warning: CardWarning) -> Iterator[Block]:
    yield _warning(warning, limit=500)
    if warning.update_instead and not card.proposal.submitted:
        label = f"Update {warning.update_instead} instead"
        value = f"{card.proposal.id} {warning.key} {warning.update_instead}"
        yield actions(button(label, CardAction.UPDATE_INSTEAD, value))


def _warning(warning: CardWarning, limit: int = 3_000) -> Block:
    detail = [verbatim(shorten(warning.detail, limit))] if warning.detail else []
    return rich(line("⚠️ ", code(warning.key), f" {shorten(warning.message, limit)}"), *detail)


def _waiting(waiting: AwaitingApproval) -> list[Block]:
    card = waiting.card
    names = shorten(", ".join(person.name for person in waiting.approvers), 300)
    top = paragraph(
        bold(f"⏳ Waiting for approval from {_APPROVER.get(card.approval, 'someone else')}"),
        f"\nI have asked {names}, and will tell you the outcome." if names else "",
    )
    changes, _ = previews(card.proposal.changes, _REMINDER)
    small_print = context(f"Nothing has changed in {card.where.name} yet", *audience(card.where))
    withdraw = button("Withdraw", CardAction.CANCEL, card.proposal.id)
    return [top, *changes, small_print, actions(withdraw)]
