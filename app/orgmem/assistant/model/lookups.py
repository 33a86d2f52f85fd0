"""What a model reads during one turn: more of memory, its history, the thread, the team's tools."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING

from pydantic import BaseModel

from orgmem import guard
from orgmem.assistant import intents, questions
from orgmem.assistant.checks.answer import Seen
from orgmem.assistant.checks.identifiers import is_identifier
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.model import briefing
from orgmem.assistant.model.messages import Call, Json, Omissible, phrase
from orgmem.assistant.replies import Part, Refusal
from orgmem.assistant.turn import Turn
from orgmem.domain.audit import AuditLine
from orgmem.domain.errors import Error, NotStored
from orgmem.domain.keys import fold_key
from orgmem.domain.threads import Post
from orgmem.memory.history import AuditFilter
from orgmem.recall.context import render_entries

if TYPE_CHECKING:
    from orgmem.assistant.model.team_tools import Tool

MAX_LOOKUPS = 8
MAX_RESULT_CHARS = 8_000
SEARCH_RESULTS = 3
REVISIONS_READ = 10
CHANGES_READ = 30

_NEED_AN_ANSWER = ("recall", "history", "thread")


class _Query(BaseModel):
    query: str


class _Period(BaseModel):
    key: Omissible[str] = None
    since: Omissible[date] = None


class Lookups:
    """Only from the scopes that the turn loaded, whatever the model asks for."""

    def __init__(
        self, turn: Turn, provenance: Provenance, seen: Seen, tools: Sequence[Tool]
    ) -> None:
        self._turn = turn
        self._provenance = provenance
        self._seen = seen
        self._tools = {tool.spec["name"]: tool for tool in tools}
        self._left = MAX_LOOKUPS
        self.posts: list[Post] = []  # as far as the model was shown them
        self.listing: Sequence[Part] = ()
        self.failures: list[Refusal] = []

    def needs_an_answer(self, call: Call) -> bool:
        return call.name in _NEED_AN_ANSWER or call.name in self._tools

    async def result(self, call: Call) -> str:
        if call.name == "list":
            return await self._list()
        if not self.needs_an_answer(call):
            return phrase("no_tool")
        self._left -= 1
        if self._left < 0:
            return phrase("spent")
        if (tool := self._tools.get(call.name)) and call.arguments is not None:
            return await self._use(tool, call.arguments)
        if call.name == "recall" and (asked := call.parse(_Query)):
            return await self._recall(asked.query)
        if call.name == "history" and (period := call.parse(_Period)):
            return await self._history(period)
        return await self.read_posts() if call.name == "thread" else phrase("malformed")

    async def read_posts(self) -> str:
        try:
            posts = await self._turn.posts()
        except Error as failure:
            self.failures.append(Refusal.of(failure))
            return phrase("posts_failed")
        room = self._turn.session.settings.context_chars // 2
        shown = self.posts = await asyncio.to_thread(briefing.fit_to_quote, posts, room)
        await self._provenance.hear(*(post.text for post in shown))
        return briefing.quoting(shown, has_earlier=len(shown) < len(posts))

    async def _recall(self, query: str) -> str:
        turn, key = self._turn, fold_key(query[:1000])
        entries = [entry for view in turn.views if (entry := view.get(key))]
        if not entries:
            found = await turn.session.read.search(query[:1000], SEARCH_RESULTS, turn.views)
            entries = [each.entry for each in found]
        self._seen.entries += entries
        warnings = await turn.session.read.warnings(entries, turn.views)
        return render_entries(entries, turn.views, turn.today, warnings)

    async def _list(self) -> str:
        """The person gets our own list, which the model would only copy, slowly."""
        self.listing = await questions.answer(self._turn, intents.ShowAll())
        keys = ", ".join(key for view in self._turn.views for key in view.snapshot.by_key)
        return phrase("listed", keys=briefing.cut(keys, MAX_RESULT_CHARS))

    async def _history(self, period: _Period) -> str:
        since = datetime.combine(period.since, time(), UTC) if period.since else None
        only = AuditFilter(key=fold_key(period.key or "") or None, since=since)
        limit = REVISIONS_READ if only.key else CHANGES_READ
        rows, has_earlier = list[Json](), False
        for view in self._turn.views:
            with suppress(NotStored):
                page = await self._turn.session.history.audit(view.where.scope, only, limit=limit)
                rows += ({"in": view.where.name} | _change_row(line) for line in page.lines)
                has_earlier |= page.cursor is not None
        rows.sort(key=lambda row: row["at"], reverse=True)
        await self._provenance.hear(
            *(v for row in rows for v in row.values() if isinstance(v, str))
        )
        told = briefing.cut(briefing.json_lines(rows), MAX_RESULT_CHARS) or phrase("no_history")
        return f"{told}\n{phrase('earlier')}" if has_earlier else told

    async def _use(self, tool: Tool, arguments: Json) -> str:
        provenance = self._provenance
        arguments = {name: self._resolved(value) for name, value in arguments.items()}
        texts = list(_texts_in(arguments))
        if not await asyncio.to_thread(provenance.vouches_for, *texts):
            return phrase("inexact")
        if guard.BLANK in await asyncio.to_thread(provenance.redact, "\n".join(texts)):
            return phrase("secret")
        try:
            result = await tool.call(arguments)
        except Error as failure:
            self.failures.append(Refusal.of(failure))
            return phrase("failed", cause=failure)
        self._seen.tools[tool.label] = None
        self._seen.arguments += texts
        shown = await asyncio.to_thread(_guarded, result)
        await provenance.fetch(shown)
        return shown

    def _resolved(self, argument: object) -> object:
        """Small models pass `treasury_wallet` where its address belongs, or change its case."""
        if not isinstance(argument, str):
            return argument
        entries = (view.snapshot.by_key.get(argument) for view in self._turn.views)
        values = {entry.value for entry in entries if entry and "_" in entry.key}
        text = values.pop() if len(values) == 1 else argument
        return (is_identifier(text) and self._provenance.original_of(text)) or argument


def _change_row(line: AuditLine) -> Json:
    if not (entry := line.entry):
        at = f"{line.record.at:%Y-%m-%d %H:%M}"
        return {"action": line.record.action, "of": line.subject, "at": at, "by": line.record.who}
    row, before = briefing.revision_row(entry), line.before
    if before and before.key != entry.key:
        row["former_key"] = before.key
    if before and (before.value != entry.value or entry.deleted):
        row["before"] = briefing.revision_row(before)["value"]
        if "\n" in before.value and not entry.deleted:  # the change may lie past where it was cut
            old, new = before.value.splitlines(), entry.value.splitlines()
            row["lines_removed"] = "\n".join(each for each in old if each not in new)[:1000]
            row["lines_added"] = "\n".join(each for each in new if each not in old)[:1000]
    return row


def _guarded(result: str) -> str:
    # Blanked before it is cut, with a margin, so that no secret escapes by being cut in two.
    text = briefing.cut(guard.redact(result[: 2 * MAX_RESULT_CHARS]).text, MAX_RESULT_CHARS)
    return phrase("outside", result=briefing.harmless(text))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item)
    else:
        yield str(value)
