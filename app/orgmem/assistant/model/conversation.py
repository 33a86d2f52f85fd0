"""The model path: one call, and more only when the model reads something first."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from orgmem import guard
from orgmem.assistant.checks import answer, claims
from orgmem.assistant.checks.identifiers import identifiers_in
from orgmem.assistant.checks.provenance import Provenance, stored_identifiers
from orgmem.assistant.model import allowance, suggestions
from orgmem.assistant.model.lookups import Lookups
from orgmem.assistant.model.messages import Call, Completion, Message, Prompt, Step, phrase, tool
from orgmem.assistant.model.suggestions import Suggestions
from orgmem.assistant.replies import Answer, Part, Refusal, Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Card, Receipt
from orgmem.domain.errors import ModelFailed
from orgmem.domain.people import Actor
from orgmem.domain.threads import PastExchange
from orgmem.prompting import prompt
from orgmem.recall.context import Context

if TYPE_CHECKING:
    from orgmem.assistant.model.client import Model
    from orgmem.assistant.model.team_tools import Tool, Toolbox

MAX_MODEL_CALLS = 4
MAX_RETOLD_CHARS = 16_000


async def converse(
    turn: Turn, model: Model, toolbox: Toolbox | None, *, is_question: bool
) -> Reply:
    await allowance.count_turn(turn.session)
    tools, out_of_reach = await _outside_tools(turn, toolbox)
    past = await turn.past()
    context = await turn.session.read.context(turn.text, turn.views)
    provenance = await _provenance(turn, past)
    lookups = Lookups(turn, provenance, tools)
    opening = _opening(turn, context, past, tools)
    last, calls = await _run(turn, model, opening, lookups)
    if not last.text and (is_question or not calls):
        raise ModelFailed("The model's answer made no sense, so nothing was done.")

    wanted = () if is_question or claims.is_passing(turn.text) else calls
    # What a tool returned may be what asked for a save, so then a person looks first.
    offered = await Suggestions(turn, past, provenance).offer(
        wanted, may_auto_save=not lookups.tools_used
    )
    prose = claims.without_claims(last.text)
    parts = await answer.check(
        turn,
        prose,
        provenance,
        [*context.entries, *lookups.entries],
        tuple(dict.fromkeys(lookups.tools_used)),
        lookups.arguments,
    )
    if last.cut_off and prose:
        parts.append(Text("The model's answer was cut off."))
    parts += *map(Refusal.of, lookups.failures), *out_of_reach
    if prose != last.text or _is_unclear(turn, parts) or not (parts or offered.parts):
        parts += _correction(offered, was_suggested=bool(calls))
    return replace(offered, parts=(*parts, *offered.parts))


async def _outside_tools(turn: Turn, toolbox: Toolbox | None) -> tuple[list[Tool], list[Text]]:
    """The tools that this turn may call, and a note on any that it should have had."""
    if not toolbox or not (await turn.session.read.allowed()).tools:
        return [], []
    tools, missing = await toolbox.tools(), ", ".join(toolbox.missing)
    return tools, [Text(f"These tools could not be reached: {missing}.")] if missing else []


async def _provenance(turn: Turn, past: Sequence[PastExchange]) -> Provenance:
    asker = turn.session.actor.id
    own_words = [each.exchange.said for each in past if each.exchange.asker.id == asker]
    stored = await stored_identifiers([view.snapshot for view in turn.views])
    return Provenance(stored, typed=identifiers_in(turn.text, *own_words), fetched=set())


def _opening(
    turn: Turn, context: Context, past: Sequence[PastExchange], tools: Sequence[Tool]
) -> Prompt:
    # With all of memory in the prompt, a tool that reads it would only invite a second call.
    own_tools = (*suggestions.TOOLS, "recall") if context.left_out else suggestions.TOOLS
    today = f"{turn.today:%A %Y-%m-%d}"
    return Prompt(
        instructions=prompt("assistant", blank=guard.BLANK, memory=context.text, today=today),
        tools=(*map(tool, own_tools), *(each.spec for each in tools)),
        messages=(*retell(past, turn.session.actor), Message("user", turn.text)),
    )


def _is_unclear(turn: Turn, parts: Sequence[Part]) -> bool:
    """Whether the model's answer leaves it open if memory changed."""
    return any(
        claims.may_mislead(part.markdown, turn.text, uses_entries=bool(part.used))
        for part in parts
        if isinstance(part, Answer)
    )


def _correction(offered: Reply, *, was_suggested: bool) -> list[Text]:
    """What is so, whatever the model said or meant to do."""
    if any(isinstance(part, Receipt) for part in offered.parts):
        return []
    if any(isinstance(part, Card) for part in offered.parts):
        return [Text("Nothing is saved or changed until you confirm it.")]
    if was_suggested:
        return [Text("Nothing was saved or changed: the model suggested nothing new to keep.")]
    return [Text("Nothing was saved or changed just now. To save something, say: remember that …")]


async def _run(
    turn: Turn, model: Model, asked: Prompt, lookups: Lookups
) -> tuple[Completion, list[Call]]:
    """The completion that needs nothing more, and every suggestion made on the way to it."""
    suggested: list[Call] = []
    for calls_left in reversed(range(MAX_MODEL_CALLS)):
        await allowance.count_call(turn.session)
        completion = await model.complete(asked)
        suggested += (call for call in completion.calls if call.name in suggestions.TOOLS)
        if not any(map(lookups.serves, completion.calls)):
            return completion, suggested
        if calls_left:
            asked = replace(asked, steps=(*asked.steps, await _step(completion, lookups)))
    raise ModelFailed(f"The model had no answer after {MAX_MODEL_CALLS} steps.")


async def _step(completion: Completion, lookups: Lookups) -> Step:
    async def result(call: Call) -> str:
        return await lookups.result(call) if lookups.serves(call) else phrase("noted")

    # A made-up tool's name may be one that the API refuses to be sent back.
    calls = tuple(c for c in completion.calls if lookups.serves(c) or c.name in suggestions.TOOLS)
    results = await asyncio.gather(*map(result, calls))
    return Step(replace(completion, calls=calls), tuple(results))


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
