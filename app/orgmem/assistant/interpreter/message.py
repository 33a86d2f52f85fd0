"""A message that has been read, and the ways of finding the entry that it is about."""

import re
from collections.abc import Callable
from itertools import islice

from orgmem.assistant import guidance
from orgmem.assistant.reader import edits
from orgmem.assistant.reader.facts import unquoted
from orgmem.assistant.reader.lexicon import ASPECTS, EDITING, PART_OF, VAGUE, WORDS
from orgmem.assistant.reader.linker import (
    MARGIN,
    Match,
    Query,
    Terms,
    key_for,
    rank,
    sole_answer,
    terms_of,
)
from orgmem.assistant.reader.reading import Reading, Role
from orgmem.assistant.replies import Choices, EditByHand, Part
from orgmem.assistant.turn import Turn
from orgmem.domain.entries import Entry, Kind
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ScopeKind
from orgmem.recall.terms import words_of

STATING = ("save", "state", "set", "add")
ASKING = ("get", "ask", "more", "list")
MAX_CHOICES = 3
MAX_RIVALS = 12  # the best matches, whose values are then looked into
_BRIEF_TOKENS = 5
_GIST_CHARS = 300  # enough to say what a message is about
_POINTERS = {
    "it",
    "its",
    "that",
    "thats",
    "this",
    "actually",
    "no",
    "and",
    "also",
    "too",
    "instead",
}

# How well an entry suits what is to be done to it. Less than nothing rules it out.
Fit = Callable[[Entry], float]


class Unclear(Exception):
    """Nothing can be done yet, and this is what to say instead."""

    def __init__(self, part: Part) -> None:
        self.part = part


class Message:
    def __init__(self, turn: Turn, reading: Reading, reason: str, *, is_told: bool) -> None:
        self.turn, self.reading, self.is_told = turn, reading, is_told
        self.words = {token.word for token in reading.tokens}
        self._names = [unquoted(name[:_GIST_CHARS]) for name in reading.all(Role.NAME)]
        self.gist = reading.text[:_GIST_CHARS]
        self.name = " ".join(self._names)[:_GIST_CHARS]
        self.reason = reason or reading.first(Role.REASON)
        self.scope: ScopeKind | None = None  # if the message names one
        self.is_guess = False
        self.unused: list[str] = []  # as on an intent

    @property
    def names(self) -> list[str]:
        """Each of `a, b and c`, unless that is one key."""
        if self.turn.named(self.name):
            return [self.name]
        parts = [part for name in self._names for part in re.split(r",? and |, ", name)] or [""]
        # "Delete X, we closed that account" is about one entry, unlike a list with its "and".
        return parts if "and" in self.words else parts[:1]

    @property
    def points_back(self) -> bool:
        return self.is_correction or bool(self.words & _POINTERS)

    @property
    def is_correction(self) -> bool:
        return self.reading.text.startswith("*") or bool(self.words & WORDS["correcting"])

    @property
    def kind(self) -> Kind | None:
        named = self.reading.first(Role.KIND).lower() or self.reading.words.partition(" :")[0]
        return next((kind for kind in Kind if kind == named.removeprefix("new ")), None)

    @property
    def person(self) -> str:
        return re.sub(r"^@|['’]s$", "", self.reading.first(Role.PERSON))

    @property
    def nouns(self) -> set[str]:
        """Unmarked words that could name a subject. With none, it may be "it" or "that"."""
        words = (w for w in words_of(self._unmarked) if PART_OF.get(w, "noun").startswith("noun"))
        return set(terms_of(" ".join(words))) - VAGUE - ASPECTS - EDITING

    @property
    def _unmarked(self) -> str:
        spans = self.reading.spans
        return " ".join(s.text for s in spans if s.role in (Role.NONE, Role.FILLER))[:_GIST_CHARS]

    async def entry(self, name: str, command: str = "get {}", fit: Fit | None = None) -> Entry:
        """Or else the person is asked which, with buttons that run `command` on each key."""
        entry = await (self.find(name, fit) if terms_of(name) else self.unnamed(fit))
        if not entry:
            raise await self.which(name, command)
        return entry

    async def find(self, name: str, fit: Fit | None = None, around: str = "") -> Entry | None:
        """The one entry that a name means. Another of the same sort is never taken for it."""
        if name and (entry := self.turn.named(name)) and not (fit and fit(entry) < 0):
            return entry
        for meaning in ("", name or around):  # words come first, as they cost less
            scored = [
                (match.score + bonus, match)
                for match in (await self.turn.matches(Query.of(name, around), meaning))[:MAX_RIVALS]
                if (bonus := fit(match.entry) if fit else 0) >= 0
                if (
                    not match.missing
                    and (name or (match.is_named and match.said and (bonus or not fit)))
                )
                or (name and meaning and match.could_be_meant(backing=bonus))
            ]
            scored.sort(key=lambda pair: -pair[0])
            if scored[1:] and _are_twins(scored[0][1], scored[1][1]):
                return None
            if scored and (not scored[1:] or scored[0][0] - scored[1][0] > MARGIN):
                best = scored[0][1]
                self.is_guess |= bool(meaning or best.spare) or not best.is_named
                return best.entry
        return None

    async def unnamed(self, fit: Fit | None) -> Entry | None:
        """The entry that a message's other words point to, or else the one just spoken of."""
        self.is_guess = True
        is_brief = len(self.reading.tokens) <= _BRIEF_TOKENS and not terms_of(self._unmarked)
        points_back = (self.words & _POINTERS or is_brief) and not self.nouns
        subject = await self.turn.subject() if points_back or self.is_correction else None
        if subject and not (fit and fit(subject) < 0):
            return subject
        return await self.find("", fit, self._unmarked)

    async def holders(self, words: str) -> list[Entry]:
        matches = await self.turn.matches(Query.of(words))
        return [match.entry for match in matches if edits.holds(match.entry.value, words)]

    async def key_even_if_deleted(self) -> str:
        turn, name = self.turn, self.name
        for past in [] if terms_of(name) or self.nouns else (await turn.past())[-1:]:
            if len(past.exchange.offers) == 1:
                return past.exchange.offers[0].key
        if not name or turn.named(name):
            return (await self.entry(name, "history {}")).key
        history, words, deleted = turn.session.history, set(terms_of(name)), []
        for view in turn.nearest_first:
            entries = await history.deleted(view.where.scope)
            alike = (each for each in entries if words.intersection(terms_of(each.key)))
            deleted.append(Terms(islice(alike, MAX_RIVALS)))
        if match := sole_answer(rank(Query.of(name), deleted, {})):
            return match.entry.key
        entry = await self.find(name, lambda _: 0.1)
        self.is_guess |= not entry
        return entry.key if entry else key_for(name) or name

    async def which(self, name: str, command: str, *more: tuple[str, str]) -> Unclear:
        words = name or self.gist
        matches = await self.turn.matches(Query.of(words), words)
        keys = [match.entry.key for match in matches[:MAX_CHOICES]]
        text = (
            "Which entry do you mean?" if keys else "Please say that again with the entry's name."
        )
        if name and all(match.is_something_else for match in matches[:MAX_CHOICES]):
            text = f"{key_for(name)} is not stored in {self.turn.looked_in}."
            text += " Did you mean one of these?" if keys else ""
        buttons = ((key, command.replace("{}", key, 1)) for key in keys)
        return Unclear(Choices(text, guidance.options(*buttons, *more)))

    def update(self, entry: Entry, value: str | None) -> Save:
        """With no value, the place of the change is unclear, and the editor is offered."""
        if value is None:
            raise Unclear(by_hand(self.turn, entry, "I can't tell exactly what should change."))
        return Save(entry.key, value, reason=self.reason)


def _are_twins(one: Match, other: Match) -> bool:
    """As two safes on two chains are, where no chain is named. Nothing else may break that tie."""
    is_same = one.said == other.said and one.missing == other.missing
    return bool(is_same and one.has_address and other.has_address and one.spare and other.spare)


def by_hand(turn: Turn, entry: Entry, why: str = "") -> EditByHand:
    shown = turn.recalled(entry)
    return EditByHand(f"{why} Press Edit to change {entry.key}.".strip(), shown.entry, shown.where)
