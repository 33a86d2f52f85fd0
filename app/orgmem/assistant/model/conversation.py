"""A turn with the model: one call, and more only when it has to read something first."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from orgmem.assistant.checks import answer, claims, requests
from orgmem.assistant.checks.identifiers import Stored
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.intents import Intent, RememberThat
from orgmem.assistant.model import allowance, briefing, suggestions
from orgmem.assistant.model.lookups import Lookups
from orgmem.assistant.model.messages import Call, Completion, Message, Prompt, tool
from orgmem.assistant.replies import Answer, Part, Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Card, Receipt
from orgmem.domain.errors import ModelFailed
from orgmem.domain.threads import PastExchange
from orgmem.recall.context import Context

if TYPE_CHECKING:
    from orgmem.assistant.model.client import Model
    from orgmem.assistant.model.team_tools import Tool, Toolbox

MAX_MODEL_CALLS = 4

_NAMED_KEY = re.compile(r"`\w+`")
_NARRATION = requests.pattern(r"\W*(?:let me|i'll|i will|one moment|checking|looking)\b")


async def converse(turn: Turn, model: Model, toolbox: Toolbox | None, guess: Intent) -> Reply:
    await allowance.count_turn(turn.session)
    tools, notes = list["Tool"](), list[Part]()
    if toolbox and (await turn.session.read.allowed()).tools:
        tools = await toolbox.tools()
        if toolbox.missing:
            notes.append(Text(f"These tools could not be reached: {', '.join(toolbox.missing)}."))
    conversation = await _Conversation.begin(turn, tools, guess)
    completions = await conversation.run(model, await conversation.opening(tools, guess))
    return await conversation.reply(completions, notes)


class _Conversation:
    def __init__(
        self,
        turn: Turn,
        past: Sequence[PastExchange],
        context: Context,
        provenance: Provenance,
        tools: Sequence[Tool],
        guess: Intent,
    ) -> None:
        self._turn = turn
        self._past = past
        self._context = context
        self._provenance = provenance
        self._seen = answer.Seen([*context.entries], answers=[p.exchange.answered for p in past])
        self._lookups = Lookups(turn, provenance, self._seen, tools)
        self._suggestions = suggestions.Suggestions(turn, past, provenance, guess)

    @classmethod
    async def begin(cls, turn: Turn, tools: Sequence[Tool], guess: Intent) -> Self:
        past = await turn.past()
        context = await turn.session.read.context(turn.text, turn.views)
        provenance = Provenance(await Stored.of(turn.views))
        await provenance.hear(turn.text, *(each.exchange.said for each in past))
        return cls(turn, past, context, provenance, tools, guess)

    async def opening(self, tools: Sequence[Tool], guess: Intent) -> Prompt:
        turn, names = self._turn, [*suggestions.TOOLS, "history", "list"]
        if self._context.left_out:  # otherwise it would only invite a second call
            names.append("recall")
        aside = [await briefing.address_verdicts(turn)]
        is_pointed_at = isinstance(guess, RememberThat) or requests.points_at_thread(turn.text)
        if turn.forwarded or (turn.read_thread and is_pointed_at):
            aside.insert(0, await self._lookups.read_posts())
        elif turn.read_thread:
            names.append("thread")
        # One message, since some servers refuse two in a row from the user.
        said = Message("user", "\n\n".join([*filter(None, aside), turn.text]))
        return Prompt(
            instructions=briefing.instructions(turn, self._context),
            tools=(*map(tool, names), *(each.spec for each in tools)),
            messages=(*await briefing.retold(turn, self._past), said),
        )

    async def run(self, model: Model, asked: Prompt) -> list[Completion]:
        completions: list[Completion] = []
        for calls_left in reversed(range(MAX_MODEL_CALLS)):
            await allowance.count_call(self._turn.session)
            completions.append(last := await model.complete(asked))
            must_read = any(map(self._lookups.needs_an_answer, last.calls))
            if must_read and not calls_left:
                break
            results = await self._results(last.calls)
            if not (must_read or (calls_left and self._owes_more(completions))):
                return completions
            asked = asked.after(last, results)
        raise ModelFailed(f"The model had no answer after {MAX_MODEL_CALLS} steps.")

    async def reply(self, completions: Sequence[Completion], notes: Sequence[Part]) -> Reply:
        turn, lookups, spoken = self._turn, self._lookups, _spoken(completions)
        # What a tool or a colleague said may be what asked for a save, so then a person looks.
        is_own_wish = not (self._seen.tools or lookups.posts)
        offered = await self._suggestions.offer(lookups.posts, may_auto_save=is_own_wish)
        may_be_silent = self._suggestions.count and not requests.is_one_question(turn.text)
        if not (spoken or lookups.listing or offered.parts or may_be_silent):
            raise ModelFailed("The model's answer made no sense, so nothing was done.")
        prose = await asyncio.to_thread(claims.without_claims, spoken, turn.text)
        parts = await answer.check(turn, prose, self._provenance, self._seen)
        if completions[-1].cut_off and prose:
            parts.append(Text("The model's answer was cut off."))
        parts += *lookups.listing, *lookups.failures, *notes
        parts += await asyncio.to_thread(self._correction, parts, offered, prose != spoken)
        return offered.after(*parts)

    async def _results(self, calls: Sequence[Call]) -> list[str]:
        """Look-ups run side by side. Changes are taken in order, since one may build on another."""
        reads = [call for call in calls if call.name not in suggestions.TOOLS]
        read = iter(await asyncio.gather(*map(self._lookups.result, reads)))
        taken = iter(await self._suggestions.add([call for call in calls if call not in reads]))
        return [next(read if call in reads else taken) for call in calls]

    def _owes_more(self, completions: Sequence[Completion]) -> bool:
        """Whether an edit missed its place, or a card came where words were wanted too."""
        last = completions[-1]
        if not any(call.name in suggestions.TOOLS for call in last.calls):
            return False
        is_silent = not any(each.text for each in completions) and not self._lookups.listing
        is_unanswered = is_silent and len(completions) == 1 and self._suggestions.has_offers
        return bool(self._suggestions.unplaced) or (
            is_unanswered and requests.awaits_words(self._turn.text)
        )

    def _correction(self, parts: Sequence[Part], offered: Reply, was_claimed: bool) -> list[Text]:
        """What is so, wherever the model's words leave it open whether memory changed."""
        said, answers = self._turn.text, [part for part in parts if isinstance(part, Answer)]
        if any(isinstance(part, Receipt) for part in offered.parts):
            return []
        if any(isinstance(part, Card) for part in offered.parts):
            is_open = was_claimed or any(claims.speaks_of_change(a.markdown) for a in answers)
            return [Text("Nothing is saved or changed until you confirm it.")] if is_open else []
        is_open = was_claimed or any(
            claims.may_mislead(each.markdown, said, uses_entries=bool(each.used or each.tools))
            for each in answers
        )
        if not is_open and (parts or offered.parts):
            return []
        if self._suggestions.count:
            return [Text("Nothing was saved or changed: the model suggested nothing new to keep.")]
        return [Text("Nothing was saved or changed just now.")]


def _spoken(completions: Sequence[Completion]) -> str:
    """The last words, after any earlier ones that answered a part which they do not."""
    *earlier, last = (each.text for each in completions)
    kept = [
        text
        for text in earlier
        if text
        and not _NARRATION.match(text)
        and (not last or any(key not in last for key in _NAMED_KEY.findall(text)))
    ]
    return "\n\n".join([*kept, last]).strip()
