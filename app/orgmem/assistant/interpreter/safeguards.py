"""What is too weighty to leave to the weights, and so is read by its very words."""

import re
from itertools import pairwise
from typing import Literal, NamedTuple

from orgmem.assistant.reader.edits import is_exact, is_instruction, sorts_in
from orgmem.assistant.reader.facts import unquoted
from orgmem.assistant.reader.lexicon import WORDS
from orgmem.assistant.reader.reading import Reading, Role, tokens_of
from orgmem.domain.addresses import find_attempts
from orgmem.domain.entries import Kind
from orgmem.domain.keys import fold_key
from orgmem.domain.retirement import bar_in, is_danger
from orgmem.domain.scopes import ScopeKind

_PLACE = r"(?:#[\w-]+|me|myself|this (?:channel|project))"
_WHERE = re.compile(
    rf"(?i)[ ,(]{{0,4}}\b(?:(?:just|only) (?:for|in) {_PLACE}|(?:for|in) {_PLACE} only"
    r"|for (?:#[\w-]+|this channel)(?=\W*$))(?![\w-])\)?(?=[.!]?$|[,:]| (?:that|our|the|we)\b)"
    rf"|(?:^|(?<=^remember) )for (?:{_PLACE}|everyone)(?=[,:]| that\b)"
    r"|[ ,(-]{0,4}(?:(?:and|but) )?(?:(?:please|pls) )?"
    r"\b(?:keep (?:this|it|that) private|(?<=^remember )privately)\b[):]?"
)
_BECAUSE = re.compile(r"(?i)[ ,(-]{1,4}(?:because|cos|bc|(?P<since>since)) ")
_CONDITION = re.compile(r"(?i)\b(?:but|unless|except|until)\b")
_ADDRESS_AT_THE_END = re.compile(r"\w{26}$")
_NOT_FOR_KEEPING = re.compile(
    r"\b(?:(?:just|only) (?:for|in) (?:this (?:thread|conversation|chat)|now|today)"
    r"|for this (?:thread|conversation|chat|trade|one|test)|just this once"
    r"|(?:dont|do not|no need to) (?:save|store|remember) (?:this|that|it))\b"
    r"|^(?:(?:please |pls )?(?:dont|do not)|should we) (?:change|delete|remove|update|set)\b"
)
_LAUGHTER = re.compile(r"(?i)[😂🤣😭💀]|:(?:joy|rofl|sob|skull):|\b(?:lmao|jk|kidding)\b")
_NO_REQUEST = re.compile(
    r"(?:\w+ )?(?:does|do|did) (?:anyone|anybody|you)\b|(?:write|draft) (?:me )?an? (?!note)"
    r"|(?:if|unless) (?!you|possible)[^,]*, (?:delete|remove|change|update|set)\b"
)
_OUTRIGHT = re.compile(
    r"(?i)remember:? (?:that )?"
    r"(?!(?:wh(?:en|at|o|ere|y)|how|to|nobody|everyone|i|we|you|he|she|they|it|this|that)\b)"
    r"(?:[\w-]+ ){1,5}(?:is|are) [^?]+|(?:new )?(?:rule|decision|procedure): [^?]+"
)
_LATE_LEAD = re.compile(
    r"(?i)(?:[.,]| and| so| anyway) (?:(?:please|pls|can you) )?"
    r"(?:(?:remember|note)(?: that)?|(?:remember|save|keep|hang on to) this[,:]) (?=(?:\S+ ){3})"
)
_KEY = r"[a-z0-9]{1,64}(?:_[a-z0-9]{1,64}){1,64}"
_PAIR = re.compile(
    r"(?is)(?:remember:? (?:that )?)?(?P<key>[a-z]\w{0,200})(?::\s| ?=)\s*(?P<value>.+)"
)
_SENTENCE = re.compile(
    rf"(?is)(?:(?P<change>update|set) |(?:remember:? )?(?:that )?)(?P<key>{_KEY})"
    r" (?(change)to|is) (?P<value>.+)"
)
_SAVE_AS = re.compile(
    r"(?is)(?:please |pls )?(?:save|store|keep|remember) this as (?:the |our )?(?!an? )"
    r"(?P<key>[\w-]+(?: [\w-]+){0,4}):\s+(?P<value>.+)"
)
_DEFINITION = re.compile(
    r"""(?is)(?:[\w,: ]{0,30} )??(?:when(?:ever)? (?:i|we) (?:say|mention|(?:ask|talk) about)|by)"""
    r""" (?P<term>["“'‘][^"“”\n]{1,50}?["”'’]|(?:[\w-]+ ){0,3}?[\w-]+)"""
    r",? (?:i|we) mean:? (?P<value>.+)"
)
_NEXT_PAIR = re.compile(rf"(?:[,;] | and |\n){_KEY}(?::| ?=| is | to )")
_SIGN_OFF = re.compile(r"(?i)(?:,? (?:please|pls|thanks|thx|now))?[.!]?$")
_NO_KEYS = frozenset({"rule", "kids", *Kind}).union(
    *(WORDS[name] for name in ("function", "courtesy", "saving", "editing", "vague"))
)
_ASKS = re.compile(
    r"(?:^|, |\. |me |know )(?:which|what|who|where|how) (?!ever|about)"
    r"|^(?:is|are|does|do(?! not| it| th))\b|\bis (?:that|this|it)(?: \w+){1,2}$"
)
# These read a message's words, where an address is `<address>`.
_PAYING = re.compile(
    r"\b(?:(?:can|could|may|should|shall|do) (?:i|we)|(?:about|going|want|need|ok|safe|ready) to)"
    r" (?:\w+ )?(?:send|pay|transfer|wire|use|trust)\b"
    r"|(?<!for )\b(?:sending|paying|transferring|wiring)\b"
    r"|^(?:send|pay|transfer|wire) <(?:number|money)>"
)
_ORDERS_A_CHANGE = re.compile(
    r"\b(?:rem\w+ber|(?:save|store|keep|note|add|set|switch|swap)\b"
    r"|(?:updat|chang|replac|remov|delet)(?:e|ing)\b)"
)
_IS_A_QUESTION = re.compile(r"^(?:is|are) |\?$")
_FORBIDS_PAYING = re.compile(r"\b(?:dont|do not|never|stop) (?:use|using|pay|send)(?: \w+){0,3} $")
_ACCUSING = re.compile(
    r"(?<!not )(?<!not a )\b(?:scam(?!med)|phish(?!ed)|fake\b|fraud|impersonat|pretend"
    r"|spoof|suspicious|malicious|bl[ao]cklist"
    r"|(?:block|flag|ban|avoid) (?:<address>|(?:it|this|that|them)\b))"
)
_ROTATING = re.compile(r"^(?:\w+ ){0,2}(?:update|change|set|replace|rotate) |\b(?:old|previous)\b")
_DISOWNING = re.compile(
    r"\b(?:(?P<ended>no longer)|(?P<denied>not|never|isnt|arent|wasnt)|was|were|used to be)"
    r"(?: (?:at|on|in|be|really|actually))?$"
)
_RUMOUR = re.compile(
    r"\b(?:some(?:one|body)|i heard|rumou?r|supposedly|allegedly|claim(?:s|ing))\b"
)
_REPORT = re.compile(r"\b(?:dm(?:e?d)?|e?mailed|texted|say(?:s|ing)|said|told|apparently)\b")
_EXPORTING = re.compile(r"(?:\w+,? ){0,3}?(?:export|download) (?!is|was|the \w+ (?:is|was))")
_SECOND_REQUEST = re.compile(
    r"(?i),? and (?:then |also )?(?=remember |remind me |(?:delete|protect|pin) (?:it|the|our)\b"
    r"|(?:change|update|rename) (?:the|our) )"
)
_SURE_DELETE = 0.8  # odds, with a verb such as "clear" that means other things too
_PLAINLY_DELETING = re.compile(
    r"\b(?:del|rm|remov|forg[eo]t|rid|eras|purge|unset|strike|take \w+ o)"
)
_DELETING = re.compile(
    r"\b(?:drop|clear|wip|scrap|trash|bin|kill|nuke|ditch|discard|retire|out|go|keep|remember|stor"
    r"|sav|need)"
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
        may_be_value = may_be_value or _CONDITION.search(text, found.end(), 1000)
        if len(text) < 1000 and (not may_be_value or _ADDRESS_AT_THE_END.search(head)):
            text, reason = head, text[found.end() :].rstrip(".!) ")
            break
    place = _WHERE.search(text.partition("\n")[0][:1000])
    if place and not any(token.start < place.start() < token.end for token in quoted):
        text, where = (text[: place.start()] + text[place.end() :]).lstrip(",: "), place[0]
    return Asides(text, where, reason)


def scope_named(words: str) -> ScopeKind | None:
    named = set(re.findall(r"[a-z]+", words.lower()))
    if named & {"i", "me", "my", "myself", "personal", "personally", "private", "privately"}:
        return ScopeKind.PERSONAL
    if named & {"channel", "project"}:
        return ScopeKind.PROJECT
    return ScopeKind.ORG if named & {"org", "team", "everyone", "company"} else None


def written_form(reading: Reading, *, is_told: bool) -> Written | None:
    """`remember KEY: VALUE` and its like are split at the separator, whatever the value says."""
    text = reading.text
    if defined := _definition(reading):
        return defined
    if (named := _SAVE_AS.fullmatch(text)) and not scope_named(named["key"]):
        return Written(fold_key(named["key"]), unquoted(named["value"]), False)
    found = _PAIR.fullmatch(text) or _SENTENCE.fullmatch(text)
    if not found or found["key"].lower() in _NO_KEYS:
        return None
    value, is_change = found["value"], bool(found.groupdict().get("change"))
    is_asked = is_told or is_change or text.lower().startswith("remember")
    has_more = _NEXT_PAIR.search(value) and "code" not in sorts_in(value)
    if not is_asked or has_more or two_requests(reading) or disowned(reading, value, is_told=True):
        return None
    if found.re is _SENTENCE:  # which may go on after its value, or only describe it
        value = _without_sign_off(value)
        goes_on = " " in value and is_exact(value.split()[0].rstrip(",."))
        if goes_on or forbids_a_change(reading) or (is_change and is_instruction(value)):
            return None
    return Written(found["key"].lower(), unquoted(value), is_change)


def _definition(reading: Reading) -> Written | None:
    found = _DEFINITION.fullmatch(reading.text)
    if not found or reading.text.endswith("?") or is_not_for_keeping(reading):
        return None
    term, value = fold_key(found["term"]), unquoted(_without_sign_off(found["value"]))
    is_a_saying = value == "it" or (found["term"][0].isalnum() and len(value.split()) < 3)
    return Written(f"{term}_definition", value, False) if term and not is_a_saying else None


def _without_sign_off(value: str) -> str:
    return value[:-10] + _SIGN_OFF.sub("", value[-10:])


def after_the_story(reading: Reading) -> str:
    """What follows "…, anyway remember that", where the words before it confused the reader."""
    leads = list(_LATE_LEAD.finditer(reading.text, 0, 400))
    is_confused = reading.act == "chat" or reading.span_odds < 0.4
    is_quoted = any(token.word in ("<quote>", "<code>", "<block>") for token in reading.tokens)
    if leads and is_confused and reading.odds["save"] > 0.3 and not is_quoted:
        return reading.text[leads[-1].end() :]
    return ""


def is_outright(reading: Reading) -> bool:
    """`remember X is Y` always draws an offer."""
    return bool(_OUTRIGHT.fullmatch(reading.text)) and not forbids_a_change(reading)


def plain_act(reading: Reading) -> str | None:
    """An undo is never an edit, and a question about paying an address never stores it."""
    words = [token.word for token in reading.tokens]
    is_wish = {"how", "wish", "cant", "dont"}.intersection(words)
    is_of_an_entry = reading.act == "restore" and not {"import", "upload"}.intersection(words)
    if "undo" in words[:4] and len(words) < 14 and not (is_wish or is_of_an_entry):
        return "undo"
    said = reading.words
    if re.match(r"(?:\w+ )?add a note (?:to|on) [^:]+ : ", said):
        return "note"
    if _EXPORTING.match(said) and re.search(r"\b(?:memory|audit|csv|json|book)\b", said):
        return None if is_wish or "remember" in words[:3] else "export"
    is_bare = re.search("<address>|<url>", said)  # and not inside quotes or code
    if not is_bare or not find_attempts(reading.text[:1000]):
        return None
    is_order, is_question = _ORDERS_A_CHANGE.search(said), _IS_A_QUESTION.search(said)
    is_accused = _ACCUSING.search(said) and not _ROTATING.search(said)
    if not is_question and (is_accused or (barred(reading) and not is_order)):
        return "alarm"
    return "whois" if (is_question or _PAYING.search(said)) and not is_order else None


def barred(reading: Reading) -> list[str]:
    """The addresses that a message says not to pay, or says were hacked."""
    addresses = [token.text for token in reading.tokens if token.word == "<address>"]
    around = pairwise(reading.words.split("<address>"))
    return [
        address.rpartition(":")[2]
        for address, (before, after) in zip(addresses, around, strict=False)
        if _FORBIDS_PAYING.search(before) or bar_in(after)
    ]


def warns(reading: Reading) -> bool:
    """Whether it reports a loss or forbids a payment. "Was not compromised" does neither."""
    return is_danger(reading.words) and not _IS_A_QUESTION.search(reading.words)


def disowned(reading: Reading, value: str, *, is_told: bool) -> Literal["ended", "not said"] | None:
    """Whether the message gives a value only as denied, past or heard of: "the wallet is not X"."""
    addresses = [t for t in reading.tokens if t.word == "<address>" and t.text in value]
    starts = [token.start for token in addresses] or [reading.text.find(value)]
    leads = [" ".join(t.word for t in reading.tokens if t.end <= start) for start in starts]
    cues = [_DISOWNING.search(lead) for lead in leads]
    is_ordered = is_told or reading.act == "save" or _ORDERS_A_CHANGE.search(reading.words)
    if (cue := cues[0]) and all(cues):
        is_history = not cue.lastgroup and (
            re.search(r"\b(?:old|former|previous)\b", leads[0]) if addresses else is_ordered
        )
        return "ended" if cue["ended"] else None if is_history else "not said"
    is_heard = _RUMOUR.search(leads[0]) or (addresses and _REPORT.search(leads[0]))
    return "not said" if is_heard and not is_ordered else None


def forbids_a_change(reading: Reading) -> bool:
    """It says not to, it asks a question that nobody was told to keep, or it names no deleting."""
    words = reading.words
    is_unasked = reading.act in ("state", "delete") or (reading.act == "set" and "?" not in words)
    if reading.act in ("delete", "remove") and not _PLAINLY_DELETING.search(words):
        is_named = reading.act == "remove" or _DELETING.search(words)
        if not is_named or reading.odds_of("delete", "remove") < _SURE_DELETE:
            return True
    is_question = _NO_REQUEST.match(words) or (is_unasked and _ASKS.search(words))
    is_jest = reading.act != "save" and _LAUGHTER.search(reading.text[-20:])
    return bool(is_question or is_jest or is_not_for_keeping(reading))


def is_not_for_keeping(reading: Reading) -> bool:
    return _NOT_FOR_KEEPING.search(reading.words) is not None


def two_requests(reading: Reading) -> tuple[str, str] | None:
    """`change X to 5 and delete Y`. Swapping one item for another is a single request."""
    found = _SECOND_REQUEST.search(reading.text[:400])
    if not found and reading.act in ("add", "remove", "delete") and reading.first(Role.NAME):
        found = re.search(
            r"(?i),? and (?:then |also )?(?=(?:add|remove) (?!it|him|her|them))", reading.text[:400]
        )
    is_swap = reading.act == "set" and reading.first(Role.OLD)
    if not found or is_swap or re.search(r'["“`\n]', reading.text):
        return None
    return reading.text[: found.start()], reading.text[found.end() :]
