"""Entries as JSON, CSV, Markdown or a Safe address book, and the audit log as CSV."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from io import StringIO
from typing import NamedTuple, Protocol

from pydantic_core import to_json

from orgmem.domain.audit import AuditLine
from orgmem.domain.chains import Chain, chain_named, chains_stated, split_chain
from orgmem.domain.checksums import checksummed, failed_checksum
from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput
from orgmem.domain.retirement import retirement
from orgmem.domain.scopes import ScopeLabel
from orgmem.intake.columns import Field
from orgmem.intake.files import some
from orgmem.intake.qualifiers import is_destination
from orgmem.intake.sheets import defused

_NOT_EXPORTED = (Field.CHAIN, Field.ACTION, Field.EXPECTED_REVISION)
_CSV_COLUMNS = [field for field in Field if field not in _NOT_EXPORTED]
_AUDIT_COLUMNS = ("at", "scope", "action", "key", "revision", "before", "after", "reason", "who")
_AUDIT_DETAILS = ("what", "note", "sources", "former_note", "former_key")
_AUDIT_PEOPLE = ("proposed_by", "confirmed_by", "door")
_EVM_ADDRESS = re.compile(r"(?:([\w-]{1,30}):)?(0x[0-9a-fA-F]{40})")


class ExportFormat(StrEnum):
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    SAFE = "safe"

    @property
    def suffix(self) -> str:
        return {"markdown": ".md", "safe": ".csv"}.get(self, f".{self}")


class Listing(Protocol):
    """Entries of one scope: all that it holds, or what it held on a date."""

    @property
    def where(self) -> ScopeLabel: ...
    @property
    def entries(self) -> Sequence[Entry]: ...


@dataclass(frozen=True, slots=True)
class Export:
    text: str  # write it as UTF-8 without translating line ends, or values will change
    notes: Sequence[str] = ()  # what the format could not hold


def export_entries(
    listings: Sequence[Listing], file_format: ExportFormat, *, chain: str | None = None
) -> Export:
    """`chain` is where a Safe address book puts the addresses that name none."""
    entries = [entry for listing in listings for entry in listing.entries]
    keys = {entry.id: entry.key for entry in entries}
    match file_format:
        case ExportFormat.JSON:
            return Export(_as_json(entries, keys))
        case ExportFormat.CSV:
            rows = ([fields[name] for name in _CSV_COLUMNS] for fields in map(_fields, entries))
            return Export(_as_csv(_CSV_COLUMNS, rows))
        case ExportFormat.MARKDOWN:
            blocks = (block for listing in listings for block in _markdown_blocks(listing, keys))
            return Export("\n\n".join(blocks) + "\n")
        case ExportFormat.SAFE:
            return _as_safe_book(entries, chain)


def export_audit(lines: Iterable[AuditLine], describe: Callable[[AuditLine], str]) -> str:
    """`describe` says in words what happened."""
    rows = (_audit_cells(line, describe(line)) for line in lines)
    return _as_csv([*_AUDIT_COLUMNS, *_AUDIT_DETAILS, *_AUDIT_PEOPLE], rows)


def _audit_cells(line: AuditLine, what: str) -> list[object]:
    record, entry = line.record, line.entry
    before = line.before
    values = [each.value if each and not each.deleted else None for each in (before, entry)]
    return [
        record.at.isoformat(timespec="seconds"),
        record.scope,
        record.action,
        line.subject,
        record.revision,
        *values,
        entry and entry.reason,
        record.who,
        what,
        entry and entry.note,
        entry and "\n".join(source.reference for source in entry.sources),
        before.note if before and entry and before.note != entry.note else None,
        before.key if before and entry and before.key != entry.key else None,
        record.proposed_by.label,
        record.confirmed_by.label,
        record.proposed_by.door,
    ]


def _fields(entry: Entry) -> dict[str, object]:
    return {
        Field.KEY: entry.key,
        Field.VALUE: entry.value,
        Field.KIND: entry.kind,
        Field.PINNED: entry.pinned,
        Field.PROTECTED: entry.protected,
        Field.OVERRIDES_ORG: entry.overrides_org,
        Field.REVIEW_ON: entry.review_on and entry.review_on.isoformat(),
        Field.SCOPE: entry.scope,
        Field.REVISION: entry.revision,
        Field.UPDATED_AT: entry.stamp.at.isoformat(timespec="seconds"),
        Field.UPDATED_BY: entry.stamp.who,
        Field.NOTE: entry.note,
    }


def _as_json(entries: Sequence[Entry], keys: Mapping[str, str]) -> str:
    """An entry at a time, because no other thread runs while one is being encoded."""
    records = (to_json([_record(entry, keys)], indent=2)[2:-2].decode() for entry in entries)
    return "".join(("[\n", ",\n".join(records), "\n]\n")) if entries else "[]\n"


def _record(entry: Entry, keys: Mapping[str, str]) -> dict[str, object]:
    sources = [source.model_dump(mode="json", exclude_none=True) for source in entry.sources]
    return {**_fields(entry), "sources": sources, "links": _links(entry, keys)}


def _links(entry: Entry, keys: Mapping[str, str]) -> list[dict[str, str]]:
    live = (link for link in entry.links if link.entry_id in keys)
    return [{"relation": link.relation, "key": keys[link.entry_id]} for link in live]


def _as_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    file = StringIO()
    csv.writer(file).writerow(header)
    # Quotes tell an import that the spaces around a value are part of it.
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(map(_csv_cell, row) for row in rows)
    text = file.getvalue()
    # Without the mark, Excel reads UTF-8 as the local code page.
    return text if text.isascii() else f"\ufeff{text}"


def _csv_cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else defused(str(value))


def _as_safe_book(entries: Sequence[Entry], chain_name: str | None) -> Export:
    """A Safe lives on one chain and its book has no notes, so nothing doubtful goes in."""
    fallback = chain_named(chain_name) if chain_name else None
    if chain_name and not (fallback and fallback.id):
        raise InvalidInput("That is not an EVM chain that orgmem knows. Give its id, as in 8453.")
    names: dict[tuple[str, int], str] = {}
    noted = defaultdict(list)
    superseded = {older for entry in entries for older in entry.superseded_ids}
    for entry in entries:
        try:
            if entry.id in superseded:
                raise InvalidInput("another entry supersedes it")
            address, place = _safe_row(entry, fallback)
            if not place.chain.id:
                raise InvalidInput("its chain is not an EVM chain")
            if names.setdefault((address, place.chain.id), place.name) != place.name:
                raise InvalidInput("the address is in the book under another name")
        except InvalidInput as cause:
            noted[f"Left out, because {cause}"].append(entry.key)
        else:
            if place.inference:
                noted[f"Put on {place.chain.name}, {place.inference}"].append(entry.key)
    rows = (f"{address},{defused(name)},{at}\n" for (address, at), name in names.items())
    notes = [f"{what}: {some(keys)}." for what, keys in noted.items()]
    return Export("".join(["address,name,chainId\n", *rows]), notes)


class _Place(NamedTuple):
    chain: Chain
    name: str
    inference: str = ""  # how the chain was arrived at, if someone should check that


def _safe_row(entry: Entry, fallback: Chain | None) -> tuple[str, _Place]:
    if not (parts := _EVM_ADDRESS.fullmatch(entry.value.strip())):
        raise InvalidInput("the value is not one 0x address")
    prefix, address = parts.groups()
    if failed_checksum(address):
        raise InvalidInput("the address fails its checksum")
    if retirement(entry.key) or retirement(entry.note):
        raise InvalidInput("the address is marked as not to be used")
    return checksummed(address), _place_of(entry, prefix, fallback)


def _place_of(entry: Entry, prefix: str | None, fallback: Chain | None) -> _Place:
    """A key's ending states a chain. Its first word, as in `base_fee_recipient`, only hints."""
    key = entry.key
    rest, in_key = split_chain(key)
    is_ending = key.startswith(rest) and not rest.endswith(("_to", "_from"))
    ending = in_key if is_ending else None
    name = rest if ending and rest else key
    in_prefix, in_note = chain_named(prefix or ""), chains_stated(entry.note)
    if prefix and not in_prefix:
        raise InvalidInput("its prefix is not a chain that orgmem knows")
    if len({in_prefix, ending, *in_note} - {None}) > 1:
        raise InvalidInput("its key, prefix and note give more than one chain")
    if stated := in_prefix or ending:
        return _Place(stated, name)
    if in_note:
        return _Place(in_note[0], name, "as the note says")
    if fallback:
        agrees = in_key in (None, fallback)
        return _Place(fallback, name, "" if agrees else "though the key mentions another chain")
    if in_key and not is_destination(key):
        return _Place(in_key, name, "going only by how the key begins")
    raise InvalidInput("no chain is named, as in treasury_base")


def _markdown_blocks(listing: Listing, keys: Mapping[str, str]) -> Iterator[str]:
    yield f"# {_plain(listing.where.name)}"
    yield f"Entries: {len(listing.entries):,}."
    for entry in listing.entries:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", entry.value))])
        yield f"## {entry.key}"
        yield f"{fence}text\n{entry.value}\n{fence}"
        if entry.note:
            yield f"Note: {_plain(entry.note)}"
        yield _plain(", ".join(_remarks(entry, keys))) + "."


def _remarks(entry: Entry, keys: Mapping[str, str]) -> Iterator[str]:
    yield entry.kind.capitalize()
    if entry.pinned:
        yield "pinned"
    if entry.protected:
        yield "protected"
    if entry.review_on:
        yield f"review on {entry.review_on}"
    yield from (f"{link['relation']}: {link['key']}" for link in _links(entry, keys))
    yield from (f"source: {source.reference}" for source in entry.sources)
    yield f"revision {entry.revision}, {entry.stamp.at:%Y-%m-%d}, by {entry.stamp.who}"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|#$]", r"\\\g<0>", " ".join(text.split()))
