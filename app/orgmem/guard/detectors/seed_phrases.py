"""BIP-39 seed phrases in any of its languages, however laid out, and with a mistyped word."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock

from mnemonic import Mnemonic
from rapidfuzz import process
from rapidfuzz.distance import OSA

from orgmem.guard import kinds
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import WORD, Passage, vocabulary

_SHORTEST = 12
_MOST_TYPOS = 2
_LEAST_LISTED = _SHORTEST - _MOST_TYPOS
_LENGTHS = (12, 15, 18, 21, 24)
_LISTED_RUN = re.compile(rb"\x00?(\x01++(?:\x00{1,2}\x01++)*+)\x00?")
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
    bip39: Mnemonic
    words: frozenset[str]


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
        if len(listed & language.words) >= _LEAST_LISTED:
            for run in _runs(passage, language):
                yield from _phrases_in(passage, run, language)


def _runs(passage: Passage, language: _Language) -> Iterator[_Words]:
    """Stretches of words that are nearly all listed."""
    if _most_in_a_window(bytes(map(language.words.__contains__, passage.words))) < _LEAST_LISTED:
        return
    text = passage.lower
    if len(_NUMBERING.findall(text)) >= _LEAST_LISTED:  # "Word 1: …"; but "word" is listed too
        text = _NUMBERING.sub("    ", text)
    words = list(WORD.finditer(text))
    listed = bytes([word[0] in language.words for word in words])
    for run in _LISTED_RUN.finditer(listed):
        if run[1].count(1) >= _LEAST_LISTED:
            # A word at either edge may be a mistyped one, unless the phrase is valid without it.
            core = words[slice(*run.span(1))]
            yield core if _is_valid(core, language) else words[slice(*run.span())]


def _most_in_a_window(listed: bytes) -> int:
    """Multiplying by 0x0101… adds up every window at once, which spares prose a slower search."""
    sums = int.from_bytes(listed) * int.from_bytes(b"\x01" * _SHORTEST)
    return max(sums.to_bytes(len(listed) + _SHORTEST))


def _phrases_in(passage: Passage, run: _Words, language: _Language) -> Iterator[Finding]:
    """If any twelve words of a run are a phrase, all that could belong to it go with them."""
    windows = (run[first : first + _SHORTEST] for first in range(len(run) - _SHORTEST + 1))
    possible = [window for window in windows if _could_be_phrase(window, language)]
    is_near = cache(partial(_is_listed_or_mistyped, language=language))  # the costly test

    def is_spelled_out(window: _Words) -> bool:
        return all(is_near(word[0]) for word in window)

    if any(_reads_as_phrase(passage, each, language) and is_spelled_out(each) for each in possible):
        for window in filter(is_spelled_out, possible):
            yield Finding(kinds.SEED_PHRASE, window[0].start(), window[-1].end())


def _could_be_phrase(window: _Words, language: _Language) -> bool:
    words = [word[0] for word in window]
    typos = [word for word in words if word not in language.words]
    return (
        len(typos) <= _MOST_TYPOS
        and len(set(words)) >= _SHORTEST - 2
        and _is_evenly_spaced(window[0].string[window[0].start() : window[-1].end()])
        and _NEVER_TYPOS.isdisjoint(typos)
    )


def _reads_as_phrase(passage: Passage, window: _Words, language: _Language) -> bool:
    start = window[0].start()
    introduction = WORD.findall(passage.lower, max(0, start - 80), start)
    if not _WALLET_TALK.isdisjoint(introduction):
        return True
    words = [word[0] for word in window]
    typos = sum(word not in language.words for word in words)
    if typos > 1 or sum(word in _GRAMMAR for word in words) > 3:
        return False
    is_a_query = passage.is_sql and "from" in passage.distinct_words
    is_a_list = is_a_query or not _LIST_TALK.isdisjoint(introduction)
    return not is_a_list or _is_valid(window, language)


def _is_valid(words: _Words, language: _Language) -> bool:
    return len(words) in _LENGTHS and language.bip39.check(" ".join(word[0] for word in words))


def _is_evenly_spaced(text: str) -> bool:
    """Code also strings common words together, but with operators and mixed joints."""
    return not _CODE_OR_HEADING.search(text) or not re.search(r"\s", text)


def _is_listed_or_mistyped(word: str, language: _Language) -> bool:
    if word in language.words:
        return True
    slips = 1 if len(word) < 5 else 2
    nearest = process.extractOne(
        word, language.bip39.wordlist, scorer=OSA.distance, score_cutoff=slips
    )
    return nearest is not None


@cache
def _languages() -> tuple[list[_Language], frozenset[str]]:
    lists = map(Mnemonic, sorted(Mnemonic.list_languages()))
    languages = [_Language(bip39, _as_typed(bip39.wordlist)) for bip39 in lists]
    return languages, frozenset(word for language in languages for word in language.words)


def _as_typed(words: list[str]) -> frozenset[str]:
    """The lists keep accents apart from their letters; people type them joined, or not at all."""
    text = " ".join(words)
    unaccented = re.sub("[\u0300-\u036f]", "", text)
    return frozenset(unicodedata.normalize("NFC", f"{text} {unaccented}").split())
