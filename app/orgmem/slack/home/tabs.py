"""The tabs that list things: entries, waiting cards, findings and the audit log."""

from collections.abc import Iterable
from dataclasses import replace

from orgmem.domain.dates import parse_span
from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.domain.keys import fold_key
from orgmem.memory.gate import Draft
from orgmem.memory.history import AuditFilter
from orgmem.memory.session import Session
from orgmem.slack.blocks import (
    VIEW,
    Block,
    actions,
    bold,
    button,
    code,
    context,
    divider,
    line,
    modal,
    paginate,
    paragraph,
    picker,
    plain,
    rich,
    row,
    section,
)
from orgmem.slack.cards import drawn
from orgmem.slack.entries import ADD
from orgmem.slack.home.page import HomeAction, Page, Position, Tab, go, typed_into
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import ROW_CHARS, draw, draw_all, draw_items
from orgmem.views.cards import pending_panel, waits_for_others
from orgmem.views.entries import entry_row
from orgmem.views.history import audit_panel
from orgmem.views.lists import MAX_MATCHES, NO_CARDS, NONE_DELETED, WHAT_BELONGS, pinned_first
from orgmem.views.presses import session_in
from orgmem.views.questions import NO_QUESTIONS, question_panel
from orgmem.views.review import assessment_panels, finding_panel, leavers_tokens, review_heading
from orgmem.views.whois import asks_whose, whois_panel
from orgmem.views.words import named

_ENTRIES_PER_PAGE = 10
_FINDINGS_PER_PAGE = 7
_AUDIT_ROWS_PER_PAGE = 20
# A card can be as large as a whole message, and a view has room for three of those.
_CARDS_PER_PAGE = 3
_CARDS_ON_FRONT_PAGE = 2
_MAX_DELETED = 200


async def draw_entries(page: Page) -> list[Block]:
    if page.at.query:
        return [_search_box(page), *await _results(page)]
    entries = pinned_first(page.view.snapshot)
    newest = await _newest_cards(page) if page.at.page == 0 else []
    if not entries and not page.view.snapshot.unreadable:
        return [*newest, *_welcome(page)]
    paged = page.part_of(entries, _ENTRIES_PER_PAGE)
    rows = _rows(page, map(page.view.shown, paged.items))
    return [*newest, _search_box(page), _way_to_add(page), *rows, *page.footer(paged)]


async def draw_deleted(page: Page) -> list[Block]:
    deleted = await page.session.history.deleted(page.at.scope, limit=_MAX_DELETED)
    paged = page.part_of(deleted, _ENTRIES_PER_PAGE)
    if not paged.items:
        return await draw(NONE_DELETED)
    older = f"These are the latest {_MAX_DELETED}; for an older one, use /memory restore KEY"
    advice = context(
        "A deleted entry takes no room, and no answer uses it",
        older if len(deleted) == _MAX_DELETED else None,
    )
    return [advice, *_rows(page, paged.items), *page.footer(paged)]


async def draw_pending(page: Page) -> list[Block]:
    if not page.pending:
        return await draw(NO_CARDS)
    paged = page.part_of(page.pending, _CARDS_PER_PAGE)
    return [*await _cards(page, paged.items), *page.footer(paged)]


async def draw_questions(page: Page) -> list[Block]:
    paged = page.part_of(await page.session.questions.open(page.at.scope), _ENTRIES_PER_PAGE)
    panels = [question_panel(each, page.permissions) for each in paged.items] or [NO_QUESTIONS]
    return [*await draw_all(panels), *page.footer(paged)]


async def draw_review(page: Page) -> list[Block]:
    review, today = await page.session.read.review(page.at.scope), page.session.clock().date()
    paged = page.part_of(review.findings, _FINDINGS_PER_PAGE)
    blocks = await draw(review_heading(review))
    blocks += [actions(button("Assess", HomeAction.ASSESS))] if page.session.settings.model else []
    for finding in paged.items:
        blocks += [divider(), *await draw(finding_panel(finding, today, page.permissions))]
    for panel in await leavers_tokens(page.session, page.at.scope) if paged.number == 0 else ():
        blocks += [divider(), *await draw(replace(panel, items=panel.items[:_ENTRIES_PER_PAGE]))]
    return [*blocks, *page.footer(paged)]


async def assessment_modal(interaction: Interaction) -> Block:
    from orgmem.assistant.assessment import assess  # only this needs the model's library

    scope = Position.of(interaction).scope
    session = await session_in(await interaction.session(), scope)
    panels = assessment_panels(await assess(session, [await session.read.view(scope)]))
    shown, *rest = paginate(await draw_all(panels), VIEW)
    more = [context("There is more than fits here. The console shows all of it.")] if rest else []
    return modal("Assessment", [*shown, *more])


async def draw_audit(page: Page) -> list[Block]:
    at, session = page.at, page.session
    try:
        only = audit_filter(session, at)
        audit = await session.history.audit(
            at.scope, only, limit=_AUDIT_ROWS_PER_PAGE, cursor=at.cursor
        )
    except (InvalidInput, NotStored) as error:
        part = fold_key(at.key) if isinstance(error, NotStored) else ""
        near = [entry.key for entry in page.view.entries if part and part in entry.key]
        hint = f" Did you mean {named(near)}?" if near else ""
        return [*_audit_filters(at), paragraph(f"⚠️ {error}{hint}")]
    turns = [go("Newest", at.but(cursor=None))] if at.cursor is not None else []
    turns += [go("Older", at.but(cursor=audit.cursor))] if audit.cursor is not None else []
    rows = await draw(audit_panel(audit), ROW_CHARS)
    return [*_audit_filters(at), *rows, *([actions(*turns)] if turns else [])]


def audit_filter(session: Session, at: Position) -> AuditFilter:
    only = AuditFilter(key=at.key or None, person=at.person or None)
    if not at.period:
        return only
    span = parse_span(at.period, session.clock().date())
    return replace(only, since=span.start, until=span.end)


def _audit_filters(at: Position) -> list[Block]:
    action, everything = HomeAction.FILTER_AUDIT, at.at_tab(Tab.AUDIT)
    person = picker("users", "Filter by person", action.of("person"))
    as_of = {
        "type": "datepicker",
        "action_id": HomeAction.EXPORT_AS_OF,
        "placeholder": plain("Memory as of a date"),
    }
    return [
        typed_into(action.of("key"), "Key", at.key, "Its name now, or a former one"),
        typed_into(action.of("period"), "Period", at.period, "Q1, last quarter, March 2026"),
        actions(
            person | {"initial_user": at.person} if at.person else person,
            *([go("Clear filters", everything)] if at.but(cursor=None) != everything else []),
            button("Download as CSV", HomeAction.EXPORT_AUDIT),
            as_of,
        ),
    ]


async def _results(page: Page) -> list[Block]:
    query, clearing = page.at.query, go("Clear search", page.at.at_tab(Tab.ENTRIES))
    if asks_whose(query):
        whois = await page.session.addresses.whois(query)
        return [*await draw(whois_panel(whois), ROW_CHARS), actions(clearing)]
    found = await page.session.read.search(query, MAX_MATCHES, [page.view])
    paged = page.part_of([each.entry for each in found], _ENTRIES_PER_PAGE)
    verdict = "Best matches first." if found else f"Nothing in {page.view.where.name} matches."
    return [section(verdict, clearing), *_rows(page, paged.items), *page.footer(paged)]


def _search_box(page: Page) -> Block:
    return typed_into(HomeAction.SEARCH, "Search", page.at.query, "A key, words or an address")


def _rows(page: Page, entries: Iterable[Entry]) -> list[Block]:
    today = page.session.clock().date()
    return draw_items(entry_row(entry, today) for entry in entries)


async def _newest_cards(page: Page) -> list[Block]:
    """For the front page, which shows only what this person can decide now."""
    cards = [one for one in page.pending if not waits_for_others(one.proposal, page.session.actor)]
    blocks = await _cards(page, cards[:_CARDS_ON_FRONT_PAGE])
    if more := len(cards[_CARDS_ON_FRONT_PAGE:]):
        everything = go("See all", page.at.at_tab(Tab.PENDING))
        blocks += [section(f"{more} more waiting for you.", everything), divider()]
    return blocks


async def _cards(page: Page, waiting: Iterable[Draft]) -> list[Block]:
    blocks: list[Block] = []
    for one in waiting:
        card = await page.session.proposals.card(one)
        blocks += [*await drawn(page.session, pending_panel(card, page.session.actor)), divider()]
    return blocks


def _way_to_add(page: Page) -> Block:
    why_not = page.permissions.why_not("propose")
    return context(why_not) if why_not else actions(button("Add an entry", ADD, page.at.scope))


def _welcome(page: Page) -> list[Block]:
    ways = rich(
        line(bold("Tell me. "), "Write ", code("Remember that our standup is at 10:00 UTC"), "."),
        line(bold("Save a message. "), "Choose “Save to memory” from its menu."),
        line(bold("Drop a file. "), "Send me a spreadsheet or a handbook, and pick what to keep."),
        line(bold("Bring your coding agent. "), "The Agents tab gives it the same memory."),
    )
    return [
        row("👋 Welcome. Nothing is stored here yet.", WHAT_BELONGS[page.at.scope.kind]),
        _way_to_add(page),
        *([ways] if page.permissions.propose else []),
        context("A person confirms each entry", "Secrets are refused", "Every change is audited"),
    ]
