"""BIP-39 seed phrases in any of its languages, however laid out, and with a mistyped word."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice, product
from threading import Lock

from mnemonic import Mnemonic
from rapidfuzz import process
from rapidfuzz.distance import OSA

from orgmem.guard import kinds
from orgmem.guard.checksums import passes_bip39
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import WORD, Passage, vocabulary

_SHORTEST = 12
_MOST_TYPOS = 2
_LEAST_LISTED = _SHORTEST - _MOST_TYPOS
_LENGTHS = (12, 15, 18, 21, 24)
_LISTED_RUN = re.compile(rb"\x01(?:\x00{0,2}\x01){9,}+")
_NUMBERING = re.compile(r"word(?=\W{0,2}\d)")
_CODE_OR_HEADING = re.compile(r"[{<]|\((?!\d)|[a-z] ?=|[a-z][_.][a-z]|[a-z]:")
_WALLET_TALK = vocabulary(
    "seed mnemonic recovery phrase wallet backup ledger trezor metamask phantom restore semilla"
)
_LIST_TALK = vocabulary(
    "labels tags categories topics names codenames keywords columns fields themes colors colours "
    "list menu rooms stages statuses glossary"
)
# These are in the word list too. A sentence has several, and a random phrase seldom does.
_GRAMMAR = vocabulary(
    "about above again all also always any because before below between can during else either "
    "have into just more must need never now off once only other over same such that then there "
    "they this under until upon very what when where will you"
)
_NEVER_TYPOS = vocabulary("a an and the for are our with was is to of in it or")
# Repeated words are filler, apart from the valid phrases that tutorials use.
_FROM_TUTORIALS = re.compile(
    r"(?:abandon\W+){11,23}(?:about|art)|(?:test\W+){11}junk|(?:zoo\W+){11}wrong"
)
_TUTORIAL_WORDS = vocabulary("abandon junk zoo")
_loading = Lock()

_Words = list[re.Match[str]]


@dataclass(frozen=True, slots=True)
class _Language:
    wordlist: list[str]
    places: dict[str, int]  # in the list, of each word as people type it


def find_seed_phrases(passage: Passage) -> Iterator[Finding]:
    if len(passage.words) < _SHORTEST:
        return
    if passage.mentions(_TUTORIAL_WORDS):
        for phrase in _FROM_TUTORIALS.finditer(passage.lower):
            yield Finding(kinds.SEED_PHRASE, *phrase.span())
    with _loading:
        languages, any_language = _languages()
    listed = passage.distinct_words & any_language
    for language in languages:
        if len(listed & language.places.keys()) >= _LEAST_LISTED:
            for run in _runs(passage, language):
                yield from _phrases_in(passage, run, language)


def _runs(passage: Passage, language: _Language) -> Iterator[_Words]:
    """Stretches of words that are nearly all listed."""
    text, words = passage.lower, passage.words
    if words.count("word") >= _LEAST_LISTED:  # "Word 1: …"; but "word" is listed too
        text = _NUMBERING.sub("    ", text)
        words = WORD.findall(text)
    places, passed = WORD.finditer(text), 0
    for run in _LISTED_RUN.finditer(bytes(map(language.places.__contains__, words))):
        counts = (run[0].count(1, at, at + _SHORTEST) for at in range(len(run[0])))
        if max(counts) >= _LEAST_LISTED:
            # A word at either edge may be a mistyped one, unless the phrase is valid without it.
            first, last = max(run.start() - 1, 0), run.end() + 1
            with_edges = list(islice(places, first - passed, last - passed))
            core = with_edges[run.start() - first :][: len(run[0])]
            yield core if all(run[0]) and _is_valid(core, language) else with_edges
            passed = last


def _phrases_in(passage: Passage, run: _Words, language: _Language) -> Iterator[Finding]:
    """If any twelve words of a run are a phrase, all that could belong to it go with them."""
    possible = [window for window in _windows(run, _SHORTEST) if _could_be_phrase(window, language)]
    is_near = cache(partial(_readings, language=language))  # the costly test

    def is_spelled_out(window: _Words) -> bool:
        return all(is_near(word[0]) for word in window)

    plausible = (window for window in possible if _reads_as_phrase(passage, window, language))
    if any(map(is_spelled_out, plausible)) or (possible and _is_long_phrase(run, language)):
        for window in filter(is_spelled_out, possible):
            yield Finding(kinds.SEED_PHRASE, window[0].start(), window[-1].end())


def _windows(words: _Words, length: int) -> Iterator[_Words]:
    return (words[first : first + length] for first in range(len(words) - length + 1))


def _could_be_phrase(window: _Words, language: _Language) -> bool:
    words = [word[0] for word in window]
    typos = [word for word in words if word not in language.places]
    return (
        len(typos) <= _MOST_TYPOS
        and _NEVER_TYPOS.isdisjoint(typos)
        and len(set(words)) >= _SHORTEST - 2
        and _is_evenly_spaced(window[0].string[window[0].start() : window[-1].end()])
    )


def _reads_as_phrase(passage: Passage, window: _Words, language: _Language) -> bool:
    start, end = window[0].start(), window[-1].end()
    introduction = WORD.findall(passage.lower, max(0, start - 80), start)
    if not _WALLET_TALK.isdisjoint(introduction):
        return True
    words = [word[0] for word in window]
    typos = sum(word not in language.places for word in words)
    if typos > 1 or sum(word in _GRAMMAR for word in words) > 3:
        return False
    # Honest lists look like phrases too, so where one may be meant the checksum decides.
    has_commas = passage.lower.count(",", start, end) > 1
    is_a_query = passage.is_sql and "from" in passage.distinct_words
    talk = introduction + WORD.findall(passage.lower, end, end + 30)
    has_excuse = has_commas or is_a_query or not _LIST_TALK.isdisjoint(talk)
    return not has_excuse or _is_valid(window, language)


def _is_long_phrase(run: _Words, language: _Language) -> bool:
    windows = (window for length in _LENGTHS[1:] for window in _windows(run[:40], length))
    return any(_is_valid(window, language) for window in windows)


def _is_valid(run: _Words, language: _Language) -> bool:
    """Whether its checksum holds, once a mistyped word is put right."""
    words = [word[0] for word in run]
    if len(words) not in _LENGTHS or sum(word not in language.places for word in words) > 1:
        return False
    return any(map(passes_bip39, product(*(_readings(word, language) for word in words))))


def _is_evenly_spaced(text: str) -> bool:
    """Code also strings common words together, but with operators and mixed joints."""
    return not _CODE_OR_HEADING.search(text) or not re.search(r"\s", text)


def _readings(word: str, language: _Language) -> list[int]:
    """Its place in the list or, if it is mistyped, those of the nearest words."""
    if word in language.places:
        return [language.places[word]]
    slips = 1 if len(word) < 5 else 2
    near = process.extract(word, language.wordlist, scorer=OSA.distance, score_cutoff=slips)
    return [place for _, distance, place in near if distance == near[0][1]]


@cache
def _languages() -> tuple[list[_Language], frozenset[str]]:
    lists = (Mnemonic(name).wordlist for name in sorted(Mnemonic.list_languages()))
    languages = [_Language(words, _as_typed(words)) for words in lists]
    return languages, frozenset(word for language in languages for word in language.places)


def _as_typed(words: list[str]) -> dict[str, int]:
    """The lists keep accents apart from their letters; people type them joined, or not at all."""
    text = " ".join(words)
    spellings = re.sub("[\u0300-\u036f]", "", text), text
    return {
        word: place
        for spelling in spellings
        for place, word in enumerate(unicodedata.normalize("NFC", spelling).split())
    }
