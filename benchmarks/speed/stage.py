"""An org of a given size on a Redis of its own, and a real `orgmem serve` in front of it."""

import asyncio
import os
import random
import re
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

import orgmem
from benchmarks.peers import orgmem_memory
from benchmarks.speed.texts import Texts, near_miss
from orgmem.domain.entries import MAX_VALUE_BYTES
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org
from orgmem.settings import load_settings

ORGMEM = Path(sys.executable).with_name("orgmem")
ROOM = 10_000
REVISIONS_EACH = 200
DELETED_KEYS = 5_000
CHANGED_WORD = "aubergine"


class Shape(NamedTuple):
    entries: int
    size: int  # of each value, in bytes
    has_history: bool = False

    def __repr__(self) -> str:
        size = f"{self.size} B" if self.size < 1_024 else f"{self.size // 1_024} KB"
        return f"{self.entries:,} × {size}{', long history' if self.has_history else ''}"


SMALL, FULL = Shape(50, 200), Shape(50, MAX_VALUE_BYTES)
AGED, HUGE = Shape(50, 200, has_history=True), Shape(5_000, MAX_VALUE_BYTES)
SHAPES = [
    SMALL,
    AGED,
    Shape(500, 200),
    Shape(5_000, 200),
    FULL,
    Shape(500, MAX_VALUE_BYTES),
    HUGE,
]


class Cell(NamedTuple):
    feature: str
    who: str  # a door or a peer
    shape: Shape


Timings = dict[Cell, float]


@dataclass
class Stage:
    shape: Shape
    folder: Path
    memory: orgmem.Memory
    texts: Texts
    facts: dict[str, str]  # what memory should hold
    keys: Iterator[str]  # each in turn, for ever

    @property
    def env(self) -> dict[str, str]:
        """For a process, with none of this shell's settings for orgmem, Slack or a model."""
        foreign = ("ORGMEM_", "SLACK_", "OPENAI_", "PYTHONDONTWRITEBYTECODE")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        limits = {"ORGMEM_MAX_ENTRIES": str(ROOM), "ORGMEM_REQUESTS_PER_MINUTE": "100000"}
        return kept | limits | {"ORGMEM_HOME": str(self.folder), "ORGMEM_EMBEDDING_MODEL": "off"}

    def next_fact(self) -> tuple[str, str]:
        key = next(self.keys)
        return key, self.facts[key]

    @cached_property
    def addresses(self) -> list[str]:
        return re.findall(r"0x[0-9a-f]{40}", " ".join(self.facts.values()))

    def next_address(self) -> tuple[str, str]:
        """One that is stored or nearly so, and the verdict on it."""
        address = random.choice(self.addresses)
        return random.choice([(address, "known"), (near_miss(address), "look_alike")])

    async def change_one_word(self) -> str:
        """In the middle of a value. Returns its key."""
        key = next(self.keys)
        value = self.facts[key].replace(CHANGED_WORD, "cucumbers")
        word = re.compile(r"(?<= )[a-z]{3,}(?= )").search(value, len(value) // 3)
        start, end = word.span() if word else (0, 0)
        self.facts[key] = (value[:start] + CHANGED_WORD + value[end:])[: self.shape.size]
        await self.memory.set(key, self.facts[key], as_written=True)
        return key

    def next_change(self) -> tuple[str, str]:
        """A stored key, and the new value that memory is now expected to get for it."""
        key = next(self.keys)
        self.facts[key] = self.texts.value()
        return key, self.facts[key]

    async def check_saved(self, key: str) -> None:
        assert (await self.memory.get(key)).value == self.facts[key], "not saved as given"


@asynccontextmanager
async def open_stage(shape: Shape) -> AsyncIterator[Stage]:
    texts = Texts(shape.size)
    facts = texts.facts(shape.entries)
    with tempfile.TemporaryDirectory() as name:
        async with orgmem_memory(Path(name), max_entries=ROOM) as memory:
            async with Org(load_settings()) as org:
                write = org.operator(Door.PYTHON).write
                for batch in _past(texts, list(facts)) if shape.has_history else ():
                    await write.apply(batch, ORG)
                saves = [Save(key, value) for key, value in facts.items()]
                for start in range(0, len(saves), 500):
                    await write.apply(saves[start : start + 500], ORG)
            yield Stage(shape, Path(name), memory, texts, facts, cycle(facts))


def _past(texts: Texts, keys: list[str]) -> Iterator[list[Save] | list[Delete]]:
    gone = texts.facts(DELETED_KEYS)
    yield [Save(key, value) for key, value in gone.items()]
    yield [Delete(key) for key in gone]
    for _ in range(REVISIONS_EACH - 1):
        yield [Save(key, texts.value()) for key in keys]


class Server(NamedTuple):
    url: str
    pid: int

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1_024 / 1e6


@asynccontextmanager
async def serve(
    stage: Stage, settings: dict[str, str], program: Sequence[str | Path] = (ORGMEM,)
) -> AsyncIterator[Server]:
    log = stage.folder / "serve.log"
    with log.open("wb") as errors:
        process = await asyncio.create_subprocess_exec(
            *(*program, "serve", "--port", "0"),
            env=stage.env | settings,
            cwd=stage.folder,
            stdout=PIPE,
            stderr=errors,
            limit=2**20,  # its first line names every key
        )
    assert process.stdout
    try:
        async for line in process.stdout:
            if url := re.search(r"http://[\d.:]+", line.decode()):
                yield Server(url[0], process.pid)
                return
        raise RuntimeError(f"orgmem serve did not start: {log.read_text()}")
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()
