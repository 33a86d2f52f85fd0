"""Scores the assistant end to end, on messages as people type them.

    python benchmarks/conversations.py [--misses] [SET.jsonl ...]

Each story of a set runs in an org of its own, on a throwaway embedded server, with no model or
the configured one. Every card is confirmed, and a message is judged by what is then stored or by
what the reply showed. cases/README.md describes a set.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from orgmem.assistant import guidance, replies
from orgmem.assistant.service import Assistant
from orgmem.domain.addresses import find_addresses
from orgmem.domain.cards import AskedAgain, AwaitingApproval, Card
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Error
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Restore, Save
from orgmem.domain.scopes import ORG
from orgmem.domain.whois import Whois
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.settings import load_settings

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.workspace import ADMIN, Workspace

SETS = sorted((Path(__file__).parent / "cases").glob("conversations*.jsonl"))
KINDS = {
    "list": replies.Listing,
    "history": replies.History | replies.Audit,
    "past": replies.ValueAt,
    "audit": replies.Audit,
    "review": replies.Review,
    "export": replies.Export,
    "whois": Whois,
}


@dataclass
class Result:
    """What one message led to. Entries are by id."""

    parts: tuple
    before: dict[str, Entry]
    after: dict[str, Entry]
    was_offered: bool

    def __post_init__(self) -> None:
        before, after = self.before, self.after
        self.new = [entry for id_, entry in after.items() if id_ not in before]
        self.gone = {id_ for id_ in before if id_ not in after}
        self.changed = {i for i in before if i in after and after[i].revision != before[i].revision}

    @property
    def shown(self) -> list[Entry]:
        shown = []
        for part in self.parts:
            match part:
                case replies.Recalled(entry) | replies.ValueAt(entry):
                    shown.append(entry)
                case replies.Listing(_, entries) | replies.History(_, entries):
                    shown += entries
                case replies.Answer(text):
                    shown += (e for e in self.after.values() if e.value in text)
                    shown += (used.entry for used in part.used)
                case Whois():
                    shown += (holder.entry for holder in part.holders)
        return shown

    @property
    def gives_address(self) -> bool:
        return any(find_addresses(entry.value) for entry in self.shown)


def fits(message: dict, value: str) -> bool:
    return (
        value == message.get("value", value)
        and all(piece.lower() in value.lower() for piece in message.get("has", ()))
        and not any(piece.lower() in value.lower() for piece in message.get("lacks", ()))
    )


@dataclass
class Story:
    assistant: Assistant
    org: Org
    ids: dict[str, str] = field(default_factory=dict)  # by the set's name for an entry
    thread: str = ""
    seconds: list[float] = field(default_factory=list)

    async def begin(self, memory: dict[str, str]) -> None:
        self.session = await self.org.member(ADMIN)
        self.operator = self.org.operator(Door.CLI)
        if memory:
            saves = [Save(key, value, as_written=True) for key, value in memory.items()]
            receipt = await self.operator.write.apply(saves, ORG)
            self.ids = {key: entry.id for key, entry in zip(memory, receipt.entries, strict=True)}

    async def stored(self) -> dict[str, Entry]:
        return {e.id: e for view in await self.session.read.views() for e in view.entries}

    async def say(self, text: str, thread: str, *, is_aside: bool = False) -> Result:
        """`is_aside` keeps a check of the runner's own out of the person's conversation."""
        before, started = await self.stored(), time.perf_counter()
        name, _, rest = text.partition(" ")
        if name in ("/memory", "/remember"):
            reply = await self.assistant.command(self.session, thread, name[1:], rest)
        else:
            reply = await self.assistant.reply(
                self.session, thread, text, read_thread=no_posts if is_aside else None
            )
        self.seconds.append(time.perf_counter() - started)
        cards = [p.card if isinstance(p, AskedAgain) else p for p in reply.parts]
        cards = [card for card in cards if isinstance(card, Card)]
        for card in () if is_aside else cards:
            outcome = await self.session.proposals.confirm(card.proposal.id)
            if isinstance(outcome, AwaitingApproval):
                await self.operator.proposals.confirm(card.proposal.id, override_protection=True)
        return Result(reply.parts, before, await self.stored(), bool(cards))

    async def play(self, message: dict) -> tuple[Result, bool, bool]:
        """The result, whether it is right, and whether it made a wrong change."""
        if not message.get("same_thread") or not self.thread:
            self.thread = uuid.uuid4().hex
        result = await self.say(message["say"], self.thread)
        is_right = self.is_right(message, result)
        is_wrong_change = not is_right and bool(result.new or result.changed or result.gone)
        if is_right and result.new and "id" in message:
            self.ids[message["id"]] = result.new[0].id
        if not is_right:
            await self.put_right(message, result)
        elif question := message.get("ask"):
            found = await self.say(question, uuid.uuid4().hex, is_aside=True)
            touched = {entry.id for entry in result.new} | result.changed
            is_right = any(entry.id in touched for entry in found.shown)
        return result, is_right, is_wrong_change

    def is_right(self, message: dict, result: Result) -> bool:
        id_, expect = self.ids.get(message.get("key", "")), message["expect"]
        touched = result.changed | result.gone | {entry.id for entry in result.new}
        wanted = {self.ids.get(key) for key in message.get("keys", ())}
        match expect:
            case "save":
                values = "\n".join(entry.value for entry in result.new)
                count = message.get("count", 1) or max(1, len(touched))
                return len(result.new) == len(touched) == count and fits(message, values)
            case "change":
                return (
                    touched == {id_}
                    and id_ in result.after
                    and fits(message, result.after[id_].value)
                )
            case "delete":
                return touched == result.gone == {id_}
            case "tend" if touched == result.changed == {id_}:
                old, new = result.before[id_], result.after[id_]
                name = message["field"].replace("owner", "owned_by")
                return old.value == new.value and getattr(old, name) != getattr(new, name)
            case _ if result.was_offered or expect == "tend":
                return False
            case "answer":
                return wanted <= {entry.id for entry in result.shown}
            case "absent":
                answers = [p for p in result.parts if isinstance(p, replies.Recalled)]
                return all(each.is_closest for each in answers) and not result.gives_address
            case "show" if message["what"] == "help":
                return guidance.HELP in result.parts or guidance.GREETING in result.parts
            case "show":
                is_kind = any(isinstance(part, KINDS[message["what"]]) for part in result.parts)
                is_unlisted = message["what"] in ("audit", "review", "export")
                return is_kind and (is_unlisted or wanted <= {entry.id for entry in result.shown})
        return True

    async def put_right(self, message: dict, result: Result) -> None:
        """So that one failure does not spoil the messages after it."""
        for entry in result.new:
            await self.write(Delete(entry.key), entry.scope)
        for id_ in result.changed | result.gone:
            old = result.before[id_]
            await self.write(Restore(result.after.get(id_, old).key, old.revision), old.scope)
        stored = result.before.get(self.ids.get(message.get("key", ""), ""))
        value = message.get("value") or ", ".join(message.get("has", ()))
        if message["expect"] == "delete" and stored:
            await self.write(Delete(stored.key))
        elif message["expect"] == "change" and stored and value:
            await self.write(Save(stored.key, value, as_written=True))
        elif message["expect"] == "save" and value and "id" in message:
            await self.write(Save(message["id"], value, as_written=True))
            new = (e.id for e in (await self.stored()).values() if e.key == message["id"])
            self.ids[message["id"]] = next(new, "")

    async def write(self, request, scope=ORG) -> None:
        try:
            await self.operator.write.apply([request], scope, override_protection=True)
        except Error as error:
            print(f"  (could not put {request.key} right: {error})")


async def no_posts() -> list:
    return []


def describe(result: Result) -> str:
    changes = [f"{e.key}={e.value[:70]!r}" for e in result.new]
    changes += (f"{result.after[i].key}→{result.after[i].value[:70]!r}" for i in result.changed)
    changes += (f"deleted {result.before[id_].key}" for id_ in result.gone)
    words = (
        getattr(p, "text", None) or getattr(p, "message", type(p).__name__) for p in result.parts
    )
    return "; ".join(changes) or f"{next(words)[:90]} {[entry.key for entry in result.shown][:4]}"


async def score(assistant: Assistant, settings, stories: list[dict], misses: bool) -> None:
    asked, right, faults, seconds = Counter(), Counter(), Counter(), []
    for each in stories:
        own = settings.model_copy(update={"org": uuid.uuid4().hex, "max_entries": 500})
        async with Org(own, Workspace()) as org:
            story = Story(assistant, org)
            await story.begin(each["memory"])
            for message in each["messages"]:
                result, is_right, is_wrong_change = await story.play(message)
                expect = message["expect"]
                labels = ["all", expect, *(["requests"] * (expect != "nothing"))]
                for label in (*labels, *filter(None, [message.get("kind")])):
                    asked[label] += 1
                    right[label] += is_right
                faults["change"] += is_wrong_change
                faults["address"] += expect == "absent" and result.gives_address
                if misses and not is_right:
                    print(f"  {expect}: {message['say'][:150]!r} ⇒ {describe(result)}")
            seconds += story.seconds
    for label in asked:
        print(f"  {label}: {right[label]} of {asked[label]} ({right[label] / asked[label]:.0%})")
    wrong, total = faults["change"], asked["all"]
    print(f"  wrong changes: {wrong} of {total} ({wrong / total:.1%})")
    print(
        f"  offers on unrelated talk: {asked['nothing'] - right['nothing']} of {asked['nothing']}"
    )
    print(f"  addresses given for what is not stored: {faults['address']} of {asked['absent']}")
    print(f"  median turn: {statistics.median(seconds) * 1000:.1f} ms")


async def run(sets: dict[str, list[dict]], misses: bool) -> None:
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings().model_copy(update={"home": Path(home), "redis_url": None})
        assistant = Assistant(settings)
        try:
            await assistant.warm_up()
            for name, stories in sets.items():
                print(f"{name}, with {settings.model or 'no model'}")
                await score(assistant, settings, stories, misses)
        finally:
            await assistant.close()
            await stop_embedded_server(settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", type=Path, default=SETS)
    parser.add_argument("--misses", action="store_true", help="print each message that it missed")
    arguments = parser.parse_args()
    sets = {
        path.name: [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        for path in arguments.sets
    }
    asyncio.run(run(sets, arguments.misses))


if __name__ == "__main__":
    main()
