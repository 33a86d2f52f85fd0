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
    FollowingNotice,
    FollowNotice,
    HandOverNotice,
    Message,
    ObjectionNotice,
    OutcomeNotice,
    PurgeNotice,
    ReminderNotice,
    SilenceNotice,
)
from orgmem.views.cards import card_panel, outcome_panel
from orgmem.views.changes import change_items
from orgmem.views.entries import entry_item
from orgmem.views.history import revision_item
from orgmem.views.panels import Button, Caution, Do, Item, Panel, Style, Target, Tone
from orgmem.views.words import entries, named, stamped

_IF_UNEXPECTED = "If you did not expect this, tell an admin"
_ALERTS = "changes to addresses and protected entries"


def notice_panel(notice: Message) -> Panel:  # noqa: C901
    match notice:
        case CardNotice(card=card):
            panel = card_panel(card)
            news = panel.preface if card.proposal.submitted else "Your agent proposes:"
            return replace(panel, preface=news)
        case OutcomeNotice(outcome=Receipt() as receipt):
            is_unasked = receipt.stamp.basis is Basis.STANDING_APPROVAL
            news = "Your agent made this change." if is_unasked else "Your proposal was accepted."
            return replace(outcome_panel(receipt), preface=news)
        case OutcomeNotice(outcome=outcome):
            panel = outcome_panel(outcome)
            news = f"About a change that you proposed: {panel.preface}"
            return replace(panel, preface=news.strip())
        case AddressNotice(where=where, before=before, after=after):
            deed = "deleted from" if after.deleted else "changed in"
            return Panel(
                title=f"An address that you confirmed was {deed} {where.name}",
                tone=Tone.WARNING,
                items=(revision_item(after, before, notice.link_keys),),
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
                title=f"Changed in {where.name}: {named([change.key for change in changes])}",
                items=change_items(changes),
                small_print=(f"By {stamped(stamp)}", "To stop these, use /memory unfollow"),
            )
        case FollowingNotice(by=by, on=True):
            return Panel(text=f"{by.name} turned alerts on: I will post {_ALERTS} here.")
        case FollowingNotice(by=by):
            text = f"{by.name} turned alerts off: I will no longer post {_ALERTS} here."
            return Panel(
                text=text, tone=Tone.WARNING, small_print=("To resume, use /memory follow",)
            )
        case SilenceNotice(channel=channel, outside_reason=reason, stopped_by=by):
            cause = f"I cannot post {_ALERTS} there while {reason}. They resume when that ends."
            return Panel(
                title=f"Alerts have stopped in {channel.name}",
                tone=Tone.WARNING,
                text=f"{by.name} turned them off." if by else cause.replace("this channel", "it"),
            )
        case HandOverNotice(where=where, before=before, after=after):
            return Panel(
                title=f"{after.owned_by.name} now owns {after.key} in {where.name}",
                text="You owned it until now, and will no longer be reminded of it.",
                items=(revision_item(after, before, notice.link_keys),),
            )
        case ObjectionNotice(by=by, reason=reason, receipt=receipt):
            objection = Caution(f"{by.name} tried to decline this, but came too late: {reason}")
            panel = outcome_panel(receipt)
            title = f"{by.name} objects to this change, which is already made"
            return replace(
                panel, title=title, short_title="", tone=Tone.WARNING, cautions=(objection,)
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
