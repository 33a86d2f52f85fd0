"""Puts a page of Home in front of a person, or says why there is none, and moves about in it."""

import asyncio
import math
from collections.abc import Iterator
from datetime import date

from orgmem import guard
from orgmem.domain.dates import Span
from orgmem.domain.errors import Error, Forbidden, LookupFailed
from orgmem.domain.policy import NotAMember
from orgmem.domain.records import new_id
from orgmem.domain.scopes import ORG, Scope
from orgmem.domain.snapshots import ScopeView
from orgmem.intake import ExportFormat
from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    context,
    divider,
    header,
    link,
    menu,
    modal,
    option,
    paragraph,
    picker,
)
from orgmem.slack.failures import attempt
from orgmem.slack.home import settings, tabs
from orgmem.slack.home.page import MAX_TYPED_CHARS, HomeAction, Page, Position, Tab, go
from orgmem.slack.interaction import Handler, Interaction
from orgmem.slack.replies import send_file
from orgmem.slack.text import head
from orgmem.views.exports import FORMATS, audit_file, export_file
from orgmem.views.words import audience, capitalized

_LISTED_PROJECTS = 15  # the channel picker reaches the rest
_METER_CELLS = 10
_TABS = {
    Tab.ENTRIES: tabs.draw_entries,
    Tab.PENDING: tabs.draw_pending,
    Tab.QUESTIONS: tabs.draw_questions,
    Tab.REVIEW: tabs.draw_review,
    Tab.DELETED: tabs.draw_deleted,
    Tab.AUDIT: tabs.draw_audit,
    Tab.AGENTS: settings.draw_agents,
    Tab.SETTINGS: settings.draw_settings,
}


async def publish(interaction: Interaction, at: Position, notice: str | None = None) -> None:
    try:
        page = await Page.load(interaction, at)
        warning = [paragraph(f"⚠️ {notice}")] if notice else []
        blocks = [*await _top(page), *warning, *await _TABS[at.tab](page)]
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
                interaction.bot.tasks.start(attempt(publish(interaction, Position.of(interaction))))

    return handle_then_refresh


async def open_home(interaction: Interaction) -> None:
    if interaction.event.get("tab") == "home":  # opening the conversation raises the same event
        await publish(interaction, Position())


async def go_there(interaction: Interaction) -> None:
    await publish(interaction, Position.parse(interaction.value))


async def switch_scope(interaction: Interaction) -> None:
    if interaction.action["action_id"] == HomeAction.PICK_CHANNEL:
        scope = Scope.project(await interaction.bot.directory.project_id(interaction.value))
    else:
        scope = Scope(interaction.value)
    await publish(interaction, Position(scope=scope, tab=Position.of(interaction).tab))


async def search(interaction: Interaction) -> None:
    await _narrow(interaction, Position.of(interaction).at_tab(Tab.ENTRIES), "query")


async def filter_audit(interaction: Interaction) -> None:
    field = interaction.action["action_id"].partition(":")[2]
    await _narrow(interaction, Position.of(interaction).but(cursor=None), field)


async def export(interaction: Interaction) -> Block:
    session, at = await interaction.session(), Position.of(interaction)
    match interaction.action["action_id"]:
        case HomeAction.EXPORT_AUDIT:
            file = await audit_file(session, at.scope, tabs.audit_filter(session, at))
        case HomeAction.EXPORT_AS_OF:
            day = date.fromisoformat(interaction.value or str(session.clock().date()))
            file = await export_file(session, at.scope, ExportFormat.CSV, Span(day, day).end)
        case _:
            file = await export_file(session, at.scope, ExportFormat(interaction.value))
    return modal("Export", await send_file(interaction, file))


async def console_modal(interaction: Interaction) -> Block:
    sign_in = await (await interaction.session()).console.sign_in_link()
    opening = paragraph(link(sign_in.url, "Open the console"))
    return modal("Console", [opening, context(sign_in.advice)])


async def _narrow(interaction: Interaction, at: Position, field: str) -> None:
    # The page repeats what was typed, so a pasted secret must not get into it.
    if advice := (await asyncio.to_thread(guard.redact, interaction.value)).advice:
        await publish(interaction, at, advice)
    else:
        typed = head(interaction.value.strip(), MAX_TYPED_CHARS)
        await publish(interaction, at.but(**{field: typed}))


async def _top(page: Page) -> list[Block]:
    view, where = page.view, page.view.where
    isolated = "Isolated" if page.permissions.settings.isolated else None
    channels = picker("conversations", "Another channel", HomeAction.PICK_CHANNEL)
    formats = [option(name, kind) for kind, (name, _) in FORMATS.items()]
    standing = where.standing_approval
    return [
        header(capitalized(where.name)),
        context(f"{_meter(view)}  {view.usage}", audience(where)[0], isolated),
        *([paragraph("⚡ ", bold("Standing approval: "), standing)] if standing else []),
        actions(
            await _scope_menu(page),
            channels | {"filter": {"include": ["public", "private", "mpim"]}},
            menu("Export", HomeAction.EXPORT, formats),
            button("Open the console", HomeAction.CONSOLE),
        ),
        actions(*_tab_buttons(page)),
        divider(),
    ]


def _meter(view: ScopeView) -> str:
    used = view.used
    filled = min(math.ceil(_METER_CELLS * used / view.max_entries), _METER_CELLS)
    return "▰" * filled + "▱" * (_METER_CELLS - filled)


async def _scope_menu(page: Page) -> Block:
    session = page.session
    labels = [await session.read.label(ORG)]
    if (await session.admin.permissions(ORG)).settings.personal_memory:
        labels.append(await session.read.label(session.personal_scope))
    labels += [*await session.projects.visible(limit=_LISTED_PROJECTS), page.view.where]
    options = {label.scope: option(capitalized(label.name), label.scope) for label in labels}
    return menu("Memory", HomeAction.SWITCH_SCOPE, list(options.values()), page.at.scope)


def _tab_buttons(page: Page) -> Iterator[Block]:
    for tab in Tab:
        if tab is not Tab.SETTINGS or settings.open_settings(page):
            count = f" ({len(page.pending)})" if tab is Tab.PENDING and page.pending else ""
            style = "primary" if tab is page.at.tab else None
            yield button(
                tab.capitalize() + count, HomeAction.GO.of(tab), str(page.at.at_tab(tab)), style
            )


def _unavailable(at: Position, error: Error) -> list[Block]:
    ways_on = [go("Try again", at), *([go("Front page", Position())] if at != Position() else [])]
    return [
        header("Memory cannot be shown right now"),
        paragraph(str(error)),
        context("This does not mean that it is empty."),
        actions(*ways_on),
    ]
