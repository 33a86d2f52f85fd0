"""Entries as JSON, CSV, Markdown or a Safe address book, and the audit log as CSV."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from io import StringIO
from typing import Protocol

from orgmem.domain.audit import AuditLine
from orgmem.domain.chains import Chain, chain_named, split_chain
from orgmem.domain.checksums import checksummed, failed_checksum
from orgmem.domain.entries import Entry
from orgmem.domain.errors import InvalidInput
from orgmem.domain.retirement import retirement
from orgmem.domain.scopes import ScopeLabel
from orgmem.intake.columns import Field
from orgmem.intake.files import some
from orgmem.intake.sheets import defused

_NOT_EXPORTED = (Field.CHAIN, Field.ACTION, Field.EXPECTED_REVISION)
_CSV_COLUMNS = [field for field in Field if field not in _NOT_EXPORTED]
_AUDIT_COLUMNS = ("at", "scope", "action", "key", "revision", "before", "after", "reason", "who")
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
            records = [_record(entry, keys) for entry in entries]
            return Export(json.dumps(records, ensure_ascii=False, indent=2) + "\n")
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
    rows = ([*_audit_cells(line), describe(line), *_qualifiers(line.entry)] for line in lines)
    return _as_csv([*_AUDIT_COLUMNS, "what", "note", "sources"], rows)


def _qualifiers(entry: Entry | None) -> list[str]:
    return [entry.note, "\n".join(each.reference for each in entry.sources)] if entry else ["", ""]


def _audit_cells(line: AuditLine) -> list[object]:
    record, entry = line.record, line.entry
    values = [each.value if each and not each.deleted else None for each in (line.before, entry)]
    return [
        record.at.isoformat(timespec="seconds"),
        record.scope,
        record.action,
        line.subject,
        record.revision,
        *values,
        entry and entry.reason,
        record.who,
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
    left_out = defaultdict(list)
    for entry in entries:
        try:
            address, chain_id, name = _safe_row(entry, fallback)
            if names.setdefault((address, chain_id), name) != name:
                raise InvalidInput("the address is in the book under another name")
        except InvalidInput as cause:
            left_out[str(cause)].append(entry.key)
    rows = (f"{address},{defused(name)},{at}\n" for (address, at), name in names.items())
    notes = [f"Left out, because {cause}: {some(keys)}." for cause, keys in left_out.items()]
    return Export("".join(["address,name,chainId\n", *rows]), notes)


def _safe_row(entry: Entry, fallback: Chain | None) -> tuple[str, int, str]:
    if not (parts := _EVM_ADDRESS.fullmatch(entry.value.strip())):
        raise InvalidInput("the value is not one 0x address")
    prefix, address = parts.groups()
    if failed_checksum(address):
        raise InvalidInput("the address fails its checksum")
    if retirement(entry.key) or retirement(entry.note):
        raise InvalidInput("the address is marked as not to be used")
    name, named = split_chain(entry.key)
    chain = chain_named(prefix) if prefix else named or fallback
    if not (chain and chain.id):
        raise InvalidInput("no chain is named, as in treasury_base")
    return checksummed(address), chain.id, name if name and chain == named else entry.key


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
