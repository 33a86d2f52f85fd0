"""What people are told without having asked."""

from dataclasses import replace
from typing import assert_never

from orgmem.domain.cards import Receipt
from orgmem.domain.entries import Basis
from orgmem.domain.notices import (
    AddressNotice,
    AnswerNotice,
    CardNotice,
    CorrectionNotice,
    Due,
    FollowNotice,
    Message,
    OutcomeNotice,
    PurgeNotice,
    ReminderNotice,
)
from orgmem.views.cards import card_panel, outcome_panel, summary
from orgmem.views.changes import change_items
from orgmem.views.entries import entry_item
from orgmem.views.history import revision_item
from orgmem.views.panels import Button, Do, Item, Panel, Style, Target, Tone
from orgmem.views.words import entries, named, stamped

_IF_UNEXPECTED = "If you did not expect this, tell an admin"


def notice_panel(notice: Message) -> Panel:
    match notice:
        case CardNotice(card=card):
            panel = card_panel(card)
            return (
                panel if card.proposal.submitted else replace(panel, preface="Your agent proposes:")
            )
        case OutcomeNotice(outcome=Receipt() as receipt):
            is_unasked = receipt.stamp.basis is Basis.STANDING_APPROVAL
            news = "Your agent made this change." if is_unasked else "Your proposal was accepted."
            return replace(outcome_panel(receipt), preface=news)
        case OutcomeNotice(outcome=outcome):
            panel = outcome_panel(outcome)
            return replace(
                panel, preface=f"About a change that you proposed: {panel.preface}".strip()
            )
        case AddressNotice(where=where, before=before, after=after):
            deed = "deleted from" if after.deleted else "changed in"
            return Panel(
                title=f"An address that you confirmed was {deed} {where.name}",
                tone=Tone.WARNING,
                items=(revision_item(after, before),),
                small_print=(_IF_UNEXPECTED,),
            )
        case PurgeNotice(where=where):
            return Panel(
                title=f"An address that you confirmed was purged from {where.name}",
                tone=Tone.WARNING,
                small_print=("The audit log says by whom", _IF_UNEXPECTED),
            )
        case CorrectionNotice(changed=changed, deleted=deleted):
            fates = ((changed, "changed"), (deleted, "was deleted"))
            news = "; ".join(f"{named(keys, 20)} {fate}" for keys, fate in fates if keys)
            return Panel(
                text=f"Correction: since I answered, {news}. Ask again for what holds now."
            )
        case ReminderNotice(due=due):
            title = f"Please check {entries(len(due))} that you own"
            return Panel(title=title, items=tuple(map(_due_item, due)))
        case AnswerNotice(question=question, where=where, entries=answers):
            return Panel(
                title="Your question has an answer",
                text=question,
                items=tuple(map(entry_item, answers)),
                small_print=(f"In {where.name}",),
            )
        case FollowNotice(where=where, changes=changes, stamp=stamp):
            return Panel(
                title=f"Changed in {where.name}: {summary(changes)}",
                items=change_items(changes),
                small_print=(f"By {stamped(stamp)}", "To stop these, use /memory unfollow"),
            )
        case _:
            assert_never(notice)


def _due_item(due: Due) -> Item:
    entry, target = due.entry, str(Target.of(due.entry))
    cause = "its evidence has changed" if due.evidence_changed else f"review on {entry.review_on}"
    return replace(
        entry_item(entry),
        is_reminder=True,
        details=(due.where.name, cause),
        buttons=(
            Button(Do.STILL_TRUE, "Still true", target, Style.PRIMARY),
            Button(Do.EDIT, "Update", target),
            Button(Do.DELETE, "Delete", target, Style.DANGER),
        ),
    )
