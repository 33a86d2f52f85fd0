"""The buttons that decide something. Memory judges each click; this shows what came of it."""

from orgmem.domain import requests
from orgmem.domain.cards import AskedAgain, Card, Outcome, Receipt
from orgmem.domain.planning import requests_rekeyed
from orgmem.domain.scopes import Scope
from orgmem.slack.blocks import paragraph
from orgmem.slack.cards import draw_outcome
from orgmem.slack.visit import Visit


async def confirm(visit: Visit) -> None:
    await show(visit, await (await visit.session()).proposals.confirm(visit.value))


async def cancel(visit: Visit) -> None:
    await show(visit, await (await visit.session()).proposals.cancel(visit.value))


async def save_elsewhere(visit: Visit) -> None:
    proposal_id, scope = visit.value.split()
    proposals = (await visit.session()).proposals
    await show(visit, await proposals.confirm_as(proposal_id, scope=Scope(scope)))


async def save_and_protect(visit: Visit) -> None:
    await show(visit, await (await visit.session()).proposals.confirm_as(visit.value, protect=True))


async def update_instead(visit: Visit) -> None:
    """Offers a value under the key that seems to hold the same fact."""
    proposal_id, key, other_key = visit.value.split()
    proposals = (await visit.session()).proposals
    card = await proposals.get(proposal_id)
    if not isinstance(card, Card):
        return await show(visit, card)
    edited = requests_rekeyed(card.proposal.changes, key, other_key)
    return await show_edited(visit, await proposals.edit(proposal_id, edited))


async def undo(visit: Visit) -> None:
    outcome = await (await visit.session()).proposals.undo(visit.value)
    await show(visit, outcome, "Undone." if isinstance(outcome, Receipt) else None)


async def still_true(visit: Visit) -> None:
    """The click is the confirmation, of the revision that the person was shown."""
    scope, key, revision = visit.value.split()
    session = await visit.session()
    request = requests.still_true(key, int(revision), session.clock().date())
    outcome: Card | Outcome = await session.write.propose([request], Scope(scope))
    if isinstance(outcome, Card):
        outcome = await session.proposals.confirm(outcome.proposal.id)
    # In a message, the answer that the button stood under has to stay.
    await (show(visit, outcome) if visit.view else visit.reply(draw_outcome(outcome)))


async def show(visit: Visit, outcome: Card | Outcome, preface: str | None = None) -> None:
    await visit.replace([*([paragraph(preface)] if preface else []), *draw_outcome(outcome)])


async def show_edited(visit: Visit, outcome: Outcome) -> None:
    """The person made this change themselves, so the new card need not warn of one."""
    await show(visit, outcome.card if isinstance(outcome, AskedAgain) else outcome)
