"""The tabs that list entries: the live ones, with search, and the deleted ones."""

from collections.abc import Iterator

from orgmem.assistant.replies import preview
from orgmem.domain.entries import Entry
from orgmem.domain.scopes import ScopeKind
from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    code,
    context,
    field,
    line,
    paragraph,
    plain,
    rich,
    section,
    text_box,
)
from orgmem.slack.controls import row
from orgmem.slack.home.page import Page, go
from orgmem.slack.home.pending import draw_newest
from orgmem.slack.home.position import HomeAction, Tab, Target
from orgmem.slack.replies import stamped
from orgmem.views.wording import traits

MAX_QUERY_CHARS = 100
_PER_PAGE = 10
_MAX_RESULTS = 50
_MAX_DELETED = 200
_WHAT_BELONGS = {
    ScopeKind.ORG: "Keep what everyone should get right: addresses, definitions, decisions, rules.",
    ScopeKind.PROJECT: "Keep what matters to this channel's work, beside what the org knows.",
    ScopeKind.PERSONAL: "Keep your own preferences and notes, for you and your agents alone.",
}


async def draw_entries(page: Page) -> list[Block]:
    if page.at.query:
        return await _results(page)
    entries = page.view.entries
    if not entries and not page.view.snapshot.unreadable:
        return [*draw_newest(page), *_welcome(page)]
    paged = page.part_of(sorted(entries, key=lambda entry: not entry.pinned), _PER_PAGE)
    return [
        *(draw_newest(page) if paged.number == 0 else []),
        _search_box(""),
        _way_to_add(page),
        *(block for entry in paged.items for block in _live(page, entry)),
        *page.footer(paged),
    ]


async def draw_deleted(page: Page) -> list[Block]:
    deleted = await page.session.history.deleted(page.at.scope, limit=_MAX_DELETED)
    paged = page.part_of(deleted, _PER_PAGE)
    if not paged.items:
        return [row("No deleted entries", "A deleted entry keeps its history and can be restored.")]
    older = f"These are the latest {_MAX_DELETED}; for an older one, use /memory restore KEY"
    return [
        context(
            "A deleted entry takes no room, and no answer uses it",
            older if len(deleted) == _MAX_DELETED else None,
        ),
        *(block for entry in paged.items for block in _deleted(entry)),
        *page.footer(paged),
    ]


def open_button(entry: Entry, label: str = "Open") -> Block:
    return button(label, HomeAction.OPEN.of(entry.key), str(Target.of(entry)))


async def _results(page: Page) -> list[Block]:
    found = await page.session.read.search(page.at.query, _MAX_RESULTS, [page.view])
    paged = page.part_of([each.entry for each in found], _PER_PAGE)
    verdict = "Best matches first." if found else f"Nothing in {page.view.where.name} matches."
    return [
        _search_box(page.at.query),
        section(verdict, go("Clear search", page.at.at_tab(Tab.ENTRIES))),
        *(block for entry in paged.items for block in _live(page, entry)),
        *page.footer(paged),
    ]


def _search_box(query: str) -> Block:
    box = text_box(query, limit=MAX_QUERY_CHARS) | {
        "placeholder": plain("A key, or words from a value"),
        "dispatch_action_config": {"trigger_actions_on": ["on_enter_pressed"]},
    }
    return field(HomeAction.SEARCH, "Search", box) | {"dispatch_action": True}


def _way_to_add(page: Page) -> Block:
    if not page.permissions.propose:
        return context(f"Only admins can change {page.view.where.name}.")
    return actions(button("Add an entry", HomeAction.ADD, page.at.scope))


def _live(page: Page, entry: Entry) -> Iterator[Block]:
    is_due = entry.is_due_for_review(page.session.clock().date())
    yield row(f"`{entry.key}`", accessory=open_button(entry))
    yield paragraph(preview(entry.value))
    yield context(stamped(entry.stamp), *traits(entry), "⚠️ due for review" if is_due else None)


def _deleted(entry: Entry) -> Iterator[Block]:
    history = button("Open", HomeAction.HISTORY.of(entry.key), str(Target.of(entry)))
    yield row(f"`{entry.key}`", accessory=history)
    yield paragraph(preview(entry.value))
    yield context(f"Deleted by {stamped(entry.stamp)}")


def _welcome(page: Page) -> list[Block]:
    ways = rich(
        line(bold("Tell me. "), "Write ", code("Remember that our standup is at 10:00 UTC"), "."),
        line(bold("Save a message. "), "Choose “Save to memory” from its menu."),
        line(bold("Drop a file. "), "Send me a spreadsheet or a handbook, and pick what to keep."),
        line(bold("Bring your coding agent. "), "The Agents tab gives it the same memory."),
    )
    return [
        row("👋 Welcome. Nothing is stored here yet.", _WHAT_BELONGS[page.at.scope.kind]),
        _way_to_add(page),
        *([ways] if page.permissions.propose else []),
        context("A person confirms each entry", "Secrets are refused", "Every change is audited"),
    ]
