"""The facts that a document's layout gives away: labelled lines, two-column tables, sections."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from orgmem.intake.columns import Field, find_columns

_MAX_NAME_WORDS = 6
_MAX_NAME_CHARS = 60
_MAX_SECTION_CHARS = 1_200
_FULL_LINE_CHARS = 60
_SHORTEST_FOLDED_CHARS = 20

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.+)")
_RULE = re.compile(r"\s*([-=*_~])\1{2,}\s*")
_BULLET = re.compile(r"\s*(?:[-*+•◦▪\uf0b7\x7f]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_WITHDRAWN = re.compile(
    r"<!--.*?-->|(?<!\S)~~[^~\s][^~\n]*+~~"
    r"|(?P<kept>(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)|`[^`\n]*`|<!--.*)",
    re.DOTALL,
)
_NUMBERING = re.compile(r"\A\d+(?:\.\d+)*[.)]\s+|\A\d+(?:\.\d+)+\s+")
# The colon of a URL or of a time has no space after it.
_LABEL = re.compile(
    rf"([^:：]{{1,{_MAX_NAME_CHARS}}})(?::(?:\*\*|__|\*)?(?:\s+|$)|：(?:\*\*)?)(.*)"
)
_REST_OF_A_LINK = re.compile(r"(?=\S*[a-zA-Z])(?=\S*[\d/])[!-~]+")
_ONE_WORD_VALUE = re.compile(r"\A[^:]*+:\**\s++\S++\Z")
_TABLE_RULE = re.compile(r":?-+:?")
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    value: str
    heading: str = ""  # tells one section's `Owner` from another's


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    is_code: bool


def find_facts(text: str) -> Iterator[Finding]:
    # Outside code, what is commented or struck out is no longer anyone's fact.
    shown = _WITHDRAWN.sub(r"\g<kept>", text)
    for heading, lines in _sections(list(_lines(shown))):
        has_prose = False
        for found in _read_section(lines):
            if found:
                yield Finding(*found, heading)
            else:
                has_prose = True
        body = "\n".join(line.text for line in lines).strip("\n")
        if heading and has_prose and len(body) <= _MAX_SECTION_CHARS:
            yield Finding(heading, body)


def _lines(text: str) -> Iterator[_Line]:
    fence = ""
    for line in re.split(r"\r\n?|[\n\f]", text):
        mark = _FENCE.match(line)
        yield _Line(line.rstrip(), is_code=bool(fence or mark))
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence):
            fence = ""


def _sections(lines: Sequence[_Line]) -> Iterator[tuple[str, list[_Line]]]:
    marked = any(_HEADING.match(line.text) for line in lines if not line.is_code)
    texts = ["", *(line.text for line in lines), ""]
    heading = ""
    body: list[_Line] = []
    for line, before, after in zip(lines, texts, texts[2:], strict=False):
        if not line.is_code and _RULE.fullmatch(line.text):
            continue
        if not line.is_code and (title := _title(line.text, before, after, guess=not marked)):
            yield heading, body
            heading, body = _NUMBERING.sub("", title).strip("#*_ "), []
        else:
            body.append(line)
    yield heading, body


def _title(text: str, before: str, after: str, *, guess: bool) -> str | None:
    if heading := _HEADING.match(text):
        return heading[1]
    words = _NUMBERING.sub("", text)
    if not _is_name(words) or re.search(r"[:：|\t]", words) or _BULLET.match(words):
        return None
    if _RULE.fullmatch(after):
        return text
    # PDFs and plain text mark no headings: there, one is a short line that is not in a sentence.
    follows_an_end = not before or before.endswith(_SENTENCE_ENDS) or _label(before)
    in_a_list = _BULLET.match(text) and (_BULLET.match(before) or _BULLET.match(after))
    stands_alone = follows_an_end and not in_a_list and not words.endswith(",")
    capitalised = words[0].isalpha() and not words[0].islower()
    return text if guess and stands_alone and capitalised else None


def _read_section(lines: Sequence[_Line]) -> Iterator[tuple[str, str] | None]:
    """Each name with its value, and None for whatever else the section says."""
    for (is_code, is_table), run in groupby(lines, lambda at: (at.is_code, _in_table(at.text))):
        texts = [line.text for line in run]
        if is_code:
            yield None
        else:
            yield from _read_table(texts) if is_table else _read_prose(texts)


def _in_table(text: str) -> bool:
    return text.lstrip().startswith("|") or ("|" in text and not re.search(r"[:：]\s", text))


def _read_table(texts: Sequence[str]) -> Iterator[tuple[str, str] | None]:
    rows = [_cells(text) for text in texts]
    named = find_columns(rows[0]).positions
    has_header = Field.KEY in named and Field.VALUE in named
    key, value, width = (
        (named[Field.KEY], named[Field.VALUE], len(rows[0])) if has_header else (0, 1, 2)
    )
    if len(rows) > 1 and all(map(_TABLE_RULE.fullmatch, rows[1])):
        rows = rows[2:]
    elif has_header:
        rows = rows[1:]
    for row in rows:
        is_fact = len(row) == width and row[value] and 0 < len(row[key]) <= _MAX_NAME_CHARS
        yield (row[key], _unwrap(row[value])) if is_fact else None


def _cells(text: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", text.strip().removeprefix("|").removesuffix("|"))
    return [cell.strip().replace("\\|", "|").replace("<br>", "\n") for cell in cells]


def _read_prose(texts: Sequence[str]) -> Iterator[tuple[str, str] | None]:
    index = 0
    while index < len(texts):
        text, index = texts[index], index + 1
        if not (label := _label(text)):
            if text:
                yield None
            continue
        name, value = label
        start, belongs = index, _is_wrapped if value else _is_item
        while index < len(texts) and not _label(texts[index]):
            if not belongs(texts[index], texts[index - 1], text):
                break
            index += 1
        rest = [line.strip() for line in texts[start:index] if line]
        if value := " ".join([value, *rest]) if value else "\n".join(rest):
            yield name, _unwrap(value)


def _label(text: str) -> tuple[str, str] | None:
    bullet = _BULLET.match(text)
    content = text[bullet.end() :] if bullet else text.lstrip()
    if match := _LABEL.fullmatch(content) or re.fullmatch(r"([^\t]+)\t++([^\t]+)", content):
        name = match[1].strip("*_`> ")
        return (name, match[2].strip()) if _is_name(name) else None
    return None


def _is_item(text: str, previous: str, first: str) -> bool:
    """Whether a line is part of what `Signers:` introduces: a list, or the lines right below."""
    if not text or _BULLET.match(text):
        return True
    return _is_wrapped(text, previous, first) if _BULLET.match(previous) else bool(previous)


def _is_wrapped(text: str, previous: str, first: str) -> bool:
    """Whether a line is the rest of the value above it, which must not be offered cut short."""
    if not text or _BULLET.match(text):
        return False
    if _indent(text) > _indent(first) or previous.endswith(","):
        return True
    if previous is first and _ONE_WORD_VALUE.search(first):
        # An address, a link or a number is whole, unless more of the like follows a long one.
        is_long = len(first.split()[-1]) >= _SHORTEST_FOLDED_CHARS
        return is_long and bool(_REST_OF_A_LINK.fullmatch(text))
    is_full = len(previous) > _FULL_LINE_CHARS and not previous.endswith(_SENTENCE_ENDS)
    return is_full or text.lstrip()[0].islower()


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _is_name(text: str) -> bool:
    return (
        len(text) <= _MAX_NAME_CHARS
        and len(text.split()) <= _MAX_NAME_WORDS
        and any(map(str.isalpha, text))
        and not text.endswith((".", "!", "。", "！"))
    )


def _unwrap(value: str) -> str:
    """An address in backticks, or before a full stop, is the address."""
    code = re.fullmatch(r"`([^`]+)`|\*\*([^*]+)\*\*|<(https?://[^\s>]+)>|(0x\w{40,})\.", value)
    return "".join(code.groups("")) if code else value
