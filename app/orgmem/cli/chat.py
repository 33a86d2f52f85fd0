"""A conversation with the assistant, in which a typed letter or word presses a button."""

import asyncio
import sys
from collections.abc import Awaitable, Iterator, Sequence
from functools import partial

from orgmem.assistant import replies
from orgmem.assistant.service import Assistant
from orgmem.cli.choices import Buttons, Choice, chosen, draw_choices
from orgmem.cli.deciding import withdraw
from orgmem.cli.drawing.replies import draw_part
from orgmem.cli.exports import export_here
from orgmem.cli.keyboard import Keyboard
from orgmem.cli.terminal import dim, show
from orgmem.domain.cards import AskedAgain, Card, Receipt
from orgmem.domain.errors import Error, InvalidInput
from orgmem.domain.records import new_id
from orgmem.domain.requests import still_true
from orgmem.memory.session import Session

Parts = Sequence[replies.Part]

_GOODBYES = ("/quit", "/exit", "/q", "quit", "exit")
_PATIENCE = 0.3  # seconds before a turn shows that it is busy


class Chat:
    def __init__(
        self, session: Session, assistant: Assistant, keyboard: Keyboard, override_protection: bool
    ) -> None:
        self._session = session
        self._assistant = assistant
        self._keyboard = keyboard
        self._buttons = Buttons(session, keyboard, override_protection)
        self._thread_id = f"cli:{new_id()}"
        self._choices: list[Choice[Parts]] = []
        self._cards: list[Card] = []  # those not yet answered

    async def run(self) -> None:
        try:
            while await self._take_turn():
                pass
        finally:
            for card in self._cards:
                await withdraw(self._session, card)
        if self._cards:
            show(dim("A card was left unanswered, so that change was not made."))

    async def _take_turn(self) -> bool:
        try:
            text = await self._keyboard.read()
            if text is None or text.strip().lower() in _GOODBYES:
                return False
            if choice := chosen(self._choices, text):
                self._show(await choice.act())
            elif text.strip():
                self._show(await self._ask(text))
        except Error as error:  # the buttons stay, so an edit that was refused can be tried again
            show("", *draw_part(replies.Refusal(str(error), error.code)))
            self._show_choices()
        return True

    async def _ask(self, text: str) -> Parts:
        word, rest, *_ = *text.split(maxsplit=1), ""
        command = partial(self._assistant.command, self._session, self._thread_id)
        match word.lower():
            case "/memory":
                reply = command("memory", rest)
            case "/remember":
                reply = command("remember", rest)
            case "/help" | "/undo":
                reply = command("memory", word[1:])
            case _ if word[0] == "/" and word[1:].isalpha():
                raise InvalidInput("The commands are /remember, /memory, /help and /quit.")
            case _:
                reply = self._assistant.reply(self._session, self._thread_id, text)
        answer = await _while_busy(reply)
        self._cards = [card for card in self._cards if card.proposal.id != answer.settles]
        return [await self._delivered(part) for part in answer.parts]

    async def _delivered(self, part: replies.Part) -> replies.Part:
        if not isinstance(part, replies.Export):
            return part
        path = await export_here(self._session, part.where.scope, part.format)
        return replies.Text(f"Exported {part.where.name} to {path}")

    def _show(self, parts: Parts) -> None:
        for part in parts:
            show("", *draw_part(part))
        cards = [card for card in map(_card_in, parts) if card]
        self._cards += (card for card in cards if card not in self._cards)
        offers = [list(self._choices_of(part)) for part in cards or parts]
        self._choices = next(filter(None, reversed(offers)), [])
        if self._cards and not cards:  # a yes is no longer for it, until it is on screen again
            self._choices.append(Choice(("c", "card"), "Show the waiting card", self._show_again))
        self._show_choices()

    async def _show_again(self) -> Parts:
        return [await self._session.proposals.get(self._cards.pop().proposal.id)]

    def _show_choices(self) -> None:
        show(*([draw_choices(self._choices)] if self._choices else []), "")

    def _choices_of(self, part: replies.Part) -> Iterator[Choice[Parts]]:
        match part:
            case Card():
                for choice in self._buttons.of_card(part):
                    yield Choice(choice.words, choice.label, partial(self._press, choice, part))
            case Receipt():
                for choice in self._buttons.of_receipt(part):
                    yield Choice(choice.words, choice.label, partial(self._press, choice))
            case replies.Listing(more=str(more)) | replies.Audit(more=str(more)):
                yield Choice(("m", "next"), "More", partial(self._ask, f"/memory {more}"))
            case replies.Recalled(review_due=True):
                yield Choice(("s",), "Still true", partial(self._vouch_for, part))
            case replies.Answer(used=used):
                due = [recalled for recalled in used if recalled.review_due]
                for number, recalled in enumerate(due, 1):
                    label = f"{recalled.entry.key} is still true"
                    yield Choice((str(number),), label, partial(self._vouch_for, recalled))

    async def _press(self, choice: Choice[replies.Part], card: Card | None = None) -> Parts:
        outcome = await choice.act()
        self._cards = [other for other in self._cards if other is not card]
        return [outcome]

    async def _vouch_for(self, recalled: replies.Recalled) -> Parts:
        """Pressing the button is the confirmation, of the revision that was shown."""
        session, entry = self._session, recalled.entry
        request = still_true(entry.key, entry.revision, session.clock().date())
        override = self._buttons.override_protection
        return [await session.write.apply([request], entry.scope, override_protection=override)]


def _card_in(part: replies.Part) -> Card | None:
    return part if isinstance(part, Card) else part.card if isinstance(part, AskedAgain) else None


async def _while_busy(turn: Awaitable[replies.Reply]) -> replies.Reply:
    task = asyncio.ensure_future(turn)
    await asyncio.wait([task], timeout=_PATIENCE)
    if task.done() or not sys.stderr.isatty():
        return await task
    from rich.console import Console  # only a slow turn has use for it

    with Console(stderr=True).status("Thinking…"):
        return await task
