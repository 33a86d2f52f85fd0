"""Takes a command's proposal to its end: by `--yes`, or by asking."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from orgmem.cli import records
from orgmem.cli.choices import Buttons, chosen, draw_button, draw_choices
from orgmem.cli.drawing.cards import draw_outcome, draw_warnings
from orgmem.cli.keyboard import check_can_confirm, terminal_keyboard
from orgmem.cli.options import Consent
from orgmem.cli.terminal import complain, show, tell
from orgmem.domain.cards import AskedAgain, Card, Outcome, Receipt, Unchanged
from orgmem.domain.errors import Error, GuardRefusal, InvalidInput

if TYPE_CHECKING:
    from orgmem.memory.session import Session

Propose = Callable[[], Awaitable[Card | Outcome]]


class Skipped(Error):
    """The person gave no answer to a card."""


async def decide(session: "Session", propose: Propose, consent: Consent, **extra: object) -> int:
    """The exit status: 0 if memory now says what was asked for. `extra` goes into the JSON."""
    check_can_confirm(consent.yes)
    if consent.yes:
        outcome = await _confirm_unasked(session, propose, consent.override_protection)
    else:
        buttons = Buttons(session, terminal_keyboard(), consent.override_protection)
        outcome = await ask(buttons, await propose())
    if not isinstance(outcome, Receipt | Unchanged):
        tell(*draw_outcome(outcome))
        return 1
    if consent.as_json:
        records.show_json(records.of_result(outcome) | extra)
    else:
        show(*draw_outcome(outcome))
    return 0


async def ask(buttons: Buttons, outcome: Card | Outcome) -> Outcome:
    """Show cards until one is settled. A person's own card is cancelled if they walk away."""
    while isinstance(outcome, Card | AskedAgain):
        card = outcome if isinstance(outcome, Card) else outcome.card
        try:
            tell(*draw_outcome(outcome))
            outcome = await _press(buttons, card)
        except BaseException:
            await withdraw(buttons.session, card)
            raise
    return outcome


async def withdraw(session: "Session", card: Card) -> None:
    """So that an abandoned card does not wait in `orgmem proposals`. Others' cards stay."""
    if card.proposal.proposer == session.actor:
        with suppress(Error):
            await session.proposals.cancel(card.proposal.id)


async def _press(buttons: Buttons, card: Card) -> Card | Outcome:
    choices = list(buttons.of_card(card))
    can_wait = card.proposal.proposer != buttons.session.actor
    while True:
        tell((*draw_choices(choices), *(draw_button("s", "Skip") if can_wait else ())))
        typed = await buttons.keyboard.read()
        if typed is None or (can_wait and typed.strip().lower() in ("s", "skip")):
            raise Skipped("Nothing was changed: there was no answer.")
        try:
            if choice := chosen(choices, typed):
                return await choice.act()
        except (InvalidInput, GuardRefusal) as refusal:  # of an edit, which can be tried again
            complain(str(refusal))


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
            tell(*draw_warnings(card.warnings))
            return outcome
        # Another writer came between. Starting over checks an expected revision again.
        await withdraw(session, outcome.card)
