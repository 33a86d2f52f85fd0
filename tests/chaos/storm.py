"""Several clients and the bot work on one memory while everything that can fail does.

    python -m tests.chaos.storm OPERATIONS [SEED]

The server is the embedded one. Two clients use it as such, and start it again when it dies; the
third and the bot take it for a Redis of their own, behind a proxy that loses replies. A limit on
the size of files plays the filling disk, so this needs Linux.

The seed fixes each client's choices and the order of the faults, but not their timing.
"""

import asyncio
import json
import math
import os
import random
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from aiohttp import ClientError
from redis import RedisError

from orgmem.domain.errors import NotStored
from orgmem.domain.people import Door
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.memory.repair import check_integrity
from orgmem.settings import Settings
from tests.chaos.client import KEYS, PURGED_KEYS
from tests.chaos.model import Operation, check, check_purges
from tests.redis_data import all_file_bytes, embedded_client
from tests.redis_servers import LossyProxy, free_port
from tests.standins.slack import MEMBER, FakeSlack, dm_of
from tests.standins.slack.delivery import until

CLIENTS = 3
LIMIT = 6  # fewer than the keys, so that the limit is always in play
LOST_REPLIES = 0.004
FAULTS = ["redis killed", "client killed", "scripts flushed", "disk filled", "bot killed"]
WEIGHTS = [8, 4, 8, 3, 1]  # a killed process takes long to come back
OPERATIONS_BETWEEN_FAULTS = 100
PATIENCE_SECONDS = 300


class Storm:
    def __init__(self, seed, home, slack, environment, proxy_url):
        self.notes, self.faults = {}, Counter()
        self._seed, self._home, self._slack = seed, home, slack
        self._environments = (environment, environment | {"ORGMEM_REDIS_URL": proxy_url})
        self._chance, self._serial = random.Random(seed), count()
        self._processes = {}
        self.answered = self._saved_in_slack = 0

    async def run(self, operations):
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._keep_bot()), group.create_task(self._use_slack())]
            await until(lambda: self._saved_in_slack, PATIENCE_SECONDS)
            tasks += [group.create_task(self._keep_client(slot)) for slot in range(CLIENTS)]
            while self.answered < operations or len(self.faults) < len(FAULTS):
                await self._let_pass(OPERATIONS_BETWEEN_FAULTS)
                await self._strike()
            for task in tasks:
                task.cancel()

    async def _let_pass(self, answers):
        """Tries that meet a dead server do not count."""
        goal = self.answered + answers
        await until(lambda: self.answered >= goal, PATIENCE_SECONDS)

    async def _strike(self):
        """Each kind comes once, and then by chance."""
        fresh = [fault for fault in FAULTS if fault not in self.faults]
        fault = fresh[0] if fresh else self._chance.choices(FAULTS, WEIGHTS)[0]
        with suppress(ProcessLookupError, RedisError), embedded_client(self._home) as redis:
            if fault == "redis killed":
                os.kill(redis.info()["process_id"], signal.SIGKILL)
            elif fault == "scripts flushed":
                redis.script_flush()
            elif fault == "disk filled":
                await self._fill_disk(redis.info()["process_id"])
            else:
                slot = "bot" if fault == "bot killed" else self._chance.randrange(CLIENTS)
                self._processes[slot].kill()
            self.faults[fault] += 1

    async def _fill_disk(self, server_id):
        """The clients that know of it stop short, and the others run the server into it."""
        with suppress(FileNotFoundError):  # it was being rewritten
            size = max(path.stat().st_size for path in self._home.rglob("*.incr.aof"))
            ids = [*(self._processes[slot].pid for slot in range(1, CLIENTS)), server_id]
            _limit_files(ids, size + self._chance.randrange(20_000))
            goal = len(self.notes) + OPERATIONS_BETWEEN_FAULTS
            try:
                await until(lambda: len(self.notes) >= goal, PATIENCE_SECONDS)
            finally:
                _limit_files(ids, resource.RLIM_INFINITY)

    async def _keep_client(self, slot):
        while True:
            await self._run(slot, "tests.chaos.client", f"{self._seed}-{next(self._serial)}")

    async def _keep_bot(self):
        while True:
            await self._run("bot", "orgmem", "serve", "--port", str(free_port()))

    async def _run(self, slot, *module):
        process = self._processes[slot] = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", *module),
            env=self._environments[slot in (0, "bot")],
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
            self.answered += "result" in fields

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


def _limit_files(process_ids, size):
    for process_id in process_ids:
        with suppress(ProcessLookupError):
            resource.prlimit(process_id, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


async def weather(home, operations, seed):
    """Run a storm and check its history. Returns a count of what happened."""
    losses, settings = random.Random(seed), Settings(home=home, redis_url=None)
    socket = home / "data" / "valkey.sock"
    ours = {"ORGMEM_HOME": str(home), "ORGMEM_MAX_ENTRIES": str(LIMIT), "ORGMEM_REDIS_URL": ""}
    try:
        async with (
            LossyProxy(socket, lambda _: losses.random() < LOST_REPLIES) as proxy,
            FakeSlack() as slack,
            Org(settings) as org,
        ):
            await org.health()
            storm = Storm(seed, home, slack, os.environ | ours | slack.env(), proxy.url)
            await storm.run(operations)
            await stop_embedded_server(settings)  # so that what is checked comes from the files
            await check_integrity(org)
            audit, revisions, live = await _contents(org.operator(Door.PYTHON))
    finally:
        await stop_embedded_server(settings)
    history = [Operation(**note) for note in storm.notes.values()]
    saved = {e.value: e for e in revisions if e.stamp.action in ("create", "update")}
    in_slack = [op for op in history if op.result == "applied" and op.revision is None]
    for op in in_slack:  # a receipt in Slack need not show its revision
        if entry := saved.get(op.value):
            op.entry_id, op.revision = entry.id, entry.revision
        elif op.key in PURGED_KEYS:
            op.result = "unknown"
    check(history, audit, revisions, live, LIMIT)
    check_purges(history, all_file_bytes(home))
    applied = Counter(op.kind for op in history if op.result == "applied")
    return {
        "operations": len(history),
        **Counter(op.result for op in history),
        "commits": len(audit),
        "saved in Slack": len(in_slack),
        "approvals": applied["approve"],
        "purges": applied["purge"],
        **storm.faults,
        "told of a full disk": sum(op.met_full_disk for op in history),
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
