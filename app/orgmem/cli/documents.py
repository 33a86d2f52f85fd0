"""Lets a person tick and edit the facts that were drawn from a document."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from orgmem import intake
from orgmem.assistant.service import Assistant
from orgmem.cli.choices import draw_button
from orgmem.cli.drawing.layout import counted, preview, screen_width, table
from orgmem.cli.keyboard import NO, YES, Keyboard
from orgmem.cli.records import Json
from orgmem.cli.terminal import Line, complain, dim, green, key_style, tell, yellow
from orgmem.domain.entries import Source
from orgmem.domain.errors import Forbidden, InvalidInput, ModelFailed, RateLimited
from orgmem.domain.keys import fold_key
from orgmem.domain.requests import Save
from orgmem.domain.scopes import Scope
from orgmem.intake import Candidate, Document, Shortlist
from orgmem.memory.session import Session
from orgmem.settings import Settings

_NUMBERS = re.compile(r"(\d{1,6})(?:-(\d{1,6}))?")
_BUTTONS = {
    "y": "Go on",
    "2 5-7": "Tick or untick",
    "a": "All or none",
    "e 2": "Edit",
    "n": "Cancel",
}


async def candidates_in(
    document: Document, session: Session, settings: Settings, *, unseen: bool
) -> Sequence[Candidate]:
    """What will be saved `unseen` must be the document's own words, and never a model's."""
    tell(*(yellow(f"! {note}") for note in document.notes))
    if unseen and settings.model:
        tell(yellow("! With --yes the model is not asked, since nobody would check its facts."))
    if unseen:
        found = await intake.find_candidates(document)
    else:
        found = await _drawn_by_model(document, session, settings)
    if found.withheld:
        tell(yellow(f"! {counted(found.withheld, 'candidate')} withheld by the guard or a limit."))
    if not found.candidates:
        raise InvalidInput(
            "No facts to offer were found in that document, so nothing was imported. "
            "If it is a table, give it a header row that names the columns key and value."
        )
    return found.candidates


async def _drawn_by_model(document: Document, session: Session, settings: Settings) -> Shortlist:
    async def progress(done: int, parts: int) -> None:
        tell(dim(f"Reading {document.name}: {done} of {counted(parts, 'part')} done."))

    assistant = Assistant(settings)
    try:
        return await assistant.draw_facts(session, document, progress)
    except (ModelFailed, RateLimited) as failure:
        tell(yellow(f"! {failure} These are the facts that can be found without a model."))
        return await intake.find_candidates(document)
    finally:
        await assistant.close()


@dataclass
class Picker:
    candidates: list[Candidate]
    stored: dict[str, str]  # the scope's values now, by key
    ticked: set[int]

    @classmethod
    async def of(
        cls, session: Session, scope: Scope, candidates: Sequence[Candidate], only: list[str] | None
    ) -> Self:
        """What would replace a stored value starts unticked, unless it is named."""
        stored = {entry.key: entry.value for entry in (await session.read.view(scope)).entries}
        harmless = {c.key for c in candidates if stored.get(c.key, c.value) == c.value}
        wanted = set(map(fold_key, only)) if only else harmless
        if not wanted <= {candidate.key for candidate in candidates}:
            raise InvalidInput("An --only key is not among the candidates. --dry-run lists them.")
        ticked = {index for index, each in enumerate(candidates) if each.key in wanted}
        return cls(list(candidates), stored, ticked)

    def saves(self, source: Source) -> list[Save]:
        return intake.to_saves((self.candidates[index] for index in sorted(self.ticked)), source)

    def as_json(self) -> list[Json]:
        return [
            {"key": each.key, "value": each.value, "ticked": index in self.ticked}
            for index, each in enumerate(self.candidates)
        ]

    def draw(self) -> Iterator[Line]:
        room = max(screen_width() - max(len(each.key) for each in self.candidates) - 38, 20)
        rows = [
            (
                green("[x]") if index in self.ticked else dim("[ ]"),
                str(index + 1),
                key_style(each.key),
                preview(each.value, room),
                yellow(self._remark(each)),
            )
            for index, each in enumerate(self.candidates)
        ]
        yield from table(("", "#", "key", "value", ""), rows)

    async def ask(self, keyboard: Keyboard) -> None:
        while True:
            tell("", *self.draw(), [s for pair in _BUTTONS.items() for s in draw_button(*pair)])
            typed = await keyboard.read()
            if typed is None or (typed := typed.strip().lower()) in NO:
                raise Forbidden("Cancelled. Nothing was imported.")
            if typed in YES:
                return
            try:
                await self._obey(typed, keyboard)
            except InvalidInput as problem:
                complain(str(problem))

    async def _obey(self, typed: str, keyboard: Keyboard) -> None:
        if typed in ("a", "all", "none"):
            clears = typed == "none" or (typed == "a" and len(self.ticked) == len(self.candidates))
            self.ticked = set() if clears else set(range(len(self.candidates)))
        elif typed.startswith("e"):
            for index in sorted(self._numbered(typed.removeprefix("edit").removeprefix("e"))):
                await self._edit(index, keyboard)
        else:
            self.ticked ^= self._numbered(typed)

    async def _edit(self, index: int, keyboard: Keyboard) -> None:
        old = self.candidates[index]
        key = await keyboard.read("Key", old.key)
        value = key and await keyboard.read("Value", old.value)
        if key and value:
            checked = await intake.shortlist([Candidate(key, value)])
            if not checked.candidates:
                raise InvalidInput("The guard or a limit refuses that, so the edit was dropped.")
            self.candidates[index] = checked.candidates[0]
            self.ticked.add(index)

    def _numbered(self, typed: str) -> set[int]:
        ranges = [(int(first), int(last or first)) for first, last in _NUMBERS.findall(typed)]
        if not ranges or not all(1 <= a <= b <= len(self.candidates) for a, b in ranges):
            raise InvalidInput(f"Give numbers from 1 to {len(self.candidates)}, as in 2 5-7.")
        return {index for first, last in ranges for index in range(first - 1, last)}

    def _remark(self, candidate: Candidate) -> str:
        if candidate.key not in self.stored:
            return ""
        return (
            "already stored"
            if self.stored[candidate.key] == candidate.value
            else "replaces a value"
        )
