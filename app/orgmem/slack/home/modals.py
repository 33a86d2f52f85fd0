"""What the modals over Home have in common."""

from collections.abc import Awaitable, Callable

from orgmem.domain.entries import Entry
from orgmem.domain.scopes import Scope
from orgmem.memory.session import Session
from orgmem.slack.blocks import Block
from orgmem.slack.home.position import Target
from orgmem.slack.visit import Handler, Visit


def showing(build: Callable[[Visit], Awaitable[Block]]) -> Handler:
    """A handler that shows a modal. Each takes the last one's place, as Slack stacks only three."""

    async def show(visit: Visit) -> None:
        if visit.view.get("type") == "modal":
            await visit.show_modal(await build(visit))
        else:
            await visit.open_modal(build(visit))

    return show


async def session_in(visit: Visit, scope: Scope) -> Session:
    """What is written on a project's page comes from that project, so its isolation holds."""
    session = await visit.session()
    return await session.in_project(scope) if scope.is_channel else session


async def revision_of(session: Session, target: Target) -> Entry:
    history = session.history
    return (await history.of(target.key, target.scope, limit=1, before=target.revision + 1))[0]
