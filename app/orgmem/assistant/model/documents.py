"""Draws candidate facts from a document with the model, a part at a time."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from orgmem import guard
from orgmem.assistant.checks.identifiers import Stored
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.model import allowance
from orgmem.assistant.model.messages import Message, Prompt, tool
from orgmem.assistant.model.suggestions import Proposed
from orgmem.domain.errors import InvalidInput, ModelFailed
from orgmem.intake import Candidate, Document, Shortlist, find_candidates, shortlist
from orgmem.memory.session import Session
from orgmem.prompting import prompt

if TYPE_CHECKING:
    from orgmem.assistant.model.client import Model

MAX_DOCUMENT_CHARS = 400_000
PART_CHARS = 12_000
PARTS_AT_ONCE = 4

Progress = Callable[[int, int], Awaitable[None]]


async def draw_facts(
    session: Session, document: Document, model: Model, progress: Progress | None
) -> Shortlist:
    if len(document.text) > MAX_DOCUMENT_CHARS:
        raise InvalidInput(
            f"That document has {len(document.text):,} characters, and the model reads at most "
            f"{MAX_DOCUMENT_CHARS:,}. Split it."
        )
    await allowance.count_turn(session)
    text = (await asyncio.to_thread(guard.redact, document.text)).text
    parts, slots = list(_parts(text)), asyncio.Semaphore(PARTS_AT_ONCE)

    async def read(part: str) -> list[Candidate]:
        async with slots:
            await allowance.count_call(session)
            return await _candidates_in(part, model)

    tasks = [asyncio.create_task(read(part)) for part in parts]
    drawn: list[Candidate] = []
    try:
        if progress:
            await progress(0, len(tasks))
        for done, task in enumerate(tasks, 1):
            drawn += await task
            if progress:
                await progress(done, len(tasks))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    if not drawn:  # a weak model finds nothing where the layout shows plenty
        return await find_candidates(document)
    written = Provenance(Stored())
    await written.hear(text)
    exact = [
        c for c in drawn if not written.unsourced(c.key, c.value) and guard.BLANK not in c.value
    ]
    chosen = await shortlist(exact)
    return replace(chosen, withheld=chosen.withheld + len(drawn) - len(exact))


async def _candidates_in(part: str, model: Model) -> list[Candidate]:
    asked = Prompt(
        prompt("document", blank=guard.BLANK), (tool("propose"),), (Message("user", part),)
    )
    completion = await model.complete(asked)
    saves = [call.parse(Proposed) for call in completion.calls if call.name == "propose"]
    candidates = [Candidate(save.key, save.value) for save in saves if save]
    # A failure must not pass for a part with nothing in it.
    if not candidates and (completion.calls or completion.cut_off or not completion.text):
        raise ModelFailed("The model's answer about the document made no sense.")
    return candidates


def _parts(text: str) -> Iterator[str]:
    """Cut at a heading if there is one in reach, or else at the widest gap."""
    start = 0
    while len(text) - start > PART_CHARS:
        limit = start + PART_CHARS
        cuts = (
            text.rfind(gap, start + PART_CHARS // 2, limit) for gap in ("\n#", "\n\n", "\n", " ")
        )
        end = next((cut for cut in cuts if cut > 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]
