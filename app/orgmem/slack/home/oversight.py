"""The tabs for keeping an eye on things: the review, the audit list and agents' tokens."""

from orgmem.assistant.replies import Audit
from orgmem.memory.history import AuditFilter
from orgmem.slack.blocks import Block, actions, context, divider, section
from orgmem.slack.connect import connect_button, draw_token, own_tokens_first
from orgmem.slack.controls import picker, row
from orgmem.slack.home.entries import open_button
from orgmem.slack.home.page import Page, go
from orgmem.slack.home.position import HomeAction, Tab
from orgmem.slack.replies import draw

_PER_PAGE = 20
_PRUNE_HINTS = 5


async def draw_review(page: Page) -> list[Block]:
    review, by_key = await page.session.read.review(page.at.scope), page.view.snapshot.by_key
    paged = page.part_of([f for f in review.findings if f.keys[0] in by_key], _PER_PAGE)
    count = len(paged.everything)
    blocks = [row(f"{count:,} to look at" if count else "Nothing stands out", review.capacity)]
    blocks += [
        section(f"{each.kind.capitalize()}: {each.message}", open_button(by_key[each.keys[0]]))
        for each in paged.items
    ]
    if prunable := review.prune_candidates[:_PRUNE_HINTS]:
        blocks.append(context(f"To make room, start with {', '.join(prunable)}."))
    not_checked = "\n".join(f"• {each}" for each in review.not_checked)
    return [*blocks, *page.footer(paged), divider(), context(f"Not checked:\n{not_checked}")]


async def draw_audit(page: Page) -> list[Block]:
    at = page.at
    audit = await page.session.history.audit(
        at.scope, AuditFilter(person=at.person), limit=_PER_PAGE, cursor=at.cursor
    )
    person = picker("users", "Filter by person", HomeAction.FILTER_AUDIT)
    filters = [person]
    if at.person:
        filters = [person | {"initial_user": at.person}, go("Everyone", at.at_tab(Tab.AUDIT))]
    turns = [go("Newest", at.but(cursor=None))] if at.cursor is not None else []
    turns += [go("Older", at.but(cursor=audit.cursor))] if audit.cursor is not None else []
    return [actions(*filters), *draw(Audit(audit)), *([actions(*turns)] if turns else [])]


async def draw_agents(page: Page) -> list[Block]:
    paged = page.part_of(await own_tokens_first(page.session), _PER_PAGE)
    return [
        row(
            "Connect a coding agent",
            "With a token, your agent reads what you may read. What it proposes, you confirm.",
        ),
        actions(connect_button(can_propose=False), connect_button(can_propose=True)),
        *([draw_token(token) for token in paged.items] or [context("You have no tokens.")]),
        *page.footer(paged),
    ]
