"""Tells people what memory says they must hear, whichever process it happened in."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from orgmem.domain.cards import Receipt
from orgmem.domain.entries import Basis
from orgmem.domain.notices import (
    AddressNotice,
    CardNotice,
    CorrectionNotice,
    Notice,
    OutcomeNotice,
    PurgeNotice,
)
from orgmem.domain.proposals import Change
from orgmem.memory.notices import Notices
from orgmem.slack.blocks import Block, bold, context, paragraph
from orgmem.slack.cards import draw_card, draw_outcome, draw_receipt
from orgmem.slack.changes import draw_change
from orgmem.slack.client import SlackFailed
from orgmem.slack.failures import attempt
from orgmem.slack.place import is_dm, thread_of
from orgmem.slack.posting import Poster
from orgmem.slack.replies import stamped
from orgmem.slack.text import shorten
from orgmem.telemetry import record

if TYPE_CHECKING:
    from orgmem.slack.bot import Bot

_PAUSE_SECONDS = 2


async def deliver_notices(bot: Bot) -> None:
    notices = Notices(bot.org)

    async def deliver_next() -> None:
        await bot.tie_to_workspace()
        await notices.deliver_next(partial(_send, bot.poster))

    while True:
        if not await attempt(deliver_next()):
            await asyncio.sleep(_PAUSE_SECONDS)


async def _send(poster: Poster, notice: Notice) -> None:
    try:
        await _post(poster, notice)
    except SlackFailed as failure:
        if failure.may_pass:
            raise
        record("slack_notice_dropped", reason=failure.reason)


async def _post(poster: Poster, notice: Notice) -> None:
    blocks = _draw(notice)
    if not isinstance(notice, CorrectionNotice):
        await poster.dm(notice.person_id, blocks)
        return
    channel_id, thread_ts = thread_of(notice.thread_id)
    if notice.private_to and not (thread_ts and is_dm(channel_id)):
        await poster.dm(notice.private_to, blocks)  # the answer was ephemeral, and is gone by now
    else:
        await poster.post(channel_id, thread_ts, blocks)


def _draw(notice: Notice) -> list[Block]:
    match notice:
        case CardNotice(card=card):
            return draw_card(card, None if card.proposal.submitted else "Your agent proposes:")
        case OutcomeNotice(outcome=Receipt() as receipt):
            is_unasked = receipt.stamp.basis is Basis.STANDING_APPROVAL
            news = "Your agent made this change." if is_unasked else "Your proposal was accepted."
            return draw_receipt(receipt, news)
        case OutcomeNotice(outcome=outcome):
            return [paragraph("About a change that you proposed:"), *draw_outcome(outcome)]
        case AddressNotice(where=where, before=before, after=after):
            deed = "deleted from" if after.deleted else "changed in"
            return [
                paragraph(bold(f"⚠️ An address that you confirmed was {deed} {where.name}")),
                draw_change(Change.between(before, after), 5_000),
                context(f"By {stamped(after.stamp)}", "If you did not expect this, tell an admin"),
            ]
        case PurgeNotice(where=where):
            return [
                paragraph(bold(f"⚠️ An address that you confirmed was purged from {where.name}")),
                context("The audit list says by whom", "If you did not expect this, tell an admin"),
            ]
        case CorrectionNotice(changed=changed, deleted=deleted):
            news = "; ".join(
                f"{shorten(', '.join(keys), 500)} {fate}"
                for keys, fate in ((changed, "changed"), (deleted, "was deleted"))
                if keys
            )
            return [
                paragraph(f"Correction: since I answered, {news}. Ask again for what holds now.")
            ]
