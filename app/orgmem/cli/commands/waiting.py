"""What waits for a person: proposed changes, and questions that memory could not answer."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from cyclopts import Parameter

from orgmem.cli.confirmation import Left, Presser, Skipped, decide
from orgmem.cli.drawing import draw_panel, table
from orgmem.cli.json_output import of_card, show_json
from orgmem.cli.keyboard import check_is_person, terminal_keyboard
from orgmem.cli.options import (
    ASK,
    HERE,
    THIS_MACHINE,
    AsJson,
    AsWritten,
    Consent,
    Key,
    Machine,
    Override,
    Text,
    Where,
)
from orgmem.cli.terminal import Span, complain, dim, done, is_attended, key_style, show, tell
from orgmem.domain.cards import (
    AskedAgain,
    AwaitingApproval,
    Cancelled,
    Card,
    Outcome,
    Receipt,
    Unchanged,
)
from orgmem.domain.errors import Error
from orgmem.domain.requests import Save
from orgmem.memory.proposals import MAX_LISTED
from orgmem.memory.session import Session
from orgmem.views.cards import outcome_panel, summary
from orgmem.views.questions import NO_QUESTIONS, question_panel
from orgmem.views.words import counted, when

ProposalId = Annotated[str, Parameter(metavar="ID", help="As orgmem proposals lists it.")]
QuestionId = Annotated[str, Parameter(metavar="ID", help="As orgmem questions lists it.")]


async def proposals(
    *,
    override_protection: Override = False,
    machine: Machine = THIS_MACHINE,
    as_json: AsJson = False,
) -> int:
    """At a terminal it shows each card, oldest first, and asks. Ctrl-D leaves the rest waiting.

    Elsewhere it only lists them.
    """
    async with machine.operator() as session:
        cards = (await session.proposals.pending())[::-1]
        if len(cards) == MAX_LISTED:
            tell(dim(f"These are the newest {MAX_LISTED}. Decide some to see any others."))
        if as_json:
            link = session.console.proposal_link
            show_json([of_card(card) | {"link": await link(card.proposal.id)} for card in cards])
        elif not cards:
            show("No proposal is waiting in this machine's memory.")
        else:
            show(*table(("id", "proposed", "by", "where", "change"), [_row(c) for c in cards]))
            if is_attended():
                return await _go_through(session, cards, override_protection)
            tell(dim(f"To decide on {counted(len(cards), 'proposal')}, run this at a terminal."))
    return 0


async def show_one(proposal_id: ProposalId, /, *, machine: Machine = THIS_MACHINE) -> None:
    """For one that has ended, it shows how."""
    async with machine.operator() as session:
        standing = await _standing(session, proposal_id)
        show(*draw_panel(outcome_panel(standing, session.actor)))
        link = await session.console.proposal_link(proposal_id)
        if link and isinstance(standing, Card):
            show(dim(link))


async def approve(
    proposal_id: ProposalId,
    /,
    *,
    override_protection: Override = False,
    machine: Machine = THIS_MACHINE,
) -> int:
    """It shows the card and asks. There is no --yes, and a piped yes does not count."""
    check_is_person("approve a proposal")
    async with machine.operator() as session:
        presser = Presser(session, terminal_keyboard(), override_protection)
        outcome = await presser.ask(await _standing(session, proposal_id))
    show(*draw_panel(outcome_panel(outcome)))
    return 0 if isinstance(outcome, Receipt | Unchanged) else 1


async def decline(
    proposal_id: ProposalId,
    /,
    *,
    reason: Annotated[Text, Parameter(help="Why, for whoever proposed it.")] = None,
    machine: Machine = THIS_MACHINE,
) -> int:
    async with machine.operator() as session:
        outcome = await session.proposals.cancel(proposal_id, reason or "")
        if isinstance(outcome, AskedAgain | AwaitingApproval):  # a newer card stands for it
            outcome = await session.proposals.cancel(outcome.card.proposal.id, reason or "")
    if not isinstance(outcome, Cancelled):
        complain("That proposal had already been decided, so it was not declined.")
    show(*draw_panel(outcome_panel(outcome)))
    return 0 if isinstance(outcome, Cancelled) else 1


async def _go_through(session: Session, cards: list[Card], override_protection: bool) -> int:
    presser = Presser(session, terminal_keyboard(), override_protection)
    status = 0
    for card in cards:
        tell("")
        try:
            show(*draw_panel(outcome_panel(await presser.ask(card))))
        except Skipped as skipped:
            tell(dim("Left waiting."))
            if isinstance(skipped, Left):
                break
        except Error as error:
            complain(str(error))
            status = 1
    return status


async def _standing(session: Session, proposal_id: str) -> Card | Outcome:
    standing = await session.proposals.get(proposal_id)
    return standing.card if isinstance(standing, AwaitingApproval) else standing


def _row(card: Card) -> tuple[str | Span, ...]:
    proposal = card.proposal
    by, made = proposal.proposer.label, dim(when(proposal.created_at))
    return key_style(proposal.id), made, by, card.where.name, summary(proposal.changes)


async def questions(*, where: Where = HERE, as_json: AsJson = False) -> None:
    """People ask them with the Ask the team button."""
    async with where.session() as (session, scope):
        waiting = await session.questions.open(scope)
    if as_json:
        show_json([each.question.model_dump(mode="json") for each in waiting])
        return
    for each in waiting:
        show(*draw_panel(replace(question_panel(each), preface=each.question.id)), "")
    show(*(() if waiting else draw_panel(NO_QUESTIONS)))


async def answer(
    question_id: QuestionId,
    key: Key,
    value: Annotated[str, Parameter(help="The answer.")],
    /,
    *,
    as_written: AsWritten = False,
    where: Where = HERE,
    consent: Consent = ASK,
) -> int:
    """Once it is saved, whoever asked is told."""
    request = Save(key, value, as_written=as_written)
    async with where.session() as (session, scope):
        await session.questions.get(question_id, scope)
        propose = partial(session.write.propose, [request], scope, question_id=question_id)
        return await decide(session, partial(propose, unseen=consent.yes), consent)


async def dismiss(question_id: QuestionId, /, *, where: Where = HERE) -> None:
    async with where.session() as (session, scope):
        await session.questions.dismiss(question_id, scope)
    show(done("Dismissed that question."))
