"""Entries as JSON, CSV or Markdown. The first two import back unchanged."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from io import StringIO

from orgmem.domain.entries import Entry
from orgmem.domain.snapshots import ScopeView
from orgmem.intake import formulas
from orgmem.intake.columns import Field

_CSV_COLUMNS = [field for field in Field if field not in (Field.ACTION, Field.EXPECTED_REVISION)]


class ExportFormat(StrEnum):
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"

    @property
    def suffix(self) -> str:
        return ".md" if self is ExportFormat.MARKDOWN else f".{self}"


def export(views: Sequence[ScopeView], file_format: ExportFormat = ExportFormat.JSON) -> str:
    """Write the result as UTF-8 without translating line ends, or values will change."""
    match file_format:
        case ExportFormat.JSON:
            return _as_json(views)
        case ExportFormat.CSV:
            return _as_csv(views)
        case ExportFormat.MARKDOWN:
            return "\n\n".join(block for view in views for block in _markdown_blocks(view)) + "\n"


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
    }


def _links(entry: Entry, view: ScopeView) -> list[dict[str, str]]:
    targets = ((link, view.snapshot.by_id.get(link.entry_id)) for link in entry.links)
    return [{"relation": link.relation, "key": target.key} for link, target in targets if target]


def _as_json(views: Sequence[ScopeView]) -> str:
    records = [
        {
            **_fields(entry),
            "sources": [item.model_dump(mode="json", exclude_none=True) for item in entry.sources],
            "links": _links(entry, view),
        }
        for view in views
        for entry in view.entries
    ]
    return json.dumps(records, ensure_ascii=False, indent=2) + "\n"


def _as_csv(views: Sequence[ScopeView]) -> str:
    file = StringIO()
    csv.writer(file).writerow(_CSV_COLUMNS)
    # Quotes tell an import that the spaces around a value are part of it.
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
        [_csv_cell(fields[column]) for column in _CSV_COLUMNS]
        for view in views
        for fields in map(_fields, view.entries)
    )
    text = file.getvalue()
    # Without the mark, Excel reads UTF-8 as the local code page.
    return text if text.isascii() else f"\ufeff{text}"


def _csv_cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else formulas.defuse(str(value))


def _markdown_blocks(view: ScopeView) -> Iterator[str]:
    yield f"# {_plain(view.where.name)}"
    yield f"{view.usage} entries."
    for entry in view.entries:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", entry.value))])
        yield f"## {entry.key}"
        yield f"{fence}text\n{entry.value}\n{fence}"
        yield _plain(", ".join(_remarks(entry, view))) + "."


def _remarks(entry: Entry, view: ScopeView) -> Iterator[str]:
    yield entry.kind.capitalize()
    if entry.pinned:
        yield "pinned"
    if entry.protected:
        yield "protected"
    if entry.review_on:
        yield f"review on {entry.review_on}"
    yield from (f"{link['relation']}: {link['key']}" for link in _links(entry, view))
    yield from (f"source: {source.reference}" for source in entry.sources)
    yield f"revision {entry.revision}, {entry.stamp.at:%Y-%m-%d}, by {entry.stamp.who}"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|#$]", r"\\\g<0>", " ".join(text.split()))
