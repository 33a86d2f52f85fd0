"""Passwords have no format: what gives one away is its place after a word like "password"."""

import re
from collections.abc import Iterator
from itertools import islice

from orgmem.guard import kinds
from orgmem.guard.detectors.password_looks import Look, look_of
from orgmem.guard.detectors.password_words import (
    ABOUT,
    ENGLISH,
    FILLERS,
    LABELS,
    LINKS,
    OWNERS,
    PROSE,
    STORES,
    Says,
)
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import WORD, Passage, any_of

_Span = tuple[int, int]

_LABEL = any_of(LABELS)
_CJK = "\u2e80-\ud7ff"
_TOKEN = re.compile(
    rf"""(?P<link>[:=]>?|->|>|[→—–]|[-/|](?=\s)|[是为為は는은])
      | (?P<stop>[.;!?](?=\s|$)|\n|</)
      | (?P<quote>["'`])(?![\s:=,>])(?P<quoted>[^"'`\n]{{1,128}}+)(?P=quote)
      | (?P<word>(?:arn:|[a-z]{{2,12}}://)\S+ | [<\[{{]\S+
               | [^\s"'`,;:=<>()\[\]{{}}{_CJK}]++(?:[(\[]\S*)? )""",
    re.VERBOSE,
)
_CLOSING_QUOTE = re.compile(r"""["'`](?:\s{0,4}[:=,>]| value)""")
_REST_OF_VALUE = re.compile(rf"""[^\s"'`<;{_CJK}]*""")
_SAID_FIRST = re.compile(
    r"""(?<![^\s"'`])([^\s"'`]{6,}+)["'`]? +(?:is|as|was|es|est|ist) (?:[\w'-]+ ){0,4}\Z"""
)
_DESCRIPTIVE = re.compile(
    r"(?i)[a-z-]{2,}(?:ed|(?<!f)ly|[ai]ble|[a-z]{2}ing|ive|ous|eric)\b|correct$"
)
_POINTER = re.compile(r"(?i)(?:in|see|ask|from|kept|same as|enter|[a-z]{3,}ed) ")
_CLAUSE_END = re.compile(r"""[,;:=()<"'\n]|[.?]\s| {2}| (?:please|thanks|btw|now)\b""")
_SURE_LINKS = ("is", ":", "=", "=>", ">", "value", "to")
_PAIR = "user:password"
_MOST_TOKENS = 14


def find_labelled_passwords(passage: Passage) -> Iterator[Finding]:
    done = 0
    for label in _LABEL.finditer(passage.spaced):
        says = _says(passage.text, label) if label.start() >= done else None
        if says and (span := _after(passage, label, says) or _before(passage, label, says)):
            done = span[1]
            is_token = label[0].endswith(("key", "token", "bearer", "secret"))
            yield Finding(kinds.TOKEN if is_token else kinds.PASSWORD, *span)


def _says(text: str, label: re.Match[str]) -> Says | None:
    """Nothing for "bypass" and "1Password", though PGPASSWORD and dbPass count."""
    start, end = label.span()
    before, after = text[start - 1 : start], text[end : end + 1]
    if after == "@" or before + after in ("::", "[]", "{}") or text.endswith("://", 0, start):
        return None  # a slot in a URL, a template or an ARN
    if LABELS[label[0]] is Says.PASSWORD and " " not in label[0]:
        return None if before == "1" else Says.PASSWORD
    starts_a_word = not before.isalpha() or (before.islower() and text[start].isupper())
    if after.isalnum() or not starts_a_word:
        return None
    is_variable = label[0] in ("pass", "pw", "pwd") and (before == "_" or after == "=")
    return Says.PASSWORD if is_variable else LABELS[label[0]]


def _after(passage: Passage, label: re.Match[str], says: Says) -> _Span | None:
    """Walk the clause: the surer the place, the less its word must look like a password."""
    start = label.end() + bool(_CLOSING_QUOTE.match(passage.text, label.end()))
    between: list[str] = []
    link = ""
    for token in islice(_TOKEN.finditer(passage.text, start, start + 300), _MOST_TOKENS):
        word = token[0].lower()
        if token["stop"]:
            if word != "\n" or (between and not link):
                break
        elif token["link"] or word in LINKS:
            link = _PAIR if says is Says.LOGIN and _joins_a_pair(token) else word
        elif word not in FILLERS:
            needed = _look_needed(says, between, ":" if token["quoted"] and not link else link)
            # "Passwords: long" is a policy, and "wachtwoord is …" goes on in words unknown to us.
            if label[0] == "passwords" or (link.isalpha() and label[0] not in ENGLISH):
                needed = max(needed, Look.LIKELY)
            continues_the_name = token.start() == start and word[0] in "-_/."
            if not continues_the_name and (span := _as_password(passage, token, needed)):
                return span
            if word.endswith((".", "?")):
                break
            between += [link, word] if link else [word]
            link = ""
    return None


def _joins_a_pair(link: re.Match[str]) -> bool:
    return link[0] == ":" and link.string[link.end() : link.end() + 1].isalpha()


def _look_needed(says: Says, between: list[str], link: str) -> Look:
    if says is Says.LOGIN:
        is_pair = link in ("/", "|", _PAIR) and _ends_in_a_user(between)
        return Look.LIKELY if is_pair else Look.UNMISTAKABLE
    names_owner = bool(between) and between[0] in OWNERS and "is" not in between
    if says is Says.PERHAPS:
        return Look.LIKELY if not between or (names_owner and link) else Look.UNMISTAKABLE
    if not between or (names_owner and link in ("is", ":", "=")):
        return Look.WORD if link in _SURE_LINKS else Look.LIKELY
    is_about = any(word.lstrip("_-").startswith(ABOUT) for word in between)
    names_an_item = link in ("as", "with") and not names_owner  # "kept in Vault as prod2"
    return Look.LIKELY if link and not (is_about or names_an_item) else Look.UNMISTAKABLE


def _ends_in_a_user(between: list[str]) -> bool:
    """As in "login: admin / …", and not in "square root of the price | …"."""
    if len(between) < 2:
        return bool(between)
    return "@" in between[-1] or between[-2] in LINKS or not between[-2].isalpha()


def _as_password(passage: Passage, token: re.Match[str], needed: Look) -> _Span | None:
    if quoted := token["quoted"]:
        is_password = look_of(quoted) >= needed and quoted not in PROSE
        return token.span("quoted") if is_password and not _is_remark(quoted) else None
    word = token[0].rstrip(".?")
    if needed > Look.WORD and word.isalpha() and word.islower():
        return None  # most words, spared the closer look
    look = look_of(word)
    if look < needed:
        return None
    if look is Look.WORD:
        return _plain_words(passage, token.start())
    value = _REST_OF_VALUE.match(passage.text, token.start())
    return token.start(), token.start() + len((value or token)[0].rstrip(".,:)]}"))


def _is_remark(quoted: str) -> bool:
    words = WORD.findall(quoted.lower()) if " " in quoted else []
    is_prose = len(PROSE.intersection(words)) > 1 or not STORES.isdisjoint(words)
    return is_prose or _POINTER.match(quoted) is not None


def _plain_words(passage: Passage, start: int) -> _Span | None:
    """Words like "correct horse battery staple", which end their clause and describe nothing."""
    clause = _CLAUSE_END.split(passage.text[start : start + 200])[0]
    phrase = clause.rstrip(".? ")
    end = start + len(phrase)
    words = WORD.findall(phrase.lower())
    # A password is one word and a passphrase several: two are a remark, such as "front desk".
    if phrase.count(" ") == 1 or not PROSE.isdisjoint(words) or _DESCRIPTIVE.match(phrase):
        return None
    names_something_else = passage.text.startswith((":", "=", "'s "), end) and end != len(
        passage.key
    )
    if names_something_else or passage.is_sql or not phrase.isascii():
        return None
    return (start, end) if all(len(word) < 4 or look_of(word) for word in phrase.split()) else None


def _before(passage: Passage, label: re.Match[str], says: Says) -> _Span | None:
    if says is not Says.PASSWORD:
        return None
    said = _SAID_FIRST.search(passage.text, max(0, label.start() - 100), label.start())
    return said.span(1) if said and look_of(said[1]) >= Look.LIKELY else None
