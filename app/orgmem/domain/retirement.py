"""How an address, or another value, goes out of use: by people's words, or by being replaced."""

import re
from collections.abc import Iterator

from orgmem.domain.addresses import addresses_in, find_addresses, identity, urls_in
from orgmem.domain.entries import MAX_REMARK_CHARS, Content, Entry
from orgmem.domain.patterns import pattern


def _words(words: str) -> re.Pattern[str]:
    negated = r"(?<!\bnot )(?<!\bnon-)(?<!n't )(?<!never )(?<!never been )(?<!not been )"
    return pattern(rf"(?<![a-z]){negated}(?:{words})(?![a-z])")


_DANGER = (
    "compromised|hacked|exploited|stolen|drained|scam(?:mer)?|phishing|malicious|poisoned"
    "|attacker|exploiter|blacklisted|blocklisted|sanctioned|leaked|lost keys?|keys? lost"
    "|bricked|wrong address|lost access"
)
_ENDED = (
    "deprecat(?:ed|ion)|obsolete|retired|decommissioned|discontinued|sunset(?:ted)?|superseded|revoked"
    "|defunct|outdated|abandoned|delisted|replaced (?:by|with)"
    "|(?:no longer|not) (?:be )?(?:in use|used|active|valid|supported|maintained|ours)"
)
# Said of anything but an address, these are everyday words: a blocked task, a rejected invoice.
_HOSTILE = (
    r"blocked|(?:block|flag) (?:it|this|that|them)|\Ablock\Z|fake|fraud(?:ulent)?|impersonat\w+"
    "|b(?:lack|lock)list(?! ?(?:admin|contract|manager|registry|role))"
)
_WITHHELD = (
    f"{_HOSTILE}|banned|rejected|terminated|offboarded|suspended|on hold|unverified|not verified"
    "|pending verification|[❌🚫⛔]"
)
_FORBIDDEN = (
    "(?:do not|don['’]?t|never|must not|should not) (?:be )?"
    "(?:used?|send|pay|fund|deposit|transfer|interact)"
)
_IS_DANGEROUS = _words(f"{_DANGER}|{_HOSTILE}|(?:do not|don['’]?t|never) (?:send|pay)")
_HAS_ENDED = _words(f"{_DANGER}|{_ENDED}")
_IS_RETIRED = _words(f"{_DANGER}|{_ENDED}|{_WITHHELD}|{_FORBIDDEN}")
# These also occur in names in use, such as "Legacy Frax Dollar", so they must stand apart.
_STATUS = pattern(
    r"(?:\A|[(\[,;:›–—/]|\s-)\W{0,4}"
    r"(old|legacy|former|previous|archived?|inactive|disabled|unused|closed|frozen|removed)"
    r"(?:(?: \w+)? (?:wallet|address|contract|deployment|multisig|safe|signer|treasury|version"
    r"|account|vault)(?:e?s)?)?\s?(?:\Z|[)\],;:›–—/.]|\s-)"
)
_OLD = pattern(r"\W*(old|legacy|former|previous|past|archived?|inactive|unused)\b")
_DECLARES = _words(
    rf"(?:is|are|was|were|been|got)(?: (?!not )\w+){{0,2}} (?:{_DANGER}|{_ENDED})"
    rf"|\A\W*(?:\w+: )?(?:{_DANGER}|{_ENDED})|{_FORBIDDEN}(?= (?:th[eiao]|any|funds|to|it)|\W*\Z)"
)
# Narrower, because these overrule a person's confirmation: a whole clause has to say so.
_BARS = pattern(
    rf"(?:\A\W*|\b(?<!never )(?<!not )(?<!n't )(?:is|are|was|were|been|got)"
    rf"(?: (?!not |never )\w+){{0,2}} )"
    rf"(?:an? )?(?:{_DANGER}|{_ENDED}|{_WITHHELD})(?![a-z])"
    rf"|\b{_FORBIDDEN}(?: (?:any(?:thing| ?more)?|funds|money|to|with|it|this|that|t?here|one"
    r"|address|wallet|again|ever))*\W*\Z"
)
_MAY_BAR = pattern(rf"\W(?:{_DANGER}|{_ENDED}|{_WITHHELD}|{_FORBIDDEN}|block)")
_OF_ANOTHER = pattern(r"\A\W*which\b|\b(?:old|previous|former|earlier|other|last)\b")
_SUCCEEDS = pattern(r"\b(?:replac(?:es|ing|ement)|supersedes|instead of|successor)\b")
_LEADS_AWAY = pattern(r"(?i)\b(?:by|with|use|from|of|like|imitates|moved to|our \w+):? *\Z")
_BLOCK_NUMBER = pattern(r"block ?[:(](?= ?#?\d)")
_CLAUSE_END = pattern(r"[,;:()\n—–]|[.!] | - ")
_INSIDE_IS = pattern(r"is(?<=\bis)(?=[A-Z])")  # isDeprecated
_MARK, _BEFORE_THE_MARK = "Do not use.", " | "
_SENTENCE_END = pattern(r"[.!] (?=(?:\S+ ){4})")  # a few more words, "Do not use.", belong to it


def retirement(text: str, *, of_address: bool = True) -> str:
    """The words, if any, by which a name, a heading or a remark says not to use a value."""
    plain = plain_words(text)
    if found := (_IS_RETIRED if of_address else _HAS_ENDED).search(plain):
        return found[0]
    return status[1] if of_address and (status := _STATUS.search(plain)) else ""


def retirement_above(heading: str, *, of_address: bool) -> str:
    """A heading also counts if it only begins so, as "Legacy emergency brakes" does."""
    opening = _OLD.match(heading.lower()) if of_address else None
    return opening[1] if opening else retirement(heading, of_address=of_address)


def bar_in(text: str) -> str:
    """The clause, if any, that says outright not to use an address: not "replaces a hacked one"."""
    own = _SUCCEEDS.split(text.lower(), maxsplit=1)[0]
    clauses = map(plain_words, _CLAUSE_END.split(_BLOCK_NUMBER.sub("", own)))
    barring = (each for each in clauses if _BARS.search(each) and not _OF_ANOTHER.search(each))
    return next(barring, "").rstrip(".!")[:100]


def singled_out(content: Content) -> set[str]:
    """Those of its addresses that its note bars by name, and not one that the note sends you to."""
    named = addresses_in(content.note)
    barred = {n for n, text in named.items() if any(map(bar_in, said_of(text, content.note)))}
    return barred and barred.intersection(addresses_in(content.value))


def marked(note: str, why: str) -> str:
    """A note that bars its address, and still says what it said."""
    kept = f"{_BEFORE_THE_MARK}{note}" if note else ""
    room = max(MAX_REMARK_CHARS - len(kept) - len(_MARK), 0)
    return f"{_MARK}{f' {why}'.replace('|', '/')[:room].rstrip()}{kept}"[:MAX_REMARK_CHARS]


def note_for(value: str, old: Content) -> str:
    """What a new value keeps of a note. "Compromised" was said of the address that is going."""
    if not (old.note and bar_in(old.note)):
        return old.note
    was, now = ({*map(identity, find_addresses(text))} for text in (old.value, value))
    barred = singled_out(old) or was
    if not (barred and now and barred.isdisjoint(now)):
        return old.note
    earlier = old.note.partition(_BEFORE_THE_MARK)[2] if old.note.startswith(_MARK) else ""
    return "" if bar_in(earlier) else earlier


def retired_by(before: Entry, after: Entry) -> dict[str, str | None]:
    """The addresses and URLs that a revision gave up, and what took the place of each, if known."""
    if before.deleted or (before.value == after.value and not after.deleted):
        return {}
    retired: dict[str, str | None] = {}
    for find in (addresses_in, urls_in):
        old = find(before.value)
        new = find(after.value) if old and not after.deleted else {}
        gone = [text for name, text in old.items() if name not in new]
        added = [text for name, text in new.items() if name not in old]
        if len(gone) == len(added):
            retired |= zip(gone, added, strict=True)
        elif added or find is addresses_in:  # a URL that was only dropped may still be right
            retired |= dict.fromkeys(gone, added[0] if len(added) == 1 else None)
    return retired


def said_of(address: str, value: str) -> list[str]:
    """What a value says of one address in it: its own part of a sentence, and the heading above."""
    said: list[str] = []
    for heading, line in _under_headings(value) if value != address else ():
        if address in line:
            sentences = (each for each in _SENTENCE_END.split(line) if address in each)
            said += [heading, *(_own_part(address, each) for each in sentences)]
    return list(dict.fromkeys(said))


def lines_that_may_bar(value: str) -> str:
    """Those with a word for it in them, or in their heading. Far quicker than `bar_in` on each."""
    if not _may_bar(value):
        return ""
    return "\n".join(line for above, line in _under_headings(value) if _may_bar(f"{above} {line}"))


def _may_bar(text: str) -> bool:
    return _MAY_BAR.search(f" {plain_words(text)}") is not None


def _under_headings(value: str) -> Iterator[tuple[str, str]]:
    heading = ""
    for line in value.splitlines():
        yield heading, line
        if line.startswith("#") or line.rstrip(" *").endswith(":"):
            heading = line
        elif not (line.strip() or heading.startswith("#")):
            heading = ""


def _own_part(address: str, sentence: str) -> str:
    before, _, after = sentence.partition(address)
    if earlier := find_addresses(before):  # what follows that one is about it, up to a break
        before = re.sub(r"\A[^,;.]*", "", before.rpartition(earlier[-1])[2])
        before = re.split(r"[,;.]", before)[-1]
    if later := find_addresses(after):
        after = re.split(r"[,;.]", after.partition(later[0])[0])[0]
    if successor := _SUCCEEDS.search(before.lower()):
        before = before[successor.end() :]
    return f"{'' if _LEADS_AWAY.search(before) else before}, {after}"


def declares_retired(sentence: str) -> bool:
    """In prose, "these are deprecated" counts and "see the deprecated ones" does not."""
    return _DECLARES.search(plain_words(sentence)) is not None


def is_danger(text: str) -> bool:
    """Unlike an address that was merely replaced, this holds wherever the address is listed."""
    return _IS_DANGEROUS.search(plain_words(text)) is not None


def plain_words(text: str) -> str:
    spaced = _INSIDE_IS.sub("is ", text)
    return " ".join(spaced.lower().replace("*", "").replace("_", " ").split())
