"""How one version of an entry differs from another."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from orgmem.cli.drawing.entries import describe_source, heading
from orgmem.cli.drawing.layout import counted, dotted, indented, quoted, table, when
from orgmem.cli.terminal import Line, Span, bold, dim, green, key_style, red
from orgmem.domain.audit import AuditLine
from orgmem.domain.entries import Action, Content, Entry
from orgmem.domain.proposals import Change
from orgmem.domain.scopes import ScopeLabel
from orgmem.views.wording import alterations

_MOST_COMPARED = 500  # lines; comparing takes time that grows with their square
_REMOVED, _ADDED, _KEPT = red("- "), green("+ "), Span("  ")
_DIFFERING = "1;4"


def draw_change(change: Change) -> Iterator[Line]:
    """Every character of the new value, and of the old one where it differs."""
    if change.action is Action.DELETE:
        yield key_style(change.key), red("  delete")
        yield from quoted(change.after.value, _REMOVED)
        return
    restores = f"back to revision {change.restores}" if change.restores and change.current else None
    details = dotted(restores, *_differences(change.current, change.after, change.link_keys))
    yield key_style(change.key), dim(f"  {details}".rstrip())
    yield from _values(change.current, change.after)


def _differences(
    before: Content | None, after: Content, link_keys: Mapping[str, str] = {}
) -> Iterator[str]:
    yield from alterations(before, after, link_keys)
    yield from (describe_source(s) for s in after.sources if not before or s not in before.sources)


def draw_history(where: ScopeLabel, revisions: Sequence[Entry]) -> Iterator[Line]:
    """Newest first, each against the one before it."""
    yield heading(where, revisions[0].key, counted(revisions[0].revision, "revision"))
    for entry, earlier in pairwise([*revisions, None]):
        assert entry
        stamp, before = entry.stamp, earlier if earlier and not earlier.deleted else None
        yield ""
        yield bold(f"{entry.revision}. {stamp.action}"), dim(f"  {when(stamp.at)} by {stamp.who}")
        if entry.deleted:
            yield from indented(quoted(entry.value, _REMOVED))
            continue
        if details := dotted(*_differences(before, entry)):
            yield dim(f"  {details}")
        if before is None or before.value != entry.value:
            yield from indented(_values(before, entry))


def draw_audit(where: ScopeLabel, lines: Sequence[AuditLine]) -> Iterator[Line]:
    yield heading(where, "audit list, newest first" if lines else "no audit record matches")
    rows = [
        (
            dim(f"{line.record.at:%Y-%m-%d %H:%M}"),
            line.record.action,
            key_style(line.subject) if line.entry else line.subject,
            str(line.record.revision or ""),
            line.record.who,
            dim(line.record.confirmed_by.door),
        )
        for line in lines
    ]
    if rows:
        yield from table(("when (UTC)", "action", "what", "rev", "who", "via"), rows)


def _values(before: Content | None, after: Content) -> Iterator[Line]:
    if before is None or before.value == after.value:
        yield from quoted(after.value, _KEPT)
        return
    old, new = before.value.split("\n"), after.value.split("\n")
    if max(len(old), len(new)) > _MOST_COMPARED:
        yield from _replaced(old, new)
        return
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            yield from ((_KEPT, line) for line in old[start:end])
        else:
            yield from _replaced(old[start:end], new[new_start:new_end])


def _replaced(old: Sequence[str], new: Sequence[str]) -> Iterator[Line]:
    if len(old) == len(new) == 1 and len(old[0]) == len(new[0]):
        yield _REMOVED, *_differing(old[0], new[0])
        yield _ADDED, *_differing(new[0], old[0])
    else:
        yield from ((_REMOVED, line) for line in old)
        yield from ((_ADDED, line) for line in new)


def _differing(line: str, other: str) -> list[Span]:
    """One changed character of an address stands out."""
    differs = [a != b for a, b in zip(line, other, strict=True)]
    start, end = differs.index(True), len(line) - differs[::-1].index(True)
    return [Span(line[:start]), Span(line[start:end], _DIFFERING), Span(line[end:])]
