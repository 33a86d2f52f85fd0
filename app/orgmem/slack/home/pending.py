"""Cards that wait for this person, with the same working buttons as in a message."""

from orgmem.domain.cards import AwaitingApproval, Card
from orgmem.slack.blocks import Block, divider, section
from orgmem.slack.cards import draw_card, draw_outcome
from orgmem.slack.controls import row
from orgmem.slack.home.page import Page, go
from orgmem.slack.home.position import Tab

# A card can be as large as a whole message, and a view has room for three of those.
_PER_PAGE = 3
_ON_FRONT_PAGE = 2


async def draw_pending(page: Page) -> list[Block]:
    if not page.pending:
        detail = "Your unconfirmed cards, and changes that need your approval, wait here."
        return [row("Nothing is waiting", detail)]
    paged = page.part_of(page.pending, _PER_PAGE)
    return [*(block for card in paged.items for block in _draw(page, card)), *page.footer(paged)]


def draw_newest(page: Page) -> list[Block]:
    """For the front page, which shows only what this person can settle now."""
    cards = [card for card in page.pending if not _waits_for_others(page, card)]
    blocks = [block for card in cards[:_ON_FRONT_PAGE] for block in _draw(page, card)]
    if more := len(cards[_ON_FRONT_PAGE:]):
        everything = go("See all", page.at.at_tab(Tab.PENDING))
        blocks += [section(f"{more} more waiting for you.", everything), divider()]
    return blocks


def _draw(page: Page, card: Card) -> list[Block]:
    if _waits_for_others(page, card):
        return [*draw_outcome(AwaitingApproval(card, ())), divider()]
    proposer = card.proposal.proposer
    is_own = card.proposal.submitted or proposer == page.session.actor
    return [*draw_card(card, None if is_own else f"Proposed by {proposer.label}"), divider()]


def _waits_for_others(page: Page, card: Card) -> bool:
    return card.proposal.submitted and card.proposal.proposer.id == page.session.actor.id
