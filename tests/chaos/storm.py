"""Several clients and the bot work on one memory while everything that can fail does.

    python -m tests.chaos.storm OPERATIONS [SEED]

The seed fixes each client's choices and the order of the faults, but not their timing.
"""

import asyncio
import json
import math
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from aiohttp import ClientError

from orgmem.domain.errors import NotStored
from orgmem.domain.people import Door
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.chaos.client import KEYS
from tests.chaos.model import Operation, check
from tests.redis_servers import LossyProxy, RedisServer, free_port
from tests.standins.slack import MEMBER, FakeSlack, dm_of
from tests.standins.slack.delivery import until

CLIENTS = 3
LIMIT = 6  # fewer than the keys, so that the limit is always in play
LOST_REPLIES = 0.004
FAULTS = ["redis killed", "client killed", "scripts flushed", "bot killed"]
OPERATIONS_BETWEEN_FAULTS = 100
MAX_SECONDS = 900


class Storm:
    def __init__(self, seed, redis, slack, environment):
        self.notes, self.faults = {}, Counter()
        self._seed, self._redis, self._slack, self._environment = seed, redis, slack, environment
        self._chance, self._serial = random.Random(seed), count()
        self._processes = {}
        self._saved_in_slack = 0

    async def run(self, operations):
        async with asyncio.timeout(MAX_SECONDS), asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._keep_client(slot)) for slot in range(CLIENTS)]
            tasks += [group.create_task(self._keep_bot()), group.create_task(self._use_slack())]
            await until(lambda: self._saved_in_slack, 60)
            while len(self.notes) < operations or len(self.faults) < len(FAULTS):
                goal = len(self.notes) + OPERATIONS_BETWEEN_FAULTS
                await until(lambda goal=goal: len(self.notes) >= goal, 60)
                await self._strike()
            for task in tasks:
                task.cancel()

    async def _strike(self):
        # Each kind comes once, and then by chance. A killed process takes long to come back.
        fresh = [fault for fault in FAULTS if fault not in self.faults]
        fault = fresh[0] if fresh else self._chance.choices(FAULTS, [8, 4, 8, 1])[0]
        self.faults[fault] += 1
        if fault == "redis killed":
            self._redis.kill()
            await asyncio.to_thread(self._redis.start)
        elif fault == "scripts flushed":
            self._redis.client.script_flush()
        else:
            with suppress(ProcessLookupError):
                self._processes[
                    "bot" if fault == "bot killed" else self._chance.randrange(CLIENTS)
                ].kill()

    async def _keep_client(self, slot):
        while True:
            await self._run(slot, "tests.chaos.client", f"{self._seed}-{next(self._serial)}")

    async def _keep_bot(self):
        while True:
            await self._run("bot", "orgmem", "serve", "--port", str(free_port()))

    async def _run(self, slot, *module):
        process = self._processes[slot] = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", *module),
            env=self._environment,
            stdout=asyncio.subprocess.DEVNULL if slot == "bot" else asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL if slot == "bot" else None,
        )
        try:
            while process.stdout and (line := await process.stdout.readline()):
                self._take(line)
            assert await process.wait() == -9, f"{module} ended by itself"
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            for line in ((await process.communicate())[0] or b"").splitlines(keepends=True):
                self._take(line)

    def _take(self, line):
        if line.endswith(b"\n"):
            name, fields = json.loads(line)
            self.notes.setdefault(name, {"ended": math.inf, "result": "unknown"}).update(fields)

    async def _use_slack(self):
        chance = random.Random(self._seed)
        for number in count():
            key, value = chance.choice(KEYS), f"step {number} in Slack"
            note = {"kind": "save", "key": key, "value": value, "started": time.monotonic()}
            note = self.notes[f"slack.{number}"] = note | {"ended": math.inf, "result": "unknown"}
            with suppress(TimeoutError, ClientError, ConnectionError):
                async with asyncio.timeout(2):
                    if await self._save_in_slack(key, value):
                        note.update(ended=time.monotonic(), result="applied")
                        self._saved_in_slack += 1

    async def _save_in_slack(self, key, value):
        slack = self._slack
        event = slack.message_event(MEMBER, dm_of(MEMBER), f"remember {key}: {value}")
        await slack.deliver(slack.event_payload(event))
        card, *_ = await until(lambda: [m for m in slack.messages if m.thread_ts == event["ts"]])
        if "confirm" in card.action_ids:
            await slack.click(MEMBER, card, "confirm")
        return "undo" in card.action_ids


async def weather(folder, operations, seed):
    """Run a storm and check its history. Returns a count of what happened."""
    losses = random.Random(seed)
    with RedisServer(folder / "redis") as redis:
        async with (
            LossyProxy(redis.port, lambda _: losses.random() < LOST_REPLIES) as proxy,
            FakeSlack() as slack,
        ):
            ours = {
                "ORGMEM_HOME": str(folder),
                "ORGMEM_REDIS_URL": proxy.url,
                "ORGMEM_MAX_ENTRIES": str(LIMIT),
            }
            storm = Storm(seed, redis, slack, os.environ | ours | slack.env())
            await storm.run(operations)
        async with Org(Settings(redis_url=redis.url)) as org:
            audit, revisions, live = await _contents(org.operator(Door.PYTHON))
    history = [Operation(**note) for note in storm.notes.values()]
    revision_of = {e.value: e.revision for e in revisions if e.stamp.action in ("create", "update")}
    in_slack = [op for op in history if op.result == "applied" and op.revision is None]
    for op in in_slack:  # a receipt in Slack need not show its revision
        op.revision = revision_of.get(op.value)
    check(history, audit, revisions, live, LIMIT)
    totals = {"operations": len(history), "commits": len(audit), "saved in Slack": len(in_slack)}
    return {
        **totals,
        **Counter(op.result for op in history),
        **storm.faults,
        "replies lost": proxy.lost,
    }


async def _contents(operator):
    audit, revisions, cursor = [], [], None
    while cursor is not None or not audit:
        page = await operator.history.audit(limit=1_000, cursor=cursor)
        audit, cursor = [*audit, *page.lines], page.cursor
    for key in KEYS:
        with suppress(NotStored):
            before = None
            while found := await operator.history.of(key, limit=1_000, before=before):
                revisions, before = revisions + found, found[-1].revision
    return audit[::-1], revisions, (await operator.read.view()).entries


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seed = int(sys.argv[2]) if len(sys.argv) > 2 else 1
        print(json.dumps(asyncio.run(weather(Path(scratch), int(sys.argv[1]), seed)), indent=2))
