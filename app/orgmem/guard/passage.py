"""What a detector is given: one text, with the work that they all need done once."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from orgmem.guard.shapes import is_evm_address

WORD = re.compile(r"[^\W\d_]+")
_LONG_STRING = re.compile(r"[A-Za-z0-9_+/-]{16,}+={0,2}")
_PLAIN_NAME = re.compile(r"(?:[a-z]{1,14}+\d{0,4}+(?:[_/-]++|$))++")
_URL = re.compile(
    r"""(?: (?<![\w.@-])[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}+(?::\d+)?(?=/) | ://[^\s"'`<>|/]*+ )
        (?P<path>[^\s"'`<>|?#]*+) [^\s"'`<>|]*+""",
    re.VERBOSE,
)
_SQL = re.compile(
    r"""select\s(?<![a-z].{7})\s*+(?!(?:the|an?|your|one|all)\ )
        (?:[^\n]{0,300}?\s(?:from|as)\s|.{0,80}\n)
      | whe(?:re|n)\s++[\w."]{1,80}+\s*+(?:=|in\s*\()
      | values\s*+(?:--.{0,200}+\s*+)?\( | update\ [\w."]{1,80}\s+set\s | insert\ into\s
      | create\ (?:or\ replace\ )?(?:table|view|materialized)\s
      | \{\{\s*+(?:config|ref|source)\s*\( | \{%-?\s*+(?:set|macro)\s""",
    re.VERBOSE,
)
_BEFORE_A_LITERAL = re.compile(r"""(?:[=(\[,\n>]|\b(?:select|when|then|else|and))[\s'"]*\Z""")


def vocabulary(words: str) -> frozenset[str]:
    """A set of words, written with spaces between them and `+` for a space inside one."""
    return frozenset(word.replace("+", " ") for word in words.split())


def any_of(words: Iterable[str]) -> re.Pattern[str]:
    """Finds the longest of these words. Branching on the first letter makes it thrice as quick."""
    by_initial = groupby(sorted(words, reverse=True), key=lambda word: word[0])
    return re.compile(
        "|".join(f"{first}(?:{'|'.join(word[1:] for word in rest)})" for first, rest in by_initial)
    )


def _places(fragment: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(fragment, place + 1)) >= 0:
        yield place


class Passage:
    """A message, or an entry written as `key: value`, so that a key labels its value."""

    def __init__(self, text: str, key: str = "") -> None:
        self.key = key
        self.value = text
        self.text = f"{key}: {text}" if key else text
        # Offsets must agree with `text`, and this is the one letter that grows in lower case.
        self.lower = self.text.replace("İ", "I").lower()
        self.spaced = self.lower.replace("_", " ").replace("-", " ")
        self.words: list[str] = WORD.findall(self.lower)
        self.distinct_words = frozenset(self.words)
        self.long_strings = [
            found
            for found in _LONG_STRING.finditer(self.text)
            if not (is_evm_address(found[0]) or _PLAIN_NAME.fullmatch(found[0]))
        ]

    def mentions(self, words: frozenset[str]) -> bool:
        return not self.distinct_words.isdisjoint(words)

    def matches_near(
        self, cues: Iterable[str], pattern: re.Pattern[str], text: str, reach: int = 0
    ) -> Iterator[re.Match[str]]:
        """Matches in `text`, a form of this passage, in the words within reach of any cue.

        Looking for a fixed string is some fifty times quicker than trying a pattern everywhere.
        """
        places = sorted(place for cue in cues for place in _places(cue, self.lower))
        start = end = 0
        for place in places:
            if place - reach > end:
                word_start = self.lower.rfind(" ", end, place - reach)
                if word_start >= 0:
                    yield from pattern.finditer(text, start, end)
                    start = word_start
            if place + reach >= end:
                end = (self.lower.find(" ", place + reach) + 1) or len(text)
        yield from pattern.finditer(text, start, end)

    @cached_property
    def urls(self) -> list[re.Match[str]]:
        return list(self.matches_near("/", _URL, self.text))

    def words_near(self, start: int, end: int) -> list[str]:
        return WORD.findall(self.lower, max(0, start - 60), end + 30)

    def is_sql_literal(self, start: int) -> bool:
        before = self.lower[max(0, start - 80) : start]
        return self.is_sql and _BEFORE_A_LITERAL.search(before) is not None

    @cached_property
    def is_sql(self) -> bool:
        return _SQL.search(self.lower) is not None
