"""Answers about a file, for whoever may read them by the time that they are ready."""

import time
from collections.abc import Sequence
from contextlib import suppress

from orgmem.slack.blocks import Block, context, paragraph
from orgmem.slack.client import SlackFailed
from orgmem.slack.interaction import Interaction

_EDIT_SECONDS = 3  # Slack asks for no more than one edit in that time
_REPOST_SECONDS = 20  # a private message cannot be edited, so each step would be a new one


async def answer(interaction: Interaction, blocks: Sequence[Block]) -> str | None:
    """As `Interaction.reply`, but a file can take minutes, so the audience is judged anew."""
    now = Interaction(interaction.bot, interaction.body)
    reason = (await now.session()).place.outside_reason
    why_private = [context(f"Only you can see this, because {reason}.")] if reason else []
    return await now.reply([*blocks, *why_private])


class Status:
    """One message that says how far the work has come."""

    def __init__(self, interaction: Interaction) -> None:
        self._visit = interaction
        self._ts: str | None = None
        self._shown_at = 0.0

    async def show(self, text: str) -> None:
        interaction, blocks = self._visit, [paragraph(text)]
        self._shown_at = time.monotonic()
        with suppress(SlackFailed):  # the work matters more than the news of it
            if self._ts and interaction.place.channel_id:
                await interaction.bot.poster.update(interaction.place.channel_id, self._ts, blocks)
            else:
                self._ts = await answer(interaction, blocks)

    async def show_if_due(self, text: str) -> None:
        if time.monotonic() - self._shown_at >= (_EDIT_SECONDS if self._ts else _REPOST_SECONDS):
            await self.show(text)
