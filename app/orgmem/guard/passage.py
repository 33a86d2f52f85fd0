"""What a detector is given: a text as a reader sees it, with the shared work done once."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from orgmem.domain.patterns import pattern
from orgmem.guard.clues import clues, find_clues, letters_of

_INVISIBLE = pattern(
    "[\x00-\x08\x0e-\x1f\x7f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]+"
)
_STAND_INS = {
    **dict.fromkeys("“”„‟«»「」『』", '"'),
    **dict.fromkeys("‘’‚‛‹›", "'"),
    **dict.fromkeys("‐‑‒−", "-"),
    "。": ".",
    "\u1680": " ",
    **dict.fromkeys("\v\x85\u2028\u2029", "\n"),
}
_ODD_FORM = pattern(
    f"[\\d\u00a0\u2000-\u200a\u202f\u205f\u3000\uff01-\uff5e\U0001d400-\U0001d7ff{''.join(_STAND_INS)}]"
)
_ORDINARY = bytes(range(ord(" "), 127)) + b"\t\n\r"
# A letter and its accents apart, or Hangul in pieces, as seed phrases are written.
_DECOMPOSED = pattern(".[\u0300-\u036f\u1161-\u11ff\u3099\u309a]{1,8}")
_CARRIAGE_RETURN = pattern(r"\r\n?")
_ESCAPE = pattern(r"&(?:amp;){0,3}(?:amp|lt|gt|quot|apos|#39|#x27);")
# Slack's link to what was typed as a bare address or domain repeats that text as its label.
_AUTOLINK = pattern(r"<(?:mailto:|tel:|https?://)?([^\s<>|]+)\|\1>|<tel:[^<>|]*\|([^<>]+)>")
_LINK = pattern(r"<((?:[a-z][a-z0-9+.-]{1,30}://|mailto:)[^\s<>|]+)(?:\|([^<>]*))?>")
_OPENINGS = {mark: pattern(rf"\{mark}(?<![\w*~].)\S") for mark in "*_~"}
_EMPHASIS = pattern(
    r"""([*_~])(?<![\w*~].)\1?
        (?P<inner>[^\s*_~](?:[^\n*_~]*+|(?<![.-]_.)(?<![.-]__.)[\w.-]{0,200}[^\W_]))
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
        if unusual := typed.encode(errors="surrogatepass").translate(None, _ORDINARY):
            characters = unusual.decode(errors="surrogatepass")
            for odd in set(_ODD_FORM.findall(characters)):
                self.text = self.text.replace(odd, _plain_form(odd))
            if _INVISIBLE.search(characters):
                self._rewrite(_INVISIBLE, lambda _: "")
            if not unicodedata.is_normalized("NFC", self.text):
                self._rewrite(_DECOMPOSED, lambda letter: unicodedata.normalize("NFC", letter[0]))
        if "\r" in self.text:
            self._rewrite(_CARRIAGE_RETURN, lambda _: "\n")
        if "&" in self.text:
            self._rewrite(_ESCAPE, _unescaped)
        if "<" in self.text:
            self._rewrite(_AUTOLINK, lambda link: link[1] or link[2])
            self.text = _LINK.sub(_unwrapped, self.text)
        for mark, opening in _OPENINGS.items():
            if mark in self.text and opening.search(self.text):
                self.text = _EMPHASIS.sub(_unemphasised, self.text)
                break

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


def _plain_form(character: str) -> str:
    """Always one character, so nothing moves."""
    if character.isdecimal():
        return str(int(character))
    return _STAND_INS.get(character) or unicodedata.normalize("NFKC", character)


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
_ASCII = "".join(map(chr, range(128))).ljust(256)
_IN_A_STRING = bytes(ord("a" if c.isalnum() or c in "_+/-" else " ") for c in _ASCII)
_LONE_ADDRESS = pattern(r"0x(?<![\w+/-]0x)[0-9a-fA-F]{40}(?![\w+/=-])", re.ASCII)
_SHAPES = bytes(ord("0" if c.isdigit() else "a" if c.isalpha() else " ") for c in _ASCII)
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
      | create\ (?:or\ replace\ )?(?:table|view|materialized)\s""",
    re.VERBOSE,
)
_SQL_CLUES = clues(("select", "where", "when", "values", "update", "insert into", "create"))
_JINJA = pattern(r"\{(?:\{\s*+(?:config|ref|source)\s*\(|%-?\s*+(?:set|macro)\s)")
_BEFORE_A_LITERAL = pattern(r"""(?:[=(\[,\n>]|\b(?:select|when|then|else|and))[\s'"]*\Z""")


def starts(sought: re.Pattern[str], text: str) -> list[int]:
    """Quick where the pattern opens with fixed text."""
    return [found.start() for found in sought.finditer(text)]


def matches_at(
    places: Iterable[int], sought: re.Pattern[str], text: str
) -> Iterator[re.Match[str]]:
    """For a pattern that is slow to fail: one long search would hold up every other thread."""
    done = 0
    for place in places:
        if place >= done and (found := sought.match(text, place)):
            yield found
            done = found.end()


def _long_strings(text: str, narrow: bytes) -> Iterator[re.Match[str]]:
    """Apart from plain names. `find` passes over words ten times as quickly as the pattern."""
    shapes = narrow.translate(_IN_A_STRING)
    end = 0
    while (start := shapes.find(b"a" * 16, end)) >= 0 and (
        found := _LONG_STRING.match(text, start)
    ):
        if not _PLAIN_NAME.fullmatch(found[0]):
            yield found
        end = found.end()


def _urls(text: str) -> Iterator[re.Match[str]]:
    end = 0
    while (slash := text.find("/", end)) >= 0:
        start, end = max(end, text.rfind(" ", end, slash)), text.find(" ", slash) + 1 or len(text)
        yield from _URL.finditer(text, start, end)


class Passage:
    """A message, or an entry written as `key: value`, so that a key labels its value."""

    def __init__(self, text: str, key: str = "") -> None:
        self.key = key
        self.value = text
        self.text = f"{key}: {text}" if key else text
        # Offsets must agree with `text`, and this is the one letter that grows in lower case.
        self.lower = self.text.replace("İ", "I").lower()
        self.spaced = self.lower.replace("_", " ").replace("-", " ")
        letters = letters_of(self.lower)
        self.words = letters.split()
        self.clues = find_clues(letters)
        self._found = frozenset(self.clues)
        narrow = _LONE_ADDRESS.sub(" " * 42, self.text).encode("ascii", "replace")
        self.shapes = b" " + narrow.translate(_SHAPES)  # `0` for a digit and `a` for a letter
        self.long_strings = list(_long_strings(self.text, narrow))
        self.urls = list(_urls(self.text)) if self.long_strings else []  # no other hides a secret
        queries = matches_at(self.places(_SQL_CLUES), _SQL, self.lower)
        self.is_sql = any(queries) or _JINJA.search(self.lower) is not None

    def mentions(self, clues: frozenset[str]) -> bool:
        return not self._found.isdisjoint(clues)

    def places(self, clues: frozenset[str]) -> list[int]:
        found = self._found & clues
        return sorted(chain.from_iterable(map(self.clues.__getitem__, found))) if found else []

    def matches_near(
        self, places: list[int], sought: re.Pattern[str], text: str, reach: int = 0
    ) -> Iterable[re.Match[str]]:
        """Matches in `text`, a form of this passage, in the words within reach of any place."""
        if not places:
            return ()
        return (it for span in self._near(places, reach) for it in sought.finditer(text, *span))

    def _near(self, places: list[int], reach: int) -> Iterator[tuple[int, int]]:
        start = end = 0
        for place in places:
            if place - reach > end and (gap := self.lower.rfind(" ", end, place - reach)) >= 0:
                yield start, end
                start = gap
            if place + reach >= end and end < len(self.lower):
                end = self.lower.find(" ", place + reach) + 1 or len(self.lower)
        yield start, end

    def words_near(self, start: int, end: int) -> list[str]:
        return WORD.findall(self.lower, max(0, start - 60), end + 30)

    def is_sql_literal(self, start: int) -> bool:
        before = self.lower[max(0, start - 80) : start]
        return self.is_sql and _BEFORE_A_LITERAL.search(before) is not None
