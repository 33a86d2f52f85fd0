"""Each feature as each door has it. A method does it once on the stopwatch, and checks it."""

import asyncio
import csv
import json
from collections.abc import Awaitable
from dataclasses import dataclass
from io import StringIO
from subprocess import PIPE
from typing import Any

import httpx2
from mcp import Client

from benchmarks.speed.slack import TimedSlack, is_card
from benchmarks.speed.stage import CHANGED_WORD, FULL, ORGMEM, Stage
from benchmarks.speed.texts import Texts, address_book, near_miss, question_about
from benchmarks.speed.timing import Stopwatch
from tests.server.agents import values
from tests.standins.openai_server import OpenAIServer
from tests.standins.slack import ADMIN, COLLEAGUE, MEMBER

ANSWER = "It looks sound to me."
AUDIT_PAGE = 20
IMPORTED_ROWS = 20
BOOK_ROWS = 2_000
CHECKED_FILES = 200


@dataclass
class Python:
    stage: Stage

    async def get(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_fact()
        with watch:
            entry = await self.stage.memory.get(key)
        assert entry.value == value

    async def list(self, watch: Stopwatch) -> None:
        with watch:
            entries = await self.stage.memory.list()
        assert {entry.key: entry.value for entry in entries} == self.stage.facts

    async def search(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        with watch:
            found = await self.stage.memory.search(_words_for(key))
        assert key in [entry.key for entry in found]

    async def context(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        with watch:
            text = await self.stage.memory.context(question_about(key))
        assert key in text

    async def whois(self, watch: Stopwatch) -> None:
        address, verdict = self.stage.next_address()
        with watch:
            answer = await self.stage.memory.whois(address)
        assert answer.verdict == verdict

    async def audit_page(self, watch: Stopwatch) -> None:
        with watch:
            lines = await self.stage.memory.audit(limit=AUDIT_PAGE)
        assert len(lines) == AUDIT_PAGE

    async def save(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_change()
        with watch:
            entry = await self.stage.memory.set(key, value)
        assert entry.value == value


@dataclass
class Cli:
    stage: Stage

    async def help(self, watch: Stopwatch) -> None:
        assert "Usage" in await self._run(watch, "--help")

    async def get(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_fact()
        assert await self._run(watch, "get", key) == value

    async def list(self, watch: Stopwatch) -> None:
        assert max(self.stage.facts) in await self._run(watch, "list")

    async def search(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        assert key in await self._run(watch, "search", _words_for(key))

    async def context(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        assert key in await self._run(watch, "context", question_about(key))

    async def audit_page(self, watch: Stopwatch) -> None:
        page = await self._run(watch, "audit", "--limit", str(AUDIT_PAGE))
        assert next(reversed(self.stage.facts)) in page

    async def whois(self, watch: Stopwatch) -> None:
        address, verdict = self.stage.next_address()
        answer = await self._run(watch, "whois", address, "--json", status=verdict != "known")
        assert json.loads(answer)["verdict"] == verdict

    async def check(self, watch: Stopwatch) -> None:
        if not (folder := self.stage.folder / "repository").exists():
            folder.mkdir()
            texts = Texts(FULL.size - 1)  # none of which memory holds
            for number in range(CHECKED_FILES):
                (folder / f"{number}.txt").write_text(texts.value())
            (folder / "pay.sh").write_text(f"pay {near_miss(self.stage.addresses[0])}")
        found = json.loads(await self._run(watch, "check", "repository", "--json", status=1))
        # Among 300,000 stored addresses, chance makes a look-alike or two more.
        assert any(each["path"].endswith("pay.sh") for each in found)

    async def history_with_diff(self, watch: Stopwatch) -> None:
        key = await self.stage.change_one_word()
        assert CHANGED_WORD in await self._run(watch, "history", key)

    async def preview_book(self, watch: Stopwatch) -> None:
        (self.stage.folder / "book.csv").write_bytes(address_book(BOOK_ROWS))
        preview = await self._run(watch, "import", "book.csv", "--dry-run")
        assert preview.count("payee") >= BOOK_ROWS

    async def export(self, watch: Stopwatch) -> None:
        assert _exported(await self._run(watch, "export")) == self.stage.facts

    async def save(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_change()
        await self._run(watch, "set", key, value, "--yes")
        await self.stage.check_saved(key)

    async def import_rows(self, watch: Stopwatch) -> None:
        last_key, table = _changed_rows(self.stage)
        (self.stage.folder / "rows.csv").write_bytes(table)
        await self._run(watch, "import", "rows.csv", "--yes")
        await self.stage.check_saved(last_key)

    async def _run(self, watch: Stopwatch, *arguments: str, status: int = 0) -> str:
        options = {"env": self.stage.env, "cwd": self.stage.folder, "stdout": PIPE, "stderr": PIPE}
        with watch:
            process = await asyncio.create_subprocess_exec(ORGMEM, *arguments, **options)
            output, complaint = await process.communicate()
        assert process.returncode == status, complaint.decode()
        return output.decode()


@dataclass
class Slack:
    stage: Stage
    slack: TimedSlack
    model: OpenAIServer

    async def get(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_fact()
        reply = await self.slack.ask(watch, MEMBER, f"What's our {key.replace('_', ' ')}?")
        assert value[:30] in reply.text, reply.text

    async def whois(self, watch: Stopwatch) -> None:
        address, _ = self.stage.next_address()
        reply = await self.slack.ask(watch, MEMBER, f"whose is {address}?")
        assert address in reply.text, reply.text

    async def history_with_diff(self, watch: Stopwatch) -> None:
        key = await self.stage.change_one_word()
        reply = await self.slack.ask(watch, MEMBER, f"/memory history {key}")
        assert CHANGED_WORD in reply.text, reply.text

    async def preview_book(self, watch: Stopwatch) -> None:
        files = [self.slack.file("book.csv", address_book(BOOK_ROWS))]
        card = await self.slack.ask(watch, ADMIN, "", files=files, wanted=is_card)
        assert "payee" in card.text, card.text

    async def list(self, watch: Stopwatch) -> None:
        reply = await self.slack.ask(watch, MEMBER, "Show me everything in memory")
        assert min(self.stage.facts) in reply.text, reply.text

    async def search(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        reply = await self.slack.ask(watch, MEMBER, f"/memory search {_words_for(key)}")
        assert key in reply.text, reply.text

    async def context(self, watch: Stopwatch, asker: str = MEMBER) -> None:
        key = next(self.stage.keys)
        reply = await self.slack.ask(watch, asker, question_about(key))
        assert ANSWER in reply.text, reply.text
        assert key in json.dumps(self.model.requests.pop())

    async def context_after_a_save(self, watch: Stopwatch) -> None:
        await self.stage.memory.set(*self.stage.next_change())
        await self.context(watch, ADMIN)  # the member has used up a minute's turns

    async def audit_page(self, watch: Stopwatch) -> None:
        reply = await self.slack.ask(watch, MEMBER, "Show the audit log")
        assert next(reversed(self.stage.facts)) in reply.text, reply.text

    async def export(self, watch: Stopwatch) -> None:
        reply = await self.slack.ask(watch, MEMBER, "Export memory", wanted=lambda m: m.file)
        assert _exported(reply.file.pop("content")) == self.stage.facts

    async def propose_and_confirm(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_change()
        card = await self.slack.ask(watch, MEMBER, f"Update {key} to ```{value}```")
        await self.slack.confirm(watch, MEMBER, card)
        await self.stage.check_saved(key)

    async def import_rows(self, watch: Stopwatch) -> None:
        last_key, table = _changed_rows(self.stage)
        files = [self.slack.file("rows.csv", table)]
        card = await self.slack.ask(watch, MEMBER, "", files=files, wanted=is_card)
        await self.slack.confirm(watch, MEMBER, card)
        await self.stage.check_saved(last_key)


@dataclass
class Agent:
    stage: Stage
    slack: TimedSlack

    async def confirm(self, watch: Stopwatch, key: str, proposing: Awaitable[Any]) -> None:
        seen = len(self.slack.arrivals)
        assert (await proposing)["status"] == "pending"
        with watch:
            _, card = await self.slack.arrival(is_card, seen)
        await self.slack.confirm(watch, COLLEAGUE, card)
        await self.stage.check_saved(key)


@dataclass
class Http(Agent):
    client: httpx2.AsyncClient

    async def get(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_fact()
        assert _matches(await self._send(watch, f"/entries/{key}")) == {key: value}

    async def list(self, watch: Stopwatch) -> None:
        assert len((await self._send(watch, "/entries"))["entries"]) == 50

    async def search(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        assert key in _matches(await self._send(watch, "/recall", query=_words_for(key)))

    async def context(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        assert key in (await self._send(watch, "/context", question=question_about(key)))["text"]

    async def whois(self, watch: Stopwatch) -> None:
        address, verdict = self.stage.next_address()
        assert (await self._send(watch, "/whois", address=address))["verdict"] == verdict

    async def propose_and_confirm(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_change()
        changes = [{"key": key, "value": value}]
        await self.confirm(watch, key, self._send(watch, "/proposals", changes=changes))

    async def _send(self, watch: Stopwatch, path: str, **body: object) -> Any:
        with watch:
            response = await self.client.request("POST" if body else "GET", path, json=body or None)
        return response.raise_for_status().json()


@dataclass
class Mcp(Agent):
    client: Client

    async def get(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_fact()
        assert values(await self._call(watch, "get", key=key))["org"] == {key: value}

    async def list(self, watch: Stopwatch) -> None:
        assert len((await self._call(watch, "list"))["entries"]) == 50

    async def search(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        assert key in values(await self._call(watch, "recall", query=_words_for(key)))["org"]

    async def context(self, watch: Stopwatch) -> None:
        key = next(self.stage.keys)
        assert key in (await self._call(watch, "context", question=question_about(key)))["context"]

    async def whois(self, watch: Stopwatch) -> None:
        address, verdict = self.stage.next_address()
        assert (await self._call(watch, "whois", address=address))["verdict"] == verdict

    async def propose_and_confirm(self, watch: Stopwatch) -> None:
        key, value = self.stage.next_change()
        await self.confirm(watch, key, self._call(watch, "propose", key=key, value=value))

    async def _call(self, watch: Stopwatch, tool: str, **arguments: str) -> Any:
        with watch:
            result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content


def _words_for(key: str) -> str:
    """Out of order, so that a search cannot take them for the key itself."""
    return " ".join(reversed(key.split("_")))


def _matches(findings: Any) -> dict[str, str]:
    return {m["entry"]["key"]: m["entry"]["value"] for m in findings["scopes"][0]["matches"]}


def _exported(text: str | bytes) -> dict[str, str]:
    return {record["key"]: record["value"] for record in json.loads(text)}


def _changed_rows(stage: Stage) -> tuple[str, bytes]:
    rows, table = [stage.next_change() for _ in range(IMPORTED_ROWS)], StringIO()
    csv.writer(table).writerows([("key", "value"), *rows])
    return rows[-1][0], table.getvalue().encode()
