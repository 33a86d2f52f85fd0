"""Chooses between the direct path and the model, and falls back when either has no answer."""

from dataclasses import replace

from orgmem.assistant import intents, transcript
from orgmem.assistant.instructions import carry_out
from orgmem.assistant.model.path import ModelPath
from orgmem.assistant.questions import answer
from orgmem.assistant.replies import Recalled, Refusal, Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.errors import Misconfigured, ModelFailed, NotStored, RateLimited
from orgmem.domain.requests import Restore

_WHAT_WORKS = (
    'I can do what you ask outright: "remember that our main chain is Base", '
    '"what\'s our main chain?", "show me everything in memory". '
    '/remember TEXT offers any text, and "help" has more.'
)


async def direct(turn: Turn, intent: intents.Intent) -> Reply:
    try:
        return await _act(turn, intent)
    except NotStored as absence:
        return Reply((Text(str(absence)),))


async def route(turn: Turn, intent: intents.Intent | None, model: ModelPath) -> Reply:
    absence = None
    if intent and not intent.tentative:
        if not _is_open_ended(intent):
            return await direct(turn, intent)
        try:
            return await _act(turn, intent)
        except NotStored as error:
            absence = Text(str(error))
    if not await model.serves(turn.session):
        return await _without_model(turn, intent, absence, _why_no_model(model))
    try:
        return await model.converse(turn, is_question=isinstance(intent, intents.Question))
    except (ModelFailed, RateLimited, Misconfigured) as failure:
        fallback = await _without_model(turn, intent, absence, "Explicit requests still work.")
        return replace(fallback, parts=(Refusal.of(failure), *fallback.parts))


def _is_open_ended(intent: intents.Intent) -> bool:
    """Whether, on finding nothing, the message may mean something that only a model can see."""
    if isinstance(intent, intents.Edit):
        return isinstance(intent.requests[0], Restore)  # as in "revert the commit"
    return isinstance(intent, intents.Get | intents.GetAt | intents.ShowHistory | intents.Settle)


async def _act(turn: Turn, intent: intents.Intent) -> Reply:
    if isinstance(intent, intents.Question):
        return Reply(tuple(await answer(turn, intent)))
    if isinstance(intent, intents.Settle | intents.Undo | intents.RememberThat):
        turn = await transcript.continued(turn)
    return await carry_out(turn, intent)


async def _without_model(
    turn: Turn, intent: intents.Intent | None, absence: Text | None, why: str
) -> Reply:
    if absence or not intent:
        return Reply((absence or Text(f"{why} {_WHAT_WORKS}"),))
    reply = await direct(turn, intent)
    if isinstance(intent, intents.Get) and isinstance(reply.parts[-1], Recalled):
        lead = Text("I can only tell you what memory holds, which is this.")
        return replace(reply, parts=(lead, *reply.parts))
    return reply


def _why_no_model(model: ModelPath) -> str:
    if model.is_set_up:
        return "This project does not allow model calls."
    return "No model is set up, so I can't chat freely."
