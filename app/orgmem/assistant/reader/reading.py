"""What a message wants, and which of its words are the name and the value.

Both come from CRFsuite models. The first sees a message as one item, which makes it a logistic
regression over acts; the second gives each token a role, knowing the act.
"""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import pycrfsuite
from rapidfuzz import process
from rapidfuzz.distance import OSA

from orgmem.assistant.reader.lexicon import CLASS_OF, PART_OF

WEIGHTS = Path(__file__).with_name("weights")
MAX_TOKENS = 70  # whatever follows is one more token, so that a long message costs no more

_TOKEN = re.compile(
    r"""(?:(?![^\S\n])|(?<=:)|\A)(?:  # so that a run of spaces is passed over quickly
        (?P<code>```(?s:.+?)```)
      | (?P<block>(?:(?<=:)[ \t]*\n(?!\s*```)|(?:\n|\A)(?=[ \t]*(?:[-*•◦–|]|\d\d?[.)])[ ]))(?s:.+))
      | (?P<quote>`[^`\n]+`|"[^"]+"|“[^“”]+”|„[^„“]+“|«[^«»]+»|「[^「」]+」
          |(?<!\w)['‘][^'‘’\n]+['’](?!\w))
      | (?P<url>https?://(?:[^\s()]|\([^\s()]*\))*(?:[^\s().,;:!?*>]|\([^\s()]*\)))
      | (?P<email>[\w.+-]{1,64}@\w[\w-]*(?:\.[\w-]+)+)
      | (?P<address>(?:[a-z][a-z0-9-]{1,11}:)?0x\w+(?:(?:…|\.{2,})\w*)?
          |(?=[a-z]{0,40}\d)[a-z0-9]{24,}\b)
      | (?P<emoji>(?<!\w):[a-z+][\w+-]*:|(?<!\S):-?[()D](?!\S)|[\U0001f300-\U0001faff☀-➿]\ufe0f?)
      | (?P<person>@\w+(?:[.-]\w+)*) | (?P<channel>\#\w[\w-]*)
      | (?P<time>\d\d?(?:[:.]\d\d)?[ ]?[ap]m\b|\d\d?:\d\d\b)
      | (?P<money>[$€£]\d+(?:[.,]\d+)*\w*) | (?P<number>(?:(?<!\S)-)?\d+(?:[-.,/]\d+)*(?:%|\w*))
      | \w+(?:[-./'’&]\w+)*(?:\+\+?|\#)?(?!\w) | [-=]> | \.{2,} | \n | \S)""",
    re.VERBOSE | re.IGNORECASE,
)
_VERBS = ("remember", "update", "change", "delete", "remove", "forget", "replace", "everything")
_VERB_REACH = 6  # tokens
_WORD_CHARS = 64
_APOSTROPHE = re.compile(r"\b['’]\b")
_TAGGING = threading.Lock()  # a tagger holds the sequence that it is working on


class Role(StrEnum):
    """The letters are those of the training sentences."""

    NONE = "-"
    NAME = "N"
    TERM = "D"  # a name that is being defined
    OTHER = "M"  # a second name
    VALUE = "V"
    OLD = "O"  # what is replaced or removed
    FILLER = "F"  # the rest of a statement that must be kept whole
    REASON = "R"
    NOTE = "T"
    WHEN = "W"
    PERSON = "P"
    WHERE = "S"
    KIND = "K"


class Token(NamedTuple):
    word: str  # in lower case with no apostrophe, or its sort, such as `<url>`
    text: str
    start: int
    end: int


class Span(NamedTuple):
    role: Role
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    tokens: Sequence[Token]
    act: str  # the name of a file of training sentences
    odds: Mapping[str, float]  # of each act
    spans: Sequence[Span]
    span_odds: float

    @property
    def words(self) -> str:
        """As in "pay <address>, please", for patterns to read."""
        return " ".join(token.word for token in self.tokens).replace(" ,", ",").replace(" .", ".")

    def all(self, role: Role) -> list[str]:
        return [span.text for span in self.spans if span.role is role]

    def first(self, role: Role) -> str:
        return next(iter(self.all(role)), "")

    def odds_of(self, *acts: str) -> float:
        return sum(self.odds[act] for act in acts)


def read(text: str, act: str | None = None, *, talk: float = 1) -> Reading:
    """With `act`, only the roles are read. `talk` scales the odds that it is idle talk."""
    tokens = tokens_of(text)
    with _TAGGING:
        acts, roles = _tagger("acts"), _tagger("roles")
        acts.set([message_features(tokens)])
        odds = {each: acts.marginal(each, 0) for each in acts.labels()}
        odds["chat"] *= talk
        total = sum(odds.values())
        odds = {each: share / total for each, share in odds.items()}
        act = act or max(odds, key=odds.__getitem__)
        tags = roles.tag(token_features(tokens, act)) if tokens else []
        span_odds = roles.probability(tags) if tokens else 1.0
    return Reading(text, tokens, act, odds, list(_spans(text, tokens, tags)), span_odds)


def tokens_of(text: str) -> list[Token]:
    tokens: list[Token] = []
    for found in islice(_TOKEN.finditer(text), MAX_TOKENS + 1):
        start, end = found.span()
        typed = found[0][:_WORD_CHARS].lower()
        word = f"<{found.lastgroup}>" if found.lastgroup else _APOSTROPHE.sub("", typed)
        word = _respelled(word) if len(tokens) < _VERB_REACH else word
        if len(tokens) == MAX_TOKENS:
            word, end = "<block>", len(text)
        tokens.append(Token("<line>" if word == "\n" else word, text[start:end], start, end))
    return tokens


def message_features(tokens: Sequence[Token]) -> list[str]:
    words = ["^", *(token.word for token in tokens), "$"]
    classes = ["^", *map(_class_of, tokens), "$"]
    # The message with all but its small words blurred, which is what carries over to new subjects.
    blurred = (w if c in ("function", "other") else c for w, c in zip(words, classes, strict=True))
    frame = [word for word, _ in groupby(blurred)]
    openers = [w for w, c in zip(words, classes, strict=True) if c not in ("courtesy", "other")]
    features = [f"length={min(len(tokens), 8)}", f"opener={openers[1]}", f"all={frame[:9]}"]
    features += (f"w={word}" for word in words)
    features += (f"c={name}" for name in classes)
    features += (f"s={frame[1:size]}" for size in (3, 4))
    features += (f"e={words[-2]}", f"oe={openers[1]} {classes[-2]}")
    features += (f"b={one} {two}" for one, two in pairwise(words))
    features += (f"f={one} {two}" for one, two in pairwise(frame))
    features += (f"t={' '.join(frame[at : at + 3])}" for at in range(len(frame) - 2))
    features += (f"p={part}" for w in words if w[4:] and w.isalpha() for part in (w[:4], w[-4:]))
    return list(dict.fromkeys(features))


def token_features(tokens: Sequence[Token], act: str) -> list[list[str]]:
    words = ["^", "^", *(token.word for token in tokens), "$", "$"]
    classes = ["^", "^", *map(_class_of, tokens), "$", "$"]
    small = [w if c in ("function", "other") else "" for w, c in zip(words, classes, strict=True)]
    following, ahead = [], "$"
    for word in reversed(small):
        following.append(ahead)
        ahead = word or ahead
    features, behind, joint = [], "^", "^"
    for at in range(2, len(words) - 2):
        word, sort, before, after = words[at], classes[at], words[at - 1], words[at + 1]
        features.append(
            [
                *(f"a={act}", f"w={word}", f"aw={act} {word}", f"ac={act} {sort}"),
                *(f"p={word[:4]}", f"s={word[-2:]}", f"c={sort}", f"ws={word} {classes[at + 1]}"),
                *(f"-w={before}", f"+w={after}", f"--w={words[at - 2]}", f"++w={words[at + 2]}"),
                *(f"-b={before} {word}", f"+b={word} {after}", f"a-w={act} {before}"),
                *(f"-c={classes[at - 1]} {sort}", f"+c={sort} {classes[at + 1]}"),
                *(f"behind={act} {behind}", f"ahead={act} {following[-1 - at]}"),
                *(f"joint={act} {joint}", f"jw={joint} {word}"),
                *(f"c3={classes[at - 1]} {sort} {classes[at + 1]}", f"-wc={before} {sort}"),
                f"c+w={sort} {after}",
            ]
        )
        behind = small[at] or behind
        joint = word if word in ("is", "are", "to", "as", "=", "because", "from") else joint
    return features


def _respelled(word: str) -> str:
    """`remeber` and `upadte` are the verbs that they nearly are."""
    if word in ("rmbr", "rmb", "rember", "rmember"):
        return "remember"
    if len(word) < 5 or word in PART_OF or word in CLASS_OF or not word.isalpha():
        return word
    close = process.extractOne(word, _VERBS, scorer=OSA.distance, score_cutoff=1)
    return close[0] if close and close[0][0] == word[0] else word


def _class_of(token: Token) -> str:
    word, text = token.word, token.text
    if word in CLASS_OF:
        return CLASS_OF[word]
    if word[0] == "<" and word[1:]:
        return word
    if not word[0].isalnum():
        return "other"
    if not word.replace("-", "").isalpha():
        return "<name>"
    return "<capital>" if text[0].isupper() and token.start else PART_OF.get(word, "<word>")


def _spans(text: str, tokens: Sequence[Token], tags: Sequence[str]) -> Iterator[Span]:
    for tag, run in groupby(zip(tags, tokens, strict=True), key=lambda pair: pair[0]):
        members = [token for _, token in run]
        start, end = members[0].start, members[-1].end
        yield Span(Role(tag), text[start:end], start, end)


@cache
def _tagger(name: str) -> pycrfsuite.Tagger:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(WEIGHTS / f"{name}.crfsuite"))
    return tagger
