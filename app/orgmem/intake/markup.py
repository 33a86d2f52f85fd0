"""Markdown and MDX as a reader sees them, with what footnotes and comments say of an address."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from orgmem.domain.addresses import find_addresses
from orgmem.domain.chains import CHAINS, chain_named
from orgmem.domain.retirement import declares_retired, is_danger, retirement
from orgmem.intake.qualifiers import Remark, addresses_in, chain_prefix, is_address, links_to

_LONGEST_ASIDE_WORDS = 12

_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\n(?=[\w#-]|\1).*?^\1[ \t]*$", re.DOTALL | re.MULTILINE
)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_WITHDRAWN = re.compile(
    r"<!--.*?-->|\{/\*[^\n]{0,500}?\*/\}|(?<![^\s|])~~[^~\s][^~\n]*+~~"
    r"|(?P<kept>(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)|`[^`\n]*`|<!--.*)",
    re.DOTALL,
)
# The title of a tab or a fold, in Docusaurus, Mintlify, GitBook, MkDocs and HTML.
_CAPTION = re.compile(
    r"""\s*+(?:(?:<Tab|<Accordion|\{% tab )[^\n]{0,200}?(?:label|title)=|=== )["']([^"']++)["'].*"""
    r"|\s*+(?:<details>\s*+)?<summary>(.{1,200}?)</summary>"
)
_SCAFFOLDING = re.compile(
    r"""\s*+(?:</?(?:[A-Z]\w*+|details|div|br)\b[^<>]*+>|\{%.*%\}"""
    r"""|:::+\w*+|import .* from ["'].*)"""
)
_LINK = re.compile(
    r"""!?\[([^\[\]]{0,500}+)\]\(([^\s()]*+)(?: "[^"]*+")?\)"""
    r"""|<a [^<>]{0,200}?href="([^"]*+)"[^<>]*+>([^<]*+)</a>"""
)
_DECORATION = re.compile(
    r"\*\*|`|\\(?=[^\w\s])|\{#[\w-]++\}|</?(?:b|i|em|strong|code|sup|a|span)\b[^<>]*+>|&nbsp;"
)
_WRAPPED = re.compile(r"`([^`]+)`|\*\*([^*]+)\*\*|<(https?://[^\s>]+)>")

Value = tuple[str, tuple[Remark, ...]]


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str
    is_code: bool = False
    is_caption: bool = False
    is_aside: bool = False  # a footnote, or a paragraph about the one item above it


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n?|[\n\f]", text)


def lines_of(text: str) -> Iterator[Line]:
    """Without front matter, or what is commented or struck out: that is nobody's fact."""
    text = _FRONT_MATTER.sub(_blank_lines, "\n".join(split_lines(text)))
    shown = _WITHDRAWN.sub(lambda found: found["kept"] or _blank_lines(found), text)
    fence = ""
    for number, line in enumerate(map(str.rstrip, shown.split("\n")), 1):
        mark = _FENCE.match(line)
        if fence or mark:
            yield Line(number, line, is_code=True)
        elif caption := _CAPTION.fullmatch(line):
            yield Line(number, plain(caption[1] or caption[2]), is_caption=True)
        else:
            yield Line(number, "" if _SCAFFOLDING.fullmatch(line) else line)
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence):
            fence = ""


def indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def plain(text: str) -> str:
    """A name without its links and emphasis."""
    words = _LINK.sub(lambda link: link[1] or link[4] or "", text)
    return " ".join(_DECORATION.sub("", words).split())


def around_address(text: str) -> tuple[str, str, str] | None:
    """The words before a text's one address, that address, and the words after it.

    A link gives up its address if it shows none in full, as `[0x52…9EE7](…)` and `[Vault](…)` do.
    """
    shown = plain(text)
    if not (addresses := addresses_in(shown)):
        links = [
            (link, found)
            for link in _LINK.finditer(text)
            for found in set(find_addresses(link[2] or link[3] or ""))
        ]
        if len(links) != 1:
            return None
        [(link, address)] = links
        before = plain(text[: link.start()])
        name = "" if before or plain(link[0]).startswith("0x") else plain(link[0])
        is_label = before.endswith((":", "-", "–", "—")) or not before
        return (before or name, address, plain(text[link.end() :])) if is_label else None
    before, address, after = shown.partition(addresses[0])
    if len(addresses) > 1 or (re.search(r"[/=]\Z", before) and "://" in before.rpartition(" ")[2]):
        return None
    if (
        (prefix := re.search(r"(?<![\w-])[\w-]{1,30}:\Z", before))
        and prefix[0].islower()
        and chain_prefix(prefix[0] + address)
    ):
        before, address = before[: prefix.start()], prefix[0] + address
    return before, address, after


def read_value(text: str) -> Value:
    """An address comes out of its link or backticks, and an aside such as `(proxy)` stays by it."""
    if addresses_in(text) and "\n" not in text and (parts := around_address(text)):
        before, address, after = parts
        # A link's own words, such as "Etherscan", say nothing more of the address.
        chain = before.strip(": ") if chain_named(before) in CHAINS else ""
        is_alone = chain or not before.strip(" -*•\"'") or _LINK.fullmatch(text)
        if is_alone and is_address(address) and len(after.split()) <= _LONGEST_ASIDE_WORDS:
            aside = after.strip(" -–—:,.;\"'#/")
            aside = aside[1:-1] if re.fullmatch(r"\([^()]*\)|\[[^\[\]]*\]", aside) else aside
            remarks = [Remark("", said) for said in (chain, aside) if any(map(str.isalnum, said))]
            return address, (*remarks, *links_to(address, text))
    wrapped = _WRAPPED.fullmatch(text)
    return "".join(wrapped.groups("")) if wrapped else text, ()


def _blank_lines(found: re.Match[str]) -> str:
    """So that the lines below keep their numbers."""
    return "\n" * found[0].count("\n")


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
    for line in split_lines(text):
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
            below["".join(marks)] = at, plain(said)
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
            item_at, item_indent = at, indent(line.text)
        elif indent(line.text) <= item_indent:
            item_at = None
        elif item_at is not None and not lines[at - 1].text:
            said = plain(line.text)
            if is_danger(said) or declares_retired(said):
                yield item_at, at, said
