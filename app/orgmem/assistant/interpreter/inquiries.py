"""Messages that want to know something, and talk that may."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import pairwise

from orgmem import guard
from orgmem.assistant import guidance, intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter.message import ASKING, STATING, Message
from orgmem.assistant.interpreter.safeguards import scope_named
from orgmem.assistant.reader.facts import KEY_WORDS
from orgmem.assistant.reader.lexicon import ASPECTS, PART_OF, QUALIFIERS, SILENT, VAGUE, WORDS
from orgmem.assistant.reader.linker import Query, sole_answer, terms_of
from orgmem.assistant.reader.reading import Role
from orgmem.assistant.replies import Choices, Format, Text
from orgmem.domain.dates import Span, find_span
from orgmem.domain.errors import InvalidInput
from orgmem.recall.terms import stem_of

_POSSIBLE = 0.15  # odds that are worth a button
_QUESTION = re.compile(r"(?i)(?:^|[,.] )(?:wh(?:at|o|ere|ich|y)|how|can|do|is)\b|\?\W*$")
_WANTED = re.compile(r"(?i)\b(?:when|who|where|much|many|long)(?=s?\b)")
_PLAINLY_TALK = 0.9  # odds
_OF_REMARKS = WORDS["mood"] | WORDS["passing"] | {"i", "im", "my", "is", "was", "<emoji>"}
_OF_CHANGES = {"change", "changed", "changes", "edited", "edits", "history", "touched", "updated"}
_DATE_WORDS = 8
_OF_TIME = WORDS["calendar"] | {"day", "week", "month", "quarter", "year"}
_ENDS_A_DATE = re.compile(
    rf"(?i)(?:\d|\d\w\w|(?:day|ytd|date|ago|half|. may|\b(?:{'|'.join(_OF_TIME)}))s?)$"
)
_FORMATS: dict[str, Format] = {
    "json": "json",
    "markdown": "markdown",
    "md": "markdown",
    "safe": "safe",
    **dict.fromkeys(("csv", "spreadsheet", "excel"), "csv"),
}
_OF_A_FILE = SILENT.union(WORDS["vague"], WORDS["exporting"], _FORMATS)


async def question(message: Message) -> Intent:
    turn, reading, act = message.turn, message.reading, message.reading.act
    if turn.addresses:
        is_plain = reading.odds["whois"] > 0.97 and not message.words & {"maybe", "it"}
        return intents.Identify(turn.addresses, tentative=not is_plain)
    if message.name.lower() == "rules" and not turn.named("rules"):
        return await listing(message)
    if act == "get" and message.names[1:]:
        found = [sole_answer(await turn.matches(Query.of(name))) for name in message.names]
        if all(found):
            return intents.Get(tuple(match.entry.key for match in found if match))
    query = await _query(message)
    if act == "more":  # the last subject decides between `payroll` and `payroll_wallet`
        whole = [m for m in await turn.matches(query) if not m.missing and m.is_named]
        if whole and not whole[0].spare - set(query.aside):
            return intents.Get((whole[0].entry.key,), tentative=True)
    is_by_name = act == "get" or (reading.odds["get"] > 2 * _POSSIBLE and turn.named(query.name))
    is_plain = act == "more" or bool(is_by_name and set(query.aside) <= VAGUE)
    message.is_guess = not is_plain
    is_just_a_name = is_plain and set(query.telling) <= set(terms_of(query.name))
    if entry := turn.named(query.name if is_just_a_name else reading.text[:100]):
        return intents.Get((entry.key,))
    if is_plain and (match := sole_answer(await turn.matches(query))):
        message.is_guess |= not set(query.telling) - ASPECTS <= set(terms_of(match.entry.key))
        return intents.Get((match.entry.key,))
    is_a_key = is_plain and len(query.name.split()) <= KEY_WORDS  # and not a description
    may_tell = act == "ask" and not _QUESTION.search(message.gist)  # "Dana does our books"
    save = guidance.options(("Save it", f"remember {turn.text}")) if may_tell else ()
    return intents.Closest(query, is_a_key, buttons=save, tentative=True)


async def listing(message: Message) -> Intent:
    if message.turn.addresses:
        return intents.Identify(message.turn.addresses)
    states = sorted(message.words & WORDS["state"] - set(message.name.lower().split()))
    topic = " ".join([*states, message.name]).strip()
    if not set(terms_of(topic)) - VAGUE:
        return intents.ShowAll()
    matches = await message.turn.matches(Query.of(topic))
    return intents.ShowTopic(topic, tentative=all(match.missing for match in matches))


async def history(message: Message) -> Intent:
    if message.reading.odds_of(*ASKING) > 2 * _POSSIBLE:
        message.is_guess = True
        return await question(message)
    span = _days(message)
    if span and not message.name and {"memory", "everything"} & message.words:
        return intents.SendFile("csv", span=span)
    key = await message.key_even_if_deleted()
    entry = message.turn.named(key)
    if not entry and message.is_guess and message.reading.odds_of(*ASKING) > _POSSIBLE:
        return await talk(message)
    if entry and entry.revision == 1 and {"old", "former", "previous"} & message.words:
        return intents.Say(Text(f"{key} has not changed since it was saved."))
    if span and message.words & _OF_CHANGES:
        return intents.ShowAudit(span, key=key)
    return intents.GetAt(key, span) if span else intents.ShowHistory(key)


async def audit(message: Message) -> Intent:
    if message.words & {"declined", "rejected", "refused", "denied"}:
        return intents.Say(guidance.NO_DECLINES)
    name = message.name
    is_several = name.lower().endswith("s") and not name.lower().endswith("ss")
    entry = message.turn.named(name) or (
        await message.find(name) if name and not is_several else None
    )
    if not entry and set(terms_of(name)) - VAGUE:
        message.unused.append(name)
    key = entry.key if entry else None
    return intents.ShowAudit(_days(message), person=message.person or None, key=key)


async def export(message: Message) -> Intent:
    return file_asked_for(message.reading.text, message.turn.today)


def file_asked_for(text: str, today: date) -> intents.SendFile:
    """A file may go to an auditor, so no word that would change it is dropped without a word."""
    span, rest = _days_in(text, today)
    words = re.findall(r"[^\W_]+", rest.lower())
    is_audit = bool({"audit", "log", "changes"}.intersection(words))
    usual: Format = "csv" if is_audit else "json"
    kind = next((_FORMATS[word] for word in words if word in _FORMATS), usual)
    unused = [
        word
        for word in words
        if word not in _OF_A_FILE and PART_OF.get(word, "noun").startswith("noun")
        if not scope_named(word)
    ]
    if any(word in _OF_TIME or not word.isalpha() for word in unused):
        raise InvalidInput("I could not read that date. Write it as 2026-03-14, 14 March or Q1.")
    if is_audit and kind != "csv":
        unused.append(kind)
    return intents.SendFile(kind, is_audit, span, unused=" ".join(unused))


async def talk(message: Message) -> Intent:
    """Probably nothing to do. What else it might be is offered, and never done."""
    reading, text, part = message.reading, message.gist, guidance.SMALL_TALK
    if entry := message.turn.named(text):
        return intents.Get((entry.key,))
    if guard.BLANK in message.turn.text:
        return intents.Say(guidance.NOTHING_KEPT, tentative=True)
    stating = reading.odds_of(*STATING)
    if stating < _POSSIBLE and message.turn.addresses:
        return intents.Identify(message.turn.addresses, tentative=True)
    save = guidance.options(("Save it", f"remember {message.turn.text}")) * (stating > _POSSIBLE)
    if save:
        look = guidance.options(("Look it up", f"search {reading.text}"))
        part = Choices("I'm not sure what you'd like me to do with that.", (*save, *look))
    is_remark = reading.odds["chat"] > _PLAINLY_TALK and message.words & _OF_REMARKS
    is_asking = _QUESTION.search(text) or reading.odds_of(*ASKING) > _POSSIBLE
    if is_asking or not (stating > 0.5 or is_remark):
        return intents.Closest(Query.of(text), otherwise=part, buttons=save, tentative=True)
    return intents.Say(part, tentative=True)


async def _query(message: Message) -> Query:
    """The name runs on to the end of its clause, so that no word that qualifies it is lost."""
    text, act = message.reading.text, message.reading.act
    names = [span for span in message.reading.spans if span.role is Role.NAME]
    start, end = (names[0].start, names[-1].end) if names else (0, 0)
    name = text[start:end] + re.split(r"[.,?!;]\s|\s-\s", text[end:][:200])[0]
    before = re.search(r"[\w'’-]+ $|$", text[:start][-40:])
    loose = sorted(word for word in message.words if stem_of(word[:20]) in QUALIFIERS)
    query = Query.of(f"{before[0] if before else ''}{name} {' '.join(loose)}", text)
    query = replace(query, name=message.name or name[:300].strip(" ?"))
    # In "where do clients send the retainer", only the last word tells one entry from another.
    has_a_verb = act == "ask" or "pays" in message.words
    acting = set(terms_of(" ".join(_acting_words(message)))) - QUALIFIERS if has_a_verb else set()
    if set(query.telling) - acting - ASPECTS:
        telling = tuple(term for term in query.telling if term not in acting)
        query = replace(query, telling=telling, aside=(*query.aside, *acting))
    if act == "get" and {"their", "his", "her"} & message.words:  # and so not ours
        return replace(query, telling=(*query.telling, "their"))
    if act == "more" and (subject := await message.turn.subject()):
        carried = tuple(term for term in terms_of(subject.key) if term not in QUALIFIERS)
        if not set(query.telling) <= QUALIFIERS | ASPECTS:
            return replace(query, aside=carried, sort=next(iter(ASPECTS.intersection(carried)), ""))
        # "And on Base?" is still about the same thing.
        carried = tuple(term for term in carried if term not in ASPECTS) or carried
        return replace(query, telling=(*query.telling, *carried), aside=())
    wanted = _WANTED.search(text[:200])
    return replace(query, sort=wanted[0].lower() if wanted else "")


def _acting_words(message: Message) -> Iterator[str]:
    """Verbs that are no part of a name, and the people who do them."""
    words = [token.word for token in message.reading.tokens]
    for word, after in pairwise([*words, "?"]):
        if PART_OF.get(word) in ("verb", "verbs", "adverb") and (after in SILENT or after in "?,"):
            yield word
        if word in ("pay", "pays"):  # which is what any address does
            yield word
        if word in WORDS["people"] and (after in SILENT or PART_OF.get(after) in ("verb", "verbs")):
            yield word


def _days(message: Message) -> Span | None:
    """A date that is no part of the name, as "q1" is in "the q1 budget"."""
    when, text = message.reading.first(Role.WHEN), message.gist
    span, _ = _days_in(
        text.replace(message.name, " ") if message.name else text, message.turn.today
    )
    message.unused += [when] if when and not span else []
    return span


def _days_in(text: str, today: date) -> tuple[Span | None, str]:
    """The longest run of words that is a date, and the text without it."""
    words = [word.strip("?!.,") for word in text[:300].replace("..", " to ").split()]
    for size in range(_DATE_WORDS, 0, -1):
        for at in range(len(words) - size + 1):
            run = " ".join(words[at : at + size])
            if _ENDS_A_DATE.search(run) and (span := find_span(run, today)):
                return span, " ".join(words[:at] + words[at + size :])
    return None, text[:300]
