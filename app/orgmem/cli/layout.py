"""Tables, quoted values and previews, none of which cuts or folds an address."""

import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from shutil import get_terminal_size

from orgmem.cli.terminal import Line, Span, dim, spans

_GAP = "  "
_NARROWEST = 20
_QUOTE, _INDENT = dim("│ "), Span("  ")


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
    if text.isascii() and text.isprintable():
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
