"""What a detector is given: a text as a reader sees it, with the shared work done once."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from orgmem.guard.patterns import pattern
from orgmem.guard.shapes import is_evm_address

_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff"
)
_STAND_INS = {
    **dict.fromkeys("“”„‟«»「」『』", '"'),
    **dict.fromkeys("‘’‚‛‹›", "'"),
    **dict.fromkeys("‐‑‒−", "-"),
    "。": ".",
    **dict.fromkeys("\x85\u2028\u2029", "\n"),
}
_COMPATIBLE = "\u00a0\u2000-\u200a\u202f\u205f\u3000\uff01-\uff5e\U0001d400-\U0001d7ff"
_ODD_CHARACTER = pattern(f"[{_INVISIBLE}{_COMPATIBLE}{''.join(_STAND_INS)}]")
_IS_INVISIBLE = pattern(f"[{_INVISIBLE}]")
# A letter and its accents apart, or Hangul in pieces, as seed phrases are written.
_DECOMPOSED = pattern(".[\u0300-\u036f\u1161-\u11ff\u3099\u309a]{1,8}")
_CARRIAGE_RETURN = pattern(r"\r\n?")
_ESCAPE = pattern(r"&(?:amp;){0,3}(?:amp|lt|gt|quot|apos|#39|#x27);")
# Slack's link to what was typed as a bare address or domain repeats that text as its label.
_AUTOLINK = pattern(r"<(?:mailto:|tel:|https?://)?([^\s<>|]+)\|\1>|<tel:[^<>|]*\|([^<>]+)>")
_LINK = pattern(r"<((?:[a-z][a-z0-9+.-]{1,30}://|mailto:)[^\s<>|]+)(?:\|([^<>]*))?>")
_EMPHASIS = pattern(
    r"""([*_~])(?<![\w*~].)\1?
        (?P<inner>[^\s*_~](?:[^\n*_~]*+|[\w.-]{0,200}[^\W_]))
        (?<=\S)\1{1,2}(?![\w*~])""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class _Edit:
    start: int  # in the rewritten text
    end: int
    source_start: int
    source_end: int


class Plaintext:
    """Sees through escapes, link wrapping, curly quotes, emphasis, and odd forms of letters."""

    def __init__(self, typed: str) -> None:
        self.text = typed
        self._passes: list[list[_Edit]] = []
        if not (typed.isascii() and typed.replace("\n", " ").isprintable()):
            self._rewrite(_ODD_CHARACTER, _plain_character)
            if not unicodedata.is_normalized("NFC", self.text):
                self._rewrite(_DECOMPOSED, lambda letter: unicodedata.normalize("NFC", letter[0]))
        if "\r" in self.text:
            self._rewrite(_CARRIAGE_RETURN, lambda _: "\n")
        if "&" in self.text:
            self._rewrite(_ESCAPE, _unescaped)
        if "<" in self.text:
            self._rewrite(_AUTOLINK, lambda link: link[1] or link[2])
            self.text = _LINK.sub(_unwrapped, self.text)
        if "*" in self.text or "_" in self.text or "~" in self.text:
            self.text = _EMPHASIS.sub(_unemphasised, self.text)

    def typed_span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` came from. A rewritten part that it touches counts whole."""
        for edits in reversed(self._passes):
            start, end = _source(edits, start)[0], _source(edits, end - 1)[1]
        return start, end

    def _rewrite(self, sought: re.Pattern[str], plain: Callable[[re.Match[str]], str]) -> None:
        edits: list[_Edit] = []

        def replace(match: re.Match[str]) -> str:
            replacement = plain(match)
            start = match.start() + (edits[-1].end - edits[-1].source_end if edits else 0)
            edits.append(_Edit(start, start + len(replacement), *match.span()))
            return replacement

        self.text = sought.sub(replace, self.text)
        if edits:
            self._passes.append(edits)


def _source(edits: list[_Edit], position: int) -> tuple[int, int]:
    index = bisect_right(edits, position, key=lambda edit: edit.start)
    if index:
        edit = edits[index - 1]
        if position < edit.end:
            return edit.source_start, edit.source_end
        position += edit.source_end - edit.end
    return position, position + 1


def _plain_character(match: re.Match[str]) -> str:
    if _IS_INVISIBLE.match(match[0]):
        return ""
    return _STAND_INS.get(match[0]) or unicodedata.normalize("NFKC", match[0])


def _unescaped(escape: re.Match[str]) -> str:
    return html.unescape("&" + (escape[0][1:].replace("amp;", "") or "amp;"))


# These two put spaces where the marks were, so nothing moves.
def _unwrapped(link: re.Match[str]) -> str:
    return f" {link[1]} {link[2] or ''}".ljust(len(link[0]))


def _unemphasised(emphasis: re.Match[str]) -> str:
    indent = " " * (emphasis.start("inner") - emphasis.start())
    return (indent + emphasis["inner"]).ljust(len(emphasis[0]))


WORD = pattern(r"[^\W\d_]+")
_LONG_STRING = pattern(r"[A-Za-z0-9_+/-]{16,}+={0,2}")
_IN_A_STRING = bytes(b" a"[chr(code).isalnum() or code in b"_+/-"] for code in range(128)).ljust(
    256
)
_ONLY_LETTERS = "".join(letter if letter.isalpha() else " " for letter in map(chr, range(128)))
_PLAIN_NAME = pattern(r"(?:[a-z]{1,14}+\d{0,4}+(?:[_/-]++|$))++")
_URL = pattern(
    r"""(?: (?<![\w.@-])[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}+(?::\d+)?(?=/) | ://[^\s"'`<>|/]*+ )
        (?P<path>[^\s"'`<>|?#]*+) [^\s"'`<>|]*+""",
    re.VERBOSE,
)
_SQL = pattern(
    r"""select\s(?<![a-z].{7})\s*+(?!(?:the|an?|your|one|all)\ )
        (?:[^\n]{0,300}?\s(?:from|as)\s|.{0,80}\n)
      | whe(?:re|n)\s++[\w."]{1,80}+\s*+(?:=|in\s*\()
      | values\s*+(?:--.{0,200}+\s*+)?\( | update\ [\w."]{1,80}\s+set\s | insert\ into\s
      | create\ (?:or\ replace\ )?(?:table|view|materialized)\s
      | \{\{\s*+(?:config|ref|source)\s*\( | \{%-?\s*+(?:set|macro)\s""",
    re.VERBOSE,
)
_BEFORE_A_LITERAL = pattern(r"""(?:[=(\[,\n>]|\b(?:select|when|then|else|and))[\s'"]*\Z""")


def _places(fragment: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(fragment, place + 1)) >= 0:
        yield place


def _long_strings(text: str) -> Iterator[re.Match[str]]:
    """`find` is ten times quicker than the pattern at passing over words."""
    shapes, end = text.encode("ascii", "replace").translate(_IN_A_STRING), 0
    while (start := shapes.find(b"a" * 16, end)) >= 0 and (
        found := _LONG_STRING.match(text, start)
    ):
        yield found
        end = found.end()


class Passage:
    """A message, or an entry written as `key: value`, so that a key labels its value."""

    def __init__(self, text: str, key: str = "") -> None:
        self.key = key
        self.value = text
        self.text = f"{key}: {text}" if key else text
        # Offsets must agree with `text`, and this is the one letter that grows in lower case.
        self.lower = self.text.replace("İ", "I").lower()
        self.spaced = self.lower.replace("_", " ").replace("-", " ")
        is_ascii = self.text.isascii()
        self.words = (
            self.lower.translate(_ONLY_LETTERS).split() if is_ascii else WORD.findall(self.lower)
        )
        self.distinct_words = frozenset(self.words)
        # Far shorter than the text, so it is the place to ask whether a part of a word occurs.
        self.lexicon = " ".join(self.distinct_words)
        self.long_strings = [
            found
            for found in _long_strings(self.text)
            if not (is_evm_address(found[0]) or _PLAIN_NAME.fullmatch(found[0]))
        ]

    def mentions(self, words: frozenset[str]) -> bool:
        return not self.distinct_words.isdisjoint(words)

    def matches_near(
        self, cues: Iterable[str], sought: re.Pattern[str], text: str, reach: int = 0
    ) -> Iterator[re.Match[str]]:
        """Matches in `text`, a form of this passage, in the words within reach of any cue.

        Looking for a fixed string is some fifty times quicker than trying a pattern everywhere.
        """
        places = sorted(
            [place for cue in cues if cue in self.lower for place in _places(cue, self.lower)]
        )
        start = end = 0
        for place in places:
            if place - reach > end:
                word_start = self.lower.rfind(" ", end, place - reach)
                if word_start >= 0:
                    yield from sought.finditer(text, start, end)
                    start = word_start
            if place + reach >= end:
                end = (self.lower.find(" ", place + reach) + 1) or len(text)
        if places:
            yield from sought.finditer(text, start, end)

    @cached_property
    def urls(self) -> list[re.Match[str]]:
        return list(self.matches_near("/", _URL, self.text))

    @cached_property
    def lines(self) -> list[str]:
        return self.value.split("\n")

    def words_near(self, start: int, end: int) -> list[str]:
        return WORD.findall(self.lower, max(0, start - 60), end + 30)

    def is_sql_literal(self, start: int) -> bool:
        before = self.lower[max(0, start - 80) : start]
        return self.is_sql and _BEFORE_A_LITERAL.search(before) is not None

    @cached_property
    def is_sql(self) -> bool:
        return _SQL.search(self.lower) is not None
