"""A view's buttons as letters to type, and a command's proposal taken to its end."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

from orgmem.api.results import ProposalStatus, State
from orgmem.cli import json_output
from orgmem.cli.drawing import draw_cautions, draw_panel
from orgmem.cli.keyboard import NO, YES, Keyboard, check_can_confirm, terminal_keyboard
from orgmem.cli.options import Consent
from orgmem.cli.terminal import Span, complain, dim, green, key_style, marked, show, tell, warn
from orgmem.domain.cards import AskedAgain, Card, Outcome, Receipt, Unchanged
from orgmem.domain.errors import Error, GuardRefusal, InvalidInput
from orgmem.domain.planning import request_behind
from orgmem.domain.requests import Request, Save
from orgmem.domain.scopes import Scope, ScopeKind
from orgmem.views.cards import card_panel, is_editable, outcome_panel
from orgmem.views.diff import as_edited
from orgmem.views.forms import edited_change
from orgmem.views.panels import Button, Do, Panel, Target
from orgmem.views.presses import PRESSABLE, Pressed, after_edit, offer, press

if TYPE_CHECKING:
    from orgmem.memory.session import Session

Propose = Callable[[], Awaitable[Card | Outcome]]

_WORDS: dict[Do, Sequence[str]] = {
    Do.CONFIRM: YES,
    Do.CANCEL: NO,
    Do.DECLINE: NO,
    Do.SAVE_AND_PROTECT: ("p", "protect"),
    Do.EDIT_CARD: ("e",),
    Do.EDIT: ("e",),
    Do.UNDO: ("u",),
}
_AT_A_TERMINAL = {*PRESSABLE, Do.EDIT_CARD, Do.EDIT, Do.COMMAND}
_PAGES_ON = ("Next page", "Older")
_ELSEWHERE = {ScopeKind.ORG: "o", ScopeKind.PROJECT: "j", ScopeKind.PERSONAL: "m"}


class Skipped(Error):
    """The person gave no answer to a card."""


class Left(Skipped):
    """Nor will they to any other: their input has ended."""


@dataclass(frozen=True)
class Choice:
    words: Sequence[str]  # what presses it, besides its label; the first is the one shown
    label: str
    button: Button | None = None  # without one, it only moves about among the cards


def choices_in(panels: Iterable[Panel]) -> Iterator[Choice]:
    """The buttons that a terminal can press. Those with no letter of their own are numbered."""
    numbers = map(str, count(1))
    for panel in panels:
        beside = (caution.button for caution in panel.cautions if caution.button)
        for button in (*panel.buttons, *beside):
            if button.why_not or button.id not in _AT_A_TERMINAL:
                continue
            words = _WORDS.get(button.id)
            if button.id is Do.SAVE_ELSEWHERE:
                words = [_ELSEWHERE[Scope(button.argument.split(" ")[1]).kind]]
            elif button.id is Do.COMMAND and button.label in _PAGES_ON:
                words = ("m", "more", "next")
            yield Choice(words or [next(numbers)], button.label, button)


def chosen(choices: Iterable[Choice], typed: str) -> Choice | None:
    word = typed.strip().removeprefix("/").rstrip(".!").lower()
    return next((c for c in choices if word in (*c.words, c.label.lower())), None)


def draw_buttons(buttons: Iterable[tuple[str, str]]) -> list[Span]:
    """Each is what to type, and a label."""
    parts = ((dim("  ["), key_style(word), dim("] "), Span(label)) for word, label in buttons)
    return [span for part in parts for span in part]


def draw_choices(choices: Iterable[Choice]) -> list[Span]:
    return draw_buttons((choice.words[0], choice.label) for choice in choices)


async def retyped(keyboard: Keyboard, key: str, value: str) -> tuple[str, str] | None:
    """`None` if the person left off."""
    new_key = await keyboard.read("Key", key)
    new_value = new_key and await keyboard.read("Value", value)
    return (new_key, as_edited(value, new_value)) if new_key and new_value else None


@dataclass(frozen=True)
class Presser:
    """One person at a keyboard."""

    session: "Session"
    keyboard: Keyboard
    override_protection: bool = False

    def shown(self, outcome: Card | Outcome) -> Pressed:
        return Pressed(outcome_panel(outcome, self.session.actor), outcome)

    async def press(self, button: Button) -> Pressed:
        if button.id is Do.EDIT_CARD:
            return self.shown(await self._edit_card(button.argument))
        if button.id is Do.EDIT:
            return self.shown(await self._edit_entry(Target.parse(button.argument)))
        reason = await self.keyboard.read("Why? (optional)") if button.id is Do.DECLINE else None
        return await press(
            self.session,
            button.id,
            button.argument,
            reason=reason or "",
            override_protection=self.override_protection,
        )

    async def ask(self, outcome: Card | Outcome) -> Outcome:
        """Show cards until one is decided. A person's own card is cancelled if they walk away."""
        while card := open_card(outcome):
            try:
                outcome = await self._answer(card, self.shown(outcome).panel)
            except BaseException:
                await withdraw(self.session, card)
                raise
        assert not isinstance(outcome, Card)
        return outcome

    async def _answer(self, card: Card, panel: Panel) -> Card | Outcome:
        choices = list(choices_in([panel]))
        if card.proposal.proposer != self.session.actor:
            choices.append(Choice(["s"], "Skip"))
        tell(*draw_panel(panel))
        while True:
            tell(draw_choices(choices))
            typed = await self.keyboard.read()
            choice = None if typed is None else chosen(choices, typed)
            if typed is None or (choice and not choice.button):
                raise (Left if typed is None else Skipped)(
                    "Nothing was changed: there was no answer."
                )
            try:
                if choice and choice.button:
                    return (await self.press(choice.button)).outcome or card
            except (InvalidInput, GuardRefusal) as refusal:  # of typed text, which can be retyped
                complain(str(refusal))

    async def _edit_entry(self, target: Target) -> Card | Outcome:
        entry = await self.session.read.get(target.key, target.scope)
        value = await self.keyboard.read("Value", entry.value) or entry.value
        request = Save(entry.key, as_edited(entry.value, value), expect_revision=entry.revision)
        return await offer(self.session, request, target.scope)

    async def _edit_card(self, proposal_id: str) -> Card | Outcome:
        card = await self.session.proposals.get(proposal_id)
        if not isinstance(card, Card):
            return card
        requests: list[Request] = []
        for change in card.proposal.changes:
            if not (is_editable(change) and change.sets_value):
                requests.append(request_behind(change))
            elif typed := await retyped(self.keyboard, change.after.key, change.after.value):
                requests.append(edited_change(change, *typed))
            else:
                return card
        return after_edit(await self.session.proposals.edit(proposal_id, requests))


def open_card(outcome: Card | Outcome | None) -> Card | None:
    """The card that now waits for this person's answer, if there is one."""
    if isinstance(outcome, AskedAgain):
        return None if outcome.returned_to else outcome.card
    return outcome if isinstance(outcome, Card) else None


async def withdraw(session: "Session", card: Card) -> None:
    """So that an abandoned card does not wait in `orgmem proposals`. Others' cards stay."""
    if card.proposal.proposer == session.actor:
        with suppress(Error):
            await session.proposals.cancel(card.proposal.id)


async def decide(session: "Session", propose: Propose, consent: Consent, **extra: object) -> int:
    """The exit status: 0 if memory now says what was asked for. `extra` goes into the JSON."""
    check_can_confirm(consent.yes)
    if consent.yes:
        outcome = await _confirm_unasked(session, propose, consent.override_protection)
    else:
        presser = Presser(session, terminal_keyboard(), consent.override_protection)
        outcome = await presser.ask(await propose())
    if not isinstance(outcome, Receipt | Unchanged):
        tell(*draw_panel(outcome_panel(outcome)))
        return 1
    if consent.as_json:
        json_output.show_json(json_output.of_result(outcome) | extra)
    else:
        show(*draw_panel(outcome_panel(outcome)))
    return 0


def report_status(status: ProposalStatus, as_json: bool) -> int:
    """What a server made of a proposal."""
    warn(*status.warnings)
    if as_json:
        json_output.show_json(status.model_dump(mode="json"))
    else:
        mark = green("✓") if status.status is State.SAVED else dim("○")
        show(*marked(mark, "\n".join(filter(None, [status.message, status.link]))))
    return 1 if status.status is State.CANCELLED else 0


async def _confirm_unasked(session: "Session", propose: Propose, override: bool) -> Outcome:
    while True:
        card = await propose()
        if not isinstance(card, Card):
            return card
        try:
            outcome = await session.proposals.confirm(
                card.proposal.id, override_protection=override
            )
        except Error:
            await withdraw(session, card)
            raise
        if not isinstance(outcome, AskedAgain):
            tell(*draw_cautions(card_panel(card).cautions if card.warnings else ()))
            return outcome
        # Another writer came between. Starting over checks an expected revision again.
        await withdraw(session, outcome.card)
