"""The model path: one call, and more only when the model reads something first."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from orgmem import guard
from orgmem.assistant import allowance, checking, claims, grammar, suggestions
from orgmem.assistant.connections import Connections
from orgmem.assistant.exact import Provenance, identifiers_in, stored_identifiers
from orgmem.assistant.lookups import Lookups
from orgmem.assistant.model.messages import Call, Completion, Message, Prompt, Step
from orgmem.assistant.phrases import phrase, tool
from orgmem.assistant.replies import Refusal, Reply, Text
from orgmem.assistant.suggestions import Suggestions
from orgmem.assistant.transcript import retell
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Card, Receipt
from orgmem.domain.errors import ModelFailed
from orgmem.prompting import prompt

if TYPE_CHECKING:
    from orgmem.assistant.model.client import Model

MAX_MODEL_CALLS = 4


async def converse(turn: Turn, connections: Connections) -> Reply:
    await allowance.count_turn(turn.session)
    toolbox = await connections.toolbox()
    if toolbox and not (await turn.session.read.allowed()).tools:
        toolbox = None
    tools = await toolbox.tools() if toolbox else []
    past, asker = await turn.past(), turn.session.actor
    context = await turn.session.read.context(turn.text, turn.views)
    own_words = [each.exchange.said for each in past if each.exchange.asker.id == asker.id]
    provenance = Provenance(
        stored=await stored_identifiers([view.snapshot for view in turn.views]),
        typed=identifiers_in(turn.text, *own_words),
        fetched=set(),
    )
    lookups = Lookups(turn, provenance, tools)
    # With all of memory in the prompt, a tool that reads it would only invite a second call.
    own_tools = ("propose", "delete", "recall") if context.left_out else ("propose", "delete")
    opening = Prompt(
        instructions=prompt(
            "assistant", blank=guard.BLANK, memory=context.text, today=f"{turn.today:%A %Y-%m-%d}"
        ),
        tools=(*map(tool, own_tools), *(each.spec for each in tools)),
        messages=(*retell(past, asker), Message("user", turn.text)),
    )
    last, calls = await _run(turn, await connections.model(), opening, lookups)

    wanted = () if grammar.is_passing(turn.text) else calls
    # What a tool returned may be what asked for the save, so then a person looks first.
    offered = await Suggestions(turn, past, provenance).offer(
        wanted, may_auto_save=not lookups.tools_used
    )
    prose, claimed = claims.without_claims(last.text, turn.text)
    shown = [*context.entries, *lookups.entries]
    parts = await checking.check(turn, prose, provenance, lookups, shown) if prose else []
    if last.cut_off and prose:
        parts.append(Text("The model's answer was cut off."))
    parts += map(Refusal.of, lookups.failures)
    if toolbox and toolbox.missing:
        parts.append(Text(f"These tools could not be reached: {', '.join(toolbox.missing)}."))
    if not (last.text or calls):
        raise ModelFailed("The model's answer made no sense, so nothing was done.")
    if claimed or (calls and not offered.parts):
        parts += _correction(offered, was_suggested=bool(calls))
    return replace(offered, parts=(*parts, *offered.parts))


def _correction(offered: Reply, *, was_suggested: bool) -> list[Text]:
    """What is so, whatever the model said or meant to do."""
    if any(isinstance(part, Receipt) for part in offered.parts):
        return []
    if any(isinstance(part, Card) for part in offered.parts):
        return [Text("Nothing is saved or changed until you confirm it.")]
    if was_suggested:
        return [Text("Nothing was saved or changed.")]
    return [Text("Nothing was saved or changed. To save something, say: remember that …")]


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
