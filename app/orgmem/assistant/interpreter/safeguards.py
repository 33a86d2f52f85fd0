"""What is too weighty to leave to the weights, and so is read by its very words."""

import re
from typing import NamedTuple

from orgmem.assistant.reader.edits import sorts_in
from orgmem.assistant.reader.reading import Reading, Role, tokens_of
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


def asides_of(text: str) -> Asides:
    """Nothing is cut from quotes, code or a pasted block."""
    where = reason = ""
    quoted = [t for t in tokens_of(text) if t.word in ("<quote>", "<code>", "<block>", "<line>")]
    for found in _BECAUSE.finditer(text, quoted[-1].end if quoted else 0, 1000):
        head = text[: found.start()]
        if len(text) < 1000 and (not found["since"] or _ADDRESS_AT_THE_END.search(head)):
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
