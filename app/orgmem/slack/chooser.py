"""Ticking and editing a card's changes, however many there are, before they are confirmed."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from orgmem.domain.cards import AskedAgain, Card
from orgmem.domain.errors import InvalidInput
from orgmem.domain.planning import request_behind
from orgmem.domain.proposals import Change
from orgmem.domain.records import new_id
from orgmem.slack import copies
from orgmem.slack.blocks import (
    Block,
    actions,
    button,
    context,
    field,
    menu,
    modal,
    option,
    pager,
    plain,
)
from orgmem.slack.cards import change_form, open_card, replace_card, retyped, show, show_behind
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import draw_card
from orgmem.views.cards import is_editable, outcome_panel
from orgmem.views.changes import in_brief
from orgmem.views.lists import Paged
from orgmem.views.presses import NOTHING_TICKED
from orgmem.views.words import audience

_PER_PAGE = 30
_PER_GROUP = 10  # the most that Slack puts in one set of checkboxes
_TITLE = "Choose what to keep"


class ChoiceAction(StrEnum):
    TURN_PAGE = "choice_page"
    TICK_ALL = "choice_all"
    EDIT = "choice_edit"  # also names the form that it opens
    SUBMIT = "choice_submit"


@dataclass(frozen=True, slots=True)
class _Choice:
    """All that the modal carries from one click to the next. It holds no text."""

    proposal_id: str
    ticks: bytes  # one for each change
    page: int = 0
    editing: int = 0

    @classmethod
    def so_far(cls, interaction: Interaction) -> Self:
        """What the modal was given, with the boxes on screen as they are now."""
        proposal_id, packed, page, editing = interaction.subject.split()
        ticks = bytearray(zlib.decompress(b64decode(packed)))
        for block in interaction.view["blocks"]:
            if (boxes := block.get("element", {})).get("type") == "checkboxes":
                state = interaction.view["state"]["values"][block["block_id"]][boxes["action_id"]]
                ticked = {box["value"] for box in state.get("selected_options") or ()}
                for box in boxes["options"]:
                    ticks[int(box["value"])] = box["value"] in ticked
        return cls(proposal_id, bytes(ticks), int(page), int(editing))

    def __str__(self) -> str:
        packed = b64encode(zlib.compress(self.ticks)).decode()  # a view carries 3,000 characters
        return f"{self.proposal_id} {packed} {self.page} {self.editing}"

    def kept(self, card: Card) -> list[Change]:
        pairs = zip(card.proposal.changes, self.ticks, strict=True)
        return [change for change, is_ticked in pairs if is_ticked]


async def first_list(interaction: Interaction) -> Block:
    match await (await interaction.session()).proposals.get(interaction.value):
        case (Card() as card) | AskedAgain(card):
            return _list(card, _Choice(card.proposal.id, b"\1" * len(card.proposal.changes)))
        case outcome:
            return modal(_TITLE, await draw_card(outcome_panel(outcome)))


async def turn_page(interaction: Interaction) -> None:
    await _show_list(interaction, replace(_Choice.so_far(interaction), page=int(interaction.value)))


async def tick_all(interaction: Interaction) -> None:
    choice = _Choice.so_far(interaction)
    ticks = bytes([int(interaction.value)]) * len(choice.ticks)
    await _show_list(interaction, replace(choice, ticks=ticks))


async def open_one(interaction: Interaction) -> None:
    choice = replace(_Choice.so_far(interaction), editing=int(interaction.value))
    change = (await open_card(interaction, choice.proposal_id)).proposal.changes[choice.editing]
    back = button("Back to the list", ChoiceAction.TURN_PAGE, str(choice.page))
    blocks = [*change_form(choice.editing, change), actions(back)]
    await interaction.show_modal(
        modal("Edit", blocks, submit="Keep", callback_id=ChoiceAction.EDIT, subject=str(choice))
    )


async def submit_one(interaction: Interaction) -> None:
    choice = _Choice.so_far(interaction)
    card = await open_card(interaction, choice.proposal_id)
    changes = card.proposal.changes
    requests = list(map(request_behind, changes))
    requests[choice.editing] = retyped(interaction, choice.editing, changes[choice.editing])
    proposals = (await interaction.session()).proposals
    async with copies.redrawing(interaction, choice.proposal_id):
        outcome = await proposals.edit(choice.proposal_id, requests, to_choose_from=True)
    if not isinstance(outcome, AskedAgain):
        await show(interaction, outcome_panel(outcome))
        return
    # By key, because a change that memory now agrees with has dropped out.
    others = {change.key for change in changes} - {changes[choice.editing].key}
    unticked = others - {change.key for change in choice.kept(card)}
    edited = outcome.card.proposal
    ticks = bytes(change.key not in unticked for change in edited.changes)
    await interaction.show_modal(_list(outcome.card, _Choice(edited.id, ticks, choice.page)))
    await show_behind(interaction, outcome_panel(outcome.card))


async def submit_list(interaction: Interaction) -> None:
    choice = _Choice.so_far(interaction)
    kept = choice.kept(await open_card(interaction, choice.proposal_id))
    if not kept:
        raise InvalidInput(NOTHING_TICKED)
    await replace_card(interaction, choice.proposal_id, list(map(request_behind, kept)))


async def _show_list(interaction: Interaction, choice: _Choice) -> None:
    await interaction.show_modal(_list(await open_card(interaction, choice.proposal_id), choice))


def _list(card: Card, choice: _Choice) -> Block:
    changes = card.proposal.changes
    paged = Paged(range(len(changes)), _PER_PAGE, choice.page)
    tools = [
        button(label, f"{ChoiceAction.TICK_ALL}:{tick}", tick)
        for label, tick in (("Tick all", "1"), ("Untick all", "0"))
    ]
    if editable := [option(changes[n].key, str(n)) for n in paged.items if is_editable(changes[n])]:
        tools.append(menu("Read or edit one", ChoiceAction.EDIT, editable))
    blocks = [
        context(f"For {card.where.name}", *audience(card.where), "You confirm in the next step"),
        actions(*tools),
        *_checkboxes(card, paged.items, choice.ticks),
        *pager(paged, ChoiceAction.TURN_PAGE, str),
    ]
    return modal(
        _TITLE, blocks, submit="Review", callback_id=ChoiceAction.SUBMIT, subject=str(choice)
    )


def _checkboxes(card: Card, shown: Sequence[int], ticks: bytes) -> Iterator[Block]:
    changes, warned = card.proposal.changes, {warning.key for warning in card.warnings}
    edition = new_id()  # under their old ids, the boxes would keep their old ticks
    for start in range(0, len(shown), _PER_GROUP):
        group = shown[start : start + _PER_GROUP]
        boxes = {n: _box(n, changes[n], changes[n].key in warned) for n in group}
        element = {"type": "checkboxes", "options": list(boxes.values())}
        if ticked := [box for n, box in boxes.items() if ticks[n]]:
            element["initial_options"] = ticked
        label = f"{group[0] + 1:,} to {group[-1] + 1:,} of {len(changes):,}"
        yield field(f"ticks.{start}.{edition}", label, element, optional=True)


def _box(number: int, change: Change, is_warned: bool) -> Block:
    label = f"⚠️ {change.key}" if is_warned else change.key
    return option(label, str(number)) | {"description": plain(in_brief(change), 75)}
