"""What a document says of one address away from its name: in a footnote, a comment or prose."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from orgmem.domain.retirement import declares_retired, is_danger, retirement
from orgmem.intake import markup
from orgmem.intake.markup import Line
from orgmem.intake.qualifiers import addresses_in

Aside = tuple[str, str]  # an address, and what is said of it

_FOOTNOTE = re.compile(r"\s*(?:(\[\^[\w-]{1,20}\]):|\\(\*)|(\*)(?=\w[^*]*\Z)|([†‡]))\s*(.+)")
_FOOTNOTE_MARK = re.compile(r"\[\^[\w-]{1,20}\]|[†‡]|(?<=[\w)`])\\?\*(?=[\s|:]|\Z)")
_EMPHASIS = re.compile(r"(?<![\w\\])\*{1,2}[^*\s][^*|]{0,200}\*{1,2}")
_COMMENT = re.compile(r"<!--(.{1,300}?)-->|\{/\*(.{1,300}?)\*/\}")
_TAKES_OVER = re.compile(r"(?i)\b(?:replace[sd]|supersede[sd]|instead of|formerly)\W{0,3}\Z")
_MOST_IN_A_SENTENCE = 10
_MOST_FOR_A_LINE = 5


def take_asides(lines: Sequence[Line]) -> tuple[list[Line], list[Aside]]:
    """Marks the lines that speak of one item, so that they are not read as about its neighbours."""
    marked, asides = list(lines), list[Aside]()
    said_of = defaultdict[int, list[str]](list)
    for line_at, aside_at, said in (*_footnotes(lines), *_indented_warnings(lines)):
        said_of[line_at].append(said)
        marked[aside_at] = replace(lines[aside_at], is_aside=True)
    for at, remarks in said_of.items():
        asides += product(addresses_in(lines[at].text), remarks[:_MOST_FOR_A_LINE])
        marked[at] = replace(lines[at], text=_without_marks(lines[at].text))
    return marked, asides


def warnings_in_comments(text: str) -> Iterator[Aside]:
    """A comment is nobody's fact, but one that warns of the address beside it is heeded."""
    for line in markup.split_lines(text):
        for comment in _COMMENT.finditer(line):
            if retirement(said := (comment[1] or comment[2]).strip()) and not addresses_in(said):
                yield from ((address, said) for address in addresses_in(_COMMENT.sub("", line)))
                break


def replaced_in(sentence: str) -> Iterator[Aside]:
    """Of `X was replaced by Y`, or `Y replaces X`, it is X that must not be used."""
    addresses = addresses_in(sentence)
    if 1 < len(addresses) <= _MOST_IN_A_SENTENCE:
        parts = re.split(f"({'|'.join(map(re.escape, addresses))})", sentence)
        for before, address, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            if declares_retired(after) or _TAKES_OVER.search(before):
                yield address, "replaced by another address, or no longer to be used"


def _footnotes(lines: Sequence[Line]) -> Iterator[tuple[int, int, str]]:
    """A mark refers to the next footnote that has it: each table may have its own `*`."""
    below: dict[str, tuple[int, str]] = {}
    for at, line in reversed(list(enumerate(lines))):
        if line.is_code:
            continue
        if footnote := _FOOTNOTE.fullmatch(line.text):
            *marks, said = footnote.groups("")
            below["".join(marks)] = at, markup.plain(said)
        elif below and addresses_in(line.text):
            marks = [mark.lstrip("\\") for mark in _marks_in(line.text)]
            yield from ((at, *below[mark]) for mark in dict.fromkeys(marks) if mark in below)


def _marks_in(text: str) -> list[str]:
    return _FOOTNOTE_MARK.findall(_EMPHASIS.sub("x", text))


def _without_marks(text: str) -> str:
    has_emphasis = _EMPHASIS.search(text)
    return _FOOTNOTE_MARK.sub(lambda mark: mark[0] if has_emphasis and mark[0] == "*" else "", text)


def _indented_warnings(lines: Sequence[Line]) -> Iterator[tuple[int, int, str]]:
    """A paragraph that is indented under a line with an address belongs to that line."""
    item_at, item_indent = None, 0
    for at, line in enumerate(lines):
        if not line.text or line.is_code:
            continue
        if addresses_in(line.text):
            item_at, item_indent = at, markup.indent(line.text)
        elif markup.indent(line.text) <= item_indent:
            item_at = None
        elif item_at is not None and not lines[at - 1].text:
            said = markup.plain(line.text)
            if is_danger(said) or declares_retired(said):
                yield item_at, at, said
