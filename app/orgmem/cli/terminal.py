"""All that the commands print passes through here, so that text stays text.

Nothing is wrapped: the terminal folds a long line itself, and then it still copies as one.
"""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TextIO

from orgmem.domain.errors import Error, InvalidInput


class UsageError(InvalidInput):
    """The command line itself is wrong. The message never repeats any of it."""


class Span(NamedTuple):
    text: str
    style: str = ""  # the parameters of an ANSI "select graphic rendition" sequence


Line = str | Span | Sequence[str | Span]

bold = partial(Span, style="1")
dim = partial(Span, style="2")
red = partial(Span, style="31")
green = partial(Span, style="32")
yellow = partial(Span, style="33")
key_style = partial(Span, style="1;36")

_REVERSED = "7"
_UNUSUAL = re.compile(r"[^\t -~]")
_ACTS_OR_HIDES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # part of emoji, and of Persian and Indic spelling


def show(*lines: Line) -> None:
    """A result, on standard output."""
    _write(sys.stdout, lines)


def tell(*lines: Line) -> None:
    """A remark, on standard error, where it stays out of a program's input."""
    _write(sys.stderr, lines)


def done(message: str) -> Line:
    return green("✓ "), message


def complain(message: str) -> None:
    tell(*marked(red("✗"), message))


def warn(*messages: str) -> None:
    tell(*(yellow(f"⚠ {message}") for message in messages))


def show_exactly(text: str) -> None:
    """Byte for byte for a program or a file; made harmless for a terminal."""
    if sys.stdout.isatty():
        show(*text.removesuffix("\n").split("\n"))
    else:
        _send(sys.stdout, text)


def is_attended() -> bool:
    """Whether a person can be shown a card and asked about it."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def is_styled(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"


def marked(mark: Span, message: str) -> Iterator[Line]:
    first, *rest = message.split("\n")
    yield mark, " ", first
    yield from (f"  {line}" for line in rest)


def spans(line: Line) -> Iterator[Span]:
    """With each character that a terminal would obey or hide spelled out, as in `\\x1b`."""
    for part in [line] if isinstance(line, str | Span) else line:
        text, style = Span(part) if isinstance(part, str) else part
        if text.isprintable():
            yield Span(text, style)
            continue
        done = 0
        for position in _unsafe_positions(text):
            yield Span(text[done:position], style)
            yield Span(ascii(text[position])[1:-1], _REVERSED)
            done = position + 1
        yield Span(text[done:], style)


def is_plain(text: str) -> bool:
    return all(text[position] == "\n" for position in _unsafe_positions(text))


def _unsafe_positions(text: str) -> Iterator[int]:
    for found in _UNUSUAL.finditer(text):
        position = found.start()
        joins_letters = found[0] in _JOINERS and not text[position - 1 : position].isascii()
        if unicodedata.category(found[0]) in _ACTS_OR_HIDES and not joins_letters:
            yield position


def _write(stream: TextIO, lines: Iterable[Line]) -> None:
    styled = is_styled(stream)

    def painted(span: Span) -> str:
        return f"\x1b[{span.style}m{span.text}\x1b[0m" if styled and all(span) else span.text

    _send(stream, "".join("".join(map(painted, spans(line))) + "\n" for line in lines))


def _send(stream: TextIO, text: str) -> None:
    """As UTF-8 whatever the locale, with line ends untouched."""
    pending = memoryview(text.encode())
    try:
        while pending:  # an unbuffered stream may take only a part
            pending = pending[stream.buffer.write(pending) :]
        stream.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"The output is incomplete: {error.strerror}.") from None
