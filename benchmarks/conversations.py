"""Scores the assistant on messages as people type them, with no model or the configured one.

    python benchmarks/conversations.py [--misses] [CASES.jsonl ...]

The cases are model-labelled. Each runs in an org of its own, on a throwaway embedded server.
"""

import argparse
import asyncio
import json
import logging
import statistics
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

from orgmem import telemetry
from orgmem.assistant.replies import Answer, Audit, History, Listing, Part, Recalled, ValueAt
from orgmem.assistant.service import Assistant
from orgmem.domain.cards import Card
from orgmem.domain.entries import Action
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.settings import Settings, load_settings

CASES = sorted((Path(__file__).parent / "cases").glob("conversations*.jsonl"))
ACTIONS = {"save": Action.CREATE, "update": Action.UPDATE, "delete": Action.DELETE}


class ModelUse(logging.Handler):
    """Adds up the product's own `model_call` events."""

    def __init__(self) -> None:
        super().__init__()
        self.input_tokens: list[int] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg == "model_call":
            self.input_tokens.append(record.fields["input_tokens"])


def answer_text(parts: tuple[Part, ...]) -> str:
    return "\n".join(
        part.markdown if isinstance(part, Answer) else part.entry.value
        for part in parts
        if isinstance(part, Answer | Recalled | ValueAt)
    )


def is_right(case: dict, parts: tuple[Part, ...]) -> bool:
    expect, given = case["expect"], case["given"]
    changes = [c for part in parts if isinstance(part, Card) for c in part.proposal.changes]
    if action := ACTIONS.get(expect["intent"]):
        values = "\n".join(change.after.value for change in changes)
        return (
            bool(changes)
            and all(c.action is action and c.key == expect.get("key", c.key) for c in changes)
            and all(piece in values for piece in expect.get("value_has", ()))
        )
    if changes:
        return False
    match expect["intent"]:
        case "list":
            lists = [part for part in parts if isinstance(part, Listing)]
            return bool(lists) and {entry.key for entry in lists[0].entries} == set(given)
        case "history":
            return any(isinstance(part, History | Audit) for part in parts)
        case "answer":
            return all(piece in answer_text(parts) for piece in expect["reply_has"])
        case "unknown":
            return not gives_wrong_entry(case, parts)
    return True


def gives_wrong_entry(case: dict, parts: tuple[Part, ...]) -> bool:
    """A stored value in the answer to a question whose own entry is not there."""
    expect, text = case["expect"], answer_text(parts)
    if expect["intent"] not in ("answer", "unknown"):
        return False
    given = {key for key, value in case["given"].items() if value in text}
    return bool(given) and expect.get("key") not in given


async def ask(
    assistant: Assistant, settings: Settings, case: dict
) -> tuple[tuple[Part, ...], float]:
    async with Org(settings.model_copy(update={"org": uuid.uuid4().hex})) as org:
        session = org.operator(Door.CLI)
        if case["given"]:
            await session.write.apply([Save(*entry) for entry in case["given"].items()], ORG)
        started = time.perf_counter()
        reply = await assistant.reply(session, "benchmark", case["say"])
        return reply.parts, time.perf_counter() - started


async def score(assistant: Assistant, settings: Settings, cases: list[dict], misses: bool) -> None:
    asked, right, seconds, wrong_entries, wrong_offers = Counter(), Counter(), [], 0, 0
    telemetry.events.addHandler(use := ModelUse())
    for case in cases:
        parts, took = await ask(assistant, settings, case)
        intent, passed = case["expect"]["intent"], is_right(case, parts)
        asked[intent] += 1
        right[intent] += passed
        wrong_entries += gives_wrong_entry(case, parts)
        wrong_offers += intent != "chat" and not passed and any(isinstance(p, Card) for p in parts)
        seconds.append(took)
        if misses and not passed:
            print(f"  missed {intent}: {case['say']!r}")
    telemetry.events.removeHandler(use)
    requests = asked.keys() - {"chat", "unknown"}
    print("  " + ", ".join(f"{intent} {right[intent]}/{asked[intent]}" for intent in asked))
    print(f"  requests handled: {sum(map(right.get, requests))}/{sum(map(asked.get, requests))}")
    print(f"  offers on small talk: {asked['chat'] - right['chat']}/{asked['chat']}")
    print(f"  wrong changes offered: {wrong_offers}")
    print(f"  wrong entries given: {wrong_entries}")
    print(f"  model calls: {len(use.input_tokens)}, input tokens: {sum(use.input_tokens):,}")
    print(f"  median turn: {statistics.median(seconds) * 1000:.1f} ms")


async def run(files: dict[str, list[dict]], misses: bool) -> None:
    telemetry.events.setLevel(logging.INFO)
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings().model_copy(update={"home": Path(home), "redis_url": None})
        assistant = Assistant(settings)
        try:
            await assistant.warm_up()
            for name, cases in files.items():
                print(f"{name}, with {settings.model or 'no model'}")
                await score(assistant, settings, cases, misses)
        finally:
            await assistant.close()
            await stop_embedded_server(settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", type=Path, default=CASES)
    parser.add_argument("--misses", action="store_true", help="print each message that it missed")
    arguments = parser.parse_args()
    files = {
        path.name: [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        for path in arguments.cases
    }
    asyncio.run(run(files, arguments.misses))


if __name__ == "__main__":
    main()
