"""Changes that agents and members have proposed to this machine's org."""

from typing import Annotated

from typer import Argument

from orgmem.cli import records
from orgmem.cli.choices import Buttons
from orgmem.cli.deciding import Skipped, ask
from orgmem.cli.drawing.cards import by_action, draw_outcome, named
from orgmem.cli.drawing.layout import counted, table, when
from orgmem.cli.keyboard import check_is_person, terminal_keyboard
from orgmem.cli.options import AsJson, Override
from orgmem.cli.targets import operator
from orgmem.cli.terminal import Span, complain, dim, is_attended, key_style, show, tell
from orgmem.domain.cards import AwaitingApproval, Cancelled, Card, Outcome, Receipt, Unchanged
from orgmem.domain.errors import Error
from orgmem.memory.proposals import MAX_LISTED
from orgmem.memory.session import Session
from orgmem.settings import Settings
from orgmem.views.wording import verb

ProposalId = Annotated[str, Argument(metavar="ID", help="As orgmem proposals lists it.")]


async def proposals(
    settings: Settings, override_protection: Override = False, as_json: AsJson = False
) -> int:
    """At a terminal it shows each card, oldest first, and asks. Elsewhere it only lists them."""
    async with operator(settings) as session:
        cards = (await session.proposals.pending())[::-1]
        if len(cards) == MAX_LISTED:
            tell(dim(f"These are the newest {MAX_LISTED}. Settle some to see any others."))
        if as_json:
            records.show_json([records.of_card(card) for card in cards])
        elif not cards:
            show("No proposal is waiting in this machine's memory.")
        else:
            show(*table(("id", "proposed", "by", "where", "change"), [_row(c) for c in cards]))
            if is_attended():
                return await _go_through(session, cards, override_protection)
            tell(dim(f"To decide on {counted(len(cards), 'proposal')}, run this at a terminal."))
    return 0


async def show_one(proposal_id: ProposalId, settings: Settings) -> None:
    """For one that has ended, it shows how."""
    async with operator(settings) as session:
        show(*draw_outcome(await _standing(session, proposal_id)))


async def approve(
    proposal_id: ProposalId, settings: Settings, override_protection: Override = False
) -> int:
    """It shows the card and asks. There is no --yes, and a piped yes does not count."""
    check_is_person("approve a proposal")
    async with operator(settings) as session:
        buttons = Buttons(session, terminal_keyboard(), override_protection)
        outcome = await ask(buttons, await _standing(session, proposal_id))
    show(*draw_outcome(outcome))
    return 0 if isinstance(outcome, Receipt | Unchanged) else 1


async def decline(proposal_id: ProposalId, settings: Settings) -> int:
    async with operator(settings) as session:
        outcome = await session.proposals.cancel(proposal_id)
    if not isinstance(outcome, Cancelled):
        complain("That proposal had already been settled:")
    show(*draw_outcome(outcome))
    return 0 if isinstance(outcome, Cancelled) else 1


async def _go_through(session: Session, cards: list[Card], override_protection: bool) -> int:
    buttons = Buttons(session, terminal_keyboard(), override_protection)
    status = 0
    for card in cards:
        tell("")
        try:
            show(*draw_outcome(await ask(buttons, card)))
        except Skipped:
            tell(dim("Left waiting."))
        except Error as error:
            complain(str(error))
            status = 1
    return status


async def _standing(session: Session, proposal_id: str) -> Card | Outcome:
    standing = await session.proposals.get(proposal_id)
    return standing.card if isinstance(standing, AwaitingApproval) else standing


def _row(card: Card) -> tuple[str | Span, ...]:
    proposal = card.proposal
    change = "; ".join(
        f"{verb(alike).lower()} {named([each.key for each in alike])}"
        for alike in by_action(proposal.changes)
    )
    by, made = proposal.proposer.label, dim(when(proposal.created_at))
    return key_style(proposal.id), made, by, card.where.name, change
