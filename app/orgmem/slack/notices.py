"""Tells people what memory says they must hear, whichever process it happened in."""

import asyncio
from functools import partial

from orgmem.domain.notices import (
    AnswerNotice,
    CorrectionNotice,
    EndedNotice,
    FollowingNotice,
    FollowNotice,
    Notice,
    ReminderNotice,
)
from orgmem.memory.notices import Notices
from orgmem.slack import copies
from orgmem.slack.cards import drawn
from orgmem.slack.client import SlackFailed
from orgmem.slack.failures import attempt
from orgmem.slack.panels import draw, draw_card
from orgmem.slack.place import is_dm, thread_of
from orgmem.slack.services import Services
from orgmem.telemetry import record
from orgmem.views.notices import notice_panel

_PAUSE_SECONDS = 2


async def deliver_notices(services: Services) -> None:
    notices = Notices(services.org)

    async def deliver_next() -> None:
        await services.tie_to_workspace()
        await notices.deliver_next(partial(send_notice, services))

    while True:
        if not await attempt(deliver_next()):
            await asyncio.sleep(_PAUSE_SECONDS)


async def send_notice(services: Services, notice: Notice) -> None:
    try:
        await _post(services, notice)
    except SlackFailed as failure:
        if failure.may_pass:
            raise
        record("slack_notice_dropped", reason=failure.reason)


async def _post(services: Services, notice: Notice) -> None:
    if isinstance(notice, EndedNotice):
        await copies.spend(services, notice.proposal_id)
        return
    panel, poster = notice_panel(notice), services.poster
    match notice:
        case FollowNotice(channel_id=channel_id) | FollowingNotice(channel_id=channel_id):
            await poster.post(channel_id, None, await draw_card(panel))
        case CorrectionNotice(private_to=person_id):
            channel_id, thread_ts = thread_of(notice.thread_id)
            if person_id and not (thread_ts and is_dm(channel_id)):
                await poster.dm(
                    person_id, await draw(panel)
                )  # the answer was ephemeral, and is gone
            else:
                await poster.post(channel_id, thread_ts, await draw(panel))
        case ReminderNotice() | AnswerNotice():
            await poster.dm(notice.person_id, await draw(panel))
        case _ if panel.proposal_id:
            blocks = await drawn(await services.org.member(notice.person_id), panel)
            channel_id, ts = await poster.dm(notice.person_id, blocks)
            await copies.track(services, panel.proposal_id, channel_id, ts, notice.person_id)
        case _:
            await poster.dm(notice.person_id, await draw_card(panel))
