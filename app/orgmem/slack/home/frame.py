"""The top of Home: which memory this is, how full it is, and the ways to the rest."""

import math
from collections.abc import Iterator

from orgmem.domain.scopes import ORG, ScopeLabel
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
    option,
    paragraph,
)
from orgmem.slack.controls import menu, picker
from orgmem.slack.home.page import Page
from orgmem.slack.home.position import HomeAction, Tab

# Each one costs a look-up in Slack. The channel picker reaches the rest.
_LISTED_PROJECTS = 15
_METER_CELLS = 10
_FORMATS = {ExportFormat.JSON: "JSON", ExportFormat.CSV: "CSV", ExportFormat.MARKDOWN: "Markdown"}


async def draw_frame(page: Page) -> list[Block]:
    view, where = page.view, page.view.where
    summary = context(
        f"{_meter(view)}  {view.usage}",
        f"Visible to {where.readers}",
        "Isolated" if page.permissions.settings.isolated else None,
    )
    standing = where.standing_approval
    return [
        header(_title(where)),
        summary,
        *([paragraph("⚡ ", bold("Role approval: "), standing)] if standing else []),
        actions(await _scope_menu(page), _channel_picker(), _export_menu()),
        actions(*_tabs(page)),
        divider(),
    ]


def _title(where: ScopeLabel) -> str:
    return where.name[0].upper() + where.name[1:]


def _meter(view: ScopeView) -> str:
    filled = min(math.ceil(_METER_CELLS * len(view.entries) / view.max_entries), _METER_CELLS)
    return "▰" * filled + "▱" * (_METER_CELLS - filled)


async def _scope_menu(page: Page) -> Block:
    session = page.session
    labels = [await session.read.label(ORG)]
    if (await session.admin.permissions(ORG)).settings.personal_memory:
        labels.append(await session.read.label(session.personal_scope))
    labels += [*await session.projects.visible(limit=_LISTED_PROJECTS), page.view.where]
    options = {label.scope: option(_title(label), label.scope) for label in labels}
    return menu("Memory", HomeAction.SWITCH_SCOPE, list(options.values()), page.at.scope)


def _channel_picker() -> Block:
    channels = picker("conversations", "Another channel", HomeAction.PICK_CHANNEL)
    return channels | {"filter": {"include": ["public", "private", "mpim"]}}


def _export_menu() -> Block:
    formats = [option(name, kind) for kind, name in _FORMATS.items()]
    return menu("Export", HomeAction.EXPORT, formats)


def _tabs(page: Page) -> Iterator[Block]:
    for tab in Tab:
        if tab is not Tab.SETTINGS or page.has_settings:
            count = f" ({len(page.pending)})" if tab is Tab.PENDING and page.pending else ""
            yield button(
                tab.capitalize() + count,
                HomeAction.GO.of(tab),
                str(page.at.at_tab(tab)),
                "primary" if tab is page.at.tab else None,
            )
