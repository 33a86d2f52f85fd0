"""The modals behind a card: its editor, and all of it at full length."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, starmap

from orgmem.domain.cards import AwaitingApproval, Card
from orgmem.domain.entries import check_value
from orgmem.domain.errors import ProposalGone
from orgmem.domain.keys import MAX_KEY_CHARS
from orgmem.domain.planning import request_behind
from orgmem.domain.proposals import Change
from orgmem.domain.requests import Request, Save
from orgmem.slack.blocks import Block, context, divider, field, modal, text_box, with_blocks
from orgmem.slack.cards import CardAction, audience, draw_in_full, is_editable
from orgmem.slack.controls import Paged, entered
from orgmem.slack.editor import edited_value, value_editor, with_another_box
from orgmem.slack.interaction import Interaction
from orgmem.slack.layout import VIEW, paginate
from orgmem.slack.settling import show_edited

EDIT_FORM = "edit_card"


async def open_editor(interaction: Interaction) -> None:
    async def build() -> Block:
        card = await open_card(interaction, interaction.value)
        forms = starmap(change_form, enumerate(card.proposal.changes))
        blocks = [*chain.from_iterable(forms), context(*audience(card.where))]
        return modal(
            "Edit", blocks, submit="Review", callback_id=EDIT_FORM, subject=interaction.value
        )

    await interaction.open_modal(build())


async def submit_edit(interaction: Interaction) -> None:
    card = await open_card(interaction, interaction.subject)
    requests = [as_edited(interaction, *numbered) for numbered in enumerate(card.proposal.changes)]
    interaction.error_field = None
    await show_edited(
        interaction,
        await (await interaction.session()).proposals.edit(interaction.subject, requests),
    )


async def add_box(interaction: Interaction) -> None:
    blocks = with_another_box(interaction.view["blocks"], interaction.value)
    await interaction.show_modal(with_blocks(interaction.view, blocks))


async def show_in_full(interaction: Interaction) -> None:
    await interaction.open_modal(_page(interaction, interaction.value, 0))


async def turn_page(interaction: Interaction) -> None:
    proposal_id, number = interaction.value.split()
    await interaction.show_modal(await _page(interaction, proposal_id, int(number)))


async def open_card(interaction: Interaction, proposal_id: str) -> Card:
    match await (await interaction.session()).proposals.get(proposal_id):
        case (Card() as card) | AwaitingApproval(card=card):
            return card
    raise ProposalGone("That card has already been settled or edited.")


def change_form(index: int, change: Change) -> Iterator[Block]:
    if is_editable(change):
        yield field(f"key{index}", "Key", text_box(change.key, limit=2 * MAX_KEY_CHARS))
        yield from value_editor(change.after.value, f"value{index}")
        yield divider()


def as_edited(interaction: Interaction, index: int, change: Change) -> Request:
    request = request_behind(change)
    if not isinstance(request, Save):
        return request
    key = entered(interaction.view, f"key{index}", change.key)
    value = edited_value(interaction.view, change.after.value, f"value{index}")
    interaction.error_field = f"value{index}"
    check_value(value)
    # For a rename, the box holds the new name; otherwise it says which entry to save.
    renamed = replace(request, rename_to=key) if request.rename_to else replace(request, key=key)
    return replace(renamed, value=value)


async def _page(interaction: Interaction, proposal_id: str, number: int) -> Block:
    paged = Paged(
        paginate(draw_in_full(await open_card(interaction, proposal_id)), VIEW), 1, number
    )
    footer = paged.footer(CardAction.TURN_PAGE, lambda target: f"{proposal_id} {target}")
    return modal("The exact change", [*paged.items[0], *footer])
