"""Facts drawn from a document, for a person to tick, edit and confirm."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from orgmem import guard
from orgmem.domain.entries import Source, check_value
from orgmem.domain.errors import InvalidInput
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key, to_key
from orgmem.domain.requests import Save
from orgmem.intake.documents import Document
from orgmem.intake.files import UnreadableFile
from orgmem.intake.outline import find_facts

_MAX_FINDINGS = 5_000
_SHORTEST_SECRET = 4


@dataclass(frozen=True, slots=True)
class Candidate:
    key: str
    value: str


@dataclass(frozen=True, slots=True)
class Shortlist:
    candidates: tuple[Candidate, ...]  # no two share a key
    withheld: int  # refused by the guard or a limit, and never to be shown


async def find_candidates(document: Document) -> Shortlist:
    """What can be offered without a model."""
    return await asyncio.to_thread(lambda: _shortlist(_from_layout(document.text)))


async def shortlist(candidates: Iterable[Candidate]) -> Shortlist:
    """Those that could be saved, once each."""
    return await asyncio.to_thread(_shortlist, candidates)


def to_saves(candidates: Iterable[Candidate], source: Source) -> list[Save]:
    return [Save(chosen.key, chosen.value, sources=(source,)) for chosen in candidates]


def _from_layout(text: str) -> Sequence[Candidate]:
    findings = list(islice(find_facts(text), _MAX_FINDINGS + 1))
    if len(findings) > _MAX_FINDINGS:
        raise UnreadableFile(
            f"That document has more than {_MAX_FINDINGS:,} possible facts, too many to review. "
            "Split it, or import them as a table."
        )
    values = defaultdict(set)
    for found in findings:
        values[fold_key(found.name)].add(found.value)
    candidates = []
    for found in findings:
        qualified = f"{found.heading} {found.name}"
        is_ambiguous = len(values[fold_key(found.name)]) > 1 and len(qualified) <= MAX_KEY_CHARS
        candidates.append(Candidate(qualified if is_ambiguous else found.name, found.value))
    return candidates


def _shortlist(candidates: Iterable[Candidate]) -> Shortlist:
    storable: list[Candidate] = []
    secrets: set[str] = set()
    distinct = dict.fromkeys(candidates)
    for candidate in distinct:
        with suppress(InvalidInput):
            key = to_key(candidate.key)
            check_value(candidate.value)
            if not guard.reasons(candidate.key, candidate.value):
                storable.append(Candidate(key, candidate.value))
            elif len(candidate.value) >= _SHORTEST_SECRET:
                secrets.add(candidate.value)
    # A password that only its label gave away is still one inside the section around it.
    clean = [found for found in storable if not any(map(found.value.__contains__, secrets))]
    return Shortlist(_with_distinct_keys(dict.fromkeys(clean)), len(distinct) - len(clean))


def _with_distinct_keys(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
    """A second value for `owner` is offered as `owner_2`, and the person picks."""
    offered: dict[str, Candidate] = {}
    last_number: dict[str, int] = {}
    for candidate in candidates:
        key = candidate.key
        while key in offered:
            number = last_number[candidate.key] = last_number.get(candidate.key, 1) + 1
            key = f"{candidate.key[: MAX_KEY_CHARS - len(str(number)) - 1].rstrip('_')}_{number}"
        offered[key] = Candidate(key, candidate.value)
    return tuple(offered.values())
