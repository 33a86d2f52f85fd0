"""A thread's history: what is kept of each turn, and how it is retold to a model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from orgmem import telemetry
from orgmem.assistant.instructions import RECENT
from orgmem.assistant.model.messages import Message
from orgmem.assistant.phrases import phrase
from orgmem.assistant.replies import Answer, Part, Recalled, Refusal, Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import AskedAgain, Card, Receipt
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error, GuardRefusal
from orgmem.domain.people import Actor
from orgmem.domain.threads import PastExchange

MAX_RETOLD_CHARS = 16_000


async def record(turn: Turn, reply: Reply) -> Reply:
    parts = reply.parts
    cards = [
        p.card if isinstance(p, AskedAgain) else p
        for p in parts
        if isinstance(p, Card | AskedAgain)
    ]
    # The guard refuses more than it blanks out, and none of that may reach Redis either.
    refused = any(isinstance(p, Refusal) and p.code == GuardRefusal.code for p in parts)
    is_answer = any(isinstance(part, Answer | Recalled) for part in parts)
    answered = "\n\n".join(filter(None, map(_words, parts))) if is_answer else ""
    session = turn.session.aside() if reply.is_private else turn.session
    try:
        exchange = await session.threads.record(
            turn.thread_id,
            "" if refused else turn.text,
            "" if refused else answered,
            turn.views,
            given=[entry for part in parts for entry in _given(part)],
            proposal=cards[0].proposal if len(cards) == 1 else None,
            receipt_id=next((part.id for part in parts if isinstance(part, Receipt)), None),
        )
        if not session.actor.is_at_server:
            await session.scratch.put(_latest_thread(turn), turn.thread_id, RECENT.seconds)
    except Error as error:
        # The reply holds all the same, and may be the receipt of a change that was made.
        telemetry.record("thread_not_recorded", code=error.code)
        return reply
    return replace(reply, exchange_id=exchange.id) if exchange.answered else reply


async def continued(turn: Turn) -> Turn:
    """For a message that points back, such as "yes": the thread in which to look.

    In Slack each top-level message starts a thread, so that may be the asker's previous one.
    """
    if turn.session.actor.is_at_server or await turn.past():
        return turn
    previous = await turn.session.scratch.get(_latest_thread(turn))
    return replace(turn, thread_id=previous) if previous else turn


def retell(past: Sequence[PastExchange], asker: Actor) -> list[Message]:
    """The latest exchanges that fit, each whole."""
    messages: list[Message] = []
    room = MAX_RETOLD_CHARS
    for each in reversed(past):
        pair = _retold(each, asker)
        room -= sum(len(message.text) for message in pair)
        if room < 0:
            break
        messages[:0] = pair
    return messages


def _retold(past: PastExchange, asker: Actor) -> tuple[Message, Message]:
    exchange = past.exchange
    said, answered = exchange.said or phrase("left_out"), exchange.answered
    if exchange.asker.id != asker.id:
        said = phrase("other", name=exchange.asker.name, said=said)
    if exchange.offers and not past.outdated:
        keys = ", ".join(offer.key for offer in exchange.offers)
        answered += "\n" + phrase("offered", keys=keys, ending=phrase(past.ending or "waiting"))
    return Message("user", said), Message("assistant", answered.strip() or phrase("left_out"))


def _words(part: Part) -> str:
    """Only answers are kept: lists and histories hold values that may not outlive their entry."""
    if isinstance(part, Recalled):
        return f"{part.entry.key} ({part.where.name}): {part.entry.value}"
    if isinstance(part, Answer):
        return part.markdown
    return part.text if isinstance(part, Text) else ""


def _given(part: Part) -> Iterator[Entry]:
    if isinstance(part, Recalled):
        yield part.entry
    elif isinstance(part, Answer):
        yield from (used.entry for used in part.used)


def _latest_thread(turn: Turn) -> str:
    return f"latest-thread:{turn.session.actor.id}:{turn.session.place.project}"
