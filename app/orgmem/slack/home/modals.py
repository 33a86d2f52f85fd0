"""What the modals over Home have in common."""

from collections.abc import Awaitable, Callable

from orgmem.domain.entries import Entry
from orgmem.domain.scopes import Scope
from orgmem.memory.session import Session
from orgmem.slack.blocks import Block
from orgmem.slack.home.position import Target
from orgmem.slack.interaction import Handler, Interaction


def showing(build: Callable[[Interaction], Awaitable[Block]]) -> Handler:
    """A handler that shows a modal. Each takes the last one's place, as Slack stacks only three."""

    async def show(interaction: Interaction) -> None:
        if interaction.view.get("type") == "modal":
            await interaction.show_modal(await build(interaction))
        else:
            await interaction.open_modal(build(interaction))

    return show


async def session_in(interaction: Interaction, scope: Scope) -> Session:
    """What is written on a project's page comes from that project, so its isolation holds."""
    session = await interaction.session()
    return await session.in_project(scope) if scope.is_channel else session


async def revision_of(session: Session, target: Target) -> Entry:
    history = session.history
    return (await history.of(target.key, target.scope, limit=1, before=target.revision + 1))[0]
