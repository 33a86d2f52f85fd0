"""What a click on a button leads to: its outcome in the card's place, or a form over it."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap

from orgmem.domain.cards import Card
from orgmem.domain.entries import MAX_REMARK_CHARS, check_value
from orgmem.domain.keys import MAX_KEY_CHARS
from orgmem.domain.proposals import Change
from orgmem.domain.requests import Request
from orgmem.memory.session import Session
from orgmem.slack import copies
from orgmem.slack.blocks import (
    VIEW,
    Block,
    context,
    divider,
    entered,
    field,
    modal,
    pager,
    paginate,
    text_box,
)
from orgmem.slack.editor import edited_value, remark_field, value_editor
from orgmem.slack.failures import attempt
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import draw_card, draw_in_full
from orgmem.views.cards import is_editable, outcome_panel
from orgmem.views.forms import HINTS, edited_change
from orgmem.views.lists import Paged
from orgmem.views.panels import Do, Panel
from orgmem.views.presses import after_edit, press, waiting_card
from orgmem.views.words import audience

TURN_PAGE = "turn_card_page"

_ON_A_CARD = {
    *(Do.CONFIRM, Do.CANCEL, Do.DECLINE),
    *(Do.SAVE_ELSEWHERE, Do.SAVE_AND_PROTECT, Do.UPDATE_INSTEAD),
}
# In a message, any other button stands under an answer or a list, which has to stay.
_REPLACES_ITS_MESSAGE = {Do.UNDO, Do.RETRY, Do.REVOKE}


async def pressed(interaction: Interaction) -> None:
    do, argument = Do(interaction.action["action_id"].partition(":")[0]), interaction.value
    if do in _ON_A_CARD:
        await _decide(interaction, do, argument)
        return
    panel = (await press(await interaction.session(), do, argument)).panel
    is_in_place = interaction.view or do in _REPLACES_ITS_MESSAGE
    await (show if is_in_place else post)(interaction, panel)


async def drawn(session: Session, panel: Panel) -> list[Block]:
    """As `draw_card`. A long one links to the console, if that is running."""
    link = panel.proposal_id and await session.console.proposal_link(panel.proposal_id)
    return await draw_card(panel, link or None)


async def show(interaction: Interaction, panel: Panel) -> None:
    """In place of what was clicked."""
    if ts := await interaction.replace(await drawn(await interaction.session(), panel)):
        await track(interaction, panel, ts)


async def show_behind(interaction: Interaction, panel: Panel) -> None:
    """In the message that a modal came from, while the modal stays open."""
    if ts := await interaction.redraw_message(await drawn(await interaction.session(), panel)):
        await track(interaction, panel, ts)


async def post(interaction: Interaction, panel: Panel, *below: Block) -> None:
    if ts := await interaction.reply([*await drawn(await interaction.session(), panel), *below]):
        await track(interaction, panel, ts)


async def track(interaction: Interaction, panel: Panel, ts: str) -> None:
    channel_id = str(interaction.place.channel_id)
    await copies.track(interaction.bot, panel.proposal_id, channel_id, ts, interaction.user_id)


async def reason_form(interaction: Interaction) -> Block:
    await open_card(interaction, interaction.value)
    box = text_box(limit=MAX_REMARK_CHARS)
    reason = field("reason", "Reason", box, hint=HINTS["decline"], optional=True)
    return modal(
        "Decline", [reason], submit="Decline", callback_id=Do.DECLINE, subject=interaction.value
    )


async def submit_decline(interaction: Interaction) -> None:
    await _decide(interaction, Do.DECLINE, interaction.subject, entered(interaction.view, "reason"))


async def edit_form(interaction: Interaction) -> Block:
    card = await open_card(interaction, interaction.value)
    forms = chain.from_iterable(starmap(change_form, enumerate(card.proposal.changes)))
    reason = remark_field("reason", card.proposal.changes[0].reason)
    blocks = [*forms, reason, context(*audience(card.where))]
    return modal(
        "Edit", blocks, submit="Review", callback_id=Do.EDIT_CARD, subject=interaction.value
    )


async def submit_edit(interaction: Interaction) -> None:
    changes = (await open_card(interaction, interaction.subject)).proposal.changes
    typed = entered(interaction.view, "reason", changes[0].reason)
    reason = None if typed == changes[0].reason else typed
    requests = [retyped(interaction, index, change, reason) for index, change in enumerate(changes)]
    interaction.error_field = None
    await replace_card(interaction, interaction.subject, requests)


async def replace_card(
    interaction: Interaction, proposal_id: str, requests: Sequence[Request]
) -> None:
    session = await interaction.session()
    async with copies.redrawing(interaction, proposal_id):
        outcome = after_edit(await session.proposals.edit(proposal_id, requests))
    await _show_ending(interaction, proposal_id, outcome_panel(outcome, session.actor))


async def full_view(interaction: Interaction) -> Block:
    proposal_id, _, number = interaction.value.partition(" ")
    session = await interaction.session()
    panel = outcome_panel(await session.proposals.get(proposal_id), session.actor)
    paged = Paged(paginate(await draw_in_full(panel), VIEW), 1, int(number or 0))
    footer = pager(paged, TURN_PAGE, lambda target: f"{proposal_id} {target}")
    return modal("The exact change", [*paged.items[0], *footer])


async def open_card(interaction: Interaction, proposal_id: str) -> Card:
    return await waiting_card(await interaction.session(), proposal_id)


def change_form(index: int, change: Change) -> Iterator[Block]:
    if is_editable(change):
        yield field(f"key{index}", "Key", text_box(change.key, limit=2 * MAX_KEY_CHARS))
        yield from value_editor(change.after.value, f"value{index}")
        yield remark_field("note", change.after.note, str(index))
        yield divider()


def retyped(
    interaction: Interaction, index: int, change: Change, reason: str | None = None
) -> Request:
    view, after = interaction.view, change.after
    value = after.value
    if is_editable(change):
        interaction.error_field = f"value{index}"
        check_value(value := edited_value(view, value, f"value{index}"))
    key, note = entered(view, f"key{index}", after.key), entered(view, f"note{index}", after.note)
    return edited_change(change, key, value, note, reason)


async def _decide(interaction: Interaction, do: Do, argument: str, reason: str = "") -> None:
    session, proposal_id = await interaction.session(), argument.partition(" ")[0]
    async with copies.redrawing(interaction, proposal_id):
        result = await press(session, do, argument, reason=reason)
    await _show_ending(interaction, proposal_id, result.panel)


async def _show_ending(interaction: Interaction, proposal_id: str, panel: Panel) -> None:
    place, bot, user_id = interaction.place, interaction.bot, interaction.user_id
    still_waits = panel.proposal_id == proposal_id  # for approval, and so do the approvers' copies
    if await interaction.clicked_before_outsiders():  # so the outcome goes to this person alone
        await copies.track(bot, proposal_id, str(place.channel_id), str(place.clicked_ts), user_id)
        await attempt(copies.spend(bot, proposal_id, only_of=user_id))
    await show(interaction, panel)
    if not still_waits:
        bot.tasks.start(attempt(copies.spend(bot, proposal_id)))
