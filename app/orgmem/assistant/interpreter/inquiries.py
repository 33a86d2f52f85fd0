"""Messages that want to know something, and talk that may."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from orgmem.assistant import guidance, intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter.message import ASKING, STATING, Message
from orgmem.assistant.reader.facts import KEY_WORDS
from orgmem.assistant.reader.lexicon import ASPECTS, PART_OF, QUALIFIERS, SILENT, VAGUE, WORDS
from orgmem.assistant.reader.linker import Query, sole_answer, terms_of
from orgmem.assistant.reader.reading import Role
from orgmem.assistant.replies import Choices, Text, format_named
from orgmem.domain.addresses import find_attempts
from orgmem.domain.dates import Span, find_span

_POSSIBLE = 0.15  # odds that are worth a button
_QUESTION = re.compile(r"(?i)(?:^|[,.] )(?:wh(?:at|o|ere|ich|y)|how|can|do|is)\b|\?\W*$")
_WANTED = re.compile(r"(?i)\b(?:when|who|where|much|many|long)(?=s?\b)")
_BEFORE_A_DATE = re.compile(r"(?i)^(?:back|over|for|from|at the end of) ")


async def question(message: Message) -> Intent:
    turn, reading, act = message.turn, message.reading, message.reading.act
    if addresses := find_attempts(reading.text):
        is_plain = (
            act == "whois" and reading.odds[act] > 0.97 and not message.words & {"maybe", "it"}
        )
        return intents.Identify(tuple(addresses), tentative=not is_plain)
    if act == "get" and message.names[1:]:
        found = [sole_answer(await turn.matches(Query.of(name))) for name in message.names]
        if all(found):
            return intents.Get(tuple(match.entry.key for match in found if match))
    query = await _query(message)
    if act == "more":  # the last subject decides between `payroll` and `payroll_wallet`
        whole = [m for m in await turn.matches(query) if not m.missing and m.is_named]
        if whole and not whole[0].spare - set(query.aside):
            return intents.Get((whole[0].entry.key,), tentative=True)
    is_plain = act == "more" or (act == "get" and set(query.aside) <= VAGUE)
    message.is_guess = not is_plain
    is_just_a_name = is_plain and set(query.telling) <= set(terms_of(query.name))
    if entry := turn.named(query.name if is_just_a_name else reading.text[:100]):
        return intents.Get((entry.key,))
    if is_plain and (match := sole_answer(await turn.matches(query))):
        message.is_guess |= not set(query.telling) - ASPECTS <= set(terms_of(match.entry.key))
        return intents.Get((match.entry.key,))
    is_a_key = is_plain and len(query.name.split()) <= KEY_WORDS  # and not a description
    return intents.Closest(query, is_a_key, tentative=True)


async def listing(message: Message) -> Intent:
    if addresses := find_attempts(message.reading.text):
        return intents.Identify(tuple(addresses))
    if not set(terms_of(message.name)) - VAGUE:
        return intents.ShowAll()
    matches = await message.turn.matches(Query.of(message.name))
    return intents.ShowTopic(message.name, tentative=all(match.missing for match in matches))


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
    return intents.GetAt(key, span) if span else intents.ShowHistory(key)


async def audit(message: Message) -> Intent:
    entry = await message.find(message.name) if message.name else None
    message.is_guess |= bool(message.name) and not entry
    key = entry.key if entry else None
    return intents.ShowAudit(_days(message), person=message.person or None, key=key)


async def export(message: Message) -> Intent:
    is_audit = bool({"audit", "log"} & message.words)
    return intents.SendFile(format_named(sorted(message.words)), is_audit, _days(message))


async def talk(message: Message) -> Intent:
    """Probably nothing to do. What else it might be is offered, and never done."""
    reading, part = message.reading, guidance.SMALL_TALK
    if entry := message.turn.named(reading.text[:100]):
        return intents.Get((entry.key,))
    if reading.odds_of(*STATING) > _POSSIBLE:
        save, look = f"remember {message.turn.text}", f"search {reading.text}"
        buttons = guidance.options(("Save it", save), ("Look it up", look))
        part = Choices("I'm not sure what you'd like me to do with that.", buttons)
    if _QUESTION.search(reading.text[:300]) or reading.odds_of(*ASKING) > _POSSIBLE:
        return intents.Closest(Query.of(reading.text[:300]), otherwise=part, tentative=True)
    return intents.Say(part, tentative=True)


async def _query(message: Message) -> Query:
    """The name runs on to the end of its clause, so that no word that qualifies it is lost."""
    text, act = message.reading.text, message.reading.act
    names = [span for span in message.reading.spans if span.role is Role.NAME]
    start, end = (names[0].start, names[-1].end) if names else (0, 0)
    name = text[start:end] + re.split(r"[.,?!;]\s|\s-\s", text[end:][:200])[0]
    before = re.search(r"[\w'’-]+ $|$", text[:start][-40:])
    loose = sorted(word for word in message.words if set(terms_of(word)) & QUALIFIERS)
    query = Query.of(f"{before[0] if before else ''}{name} {' '.join(loose)}", text)
    query = replace(query, name=message.name or name.strip(" ?"))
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
    """Those that the tagger marked, or else a date at the end of the message."""
    when, words = (
        message.reading.first(Role.WHEN),
        message.reading.text[-60:].rstrip("?.! ").split(),
    )
    texts = (_BEFORE_A_DATE.sub("", when), *(" ".join(words[-size:]) for size in (3, 2, 1)))
    span = next(filter(None, (find_span(text, message.turn.today) for text in texts if text)), None)
    message.is_guess |= bool(when) and not span
    return span
