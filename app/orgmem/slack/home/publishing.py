"""Puts a page of Home in front of a person, or says honestly why there is none."""

from orgmem.domain.errors import Error, Forbidden, LookupFailed
from orgmem.domain.records import new_id
from orgmem.domain.scopes import ORG
from orgmem.memory.access import NotAMember
from orgmem.slack.blocks import Block, actions, context, header, paragraph
from orgmem.slack.failures import attempt
from orgmem.slack.home import entries, oversight, pending, settings
from orgmem.slack.home.frame import draw_frame
from orgmem.slack.home.page import Page, go
from orgmem.slack.home.position import Position, Tab
from orgmem.slack.interaction import Handler, Interaction

_TABS = {
    Tab.ENTRIES: entries.draw_entries,
    Tab.PENDING: pending.draw_pending,
    Tab.REVIEW: oversight.draw_review,
    Tab.DELETED: entries.draw_deleted,
    Tab.AUDIT: oversight.draw_audit,
    Tab.AGENTS: oversight.draw_agents,
    Tab.SETTINGS: settings.draw_settings,
}


async def publish(interaction: Interaction, at: Position, notice: str | None = None) -> None:
    try:
        blocks = await _draw(await Page.load(interaction, at), notice)
    except NotAMember as refusal:
        blocks = [header("Memory"), paragraph(str(refusal))]
    except Error as error:
        if at.scope != ORG and isinstance(error, Forbidden | LookupFailed):
            return await publish(interaction, Position(), str(error))
        blocks = _unavailable(at, error)
    # Under its old id, a menu would go on showing what was picked, even if that was refused.
    edition = new_id()
    blocks = [block | {"block_id": f"{edition}.{n}"} for n, block in enumerate(blocks)]
    view = {"type": "home", "blocks": blocks, "private_metadata": str(at)}
    await interaction.bot.client.views_publish(user_id=interaction.user_id, view=view)
    return None


def refreshing(handle: Handler) -> Handler:
    """After `handle` has acted in Home or a modal over it, well or not, Home is drawn again."""

    async def handle_then_refresh(interaction: Interaction) -> None:
        try:
            await handle(interaction)
        finally:
            # As a task of its own, because an error has only seconds to reach its modal.
            if interaction.place.home is not None:
                interaction.bot.tasks.start(
                    attempt(publish(interaction, Position.parse(interaction.place.home)))
                )

    return handle_then_refresh


async def _draw(page: Page, notice: str | None) -> list[Block]:
    warning = [paragraph(f"⚠️ {notice}")] if notice else []
    return [*await draw_frame(page), *warning, *await _TABS[page.at.tab](page)]


def _unavailable(at: Position, error: Error) -> list[Block]:
    ways_on = [go("Try again", at), *([go("Front page", Position())] if at != Position() else [])]
    return [
        header("Memory cannot be shown right now"),
        paragraph(str(error)),
        context("This does not mean that it is empty."),
        actions(*ways_on),
    ]
