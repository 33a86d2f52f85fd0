"""Turns views into lines for a terminal. Nothing here prints, decides or cuts an address."""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from shutil import get_terminal_size

from orgmem.cli.terminal import (
    Line,
    Span,
    bold,
    dim,
    green,
    is_styled,
    key_style,
    red,
    spans,
    yellow,
)
from orgmem.views.diff import DiffLine, Mark
from orgmem.views.panels import Caution, Item, Panel, Tone
from orgmem.views.words import dotted, named, preview, when

_ONE_CELL_EACH = re.compile("[ -~…↵·⚠]*")
_GAP = "  "
_NARROWEST = 20
_QUOTE, _INDENT = dim("│ "), Span("  ")
_FRAME = "36"
_CHANGED = "1;4"
_MARKS = {
    Tone.DONE: green("✓ "),
    Tone.ENDED: dim("○ "),
    Tone.WAITING: yellow("… "),
    Tone.WARNING: yellow("⚠ "),
}
_MARGINS = {Mark.REMOVED: red("- "), Mark.ADDED: green("+ "), Mark.KEPT: Span("  ")}
_MOST_IN_A_RECEIPT = 10
_ROOM_FOR_AN_ADDRESS = 44


def quoted(text: str, margin: Span = _QUOTE) -> Iterator[Line]:
    """Behind a margin, so that no line of it can pass for one of ours."""
    return ((margin, line) for line in text.split("\n"))


def prose(text: str, margin: int = 0) -> Iterator[str]:
    """Sentences, broken only at spaces and only for a screen. Code blocks stay as they are."""
    width, in_code = screen_width() - margin, False
    for line in text.split("\n"):
        in_code ^= line.lstrip().startswith("```")
        if in_code or len(line) <= width or not sys.stdout.isatty():
            yield line
        else:
            yield from textwrap.wrap(
                line, max(width, _NARROWEST), break_long_words=False, break_on_hyphens=False
            )


def indented(lines: Iterable[Line], margin: Span = _INDENT) -> Iterator[Line]:
    for line in lines:
        yield (margin, line) if isinstance(line, str | Span) else (margin, *line)


def width_of(cell: str | Span) -> int:
    text = cell if isinstance(cell, str) else cell.text
    if _ONE_CELL_EACH.fullmatch(text):
        return len(text)
    from rich.cells import cell_len  # slow to import, and most text is ASCII

    return sum(cell_len(span.text) for span in spans(text))


def screen_width() -> int:
    return get_terminal_size(fallback=(120, 24)).columns


def table(header: Sequence[str], rows: Sequence[Sequence[str | Span]]) -> Iterator[Line]:
    everything = [[dim(title.upper()) for title in header], *rows]
    widths = [max(map(width_of, column)) for column in zip(*everything, strict=True)]
    for *cells, last in everything:
        padded = (
            part
            for cell, width in zip(cells, widths, strict=False)
            for part in (cell, " " * (width - width_of(cell)) + _GAP)
        )
        yield (*padded, last)


def draw_panel(panel: Panel) -> Iterator[Line]:
    """Its buttons are drawn by whoever can take a press."""
    if panel.preface:
        yield yellow(panel.preface)
    if panel.tone is Tone.QUESTION:
        yield from _framed(panel)
        return
    mark = _MARKS.get(panel.tone)
    margin = Span("  " if mark else "")
    heading: list[Line] = [bold(panel.title)] if panel.title else []
    heading += prose(panel.text, margin=2) if panel.text else ()
    for position, line in enumerate(heading):
        yield from indented([line], margin if position or not mark else mark)
    yield from indented(_body(panel, is_spaced=bool(heading) and not mark), margin)


def draw_item(item: Item, *, is_framed: bool = False) -> Iterator[Line]:
    stamp = dotted(item.who, when(item.at) if item.at else None)
    label = (red if item.removes else Span)(item.label)
    if item.at and item.label:  # something that happened, which reads as a sentence
        yield (
            item.subject,
            " ",
            label,
            " ",
            key_style(item.key),
            _aside(when(item.at), *item.details),
        )
    else:
        yield key_style(item.key), "  " if item.label else "", label, _aside(*item.details, stamp)
    if item.diff:
        yield from (line for each in item.diff.lines for line in _diff_line(each))
        yield from [yellow(item.diff.remark)] if item.diff.remark else ()
    elif item.removes:
        yield from quoted(item.shown, _MARGINS[Mark.REMOVED])
    elif item.value:
        yield from quoted(item.shown, Span("  ")) if is_framed else quoted(item.shown)
    yield from _facts(item)


def draw_cautions(cautions: Iterable[Caution]) -> Iterator[Line]:
    for caution in cautions:
        text = f"{caution.key}: {caution.text}" if caution.key else caution.text
        for position, line in enumerate(prose(text, margin=4)):
            yield yellow(f"{' ' if position else '⚠'} {line}")
        if caution.detail:
            yield from indented(caution.detail.split("\n"))


def draw_heading(title: str, *remarks: str | None) -> Line:
    return bold(title), _aside(*remarks)


def draw_rows(
    items: Sequence[Item], title: str = "last changed", remarks: Sequence[str] = ()
) -> Iterator[Line]:
    """Entries at a glance: a table or, where the screen is too narrow, two lines for each."""
    if not items:
        return
    remarks = remarks or [dotted(f"{i.at:%Y-%m-%d} by {i.who}", *i.details) for i in items]
    key_width = max(width_of(item.key) for item in items)
    room = screen_width() - key_width - max(map(width_of, remarks)) - 4
    if room < min(max(len(item.value) for item in items), _ROOM_FOR_AN_ADDRESS):
        for item, remark in zip(items, remarks, strict=True):
            yield key_style(item.key), _aside(remark)
            yield "  ", preview(item.value, max(screen_width() - 2, _ROOM_FOR_AN_ADDRESS), width_of)
            yield from indented(_facts(item))
        return
    cells = [
        (key_style(item.key), preview(item.value, max(room, 3), width_of), dim(remark))
        for item, remark in zip(items, remarks, strict=True)
    ]
    header, *rows = table(("key", "value", title), cells)
    yield header
    for row, item in zip(rows, items, strict=True):
        yield row
        yield from indented(_facts(item), Span(" " * (key_width + 2)))


def _framed(panel: Panel) -> Iterator[Line]:
    body: list[Line] = ["", *prose(panel.text, margin=2)] if panel.text else []
    body += (line for item in panel.items for line in ("", *draw_item(item, is_framed=True)))
    if panel.cautions:
        body += "", *draw_cautions(_cautions_of(panel))
    yield Span("╭ ", _FRAME), bold(panel.title)
    yield from indented([*body, ""], Span("│ ", _FRAME))
    yield Span("╰ ", _FRAME), dim(dotted(*panel.small_print))


def _body(panel: Panel, *, is_spaced: bool) -> Iterator[Line]:
    items = panel.items
    if panel.tone is Tone.DONE:  # what changed stays in view, and a new value needs only its start
        items = tuple(replace(item, is_reminder=True) for item in items)
    if panel.tone is Tone.DONE and len(items) > _MOST_IN_A_RECEIPT:
        items = tuple(item for item in items if item.removes)
        rest = [item.key for item in panel.items if not item.removes]
        yield from [key_style(named(rest))] if rest else ()
    if panel.title and panel.tone is Tone.PLAIN and items and all(map(_is_row, items)):
        yield from draw_rows(items)
        items = ()
    for position, item in enumerate(items):
        yield from [""] if is_spaced or (position and panel.tone is Tone.PLAIN) else ()
        is_bare = len(items) == 1 and not (item.label or item.details or item.at)
        is_in_title = is_bare and item.key in panel.title.split()
        yield from islice(draw_item(item), int(is_in_title), None)
    yield from draw_cautions(_cautions_of(panel))
    if panel.small_print:
        yield from [""] if is_spaced and items else ()
        yield from map(dim, prose(dotted(*panel.small_print), margin=2))


def _cautions_of(panel: Panel) -> Iterator[Caution]:
    """Under a single item, there is no need to say which one they are about."""
    only = panel.items[0].key if len(panel.items) == 1 else None
    return (replace(each, key="") if each.key == only else each for each in panel.cautions)


def _is_row(item: Item) -> bool:
    return item.is_reminder and item.at is not None and not item.label


def _facts(item: Item) -> Iterator[Line]:
    for fact in item.facts:
        first, *rest = fact.text.split("\n")
        yield dim(f"{fact.label}: "), first
        yield from indented(rest)


def _diff_line(line: DiffLine) -> Iterator[Line]:
    if line.mark is Mark.GAP:
        yield dim(f"{line.mark} {line.text}")
        return
    yield _MARGINS[line.mark], *(Span(text, _CHANGED * changed) for text, changed in line.pieces)
    is_partly_changed = len({piece.changed for piece in line.pieces}) > 1
    if is_partly_changed and not (is_styled(sys.stdout) and is_styled(sys.stderr)):
        carets = "".join(
            ("^" if changed else " ") * width_of(text) for text, changed in line.pieces
        )
        yield f"  {carets}".rstrip()


def _aside(*parts: str | None) -> Span:
    return dim(f"  {dotted(*parts)}".rstrip())
