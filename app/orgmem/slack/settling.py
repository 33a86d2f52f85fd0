"""The buttons that decide something. Memory judges each click; this shows what came of it."""

from orgmem.domain import requests
from orgmem.domain.cards import AskedAgain, Card, Outcome, Receipt
from orgmem.domain.planning import requests_rekeyed
from orgmem.domain.scopes import Scope
from orgmem.slack.blocks import paragraph
from orgmem.slack.cards import draw_outcome
from orgmem.slack.interaction import Interaction


async def confirm(interaction: Interaction) -> None:
    await show(
        interaction, await (await interaction.session()).proposals.confirm(interaction.value)
    )


async def cancel(interaction: Interaction) -> None:
    await show(interaction, await (await interaction.session()).proposals.cancel(interaction.value))


async def save_elsewhere(interaction: Interaction) -> None:
    proposal_id, scope = interaction.value.split()
    proposals = (await interaction.session()).proposals
    await show(interaction, await proposals.confirm_as(proposal_id, scope=Scope(scope)))


async def save_and_protect(interaction: Interaction) -> None:
    await show(
        interaction,
        await (await interaction.session()).proposals.confirm_as(interaction.value, protect=True),
    )


async def update_instead(interaction: Interaction) -> None:
    """Offers a value under the key that seems to hold the same fact."""
    proposal_id, key, other_key = interaction.value.split()
    proposals = (await interaction.session()).proposals
    card = await proposals.get(proposal_id)
    if not isinstance(card, Card):
        return await show(interaction, card)
    edited = requests_rekeyed(card.proposal.changes, key, other_key)
    return await show_edited(interaction, await proposals.edit(proposal_id, edited))


async def undo(interaction: Interaction) -> None:
    outcome = await (await interaction.session()).proposals.undo(interaction.value)
    await show(interaction, outcome, "Undone." if isinstance(outcome, Receipt) else None)


async def still_true(interaction: Interaction) -> None:
    """The click is the confirmation, of the revision that the person was shown."""
    scope, key, revision = interaction.value.split()
    session = await interaction.session()
    request = requests.still_true(key, int(revision), session.clock().date())
    outcome: Card | Outcome = await session.write.propose([request], Scope(scope))
    if isinstance(outcome, Card):
        outcome = await session.proposals.confirm(outcome.proposal.id)
    # In a message, the answer that the button stood under has to stay.
    await (
        show(interaction, outcome) if interaction.view else interaction.reply(draw_outcome(outcome))
    )


async def show(
    interaction: Interaction, outcome: Card | Outcome, preface: str | None = None
) -> None:
    await interaction.replace([*([paragraph(preface)] if preface else []), *draw_outcome(outcome)])


async def show_edited(interaction: Interaction, outcome: Outcome) -> None:
    """The person made this change themselves, so the new card need not warn of one."""
    await show(interaction, outcome.card if isinstance(outcome, AskedAgain) else outcome)
