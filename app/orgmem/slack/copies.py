"""Keeps track of the messages that show an open card, so that each can say how it ended."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from orgmem.domain.cards import Card
from orgmem.domain.errors import Forbidden, ProposalGone, Unreachable
from orgmem.domain.proposals import PROPOSAL_LIFETIME
from orgmem.memory.notices import copies_of
from orgmem.slack.client import SlackFailed
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import draw_card
from orgmem.slack.place import is_dm
from orgmem.slack.services import Services
from orgmem.views.cards import CLOSED, spent_panel
from orgmem.views.panels import Panel

_KEPT_SECONDS = int(PROPOSAL_LIFETIME.total_seconds())


async def track(
    services: Services, proposal_id: str, channel_id: str, ts: str, reader: str
) -> None:
    """`reader` is the person whom it was drawn for."""
    if proposal_id:
        with suppress(Unreachable):  # a click on a copy that was missed still says how it ended
            copy = f"{channel_id} {ts} {reader}"
            await services.org.scratch.add(copies_of(proposal_id), copy, _KEPT_SECONDS)


@asynccontextmanager
async def redrawing(interaction: Interaction, proposal_id: str) -> AsyncIterator[None]:
    """The clicked message is about to show its own outcome, which nothing may draw over."""
    scratch, place, name = interaction.bot.org.scratch, interaction.place, copies_of(proposal_id)
    start = f"{place.channel_id} {place.clicked_ts} "
    copies = await scratch.members(name) if place.clicked_ts else []
    held = [copy for copy in copies if copy.startswith(start) and await scratch.remove(name, copy)]
    try:
        yield
    except BaseException:
        for copy in held:
            await track(interaction.bot, proposal_id, *copy.split())
        raise


async def spend(services: Services, proposal_id: str, only_of: str | None = None) -> None:
    """Takes the buttons off every copy, or off one person's, and says why."""
    scratch, name = services.org.scratch, copies_of(proposal_id)
    for copy in await scratch.members(name):
        channel_id, ts, reader = copy.split()
        if only_of not in (None, reader):
            continue
        panel = await _ending(services, proposal_id, channel_id, reader)
        if panel and await scratch.remove(name, copy):
            try:
                await services.poster.update(channel_id, ts, await draw_card(panel))
            except SlackFailed as failure:
                if failure.may_pass:
                    await scratch.add(name, copy, _KEPT_SECONDS)
                    raise


async def _ending(
    services: Services, proposal_id: str, channel_id: str, reader: str
) -> Panel | None:
    """As far as whoever can read that message today may see it."""
    try:
        if is_dm(channel_id):
            session = await services.org.member(reader)
        else:
            session = await services.org.member_in(reader, channel_id, fresh=True)
        outcome = await session.proposals.get(proposal_id)
    except (Forbidden, ProposalGone):
        return CLOSED
    if isinstance(outcome, Card):
        return None
    return spent_panel(proposal_id, outcome, for_outsiders=bool(session.place.outside_reason))
