"""What is too weighty to leave to the weights, and so is read by its very words."""

import re
from typing import NamedTuple

from orgmem.assistant.reader.edits import is_exact, is_instruction, sorts_in
from orgmem.assistant.reader.facts import unquoted
from orgmem.assistant.reader.lexicon import WORDS
from orgmem.assistant.reader.reading import Reading, Role, tokens_of
from orgmem.domain.entries import Kind
from orgmem.domain.scopes import ScopeKind

_PLACE = r"(?:#[\w-]+|me|myself|this (?:channel|project))"
_WHERE = re.compile(
    rf"(?i)[ ,(]*\b(?:(?:just|only) (?:for|in) {_PLACE}|(?:for|in) {_PLACE} only"
    r"|for (?:#[\w-]+|this channel)(?=\W*$))(?![\w-])\)?(?=[.!]?$|[,:]| (?:that|our|the|we)\b)"
    rf"|(?:^|(?<=^remember) )for (?:{_PLACE}|everyone)(?=[,:]| that\b)"
)
_BECAUSE = re.compile(r"(?i)[ ,(-]+(?:because|cos|bc|(?P<since>since)) ")
_ADDRESS_AT_THE_END = re.compile(r"\w{26}$")
_NOT_FOR_KEEPING = re.compile(
    r"\b(?:(?:just|only) (?:for|in) (?:this (?:thread|conversation|chat)|now|today)"
    r"|for this (?:thread|conversation|chat|trade|one|test)|just this once"
    r"|(?:dont|do not|no need to) (?:save|store|remember) (?:this|that|it))\b"
    r"|^(?:(?:please |pls )?(?:dont|do not)|should we) (?:change|delete|remove|update|set)\b"
)
_REMINISCING = re.compile(r"^(?:\w+ )?(?:does|do|did) (?:anyone|anybody|you)\b")
_CORRECTION = re.compile(r"(?i)(?:sorry|oops|no|actually)[, ]+(?:it is|it['’]?s|i meant) ([^?]+)")
_OUTRIGHT = re.compile(
    r"(?i)remember:? (?:that )?"
    r"(?!(?:wh(?:en|at|o|ere|y)|how|to|nobody|everyone|i|we|you|he|she|they|it|this|that)\b)"
    r"(?:[\w-]+ ){1,5}(?:is|are) [^?]+"
)
_KEY = r"[a-z0-9]+(?:_[a-z0-9]+)+"
_PAIR = re.compile(r"(?is)(?:remember:? (?:that )?)?(?P<key>[a-z]\w*)(?::\s| ?=)\s*(?P<value>.+)")
_SENTENCE = re.compile(
    rf"(?is)(?:(?P<change>update|set) |(?:remember:? )?(?:that )?)(?P<key>{_KEY})"
    r" (?(change)to|is) (?P<value>.+)"
)
_NEXT_PAIR = re.compile(rf"(?:[,;] | and |\n){_KEY}(?::| ?=| is | to )")
_SIGN_OFF = re.compile(r"(?i)(?:,? (?:please|pls|thanks|thx|now))?[.!]?$")
_NO_KEYS = frozenset({"rule", "kids", *Kind}).union(
    *(WORDS[name] for name in ("function", "courtesy", "saving", "editing", "vague"))
)
_ASKS = re.compile(r"(?:^|, |\. |me )(?:which|what|who|where|how) (?!ever|about)|^(?:is|are|does) ")
_SECOND_REQUEST = re.compile(
    r"(?i),? and (?:then |also )?(?=remember |remind me |(?:delete|protect|pin) (?:it|the|our)\b"
    r"|(?:change|update|rename) (?:the|our) )"
)
_DELETING = re.compile(
    r"\b(?:del|rm|remov|forg[eo]t|drop|rid|eras|clear|wip|scrap|trash|bin|kill|nuke|ditch|discard"
    r"|retire|purge|unset|(?:out|go|keep|remember|stor|sav|need)\w*)"
)


class Asides(NamedTuple):
    text: str  # the message without them
    where: str  # who may read the fact
    reason: str


class Written(NamedTuple):
    key: str
    value: str
    is_change: bool


def asides_of(text: str) -> Asides:
    """Nothing is cut from quotes, code or a pasted block."""
    where = reason = ""
    quoted = [t for t in tokens_of(text) if t.word in ("<quote>", "<code>", "<block>", "<line>")]
    for found in _BECAUSE.finditer(text, quoted[-1].end if quoted else 0, 1000):
        head = text[: found.start()]
        may_be_value = found["since"] or (_PAIR.match(head) and re.search(rf"{_KEY} ?[:=]", head))
        if len(text) < 1000 and (not may_be_value or _ADDRESS_AT_THE_END.search(head)):
            text, reason = head, text[found.end() :].rstrip(".!) ")
            break
    place = _WHERE.search(text.partition("\n")[0][:1000])
    if place and not any(token.start < place.start() < token.end for token in quoted):
        text, where = (text[: place.start()] + text[place.end() :]).lstrip(",: "), place[0]
    return Asides(text, where, reason)


def scope_named(words: str) -> ScopeKind | None:
    named = set(re.findall(r"[a-z]+", words.lower()))
    if named & {"i", "me", "my", "myself", "personal", "personally", "privately"}:
        return ScopeKind.PERSONAL
    if named & {"channel", "project"}:
        return ScopeKind.PROJECT
    return ScopeKind.ORG if named & {"org", "team", "everyone", "company"} else None


def written_form(reading: Reading, *, is_told: bool) -> Written | None:
    """`remember KEY: VALUE` and its like are split at the separator, whatever the value says."""
    text = reading.text
    found = _PAIR.fullmatch(text) or _SENTENCE.fullmatch(text)
    if not found or found["key"].lower() in _NO_KEYS:
        return None
    value, is_change = found["value"], bool(found.groupdict().get("change"))
    is_asked = is_told or is_change or text.lower().startswith("remember")
    has_more = _NEXT_PAIR.search(value) and "code" not in sorts_in(value)
    if not is_asked or has_more or two_requests(reading):
        return None
    if found.re is _SENTENCE:  # which may go on after its value, or only describe it
        value = _SIGN_OFF.sub("", value)
        goes_on = " " in value and is_exact(value.split()[0].rstrip(",."))
        if goes_on or forbids_a_change(reading) or (is_change and is_instruction(value)):
            return None
    return Written(found["key"].lower(), unquoted(value), is_change)


def is_outright(text: str) -> bool:
    """`remember X is Y` always draws an offer."""
    return _OUTRIGHT.fullmatch(text) is not None


def plain_act(reading: Reading) -> str | None:
    """A short "undo" is never an edit, and `sorry, it is 0x…` does not ask about that address."""
    words = [token.word for token in reading.tokens]
    is_wish = {"how", "wish", "cant", "dont"}.intersection(words) or reading.act == "restore"
    if "undo" in words[:4] and len(words) < 14 and not is_wish:
        return "undo"
    found = _CORRECTION.fullmatch(reading.text[:200])
    return "set" if found and reading.act != "set" and sorts_in(found[1]) else None


def forbids_a_change(reading: Reading) -> bool:
    """It says not to, it asks a question that nobody was told to keep, or it names no deleting."""
    words = " ".join(token.word for token in reading.tokens).replace(" ,", ",").replace(" .", ".")
    is_unasked = reading.act in ("state", "delete") or (reading.act == "set" and "?" not in words)
    if reading.act == "delete" and not _DELETING.search(words):
        return True
    is_question = _REMINISCING.match(words) or (is_unasked and _ASKS.search(words))
    return bool(is_question or _NOT_FOR_KEEPING.search(words))


def two_requests(reading: Reading) -> tuple[str, str] | None:
    """`change X to 5 and delete Y`. Swapping one item for another is a single request."""
    found = _SECOND_REQUEST.search(reading.text[:400])
    if not found or reading.first(Role.OLD) or re.search(r'["“`\n]', reading.text):
        return None
    return reading.text[: found.start()], reading.text[found.end() :]
