"""The assistant's entry points, and the course of a turn, which says when the model is called."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from orgmem import guard, telemetry
from orgmem.assistant import commands, guidance, intents, places
from orgmem.assistant.instructions import carry_out
from orgmem.assistant.interpreter import interpret
from orgmem.assistant.model.path import ModelPath, Progress
from orgmem.assistant.places import asks_to_import as asks_to_import
from orgmem.assistant.questions import address_warnings, answer, retired_within
from orgmem.assistant.replies import Refusal, Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Card, Outcome
from orgmem.domain.entries import Source, utf8_size
from orgmem.domain.errors import (
    Error,
    GuardRefusal,
    InvalidInput,
    Misconfigured,
    ModelFailed,
    NotStored,
    RateLimited,
    Unreachable,
)
from orgmem.domain.scopes import Scope, ScopeKind
from orgmem.domain.threads import Post, ReadThread
from orgmem.intake import Document, Shortlist
from orgmem.memory.read import Status
from orgmem.memory.resources import compute
from orgmem.memory.session import Session
from orgmem.settings import Settings

MAX_MESSAGE_CHARS = 40_000  # Slack's own limit

Command = Literal["memory", "remember"]
_WHOSE = {ScopeKind.ORG: "org", ScopeKind.PROJECT: "this channel's", ScopeKind.PERSONAL: "your"}


class Assistant:
    """One for each process. Expected failures of a turn come back as a `Refusal` part."""

    def __init__(self, settings: Settings) -> None:
        self._model = ModelPath(settings)

    async def warm_up(self) -> None:
        """Load the model's libraries and reach the tool servers, so that no turn waits for them."""
        await self._model.warm_up()

    async def reply(
        self,
        session: Session,
        thread_id: str,
        text: str,
        *,
        sources: Sequence[Source] = (),
        forwarded: Sequence[Post] = (),
        read_thread: ReadThread | None = None,
    ) -> Reply:
        """Answer one message, given as typed: no mention of the bot, and no Slack escapes."""
        return await self._turn(session, thread_id, text, sources, None, forwarded, read_thread)

    async def command(
        self,
        session: Session,
        thread_id: str,
        name: Command,
        text: str,
        *,
        sources: Sequence[Source] = (),
    ) -> Reply:
        """Run `/memory TEXT` or `/remember TEXT`, never with the model."""
        return await self._turn(session, thread_id, text, sources, name)

    async def record_offer(self, session: Session, thread_id: str, outcome: Card | Outcome) -> None:
        """A card that a door made without a turn, as for a file, so that yes and undo find it."""
        await (await Turn.begin(session, thread_id, "", ())).record(Reply((outcome,)))

    async def scope_for_file(self, session: Session, said: str) -> Scope:
        """Where the words beside a file ask its entries to go, if this person may send them."""
        return await places.scope_for_file(session, said)

    async def draw_facts(
        self, session: Session, document: Document, progress: Progress | None = None
    ) -> Shortlist:
        """A document's candidate facts, drawn by the model where there may be one."""
        return await self._model.draw_facts(session, document, progress)

    async def check_model(self) -> str:
        """Say what was found on calling the model, or raise an `Error` that says what to fix."""
        return await self._model.check()

    async def close(self) -> None:
        await self._model.close()

    async def _turn(
        self,
        session: Session,
        thread_id: str,
        text: str,
        sources: Sequence[Source],
        command: Command | None,
        forwarded: Sequence[Post] = (),
        read_thread: ReadThread | None = None,
    ) -> Reply:
        started, warnings = time.monotonic(), list[Refusal]()
        try:
            _check_message(text)
            redacted = await compute(lambda: guard.redact(text), len(text), guard.INLINE_CHARS)
            if redacted.reasons:
                warnings.append(Refusal(redacted.advice, GuardRefusal.code))
            turn = await Turn.begin(session, thread_id, redacted.text, sources)
            turn = replace(turn, forwarded=tuple(forwarded), read_thread=read_thread)
            warnings += _unread_scopes(turn)
            reply = await turn.record(await _warned(turn, await self._respond(turn, command)))
        except Error as error:
            reply = Reply((Refusal.of(error),))
        telemetry.record("turn", seconds=time.monotonic() - started)
        said = [part.message for part in reply.parts if isinstance(part, Refusal)]
        fresh = (each for each in warnings if not any(map(each.message.endswith, said)))
        return reply.after(*fresh)

    async def _respond(self, turn: Turn, command: Command | None) -> Reply:
        try:
            turn, intent = await places.understood(turn, partial(_understand, command=command))
            is_open = intent.tentative and not (command or turn.is_elsewhere)
            if is_open and await self._model.serves(turn.session):
                return await self._converse(turn, intent)
            reply = await _act(turn, intent)
            if turn.is_elsewhere:
                return replace(reply, is_private=True, is_unrecorded=True)
            return reply
        except NotStored as absence:
            return Reply((Text(str(absence)),))
        except Error as error:
            return Reply((Refusal.of(error),))

    async def _converse(self, turn: Turn, guess: intents.Intent) -> Reply:
        """If the model fails, the reply says so and goes on as it would with none."""
        try:
            return await self._model.converse(turn, guess)
        except (ModelFailed, RateLimited, Misconfigured) as failure:
            return (await _act(turn, guess)).after(Refusal.of(failure))


async def _understand(turn: Turn, command: Command | None) -> intents.Intent:
    if command == "memory":
        return await commands.memory(turn)
    if command == "remember":
        return await commands.remember(turn, turn.text)
    return await commands.bare(turn) or await interpret(turn, turn.text)


async def _act(turn: Turn, intent: intents.Intent) -> Reply:
    try:
        if not isinstance(intent, intents.Question):
            return await carry_out(turn, intent)
        if intent.scope is ScopeKind.PERSONAL and not turn.session.place.is_private:
            return Reply((guidance.ASK_IN_PRIVATE,), is_private=True)
        reply = Reply(tuple(await answer(turn, intent)))
        return reply.after(guidance.not_used(intent.unused)) if intent.unused else reply
    except NotStored as absence:
        return Reply((Text(str(absence)),))


async def _warned(turn: Turn, reply: Reply) -> Reply:
    try:
        typed = await address_warnings(turn, reply.parts)
        return reply.after(*typed, *await retired_within(turn, reply.parts))
    except Error as error:
        return reply.after(Refusal(f"I could not check the addresses in that. {error}", error.code))


def _check_message(text: str) -> None:
    if len(text) > MAX_MESSAGE_CHARS:
        raise InvalidInput(
            f"That message has {len(text):,} characters and the limit is {MAX_MESSAGE_CHARS:,}. "
            "A value holds up to 10,240 bytes; for more, send a file."
        )
    utf8_size(text, "That message")


def _unread_scopes(turn: Turn) -> list[Refusal]:
    return [
        Refusal(f"I could not read {_WHOSE[reach.kind]} memory. {reach.reason}", Unreachable.code)
        for reach in turn.reaches
        if reach.status is Status.FAILED
    ]
