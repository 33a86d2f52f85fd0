"""Ties a reading to stored entries. What it has to guess at is marked as tentative."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import date, timedelta

from orgmem.assistant import guidance
from orgmem.assistant import intents as to
from orgmem.assistant.intents import Intent
from orgmem.assistant.reader import edits
from orgmem.assistant.reader.facts import Fact, facts_in, unquoted, without_false_asides
from orgmem.assistant.reader.lexicon import ASPECTS, CHAIN_WORDS, PART_OF, QUALIFIERS, VAGUE, WORDS
from orgmem.assistant.reader.linker import Linker, Match, Query, key_for, terms_of
from orgmem.assistant.reader.reading import Reading, Role, read
from orgmem.assistant.replies import Choices, EditByHand, Part, Text, format_named
from orgmem.assistant.turn import Turn
from orgmem.domain.addresses import find_attempts
from orgmem.domain.cards import Card
from orgmem.domain.dates import Span, find_span
from orgmem.domain.entries import Entry, Kind, Relation
from orgmem.domain.planning import request_behind
from orgmem.domain.requests import Delete, LinkTo, Request, Restore, Save
from orgmem.domain.scopes import ScopeKind
from orgmem.recall.terms import words_of

CERTAIN = 0.9  # odds at which the reader acts even though there is a model
LIKELY = 0.55  # and at which it offers a change at all
MARGIN = 0.08  # by which an entry must lead the next, to be the one that is meant
MAX_CHOICES = 3

SWITCHES = {
    "pin": Save("", pinned=True),
    "unpin": Save("", pinned=False),
    "protect": Save("", protected=True),
    "unprotect": Save("", protected=False),
    "override": Save("", overrides_org=True),
    "unoverride": Save("", overrides_org=False),
}
_STATING = ("save", "state", "set", "add")
_ASKING = ("get", "ask", "more", "list")
_CHANGING = (*_STATING, "remove", "delete", "that", "restore", "undo", "rename", "yes", *SWITCHES)
_ABOUT_EDITING = frozenset(terms_of(" ".join(WORDS["editing"] | WORDS["saving"])))
_FIXED: dict[str, Intent] = {
    "greet": to.Say(guidance.GREETING),
    "thanks": to.Say(guidance.WELCOME),
    "help": to.Say(guidance.HELP),
    "admin": to.Say(guidance.SETTINGS),
    "intro": to.Introduce(),
    "review": to.ShowReview(),
    "undo": to.Undo(),
    "console": to.OpenConsole(),
}
# Who may read a fact is too weighty to leave to the tagger alone.
_NARROWED = re.compile(
    r"(?i)[ ,(]*\b(?:(?:just|only) (?:for|in) (?:#[\w-]+|me|myself|this (?:channel|project))"
    r"|(?:for|in) (?:#[\w-]+|me|this (?:channel|project)) only"
    r"|for (?:#[\w-]+|this channel)(?=\W*$))"
    r"(?![\w-])\)?(?=[.!]?$|[,:]| that\b)"
)
_NOT_FOR_KEEPING = re.compile(
    r"(?i)\b(?:(?:just|only) (?:for|in) (?:this (?:thread|conversation|chat)|now|today)"
    r"|for this (?:thread|conversation|chat|trade|one|test)\b|just this once"
    r"|(?:don['’]?t|do not|no need to) (?:save|store|remember) (?:this|that|it))\b"
    r"|^(?:please |pls )?(?:dont|do not) (?:change|delete|remove|update|set|rename|drop)\b"
)
_OUTRIGHT = re.compile(
    r"(?i)remember (?:that )?"
    r"(?!(?:wh(?:en|at|o|ere|y)|how|to|nobody|everyone|i|we|you|he|she|they|it|this|that)\b)"
    r"(?:[\w-]+ ){1,5}(?:is|are) [^?]+"
)
_LEAD = re.compile(r"(?i)^(?:(?:remember|save|note|store):?\s+)?(?:that\s+)?")
_QUESTION = re.compile(r"(?i)(?:^|[,.] )(?:wh(?:at|o|ere|ich|y)|how)|\?\W*$")


class _Unclear(Exception):
    """No change can be offered, and this is what to say instead."""

    def __init__(self, part: Part) -> None:
        self.part = part


async def interpret(turn: Turn, text: str, act: str | None = None) -> Intent:
    """With `act`, what is wanted is known, as it is after `/remember`."""
    text, where = text.strip(), ""
    if not text and not act:
        return to.RememberThat() if turn.forwarded else _FIXED["help"]
    if narrowed := _NARROWED.search(text.partition("\n")[0][:1000]):
        text, where = (text[: narrowed.start()] + text[narrowed.end() :]).lstrip(",: "), narrowed[0]
    reading = read(text, act)
    if (
        reading.act not in _STATING
        and not act
        and _OUTRIGHT.fullmatch(text)
        and not _NOT_FOR_KEEPING.search(text)
    ):
        reading = read(text, act := "save")
    reading = without_false_asides(reading)
    try:
        intent = await _Interpreter(turn, reading, is_told=act is not None).intent()
    except _Unclear as unclear:
        intent = to.Say(unclear.part, tentative=True)
    where = where or reading.first(Role.WHERE)
    channel = re.search(r"#[\w-]+", where)
    scope = None if channel else scope_named(where) or intent.scope
    return replace(intent, scope=scope, channel=channel[0] if channel else None)


def scope_named(words: str) -> ScopeKind | None:
    named = set(re.findall(r"[a-z]+", words.lower()))
    if named & {"i", "me", "my", "myself", "personal", "personally", "privately"}:
        return ScopeKind.PERSONAL
    if named & {"channel", "project"}:
        return ScopeKind.PROJECT
    return ScopeKind.ORG if named & {"org", "team", "everyone", "company"} else None


def link(key: str, other: str, verb: str) -> Save:
    relation = Relation.SUPERSEDES if verb == "supersede" else Relation.RELATED
    return (
        Save(key, unlink=(other,))
        if verb == "unlink"
        else Save(key, link=(LinkTo(other, relation),))
    )


def by_hand(turn: Turn, entry: Entry, why: str = "") -> EditByHand:
    shown = turn.recalled(entry)
    return EditByHand(f"{why} Press Edit to change {entry.key}.".strip(), shown.entry, shown.where)


class _Interpreter:
    def __init__(self, turn: Turn, reading: Reading, *, is_told: bool) -> None:
        self._turn, self._reading, self._is_told = turn, reading, is_told
        self._words = [token.word for token in reading.tokens]
        self._name = " ".join(map(unquoted, reading.all(Role.NAME)))
        self._reason = reading.first(Role.REASON)
        self._is_guess = False

    async def intent(self) -> Intent:
        reading, act = self._reading, self._reading.act
        family = next((each for each in (_STATING, _ASKING) if act in each), (act,))
        odds = 1 if self._is_told else reading.odds_of(*family)
        is_passing = _NOT_FOR_KEEPING.search(" ".join(self._words)) and not self._is_told
        if odds < (LIKELY if act in _CHANGING else LIKELY / 2) or (act in _CHANGING and is_passing):
            return await self._talk()
        handlers: dict[str, Callable[[], Awaitable[Intent]]] = {
            **dict.fromkeys(("get", "ask", "more"), self._question),
            **dict.fromkeys(("save", "state", "set"), self._facts),
            **dict.fromkeys(("add", "remove"), self._items),
            **dict.fromkeys(("yes", "no"), self._yes_or_no),
            **dict.fromkeys(("history", "past", "audit", "export"), self._looking_back),
            **dict.fromkeys(("follow", "unfollow", "team"), self._button),
            **dict.fromkeys(("list", "whois", "that"), self._unlinked),
            "delete": self._delete,
            "remind": self._remind,
            "chat": self._talk,
        }
        intent = _FIXED.get(act) or await handlers.get(act, self._tend)()
        asks_more = re.search(r"[.?!;]\s+(?!thank)\w+\s+\w", reading.text[:300], re.IGNORECASE)
        is_sure = odds >= CERTAIN and reading.span_odds >= 0.5 and not self._is_guess
        is_sure = (
            is_sure and not (asks_more and "<code>" not in self._words) and not self._turn.forwarded
        )
        return (
            intent if is_sure or isinstance(intent, to.Settle) else replace(intent, tentative=True)
        )

    # Questions.

    async def _question(self) -> Intent:
        reading, linker = self._reading, self._turn.linker
        if find_attempts(reading.text[:500]):
            return await self._unlinked()
        names = [part for name in reading.all(Role.NAME) for part in re.split(r",? and |, ", name)]
        if reading.act == "get" and names[1:]:
            each = [_answer(await self._turn.matches(Query.of(name))) for name in names]
            if all(each):
                return to.Get(tuple(match.entry.key for match in each if match))
        query = await self._query()
        is_plain = reading.act == "more" or (reading.act == "get" and set(query.aside) <= VAGUE)
        self._is_guess = not is_plain
        is_all = is_plain and set(query.telling) <= set(terms_of(query.name))
        if entry := linker.exact(reading.text[:100]) or (is_all and linker.exact(query.name)):
            return to.Get((entry.key,))
        match = _answer(await self._turn.matches(query))
        if (
            match
            and (reading.act == "more" or not match.unanswered)
            and (is_plain or not match.unasked - ASPECTS)
        ):
            return to.Get((match.entry.key, *await self._mentioned_in(match.entry)))
        return to.Closest(query, is_plain, tentative=True)

    async def _query(self) -> Query:
        """The name runs on to the end of its clause, so that no word that qualifies it is lost."""
        reading = self._reading
        names = [span for span in reading.spans if span.role is Role.NAME]
        start, end = (names[0].start, names[-1].end) if names else (0, 0)
        name = reading.text[start:end] + re.split(r"[.,?!;]\s|\s-\s", reading.text[end:][:200])[0]
        before = re.search(r"[\w'’-]+ $", reading.text[:start][-40:])
        loose = [word for word in self._words if set(terms_of(word)) & QUALIFIERS]
        query = Query.of(f"{before[0] if before else ''}{name} {' '.join(loose)}", reading.text)
        query = replace(query, name=self._name or name.strip(" ?"))
        if {"their", "his", "her"} & set(self._words) and reading.act == "get":
            query = replace(query, telling=(*query.telling, "their"))  # and so not ours
        if reading.act == "more" and (subject := await self._turn.subject()):
            carried = tuple(term for term in terms_of(subject.key) if term not in QUALIFIERS)
            query = replace(query, aside=())
            if set(query.telling) <= QUALIFIERS | ASPECTS:  # "and on Base?" is still about that
                carried = tuple(term for term in carried if term not in ASPECTS) or carried
                return replace(query, telling=(*query.telling, *carried))
            return replace(query, aside=(*query.aside, *carried))
        wanted = re.search(r"(?i)\b(?:when|who|where|much|many|long)(?=s?\b)", reading.text[:200])
        return replace(query, sort=wanted[0].lower() if wanted else "")

    async def _mentioned_in(self, entry: Entry) -> list[str]:
        """A question that needs live data gets a definition, and the entries that it rests on."""
        if self._reading.act != "ask" or not entry.key.endswith("_definition"):
            return []
        matches = await self._turn.matches(Query.of(entry.value[:300]))
        whole = (
            m.entry.key for m in matches if m.is_named and not m.spare and m.entry is not entry
        )
        return list(whole)[:MAX_CHOICES]

    async def _unlinked(self) -> Intent:
        """Requests that name no single entry."""
        reading = self._reading
        if reading.act == "that":
            author = re.sub(r"^@|['’]s$", "", reading.first(Role.PERSON))
            return to.RememberThat(self._name, author, tentative=not self._turn.forwarded)
        if addresses := find_attempts(reading.text):
            return to.Identify(tuple(addresses))
        if reading.act == "whois":
            return await self._talk()
        if not set(terms_of(self._name)) - VAGUE:
            return to.ShowAll()
        matches = await self._turn.matches(Query.of(self._name))
        return to.ShowTopic(self._name, tentative=all(match.missing for match in matches))

    async def _looking_back(self) -> Intent:
        act, span = self._reading.act, self._days()
        if act == "export" or (
            act == "past" and span and not self._name and "memory" in self._words
        ):
            is_audit = bool({"audit", "log"}.intersection(self._words))
            return to.SendFile(format_named(self._words, is_audit or act == "past"), is_audit, span)
        self._is_guess = bool(self._reading.first(Role.WHEN)) and not span
        if act == "audit":
            entry = await self._find(self._name) if self._name else None
            self._is_guess |= bool(self._name) and not entry
            person = re.sub(r"['’]s$", "", self._reading.first(Role.PERSON)) or None
            return to.ShowAudit(span, person=person, key=entry.key if entry else None)
        key = await self._key_even_if_deleted()
        entry = self._turn.linker.exact(key)
        if entry and entry.revision == 1 and {"old", "former", "previous"} & set(self._words):
            return to.Say(
                Text(f"{key} has not changed since it was saved, so I have no older one.")
            )
        if self._is_guess and self._reading.odds[act] < CERTAIN:
            return await self._talk()
        return to.GetAt(key, span) if span else to.ShowHistory(key)

    async def _talk(self) -> Intent:
        """Probably nothing to do. What else it might be is offered, and never done."""
        reading, part = self._reading, guidance.SMALL_TALK
        if entry := self._turn.linker.exact(reading.text[:100]):
            return to.Get((entry.key,))
        if reading.odds_of(*_STATING) > 0.15:
            buttons = guidance.options(
                ("Save it", f"remember {self._turn.text}"), ("Look it up", f"search {reading.text}")
            )
            part = Choices("I'm not sure what you'd like me to do with that.", buttons)
        if _QUESTION.search(reading.text[:300]) or reading.odds_of(*_ASKING) > 0.15:
            return to.Closest(Query.of(reading.text[:300]), otherwise=part, tentative=True)
        return to.Say(part, tentative=True)

    async def _yes_or_no(self) -> Intent:
        yes, latest = self._reading.act == "yes", (await self._turn.own_past())[:1]
        if yes and self._reading.odds["yes"] < 0.8:
            return await self._talk()
        # With no card in question, it may be the answer to something that a model asked.
        return to.Settle(yes, tentative=not (latest and latest[0].exchange.proposal_id))

    async def _button(self) -> Intent:
        """These act with no card, so a reading of free text only ever offers them."""
        if (act := self._reading.act) != "team":
            text = (
                "A channel can follow changes to addresses and protected entries. Press this there."
            )
            label = "Follow changes here" if act == "follow" else "Stop following here"
            return to.Say(Choices(text, guidance.options((label, act))))
        for past in (await self._turn.own_past())[:1]:
            if said := past.exchange.said:
                return to.Say(Choices(f"I can ask: {said}", guidance.ask_the_team(said)))
        return to.Say(Text("Say what to ask, as in: /memory ask who is our auditor?"))

    # Changes.

    async def _facts(self) -> Intent:
        reading = self._reading
        facts = facts_in(reading)
        names = reading.all(Role.NAME)
        if other := reading.first(Role.OTHER) or ("same" in self._words and "".join(names[1:])):
            self._is_guess = True
            facts = [Fact("".join(names[:1]), (await self._entry(other)).value, is_marked=True)]
        is_prose = facts[0].statement and self._is_told and not reading.first(Role.WHERE)
        if not facts[1:] and (is_prose or (not facts[0].whole and reading.act == "save")):
            facts = [replace(facts[0], statement=_LEAD.sub("", reading.text))]
        if not all(fact.whole for fact in facts) or not self._is_meant(facts):
            return await self._talk()
        if reading.act == "set" and not facts[0].name and (amended := await self._amend(facts[0])):
            return amended
        self._is_guess |= reading.act == "state" or any(fact.statement for fact in facts)
        saves: list[Save] = []
        for fact in facts:
            save = await self._save(fact, taken=[each.key for each in saves])
            saves.append(
                replace(save, note=fact.note or None, reason=self._reason, kind=self._kind())
            )
        holders = {view.where.scope for save in saves if (view := self._turn.holder(save.key))}
        is_edit = reading.act == "set" and len(holders) == 1
        return to.Edit(tuple(saves)) if is_edit else to.Remember(tuple(saves))

    def _is_meant(self, facts: Sequence[Fact]) -> bool:
        """Unasked, only what names, counts or rules something is offered, and no passing remark."""
        reading, words = self._reading, set(self._words)
        if self._is_told or reading.odds["save"] > LIKELY or self._is_an_order():
            return True
        said = " ".join(fact.value for fact in facts)
        if edits.sorts_in(said) & {"address", "email", "code"} and facts[0].name:
            return True
        is_remark = WORDS["mood"].intersection(said.lower().split()) or "?" in self._words[-1:]
        if is_remark or (words & WORDS["passing"] and reading.act != "set"):
            return False
        details = (re.search(r"[^a-z\s']", said), edits.sorts_in(said), facts[0].statement)
        is_detailed = any(details) or f"to {said}" in reading.text
        is_named = facts[0].name or facts[0].statement or reading.act == "set"
        return bool(is_named) and reading.odds_of(*_STATING) > (0.65 if is_detailed else 0.9)

    def _is_an_order(self) -> bool:
        verbs = {"update", "change", "edit", "fix", "correct", "modify", "replace", "set"}
        starts = [span.start for span in self._reading.spans if span.role is not Role.NONE]
        lead = [token.word for token in self._reading.tokens if starts and token.start < starts[0]]
        return self._reading.act == "set" and not verbs.isdisjoint(lead) and lead[-1] != ":"

    async def _save(self, fact: Fact, taken: Sequence[str]) -> Save:
        """A fact about a stored subject is an update of it."""
        is_change = self._reading.act == "set"
        entry = await (self._changed_by(fact) if is_change else self._restated_by(fact))
        if entry and entry.key not in taken:
            return self._update(entry, self._new_value(entry.value, fact))
        if is_change and not fact.name:
            raise await self._which("", f"update {{}} {fact.value}")
        is_new = edits.is_exact(fact.value) or "set" in self._words or "_" in fact.name
        if self._is_an_order() and not is_new:
            new = ("Save it as new", f"set {next(fact.keys())} {fact.value}")
            raise await self._which(fact.name, f"update {{}} {fact.value}", new)
        self._is_guess |= is_change
        holder = self._turn.holder
        keys = (key for key in fact.keys() if key not in taken and not holder(key))  # noqa: SIM118
        return Save(next(keys), fact.whole)

    async def _restated_by(self, fact: Fact) -> Entry | None:
        if fact.name and not fact.statement:
            entry = self._turn.linker.exact(fact.name)
            is_sentence = entry and set(terms_of(fact.name)) <= set(terms_of(entry.value[:200]))
            if entry and (not is_sentence or edits.is_alike(entry.value, fact.value)):
                return entry
        query = Query.of(fact.name, fact.statement.replace(fact.value, " "))
        has_sort = bool(edits.sorts_in(fact.value))
        for match in await self._turn.matches(query):
            is_narrower = match.spare & QUALIFIERS or (match.spare and not match.is_named)
            if match.entry.value == fact.whole and match.is_named:
                return match.entry
            if match.missing or is_narrower or not (match.is_named and fact.value):
                continue
            # Two statements on one subject are one fact only if they agree in more than that.
            is_same = not match.spare if has_sort else not (match.spare or match.unanswered)
            is_same |= has_sort and len(match.spare) == 1 and not edits.is_exact(fact.value)
            if (
                is_same
                and len(match.unanswered) < 2
                and edits.is_alike(match.entry.value, fact.value)
            ):
                self._is_guess = True
                return match.entry
        return None

    async def _changed_by(self, fact: Fact) -> Entry | None:
        def fit(entry: Entry) -> float:
            if fact.old and edits.holds(entry.value, fact.old):
                return 0.6
            if edits.is_alike(entry.value, fact.value):
                return 0.2
            is_apart = edits.is_exact(entry.value) or edits.is_exact(fact.value) or fact.statement
            return -1 if is_apart else 0

        exact = self._turn.linker.exact(fact.name)
        if exact and (fit(exact) >= 0 or not fact.statement):
            return exact
        rest = self._reading.text.replace(fact.value, " ").replace(self._reason or fact.value, " ")
        if fact.name and (entry := await self._find(fact.name, fit, rest)):
            return entry
        self._is_guess = True
        if len(holders := await self._holders(fact.old) if fact.old else []) == 1:
            return holders[0]
        return None if fact.name else await self._unnamed(rest, fit)

    def _new_value(self, old: str, fact: Fact) -> str | None:
        if fact.old and (value := edits.replaced(old, fact.old, fact.value)):
            return value
        if fact.is_marked or old == fact.whole:
            return fact.whole
        is_sentence = fact.statement and set(terms_of(fact.name)) & set(terms_of(old[:200]))
        if is_sentence and not edits.sorts_in(fact.value):
            return fact.statement
        value = edits.changed(old, fact.value, outright=self._reading.act != "set")
        is_wordier = value == fact.value and len(value.split()) > len(old.split()) + 2
        if (
            is_wordier
            and edits.sorts_in(old)
            and self._reading.act == "set"
            and not self._is_an_order()
        ):
            return None  # "the fee is now eating 5% of every trade" is news, and no new fee
        return fact.statement if is_sentence and value in (None, fact.value) else value

    def _update(self, entry: Entry, value: str | None) -> Save:
        """Tied to the revision that it was worked out from, unless it replaces all of that."""
        if value is None:
            raise _Unclear(by_hand(self._turn, entry, "I can't tell exactly what should change."))
        is_partial = value not in self._reading.text
        self._is_guess |= is_partial and self._reading.act not in ("add", "remove")
        return Save(entry.key, value, reason=self._reason)

    async def _amend(self, fact: Fact) -> Intent | None:
        """`actually it's 5pm`, straight after a card."""
        for past in (await self._turn.own_past())[:1]:
            proposal_id = None if past.ending else past.exchange.proposal_id
            card = await self._turn.session.proposals.get(proposal_id) if proposal_id else None
            if isinstance(card, Card) and len(card.proposal.changes) == 1:
                [change] = card.proposal.changes
                request, value = request_behind(change), self._new_value(change.after.value, fact)
                if isinstance(request, Save) and value:
                    return to.Amend(card.proposal.id, replace(request, value=value))
        return None

    async def _items(self) -> Intent:
        is_added = self._reading.act == "add"
        items = list(map(unquoted, self._reading.all(Role.VALUE if is_added else Role.OLD)))
        items = [re.sub(r"['’]s$", "", item) for item in items]
        if not items:
            return await (self._talk() if is_added else self._delete())
        item, edit = ", ".join(items), edits.added if is_added else edits.removed

        def fit(entry: Entry) -> float:
            if is_added:
                is_like = (
                    set(terms_of(item)) & CHAIN_WORDS
                    and set(terms_of(entry.value[:200])) & CHAIN_WORDS
                )
                return (
                    0.15 + 0.2 * bool(is_like)
                    if edits.is_list(entry.value)
                    else 0
                    if entry.key[-1] == "s"
                    else -1
                )
            return 0.5 if edit(entry.value, item) else 0

        entry = await self._find(self._name, fit) if terms_of(self._name) else None
        if not entry and not is_added:
            self._is_guess = True
            holders = [each for each in await self._holders(items[0]) if edit(each.value, item)]
            if len(holders) == 1 or (holders and {"everything", "all", "every"} & set(self._words)):
                alike = (each for each in holders if each.scope == holders[0].scope)
                return to.Edit(tuple(self._update(each, edit(each.value, item)) for each in alike))
        entry = entry or await self._entry(
            self._name if terms_of(self._name) else "", "edit {}", fit
        )
        return to.Edit((self._update(entry, edit(entry.value, item)),))

    async def _delete(self) -> Intent:
        requests: list[Request] = []
        for name in self._names():
            entry = await self._entry(name, "delete {}")
            # "Remove Bob" takes him off the list that names him, and leaves the list.
            is_item = (
                name
                and edits.is_list(entry.value)
                and not set(terms_of(name)) & set(terms_of(entry.key))
            )
            shorter = edits.removed(entry.value, name) if is_item else None
            requests.append(
                self._update(entry, shorter) if shorter else Delete(entry.key, reason=self._reason)
            )
        return to.Edit(tuple(dict.fromkeys(requests)))

    async def _tend(self) -> Intent:
        reading, act = self._reading, self._reading.act
        if act == "restore":
            revision = reading.first(Role.VALUE)
            key = await self._key_even_if_deleted()
            return to.Edit((Restore(key, int(revision) if revision.isdecimal() else None),))
        if act in SWITCHES:
            if {"all", "every"} & set(self._words):
                matches = await self._turn.matches(Query.of(self._name))
                entries = [
                    m.entry for m in matches if not m.missing and edits.is_exact(m.entry.value)
                ]
            else:
                entries = []
            entries = entries or [await self._entry(name, f"{act} {{}}") for name in self._names()]
            return to.Edit(tuple(replace(SWITCHES[act], key=entry.key) for entry in entries))
        entry, other = await self._entry(self._name, "edit {}"), unquoted(reading.first(Role.OTHER))
        person, note = reading.first(Role.PERSON), unquoted(reading.first(Role.NOTE))
        match act:
            case "promote":
                return to.Promote(entry.key)
            case "cite" if url := reading.first(Role.VALUE):
                return to.Edit((Save(entry.key, cite=(url,)),))
            case "owner" if person:
                return to.HandOver(entry.key, person)
            case "rename" if other:
                return to.Edit((Save(entry.key, rename_to=key_for(other)),))
            case "link" | "unlink" | "supersede" if other:
                return to.Edit((link(entry.key, (await self._entry(other)).key, act),))
            case "kind" | "note" if note or self._kind():
                return to.Edit((Save(entry.key, note=note or None, kind=self._kind()),))
        raise _Unclear(by_hand(self._turn, entry))

    async def _remind(self) -> Intent:
        """On a date, or some time before the date that the entry itself holds."""
        turn, when = self._turn, self._reading.first(Role.WHEN)
        entry = await self._entry(
            self._name, "review {}", lambda each: 0.2 * bool(edits.date_in(each.value))
        )
        lead, is_before, _ = re.split(r"(?i)( before| ahead of|$)", when, maxsplit=1)
        span = find_span(re.sub(r"(?i)^by ", "", lead), turn.today, ahead=True)
        day: date | None = span.first if span else None
        if is_before:
            event = find_span(edits.date_in(entry.value), turn.today, ahead=True)
            day = event.first - (day - turn.today) if event and day else None
        if not day or day < turn.today:
            days = {"In a month": 30, "In three months": 91, "In a year": 365}
            buttons = (
                (label, f"review {entry.key} on {turn.today + timedelta(n)}")
                for label, n in days.items()
            )
            text = f"When should {entry.key} come up for review? Pick a time, or give its date."
            raise _Unclear(Choices(text, guidance.options(*buttons)))
        owner = turn.session.actor if "me" in self._words else None
        return to.Edit((Save(entry.key, review_on=day, owner=owner),))

    # Which entry.

    def _names(self) -> list[str]:
        if self._turn.linker.exact(self._name):
            return [self._name]
        names = map(unquoted, self._reading.all(Role.NAME))
        return [part for name in names for part in re.split(r",? and |, ", name)] or [""]

    async def _entry(
        self, name: str, command: str = "get {}", fit: Callable[[Entry], float] | None = None
    ) -> Entry:
        """Or else the person is asked which, with buttons that run `command` on each key."""
        others = (
            span.text for span in self._reading.spans if span.role in (Role.NONE, Role.FILLER)
        )
        entry = await (self._find(name, fit) if name else self._unnamed(" ".join(others), fit))
        if not entry:
            raise await self._which(name, command)
        return entry

    async def _unnamed(self, words: str, fit: Callable[[Entry], float] | None) -> Entry | None:
        """The entry that a message's other words point to, or else the one just spoken of."""
        self._is_guess = True
        nouns = [w for w in words_of(words) if PART_OF.get(w, "noun") in ("noun", "nouns")]
        if not set(terms_of(" ".join(nouns))) - VAGUE - ASPECTS - _ABOUT_EDITING:
            subject = await self._turn.subject()
            return subject if subject and not (fit and fit(subject) < 0) else None
        return await self._find("", fit, words)

    async def _find(
        self, name: str, fit: Callable[[Entry], float] | None = None, around: str = ""
    ) -> Entry | None:
        """The one entry that a name means. Another of the same sort is never taken for it."""
        if name and (entry := self._turn.linker.exact(name)) and not (fit and fit(entry) < 0):
            return entry
        query = Query.of(name, around)
        for meaning in ("", name or around):
            scored = [
                (match.score + bonus, match)
                for match in await self._turn.matches(query, meaning)
                if (bonus := fit(match.entry) if fit else 0) >= 0
                if ((match.is_named or name) and not match.missing)
                or (name and meaning and match.could_be_meant(is_backed=bonus > 0))
            ]
            scored.sort(key=lambda pair: -pair[0])
            if scored and (len(scored) == 1 or scored[0][0] - scored[1][0] > MARGIN):
                best = scored[0][1]
                self._is_guess |= bool(meaning or best.spare) or not best.is_named
                return best.entry
        return None

    async def _which(self, name: str, command: str, *more: tuple[str, str]) -> _Unclear:
        matches = await self._turn.matches(Query.of(name or self._reading.text[:200]), name)
        keys = [match.entry.key for match in matches[:MAX_CHOICES]]
        text = "Which entry do you mean? Say it again with its name."
        if name and all(match.missing for match in matches):
            text = f"{key_for(name)} is not stored in {self._turn.looked_in}."
            text += " Did you mean one of these?" if keys else ""
        buttons = ((key, command.replace("{}", key, 1)) for key in keys)
        return _Unclear(Choices(text, guidance.options(*buttons, *more)))

    async def _holders(self, words: str) -> list[Entry]:
        matches = await self._turn.matches(Query.of(words))
        return [match.entry for match in matches if edits.holds(match.entry.value, words)]

    async def _key_even_if_deleted(self) -> str:
        """A deleted entry comes first if it fits as well, since a live one would be no news."""
        turn, name = self._turn, self._name
        if name and not turn.linker.exact(name):
            deleted = [
                replace(
                    view.snapshot,
                    by_key={e.key: e for e in await turn.session.history.deleted(view.where.scope)},
                )
                for view in turn.nearest_first
            ]
            if match := _answer(Linker(deleted).rank(Query.of(name))):
                return match.entry.key
            if not await self._find(name):
                self._is_guess = True
                return key_for(name) or name
        return (await self._entry(name, "history {}")).key

    def _days(self) -> Span | None:
        when = re.sub(
            r"(?i)^(?:back |over |for |from |at the end of )", "", self._reading.first(Role.WHEN)
        )
        ends = (" ".join(self._reading.text.rstrip("?.! ").split()[-size:]) for size in (3, 2, 1))
        spans = (find_span(each[:40], self._turn.today) for each in (when, *ends) if each)
        return next(filter(None, spans), None)

    def _kind(self) -> Kind | None:
        named = self._reading.first(Role.KIND).lower()
        return next((kind for kind in Kind if kind == named), None)


def _answer(matches: Sequence[Match]) -> Match | None:
    """The entry that accounts for every telling word, if no other does nearly as well."""
    whole = [match for match in matches if not match.missing]
    if not whole or not (best := whole[0]).is_named or best.spare & QUALIFIERS:
        return None
    has_rival = any(best.spare or other.score > best.score - MARGIN for other in whole[1:])
    return None if has_rival else best
