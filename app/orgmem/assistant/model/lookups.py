"""What a model reads during one turn: entries left out of its prompt, and the team's tools."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from orgmem import guard
from orgmem.assistant.checks.identifiers import identifiers_in, is_identifier
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.model.messages import Call, Json, phrase
from orgmem.assistant.turn import Turn
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error
from orgmem.domain.keys import fold_key
from orgmem.guard.kinds import TAKEOVER
from orgmem.recall.context import render_entries

if TYPE_CHECKING:
    from orgmem.assistant.model.team_tools import Tool

MAX_LOOKUPS = 8
MAX_RESULT_CHARS = 8_000
SEARCH_RESULTS = 3


class Lookups:
    def __init__(self, turn: Turn, provenance: Provenance, tools: Sequence[Tool]) -> None:
        self._turn = turn
        self._provenance = provenance
        self._tools = {tool.spec["name"]: tool for tool in tools}
        self._left = MAX_LOOKUPS
        self.entries: list[Entry] = []  # fetched
        self.tools_used: list[str] = []
        self.arguments: list[str] = []  # every text that went to a tool
        self.failures: list[Error] = []

    def serves(self, call: Call) -> bool:
        return call.name == "recall" or call.name in self._tools

    async def result(self, call: Call) -> str:
        self._left -= 1
        if self._left < 0:
            return phrase("spent")
        if (arguments := call.arguments) is None:
            return phrase("malformed")
        if tool := self._tools.get(call.name):
            return await self._use(tool, arguments)
        query = arguments.get("query")
        return await self._recall(query) if isinstance(query, str) else phrase("malformed")

    async def _recall(self, query: str) -> str:
        """Only from the scopes that the turn loaded, whatever the model asks for."""
        turn, key = self._turn, fold_key(query)
        entries = [entry for view in turn.views if (entry := view.snapshot.by_key.get(key))]
        if not entries:
            found = await turn.session.read.search(query[:1000], SEARCH_RESULTS, turn.views)
            entries = [each.entry for each in found]
        self.entries += entries
        return render_entries(entries, turn.views, turn.today)

    async def _use(self, tool: Tool, arguments: Json) -> str:
        arguments = {name: self._resolved(value) for name, value in arguments.items()}
        texts = list(_texts_in(arguments))
        if not self._provenance.allows(*texts):
            return phrase("inexact")
        if guard.BLANK in await asyncio.to_thread(self._provenance.redact, "\n".join(texts)):
            return phrase("secret")
        try:
            result = await tool.call(arguments)
        except Error as failure:
            self.failures.append(failure)
            return phrase("failed", cause=failure)
        self.tools_used.append(tool.label)
        self.arguments += texts
        shown = await asyncio.to_thread(_guarded, result)
        self._provenance.fetched |= identifiers_in(shown)
        return shown

    def _resolved(self, argument: object) -> object:
        """Small models pass `treasury_wallet` where its address belongs."""
        entries = (view.snapshot.by_key.get(str(argument)) for view in self._turn.views)
        values = {entry.value for entry in entries if entry and "_" in entry.key}
        return values.pop() if len(values) == 1 and is_identifier(*values) else argument


def _guarded(result: str) -> str:
    # Blanked before it is cut, with a margin, so that no secret escapes by being cut in two.
    text = guard.redact(result[: 2 * MAX_RESULT_CHARS]).text[:MAX_RESULT_CHARS]
    if TAKEOVER.name in guard.reasons("tool result", text):
        return phrase("refused")
    shown = phrase("outside", result=text)
    return phrase("shortened", result=shown) if len(result) > MAX_RESULT_CHARS else shown


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item)
    else:
        yield str(value)
