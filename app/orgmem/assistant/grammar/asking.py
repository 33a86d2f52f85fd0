"""Questions that memory answers by itself."""

import re

from orgmem.assistant.grammar.names import is_marked, key_meant
from orgmem.assistant.grammar.rules import NAME, Known, rule
from orgmem.assistant.grammar.wording import MEMORY, is_slip, scope_named, vocabulary
from orgmem.assistant.intents import (
    FORMATS,
    Get,
    GetAt,
    Help,
    Intent,
    Search,
    SendFile,
    ShowAll,
    ShowAudit,
    ShowHistory,
    ShowReview,
)
from orgmem.domain.dates import find_span
from orgmem.domain.entries import Entry

_END = r"\s*[.!?]*"
_SHOW = r"(?:show|give|tell|get|send|fetch|display|print|paste|pull up|look up|see|view|open|share)"
_SHOW_ME = (
    rf"(?:(?:(?:can|could|may) i )?{_SHOW}(?: me| us)?"
    r"|(?:wh?at|who|where|when|which)(?:'s| is| are))"
)
_CHANGED = r"(?:changed|updated|edited|modified|saved|added|set|deleted|removed|created|touched)"
_WHEN = r"(?P<when>[^\n]{1,40}?)"

# A request for everything is made of these words alone, with one that stands for memory.
_STORED = vocabulary(
    "memory memories entries facts keys stored saved remember remembered know everything "
    "memorized memorised"
)
_AROUND = vocabulary(
    "show list display dump give tell print view see what whats which s is are do does can i me "
    "us u you your youve ve have has we got that the all of in about our my this so far "
    "for right now there full whole entire on a contents things org organization organisation team "
    "currently company shared personal channel project how many"
)
_ASKING = vocabulary(
    "what whats wat which who where when is are do does did can could we you i me us anyone "
    "anybody know have has got use using tell show give get send paste share list find check fetch "
    "need remind remember recall save saved stored set as for on a an again here exactly currently "
    "file record in from memory"
)


@rule(rf"(?:help|what can you do|how do (?:you work|i use (?:you|this)))?{_END}")
def help_wanted(found: re.Match[str], known: Known) -> Intent | None:
    return Help()


@rule(
    r"(?:show|list|display|dump|give|tell|print|view|see|what|which|can i|memory list"
    r"|everything|how many)[^\n]{0,100}"
)
def everything(found: re.Match[str], known: Known) -> Intent | None:
    words = {
        next((meant for meant in _STORED if is_slip(word, meant)), word)
        for word in re.findall(r"\w+", found[0].lower())
    }
    if not words <= _STORED | _AROUND or not (words & _STORED or "list" in words):
        return None
    if _names_an_entry(found[0], known):
        return None
    # "Show me" says nothing about whose memory, and "about our org" wants all that is known here.
    named = re.search(r"(?i)\b(?:\w+\s+(?:memory|entries)|about\s+me)\b", found[0])
    return ShowAll(scope=scope_named(named[0]) if named and named[0][:3] != "me " else None)


def _names_an_entry(text: str, known: Known) -> bool:
    """`Show our changelog` asks for the entry of that name, if there is one."""
    ours = re.search(r"(?i)\bour\s.*", text)
    return bool(ours and known.names.find(ours[0]))


@rule(
    rf"(?:{_SHOW_ME} |list |any )?(?:the |our )?(?:memory )?"
    rf"(?:audit(?: logs?| trail| list| history)?"
    rf"|change\s*log|(?:recent|latest) changes|memory (?:history|changes))"
    rf"(?: (?:for|of|from|in|to) {MEMORY})?(?: (?:for |from )?{_WHEN})?{_END}",
    rf"(?:{_SHOW}(?: me)? )?(?:what(?:'s| has| was)?(?: been)? {_CHANGED}|who changed what)"
    rf"(?: (?:in|to) {MEMORY})?(?: recently| lately| {_WHEN})?{_END}",
)
def audit(found: re.Match[str], known: Known) -> Intent | None:
    if _names_an_entry(found[0], known):
        return None
    if not found["when"]:
        return ShowAudit()
    if entry := known.names.find(found["when"]):
        return ShowHistory(entry.key)
    span = find_span(found["when"], known.today)
    return ShowAudit(span) if span else None


@rule(
    rf"who (?:last )?{_CHANGED} {NAME}(?: last|,? and when| (?:in|from|to) {MEMORY})?{_END}",
    rf"when (?:was|were|did(?: we)?|has) {NAME} (?:last )?(?:{_CHANGED}|change)(?: last)?{_END}",
    rf"when did (?:we|someone|i) (?:last )?(?:change|update|save|set|add) {NAME}{_END}",
    rf"(?:has|did) {NAME} (?:ever )?(?:been )?changed?(?: recently)?{_END}",
    rf"(?:{_SHOW_ME} )?{NAME}(?:'s)? history{_END}",
    rf"(?:{_SHOW_ME} |what (?:was|were) )?(?:the )?(?:change |revision )?"
    r"(?:history|revisions|changes(?= (?:of|for|to))|(?:previous|old|earlier) (?:value|version)s?)"
    rf" (?:(?:of|for|to|on) )?{NAME}{_END}",
    rf"what (?:was|were|did) {NAME} (?:before[^\n]{{0,40}}|previously|used? to be){_END}",
    rf"what (?:was|were) (?:the|our) previous {NAME}{_END}",
)
def history(found: re.Match[str], known: Known) -> Intent | None:
    # A deleted entry is not among the known names, so the store is asked in any case.
    key = known.names.key(found["name"])
    return ShowHistory(key) if key else None


@rule(r"what (?:was|were) (?P<rest>[^\n]{1,140}?)" + _END)
def time_travel(found: re.Match[str], known: Known) -> Intent | None:
    rest = found["rest"]
    for gap in re.finditer(r"\s+", rest):
        name, when = rest[: gap.start()], rest[gap.end() :].removeprefix("back ")
        if (span := find_span(when, known.today)) and (key := known.names.key(name)):
            return GetAt(key, span)
    return None


@rule(
    rf"(?:search|look in|look through) {MEMORY} for (?P<query>.{{1,300}}?){_END}",
    rf"(?:search(?: for)?|find|look up) (?P<query>.{{1,300}}?) in {MEMORY}{_END}",
)
def search(found: re.Match[str], known: Known) -> Intent | None:
    return Search(found["query"])


@rule(rf"(?:review {MEMORY}|memory review|what(?:'s| is) (?:stale|due for review)){_END}")
def review(found: re.Match[str], known: Known) -> Intent | None:
    return ShowReview()


@rule(
    rf"(?:export|download) (?:everything(?: in {MEMORY})?|all entries|{MEMORY})"
    rf"(?: (?:as|to|in)(?: an?)? (?P<format>json|csv|markdown)?\s*(?:file)?)?{_END}"
)
def export(found: re.Match[str], known: Known) -> Intent | None:
    return SendFile(FORMATS[(found["format"] or "json").lower()], scope=scope_named(found[0]))


@rule(
    rf"(?:remind me|tell me|do you (?:know|remember)) (?:what|who|where) {NAME} "
    rf"(?:is|are|was){_END}",
    rf"(?:(?:remind me|tell me|do you know)[,:]? )?{_SHOW_ME} {NAME}"
    rf"(?: set to| with (?:me|us)| (?:in|from) {MEMORY})?{_END}",
    r"(?:do (?:you|we) (?:know|remember|have|recall)|remind me(?: of| about)?|recall|remember"
    r"|define|i (?:need|forgot)|what was|what do you (?:know|have|remember) (?:about|on|for))"
    rf" {NAME}(?: saved| stored)?{_END}",
    rf"what do(?:es)? (?:(?:i|we) mean by {NAME}|(?P<term>[^\n]{{1,100}}?) (?:mean|stand for))"
    + _END,
)
def value(found: re.Match[str], known: Known) -> Intent | None:
    name = found["name"] or found["term"]
    if entry := known.names.find(name) or _named_amid_asking_words(found[0], known):
        return Get((entry.key,))
    if entries := known.names.find_each(name):
        return Get(tuple(entry.key for entry in entries))
    key = key_meant(name)
    return Get((key,)) if key and (is_marked(name) or name[:4].lower() == "the ") else None


@rule(
    rf"(?:do (?:we|you) have|is there) (?:an? |any )?{NAME}"
    rf" (?:saved|stored|on file|on record|in {MEMORY}){_END}"
)
def presence(found: re.Match[str], known: Known) -> Intent | None:
    key = known.names.key(found["name"])
    return Get((key,)) if key else None


@rule(
    rf"(?:is|are) {NAME} (?:still )?\S+{_END}",
    rf"how(?:'s| is| are| did| has| have) {NAME} (?:do|perform|look)[^\n]{{0,30}}",
    rf"how \w+ (?:is|are)(?: in)? {NAME}{_END}",
)
def about_a_value(found: re.Match[str], known: Known) -> Intent | None:
    """Only a model can answer these, but without one the entry is still the best reply."""
    if not (entry := known.names.find(found["name"])):
        return None
    return Get((entry.key, *known.names.mentioned_in(entry)), tentative=True)


@rule(
    rf"(?:{_SHOW_ME} )?(?:the balance (?:of|in) {NAME}|(?P<owner>[^\n]{{1,100}}?) balances?){_END}"
)
def balance(found: re.Match[str], known: Known) -> Intent | None:
    """A balance is never stored, but the address at which to look it up may be."""
    name = found["name"] or found["owner"]
    entry = known.names.address_of(name)
    if not entry or known.names.find(f"{name} balance"):
        return None
    return Get((entry.key,), tentative=True)


@rule(r"[^\n]{1,150}")
def name_amid_asking_words(found: re.Match[str], known: Known) -> Intent | None:
    """`chart_style?`, `anyone know what our cold wallet is?`, `paste the fees query here`."""
    is_remark = re.match(r"(?i)(?:i|we|you)\b", found[0]) and not found[0].endswith("?")
    entry = None if is_remark else _named_amid_asking_words(found[0], known)
    return Get((entry.key,)) if entry else None


def _named_amid_asking_words(text: str, known: Known) -> Entry | None:
    words = text.rstrip(".!? ").split()
    telling = [
        index
        for index, word in enumerate(words)
        if re.sub(r"['’]s?|,", "", word.lower()) not in _ASKING
    ]
    name = " ".join(words[telling[0] : telling[-1] + 1]) if telling else ""
    return known.names.find(" ".join(words)) or known.names.find(name)
