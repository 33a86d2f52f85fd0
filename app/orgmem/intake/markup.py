"""Markdown and MDX, as the words that a reader sees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orgmem.domain.addresses import find_addresses
from orgmem.domain.chains import CHAINS, chain_named
from orgmem.intake.qualifiers import Remark, addresses_in, chain_prefix, is_address
from orgmem.intake.signs import links_to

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
