"""Messages that state a fact: a new entry, or a new value for one that is stored."""

import re
from collections.abc import Sequence
from dataclasses import replace

from orgmem.assistant import guidance, intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter.inquiries import talk
from orgmem.assistant.interpreter.message import MAX_RIVALS, STATING, Message, Unclear
from orgmem.assistant.interpreter.requests import alarm
from orgmem.assistant.interpreter.safeguards import disowned
from orgmem.assistant.reader import edits
from orgmem.assistant.reader.facts import Fact, facts_in
from orgmem.assistant.reader.lexicon import QUALIFIERS, WORDS
from orgmem.assistant.reader.linker import Match, Query, shape_of, terms_of
from orgmem.assistant.reader.reading import Reading, Role, tokens_of
from orgmem.assistant.replies import Choices
from orgmem.assistant.turn import INLINE_CHARS
from orgmem.domain.cards import Card
from orgmem.domain.entries import Entry
from orgmem.domain.planning import request_behind
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ScopeKind
from orgmem.memory.resources import compute

# The odds that a fact needs if nobody asked to keep it: with a figure or a name in it, and without.
_DETAILED, _PLAIN = 0.65, 0.88
_RIVAL = 0.4  # the score at which a change may be to that entry, and so no new one is made
_RULING = {"we", "our", "must", "never", "always", "only", "no", "need", "needs", "should"}
_ORDERS = {"update", "change", "edit", "fix", "correct", "modify", "replace", "set", "overwrite"}
_VAGUE_ASPECTS = frozenset(terms_of("name tool provider vendor platform system"))
_GARBLED = 0.12  # odds of the roles, below which nothing is offered unasked
_SHAKY = 0.3  # and below which a value that holds its own name was cut in the wrong place
_ONE_TIE = re.compile(
    r"(?P<name>(?:[\w-]+ ){1,5}?)(?:is|are) (?!.* (?:is|are) )(?P<value>.{1,300})"
)
_ARROW = re.compile(r"(?<=\S) ?(?:->|=>|→) ?(?=\S)")
_LEAD = re.compile(
    r"(?i)^(?:(?:(?:remember|save|note|store):?|(?:new )?(?:rule|decision|procedure):)\s+)?"
    r"(?:that\s+)?"
)


def is_no_change(reading: Reading) -> bool:
    """Whether nothing in a named fact says that it replaces another."""
    is_cued = not (WORDS["change"] | _ORDERS).isdisjoint(token.word for token in reading.tokens)
    return bool(reading.first(Role.NAME)) and not (is_cued or reading.first(Role.OLD))


async def facts(message: Message) -> Intent:
    stated = await _stated(message)
    for at, fact in enumerate(stated):
        why = fact.value and disowned(message.reading, fact.value, is_told=message.is_told)
        if why and message.is_told and not message.turn.addresses:  # it is kept with its "not"
            stated[at] = replace(fact, statement=_LEAD.sub("", message.reading.text))
        elif why == "ended" and (message.turn.addresses or await message.find(fact.name)):
            return await alarm(message)
        elif why and message.turn.addresses:
            return intents.Identify(message.turn.addresses)
        elif why and (message.reading.act == "set" or not fact.statement):
            return await talk(message)
    if not all(fact.whole for fact in stated) or not _is_meant(message, stated):
        return await talk(message)
    is_change = message.reading.act == "set"
    if is_change and not stated[0].name and (amended := await _amendment(message, stated[0])):
        return amended
    message.is_guess |= message.reading.act == "state" or any(
        fact.statement and not message.is_told for fact in stated
    )
    saves: list[Save] = []
    for fact in stated:
        save = await _save(message, fact, [each.key for each in saves])
        message.is_guess |= str(save.value) not in message.reading.text
        note = fact.note or save.note
        saves.append(replace(save, note=note, reason=message.reason, kind=message.kind))
    is_edit = is_change and any(message.turn.holder(save.key) for save in saves)
    return intents.Edit(tuple(saves)) if is_edit else intents.Remember(tuple(saves))


async def _stated(message: Message) -> list[Fact]:
    reading, names = message.reading, message.reading.all(Role.NAME)
    is_garbled = message.is_told and reading.span_odds < _GARBLED and not message.turn.addresses
    if is_garbled and (tied := _ONE_TIE.fullmatch(_LEAD.sub("", reading.text))):
        return [Fact(tied["name"].strip(), tied["value"].removesuffix("."))]
    first, *more = await compute(lambda: facts_in(reading), len(reading.text), INLINE_CHARS)
    other = reading.first(Role.OTHER) or ("".join(names[1:]) if "same" in message.words else "")
    if other and names:  # "the same as the ops multisig"
        return [Fact(names[0], (await message.entry(other)).value, is_marked=True)]
    is_prose = first.statement and message.is_told and not reading.first(Role.WHERE)
    if not more and (is_prose or (reading.act == "save" and not first.whole)):
        return [replace(first, statement=_LEAD.sub("", reading.text))]
    return [replace(first, name=first.name or other), *more]


def _is_meant(message: Message, stated: Sequence[Fact]) -> bool:
    """Unasked, only what names, counts or rules something is offered, and no passing remark."""
    reading, first = message.reading, stated[0]
    said = " ".join(fact.value for fact in stated)[: edits.TELLING_CHARS]
    is_specific = bool(re.search(r"[^a-z\s']", said) or edits.sorts_in(said))
    is_cued = message.words & WORDS["saving"] or reading.odds["save"] > _PLAIN
    is_asked = is_cued and reading.odds["save"] > 0.5 and (is_specific or "i" not in message.words)
    if message.is_told or is_asked or _is_an_order(message):
        return True
    if reading.span_odds < _GARBLED:
        return False
    if first.name and edits.sorts_in(said) & {"address", "email", "code"}:
        return True
    if "my" in message.words and not reading.first(Role.OLD):
        return False
    is_passing = message.words & WORDS["passing"] and not message.words & WORDS["change"]
    if is_passing or WORDS["mood"].intersection(said.lower().split()) or reading.text[-1] == "?":
        return False
    is_rule = bool(first.statement and message.words & (_RULING | WORDS["doing"]))
    is_detailed = is_specific or is_rule or f"to {said}" in reading.text
    if not (is_detailed or "our" in message.words or reading.act == "set" or _is_a_place(said)):
        return False
    is_about_something = first.name or first.statement or reading.act == "set"
    return bool(is_about_something) and reading.odds_of(*STATING) > (
        _DETAILED if is_detailed else _PLAIN
    )


def _is_a_place(value: str) -> bool:
    return re.search(r"\b(?:in|on|at|under|behind|next to|outside) the \w", value) is not None


def _may_edit(message: Message, entry: Entry, fact: Fact) -> bool:
    """A query or a long text holds many words by chance, so its key has to be said."""
    is_long = len(entry.value) > edits.SHORT_CHARS or "code" in shape_of(entry).sorts
    is_said = set(terms_of(entry.key)) & set(terms_of(message.reading.text))
    return bool(is_said or not is_long or not (fact.name or fact.statement))


def _is_an_order(message: Message) -> bool:
    first = message.reading.spans[0]
    lead = [
        t.word for t in message.reading.tokens if first.role is Role.NONE and t.end <= first.end
    ]
    return message.reading.act == "set" and not _ORDERS.isdisjoint(lead) and lead[-1] != ":"


async def _save(message: Message, fact: Fact, taken: Sequence[str]) -> Save:
    turn, is_change = message.turn, message.reading.act == "set"
    entry = await (_changed_by if is_change else _restated_by)(message, fact)
    key = next(key for key in fact.keys() if key not in taken and not turn.holder(key))  # noqa: SIM118
    as_new = [("Save it as new", f"set {key} {fact.whole}")] if fact.name else []
    if entry and "address" in fact.shape.sorts and not await _is_named(message, entry, fact):
        raise await message.which(fact.name, f"update {{}} {fact.value}", *as_new)
    if entry and entry.key not in taken and _may_edit(message, entry, fact):
        is_personal = entry.scope.kind is ScopeKind.PERSONAL and not is_change
        if message.scope is not entry.scope.kind and (message.scope or is_personal):
            return Save(entry.key, fact.whole)  # no word of it may reach another audience
        value = await _revised(message, entry.value, fact)
        return message.update(entry, None if _is_badly_cut(message, fact) else value)
    matches = await turn.matches(Query.of(fact.name), fact.name if is_change else "")
    for match in matches[:1]:  # "the hot wallet max is now 10k", where its note says "max 5k"
        is_of_note = not (match.missing or match.unasked) and shape_of(match.entry).is_exact
        if is_of_note and (note := edits.spliced(match.entry.note, fact.value)):
            return Save(match.entry.key, note=note)
    if _may_be_stored(message, fact, matches[:MAX_RIVALS]):
        raise await message.which(fact.name, f"update {{}} {fact.value}", *as_new)
    if _is_badly_cut(message, fact):
        text = "I can't tell which words to keep. Please say it again with the value in quotes."
        button = ("Show my best guess", f"set {key} {fact.whole}")
        raise Unclear(Choices(text, guidance.options(button)))
    message.is_guess |= is_change or any(not m.is_something_else for m in matches if m.is_named)
    return Save(key, fact.whole)


async def _is_named(message: Message, entry: Entry, fact: Fact) -> bool:
    """An address goes only where the message's own words send it, and never by a likeness."""
    if entry is message.turn.named(fact.name) or entry.value == fact.whole:
        return True
    if (fact.old and edits.holds(entry.value, fact.old)) or (not fact.name and message.points_back):
        return True
    matches = await message.turn.matches(Query.of(fact.name, "" if fact.name else message.gist))
    return any(match.entry is entry and match.own and match.is_literal for match in matches)


def _is_badly_cut(message: Message, fact: Fact) -> bool:
    """Whether the value still holds talk, or has run over its own name."""
    if message.is_told or fact.is_marked or edits.is_exact(fact.whole):
        return False
    words = (token.word for token in tokens_of(fact.whole))
    is_overrun = fact.name and fact.name in fact.value and message.reading.span_odds < _SHAKY
    return bool(is_overrun or WORDS["talk"].intersection(words))


def _may_be_stored(message: Message, fact: Fact, matches: Sequence[Match]) -> bool:
    """Whether a fact that was tied to no entry may be about one all the same."""
    alike = [
        match
        for match in matches
        if shape_of(match.entry).suits(fact.shape) and not match.missing & QUALIFIERS
    ]
    if message.reading.act != "set":  # unasked, under a stored key and a word more
        is_unasked = message.reading.act == "state" and bool(fact.shape.sorts)
        return is_unasked and any(len(m.said) > 1 and not m.unasked for m in alike)
    name = set(terms_of(fact.name))
    if not fact.name or fact.old or message.reading.tokens[0].word in {"no", *WORDS["correcting"]}:
        return True
    rivals = [match for match in alike if match.score > _RIVAL]
    if "set" in message.words or "_" in fact.name:
        return any(not match.is_something_else for match in rivals)
    if fact.shape.is_exact:
        return any((len(m.said) > 1 and m.is_named) or not m.is_something_else for m in rivals)
    is_vague = (len(name) == 1 and bool(matches)) or name <= set(terms_of(fact.value))
    return bool(rivals) or is_vague or _is_an_order(message) or any(not m.unasked for m in alike)


async def _restated_by(message: Message, fact: Fact) -> Entry | None:
    """The entry that already states this fact, perhaps with another value."""
    if not fact.statement and (entry := message.turn.named(fact.name)):
        is_sentence = set(terms_of(fact.name)) <= set(terms_of(entry.value))
        if not is_sentence or shape_of(entry).suits(fact.shape):
            return entry
    for match in await message.turn.matches(
        Query.of(fact.name, fact.statement.replace(fact.value, " "))
    ):
        if match.is_named and (match.entry.value == fact.whole or _is_restated(match, fact)):
            message.is_guess = True
            return match.entry
    return None


def _is_restated(match: Match, fact: Fact) -> bool:
    """Two statements on one subject are one fact only if they agree in more than that."""
    if (
        not fact.value
        or match.missing
        or match.spare & QUALIFIERS
        or (match.spare and not match.said)
    ):
        return False
    has_sort = bool(fact.shape.sorts)
    leeway = bool(fact.shape.sorts & shape_of(match.entry).sorts) and not fact.shape.is_exact
    is_close = len(match.spare) <= leeway and len(match.unanswered) <= has_sort
    is_close &= has_sort or not (fact.statement and match.unasked - _VAGUE_ASPECTS)
    return is_close and shape_of(match.entry).suits(fact.shape)


async def _changed_by(message: Message, fact: Fact) -> Entry | None:
    def fit(entry: Entry) -> float:
        if fact.old and edits.holds(entry.value, fact.old):
            return 0.6
        if shape_of(entry).suits(fact.shape):
            return 0.3 if fact.shape.sorts & shape_of(entry).sorts - {"number"} else 0.15
        is_apart = shape_of(entry).is_exact or fact.shape.is_exact or fact.statement
        return -1 if is_apart else 0

    if (exact := message.turn.named(fact.name)) and (fit(exact) >= 0 or not fact.statement):
        return exact
    rest = message.reading.text.replace(fact.value, " ").replace(message.reason or fact.value, " ")
    if fact.name and (entry := await message.find(fact.name, fit, rest)):
        return entry
    message.is_guess = True
    if len(holders := await message.holders(fact.old) if fact.old else []) == 1:
        return holders[0]
    return None if fact.name else await message.unnamed(fit)


async def _revised(message: Message, old: str, fact: Fact) -> str | None:
    size = len(old) + len(fact.whole)
    return await compute(lambda: _new_value(message, old, fact), size, INLINE_CHARS)


def _new_value(message: Message, old: str, fact: Fact) -> str | None:
    is_change = message.reading.act == "set"
    if not fact.value:
        return old if old == fact.whole else None
    gone, *new = _ARROW.split(fact.value)
    if len(new) == 1 and not (fact.is_marked or _ARROW.search(old)) and edits.holds(old, gone):
        fact = replace(fact, old=gone, value=new[0])
    is_swap = fact.old and (edits.Shape.of(fact.old).suits(fact.shape) or not fact.shape.sorts)
    if is_swap and edits.splits_a_name(old, fact.old, fact.value):
        return None
    if is_swap and (value := edits.replaced(old, fact.old, fact.value)):
        return value
    if fact.is_marked or old == fact.whole:
        return fact.whole
    if edits.is_exact(old) and "address" in fact.shape.sorts and not fact.shape.is_exact:
        return None
    is_sentence = fact.statement and set(terms_of(fact.name)) & set(terms_of(old))
    if is_sentence and not fact.shape.sorts:
        return fact.statement
    value = edits.changed(old, fact.value, outright=not is_change)
    value = value or edits.changed_in_item(old, fact.value, fact.name)
    if is_sentence and value in (None, fact.value):
        return fact.statement
    # News is not an order: "the fee is now eating 5% of every trade" gives no new fee, and "Bo is
    # a signer now" no new list.
    is_wordier = edits.sorts_in(old) and len(fact.value.split()) > len(old.split()) + 2
    is_one_item = len(edits.items_in(old)) > 2 and not edits.is_list(fact.value)
    is_news = value == fact.value and not _is_an_order(message)
    loses_parts = len(edits.sorts_in(old) - fact.shape.sorts) > 1
    loses_parts |= bool(WORDS["staying"] & message.words - set(fact.value.lower().split()))
    is_loss = is_one_item or (is_change and (is_wordier or loses_parts))
    is_shorter = edits.is_list(old) and not edits.is_list(fact.value)
    is_unplaced = is_shorter and value == fact.value and not fact.name  # "put Bo instead"
    return None if is_unplaced or (is_news and is_loss) else value


async def _amendment(message: Message, fact: Fact) -> Intent | None:
    """`actually it's 5pm`, straight after a card."""
    for past in (await message.turn.own_past())[:1]:
        proposal_id = None if past.ending else past.exchange.proposal_id
        card = await message.turn.session.proposals.get(proposal_id) if proposal_id else None
        if isinstance(card, Card) and len(card.proposal.changes) == 1 and not message.nouns:
            [change] = card.proposal.changes
            value = await _revised(message, change.after.value, fact)
            if isinstance(request := request_behind(change), Save) and value:
                return intents.Amend(
                    card.proposal.id, replace(request, value=value), tentative=True
                )
    return None
