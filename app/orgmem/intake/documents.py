"""A handbook in PDF, Word, Markdown or plain text, and the facts that it may offer."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from orgmem import guard
from orgmem.domain.addresses import identity
from orgmem.domain.chains import chains_in, key_on_chain, split_chain
from orgmem.domain.entries import Source, check_value
from orgmem.domain.errors import InvalidInput
from orgmem.domain.keys import MAX_KEY_CHARS, to_key
from orgmem.domain.requests import Save
from orgmem.intake.files import (
    Format,
    UnreadableFile,
    check_text_length,
    decode,
    file_source,
    identify,
    stem_of,
    suffix_of,
)
from orgmem.intake.names import with_keys_and_notes
from orgmem.intake.qualifiers import Qualifiers, addresses_in, is_address
from orgmem.intake.rows import REPEATS_ADDRESSES, Naming, Row, Table

_SHORTEST_SECRET = 4


@dataclass(frozen=True, slots=True)
class Document:
    """Only `source` is ever stored. The text has not been through the guard."""

    text: str = field(repr=False)
    source: Source
    notes: Sequence[str] = ()  # what could not be read

    @property
    def name(self) -> str:
        return self.source.reference


@dataclass(frozen=True, slots=True)
class Candidate:
    key: str
    value: str
    note: str = ""
    caution: str | None = None  # why it does not start ticked
    where: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Shortlist:
    candidates: tuple[Candidate, ...]  # no two share a key
    withheld: int  # refused by the guard or a limit, and never to be shown
    notes: Sequence[str] = ()  # what was left out


async def read_document(name: str, data: bytes) -> Document:
    return await asyncio.to_thread(_read, name, data)


async def find_candidates(document: Document) -> Shortlist:
    """What can be offered without a model."""
    from orgmem.intake.outline import find_facts  # its patterns are slow to compile

    stem = stem_of(document.name)
    title = stem if suffix_of(document.name).startswith(".md") else ""
    return await asyncio.to_thread(lambda: _shortlist(find_facts(document.text, title), stem))


async def shortlist(candidates: Iterable[Candidate]) -> Shortlist:
    """Those of a model's candidates that could be saved, once each."""
    rows = [
        Row(f"fact {number}", Save(each.key, each.value), naming=Naming.LAYOUT, about=Qualifiers())
        for number, each in enumerate(dict.fromkeys(candidates), 1)
    ]
    return await asyncio.to_thread(_shortlist, Table(rows), "")


def qualified_by(layout: Shortlist, drawn: Shortlist) -> Shortlist:
    """A model may drop an address's chain or its warning. The layout gives them back."""
    listed: dict[str, list[Candidate]] = {}
    for found in layout.candidates:
        for address in addresses_in(found.value):
            if found.caution not in (None, REPEATS_ADDRESSES) or is_address(found.value):
                listed.setdefault(identity(address), []).append(found)
    taken = {candidate.key for candidate in drawn.candidates}

    def qualified(candidate: Candidate) -> Candidate:
        same = [c for a in addresses_in(candidate.value) for c in listed.get(identity(a), ())]
        if warned := next((found for found in same if found.caution), None):
            candidate = replace(candidate, note=warned.note or warned.key, caution=warned.caution)
        if len(same) != 1:
            return candidate
        key, chain = candidate.key, split_chain(same[0].key)[1]
        if chain and not chains_in(key) and (longer := key_on_chain(key, chain)) not in taken:
            key = longer if len(longer) <= MAX_KEY_CHARS else key
        return replace(candidate, key=key, note=candidate.note or same[0].note)

    return replace(drawn, candidates=tuple(map(qualified, drawn.candidates)))


def _shortlist(found: Table, stem: str) -> Shortlist:
    table = with_keys_and_notes(found, stem)
    storable: list[Candidate] = []
    secrets: set[str] = set()
    for row in table.rows:
        if isinstance(save := row.request, Save) and save.value:
            with suppress(InvalidInput):
                key = to_key(save.key)
                check_value(save.value)
                if not guard.reasons(save.key, save.value):
                    storable.append(
                        Candidate(key, save.value, save.note or "", row.caution, row.where)
                    )
                elif len(save.value) >= _SHORTEST_SECRET:
                    secrets.add(save.value)
    # A password that only its label gave away is still one inside the section around it.
    clean = [c for c in storable if not any(map(f"{c.value} {c.note}".__contains__, secrets))]
    return Shortlist(tuple(clean), len(table.rows) - len(clean), table.notes)


def _read(name: str, data: bytes) -> Document:
    notes: list[str] = []
    # The two parsers are slow to import.
    match identify(name, data):
        case Format.PDF:
            from orgmem.intake.pdfs import read_pdf

            text, notes = read_pdf(data)
        case Format.DOCX:
            from orgmem.intake.word import read_docx

            text = read_docx(data)
        case Format.MARKDOWN | Format.TEXT:
            text = decode(data)
        case _:
            raise UnreadableFile("That is a table, not a document. Import its rows instead.")
    check_text_length(len(text))
    if not text.strip():
        raise UnreadableFile("That document has no text.")
    return Document(text, file_source(name, text.encode()), notes)
