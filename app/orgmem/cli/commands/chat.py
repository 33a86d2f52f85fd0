"""A conversation with the assistant, in which a typed letter or word presses a button."""

import asyncio
import re
import sys
from collections.abc import Awaitable, Iterator, Sequence
from functools import partial
from pathlib import Path

from orgmem import guard
from orgmem.assistant import replies
from orgmem.assistant.panels import panels_of
from orgmem.assistant.service import Assistant
from orgmem.cli.confirmation import (
    Choice,
    Presser,
    choices_in,
    chosen,
    draw_choices,
    open_card,
    withdraw,
)
from orgmem.cli.drawing import draw_cautions, draw_panel, indented, prose
from orgmem.cli.keyboard import YES, Pipe, terminal_keyboard
from orgmem.cli.options import USUAL, Override, Which
from orgmem.cli.terminal import (
    Line,
    Span,
    bold,
    dim,
    is_attended,
    key_style,
    marked,
    red,
    show,
    yellow,
)
from orgmem.domain.cards import AskedAgain, Card
from orgmem.domain.errors import Error, InvalidInput
from orgmem.domain.records import new_id
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.snapshots import ScopeView
from orgmem.views.cards import needs_override
from orgmem.views.panels import Caution, Do
from orgmem.views.presses import Pressed
from orgmem.views.words import dotted

_VERBS = "list get search whois history audit review export set delete restore rename undo help"
_COMMANDS = ("/remember ", "/memory ", "/help", "/quit", *(f"/memory {v} " for v in _VERBS.split()))
_GOODBYES = ("/quit", "/exit", "/q", "quit", "exit")
_PATIENCE = 0.3  # seconds before a turn shows that it is busy
_BOLD = re.compile(r"(?<!\S)\*\*(\w[^*`]{0,200})(?<=\S)\*\*(?!\w)")
_MODEL_MARGIN = Span("┃ ", "35")
_WAITING_CARD = Choice(("c", "card"), "Show the waiting card")


async def chat(*, which: Which = USUAL, override_protection: Override = False) -> None:
    """It is the assistant that Slack gets, with the same cards, /remember and /memory.

    Press a card's button by typing its letter or its name. A paste is one message, Alt-Enter types
    a line break, and Ctrl-D leaves. What you type is kept in no history file.

    From a pipe, each line is a message, and a line of yes or no answers the card before it.

    $ printf 'Remember that our main chain is Base\\nyes\\n' | orgmem chat
    """
    assistant = Assistant(which.settings)
    async with which.target.session(create=True) as session:
        views = await session.read.views()
        if is_attended():
            show(*_opening(views, which.settings.model))
            # The guard's rules load while the person types.
            asyncio.get_running_loop().run_in_executor(None, guard.warm_up)
        keys = [entry.key for view in views for entry in view.entries]
        completions = [*_COMMANDS, *(f"/memory {v} {k}" for v in ("get", "history") for k in keys)]
        keyboard = terminal_keyboard(completions) if is_attended() else Pipe()
        try:
            await Chat(Presser(session, keyboard, override_protection), assistant).run()
        finally:
            await assistant.close()


class Chat:
    def __init__(self, presser: Presser, assistant: Assistant) -> None:
        self._presser = presser
        self._session = presser.session
        self._assistant = assistant
        self._thread_id = f"cli:{new_id()}"
        self._choices: list[Choice] = []
        self._cards: dict[str, Card] = {}  # those not yet answered, by id

    async def run(self) -> None:
        try:
            while await self._take_turn():
                pass
        finally:
            for card in self._cards.values():
                await withdraw(self._session, card)
        if self._cards:
            show(dim("A card was left unanswered, so that change was not made."))

    async def _take_turn(self) -> bool:
        try:
            text = await self._presser.keyboard.read()
            if text is None or text.strip().lower() in _GOODBYES:
                return False
            numbers = [each.words[0] for each in self._choices if each.words[0].isdecimal()]
            if choice := chosen(self._choices, text):
                await self._choose(choice)
            elif len(numbers) > 1 and text.strip().rstrip(".!").lower() in YES:
                raise InvalidInput(f"Nothing has changed. Choose by number: {', '.join(numbers)}.")
            elif text.strip():
                await self._ask(text)
        except Error as error:  # the buttons stay, so an edit that was refused can be tried again
            show("", *_refusal(str(error)))
            self._show_choices()
        return True

    async def _choose(self, choice: Choice) -> None:
        button = choice.button
        if button is None:
            standing = await self._session.proposals.get(self._cards.popitem()[0])
            self._show(self._presser.shown(standing))
        elif button.id is Do.COMMAND:
            await self._ask(f"/memory {button.argument}")
        else:
            pressed = await self._presser.press(button)
            self._cards.pop(button.argument.partition(" ")[0], None)
            self._show(pressed)

    async def _ask(self, text: str) -> None:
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
        self._cards.pop(answer.settles or "", None)
        self._offer([each for part in answer.parts for each in await self._show_part(part)])

    async def _show_part(self, part: replies.Part) -> list[Pressed]:
        panels = panels_of(part, self._session.clock().date())
        lines = [line for panel in panels for line in ("", *draw_panel(panel))][1:]
        match part:
            case replies.Refusal():
                lines = list(_refusal(part.message))
            case replies.Answer():  # behind a margin, so that a model cannot draw a receipt
                said = map(_emphasised, prose(part.markdown, margin=2))
                lines = [*indented(said, _MODEL_MARGIN), *lines]
            case replies.Export():
                lines = await self._export(part)
        show("", *lines)
        outcome = part if isinstance(part, Card | AskedAgain) else None
        return [Pressed(panel, outcome) for panel in panels]

    def _show(self, pressed: Pressed) -> None:
        show("", *draw_panel(pressed.panel))
        self._offer([pressed])

    def _offer(self, shown: Sequence[Pressed]) -> None:
        """The last card's buttons or, with no card on screen, everything's."""
        cards = [(card, each) for each in shown if (card := open_card(each.outcome))]
        if cards and needs_override(last := cards[-1][0]) and not self._presser.override_protection:
            command = f"orgmem proposals approve {last.proposal.id} --override-protection"
            show(yellow("Nothing has changed yet. The card waits; to make the change alone, run:"))
            show(bold(f"  {command}"))
            cards, shown = cards[:-1], []
        self._cards |= {card.proposal.id: card for card, _ in cards}
        self._choices = list(choices_in(e.panel for e in ([cards[-1][1]] if cards else shown)))
        if self._cards and not cards:  # a yes is no longer for it, until it is on screen again
            self._choices.append(_WAITING_CARD)
        self._show_choices()

    def _show_choices(self) -> None:
        show(*([draw_choices(self._choices)] if self._choices else []), "")

    async def _export(self, wanted: replies.Export) -> list[Line]:
        from orgmem.cli.commands.exports import write_here  # most chats have no use for intake
        from orgmem.intake import ExportFormat
        from orgmem.views.exports import audit_file, export_file

        session, scope = self._session, wanted.where.scope
        if wanted.audit:
            file = await audit_file(session, scope, wanted.audit)
        else:
            file = await export_file(session, scope, ExportFormat(wanted.format), wanted.as_of)
        path = write_here(Path(file.name), file.text)
        return [f"Exported to {path}", *draw_cautions(map(Caution, file.notes))]


def _emphasised(line: str) -> Line:
    return [bold(text) if index % 2 else text for index, text in enumerate(_BOLD.split(line))]


def _refusal(message: str) -> Iterator[Line]:
    return marked(red("✗"), "\n".join(prose(message, margin=2)))


async def _while_busy(turn: Awaitable[replies.Reply]) -> replies.Reply:
    task = asyncio.ensure_future(turn)
    await asyncio.wait([task], timeout=_PATIENCE)
    if task.done() or not sys.stderr.isatty():
        return await task
    from rich.console import Console  # only a slow turn has use for it

    with Console(stderr=True).status("Thinking…"):
        return await task


def _opening(views: Sequence[ScopeView], model: str | None) -> Iterator[Line]:
    shown = [v for v in views if v.entries or v.where.scope.kind is not ScopeKind.PERSONAL]
    holdings = (f"{view.where.name}: {view.usage}" for view in shown)
    yield key_style("orgmem"), dim(f"  {dotted(*holdings, model or 'no model')}")
    yield "Tell me what your team should remember. Nothing is saved until you confirm it."
    for view in views:
        if view.where.standing_approval:
            yield yellow(f"But in {view.where.name}, {view.where.standing_approval}.")
    yield ""
    entries = [entry for view in views for entry in view.entries]
    latest = max(entries, key=lambda entry: entry.stamp.at).key if entries else "main_chain"
    if not entries:
        yield dim("  Try  "), bold("Remember that our main chain is Base")
    yield dim("  Try  " if entries else "       "), bold(f"What's our {latest.replace('_', ' ')}?")
    yield "       ", bold("Show me everything in org memory")
    yield ""
    if not model:
        yield dim("Everyday requests need no model. Set ORGMEM_MODEL for open conversation.")
    yield from (dim("/help lists what I can do. Ctrl-D leaves."), "")
