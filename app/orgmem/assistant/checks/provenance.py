"""The exact-value rule: a model may pass an identifier on, but never be its source."""

import asyncio
import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from orgmem import guard
from orgmem.assistant.checks.identifiers import (
    ELLIPSIS,
    find_identifiers,
    identifiers_in,
    is_url,
    locate_identifiers,
    made_whole,
    resembles,
)
from orgmem.domain.entries import Entry
from orgmem.domain.snapshots import Snapshot, kept_while_alive
from orgmem.memory.resources import compute

URL_SLIP = 3  # characters; any more, and it is another page
_CLOSERS = re.compile(r"[*)>]{0,3}")
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_FOREIGN = "not from memory"

_holders: WeakKeyDictionary[Snapshot, asyncio.Task[dict[str, Entry]]] = WeakKeyDictionary()


@kept_while_alive
def _identifiers_of(entry: Entry) -> set[str]:
    return identifiers_in(entry.value)


def holders_among(entries: Iterable[Entry]) -> dict[str, Entry]:
    """The entry behind each identifier. One that holds nothing else is preferred."""
    by_size = sorted(entries, key=lambda entry: -len(entry.value))
    return {identifier: entry for entry in by_size for identifier in _identifiers_of(entry)}


async def stored_identifiers(snapshots: Sequence[Snapshot]) -> Mapping[str, Entry]:
    for snapshot in snapshots:
        if snapshot not in _holders:  # a task, so that turns which come together share the work
            size = sum(len(entry.value) for entry in snapshot.entries)
            work = compute(partial(holders_among, snapshot.entries), size)
            _holders[snapshot] = asyncio.create_task(work)
    return ChainMap(*[await asyncio.shield(_holders[each]) for each in reversed(snapshots)])


@dataclass(frozen=True, slots=True)
class Checked:
    text: str
    garbled: tuple[Entry, ...]  # whose value the model got wrong, to be shown as stored


@dataclass(slots=True)
class Provenance:
    """Where the identifiers of one turn may come from."""

    stored: Mapping[str, Entry]
    typed: set[str]  # by the asker
    fetched: set[str]  # by outside tools, which vouch for a reply but not for a write or a call

    def allows(self, *texts: str) -> bool:
        """Whether every identifier comes from the asker's own words or from current memory."""
        return all(
            identifier in self.stored or identifier in self.typed
            for text in texts
            for identifier in find_identifiers(made_whole(text, self.stored))
        )

    def is_all_stored(self, text: str) -> bool:
        return all(identifier in self.stored for identifier in find_identifiers(text))

    def redact(self, text: str) -> str:
        """Blank out secrets. A stored hash is none, though without its key it looks like one."""
        pieces, done = list[str](), 0
        for start, identifier in locate_identifiers(text):
            if identifier in self.stored:
                pieces += guard.redact(text[done:start]).text, identifier
                done = start + len(identifier)
        return "".join([*pieces, guard.redact(text[done:]).text])

    def check_reply(self, text: str, former: Mapping[str, Entry]) -> Checked:
        """Withhold near misses, and mark what is former or from nowhere."""
        formerly = {_folded(identifier): entry for identifier, entry in former.items()}
        garbled: dict[str, Entry] = {}
        pieces = [self._checked(piece, formerly, garbled) for piece in _CODE.split(text)]
        return Checked("".join(pieces), tuple(garbled.values()))

    def _checked(self, text: str, formerly: Mapping[str, Entry], garbled: dict[str, Entry]) -> str:
        """One stretch of prose or of code. Code has to stay runnable, so its marks follow it."""
        is_code, is_block = _CODE.fullmatch(text), text.startswith("```")
        pieces, marks, done = list[str](), list[str](), 0
        for start, written in locate_identifiers(text):
            identifier, end = self._spelled_out(written), start + len(written)
            pieces.append(text[done:start])
            done = end
            if identifier in self.stored:
                # SQL compares strings by case, and chains' tables hold them in lower case.
                is_literal = is_code and text[start - 1] == "'" and written == identifier.lower()
                pieces.append(written if is_literal and written[:2] == "0x" else identifier)
            elif entry := self._nearly(identifier):
                pieces.append(f"[withheld: close to {entry.key}, but not the stored value]")
                garbled[entry.id] = entry
            elif not (mark := self._mark(identifier, formerly)):
                pieces.append(identifier)
            # A former value in a block is marked in place, so that it is not run unseen.
            elif is_code and (mark == _FOREIGN or not is_block):
                pieces.append(identifier)
                marks.append(f"\n({mark}: `{identifier}`)" if is_block else f" ({mark})")
            else:
                done = closers.end() if (closers := _CLOSERS.match(text, end)) else end
                pieces.append(f"{identifier}{text[end:done]} ({mark})")
        return "".join([*pieces, text[done:], *dict.fromkeys(marks)])

    def _mark(self, identifier: str, formerly: Mapping[str, Entry]) -> str | None:
        if entry := formerly.get(_folded(identifier)):
            return f"a former value of {entry.key}, no longer current"
        return None if identifier in self.typed or identifier in self.fetched else _FOREIGN

    def _spelled_out(self, written: str) -> str:
        """The one known identifier that this is in another letter case, or shortened."""
        if written in self.stored:
            return written
        head, *tail = [written] if is_url(written) else ELLIPSIS.split(_folded(written))
        for known in (self.stored, self.typed, self.fetched):
            same = [
                each
                for each in known
                if _folded(each) == _folded(written)
                or (tail and _folded(each).startswith(head) and _folded(each).endswith(tail[-1]))
            ]
            if len(same) == 1:
                return same[0]
        return written

    def _nearly(self, identifier: str) -> Entry | None:
        """The entry that holds something easily taken for this."""
        if not is_url(identifier):
            near = next((each for each in self.stored if resembles(identifier, each)), None)
            return self.stored[near] if near else None
        for inner in identifiers_in(identifier) - {identifier}:
            if self._spelled_out(inner) not in self.stored and (entry := self._nearly(inner)):
                return entry
        closest = process.extractOne(
            identifier,
            list(self.stored),
            scorer=Levenshtein.distance,
            processor=_folded,
            score_cutoff=URL_SLIP,
        )
        return self.stored[closest[0]] if closest else None


def _folded(identifier: str) -> str:
    """Hex means the same in either case, and a URL the same without its scheme or final slash."""
    if is_url(identifier):
        return identifier.removeprefix("https://").removesuffix("/")
    is_caseless = re.fullmatch(r"(?i)(?:0x)?[0-9a-f.…* -]+|.+\.eth", identifier)
    return identifier.lower() if is_caseless else identifier
