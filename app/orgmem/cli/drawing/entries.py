"""Entries: one in full, or many at a glance."""

from collections.abc import Iterator, Sequence

from orgmem.cli.drawing.layout import (
    dotted,
    preview,
    prose,
    quoted,
    screen_width,
    table,
    when,
    width_of,
)
from orgmem.cli.terminal import Line, Span, bold, dim, green, key_style, yellow
from orgmem.domain.entries import Entry, Source
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import ScopeLabel
from orgmem.views.wording import traits

_ROOM_FOR_AN_ADDRESS = 44


def heading(where: ScopeLabel, *remarks: str | None) -> Line:
    standing = f"  ({where.standing_approval})" if where.standing_approval else ""
    return bold(where.name), dim(f"  {dotted(*remarks)}".rstrip()), yellow(standing)


def describe_source(source: Source) -> str:
    captured = f", captured {when(source.captured_at)}" if source.captured_at else ""
    return f"source: {source.reference}{captured}"


def draw_entry(entry: Entry, where: ScopeLabel) -> Iterator[Line]:
    yield key_style(entry.key), dim(f"  {dotted(where.name, *traits(entry))}")
    yield from quoted(entry.value)
    stamp = entry.stamp
    yield dim(dotted(f"Saved by {stamp.who}", when(stamp.at), f"revision {entry.revision}"))
    yield from (dim(describe_source(source)) for source in entry.sources)
    if entry.is_due_for_review(utc_now().date()):
        yield from review_warning(entry)
    elif entry.review_on:
        yield dim(f"review on {entry.review_on}")
    if where.standing_approval:
        yield yellow(f"Here, {where.standing_approval}.")


def review_warning(entry: Entry) -> Iterator[Line]:
    if entry.is_due_for_review(utc_now().date()):
        yield yellow(f"! {entry.key} was due for review on {entry.review_on}.")


def draw_listing(where: ScopeLabel, usage: str, entries: Sequence[Entry]) -> Iterator[Line]:
    yield heading(where, usage)
    if entries:
        yield from draw_entries(entries, "last changed", [_last_change(e) for e in entries])


def draw_entries(entries: Sequence[Entry], title: str, remarks: Sequence[str]) -> Iterator[Line]:
    """A table, or where the screen is too narrow for one, two lines for each entry."""
    keys = [key_style(entry.key) for entry in entries]
    room = screen_width() - max(map(width_of, keys)) - max(map(width_of, remarks)) - 4
    longest = max(len(entry.value) for entry in entries)
    rows: list[Sequence[str | Span]] = []
    for entry, key, remark in zip(entries, keys, remarks, strict=True):
        if room >= min(longest, _ROOM_FOR_AN_ADDRESS):
            rows.append((key, preview(entry.value, max(room, 3)), dim(remark)))
        else:
            yield key, dim(f"  {remark}")
            yield "  ", preview(entry.value, max(screen_width() - 2, _ROOM_FOR_AN_ADDRESS))
    if rows:
        yield from table(("key", "value", title), rows)


def draw_review(
    where: ScopeLabel, usage: str, findings: Sequence[str], not_checked: Sequence[str]
) -> Iterator[Line]:
    yield heading(where, usage)
    yield from ((yellow("! "), finding) for finding in findings)
    if not findings:
        yield green("✓ "), "Found nothing stale, duplicate, conflicting or orphaned."
    yield from ("", dim("Not checked:"))
    yield from (dim(f"  {line}") for each in not_checked for line in prose(each, margin=2))


def _last_change(entry: Entry) -> str:
    due = "review due" if entry.is_due_for_review(utc_now().date()) else None
    return dotted(f"{entry.stamp.at:%Y-%m-%d} by {entry.stamp.who}", *traits(entry), due)
