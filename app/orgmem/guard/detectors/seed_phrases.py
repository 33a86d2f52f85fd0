"""BIP-39 seed phrases in any of its languages, however laid out, and with a mistyped word."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from threading import Lock

from orgmem.guard import kinds
from orgmem.guard.detectors.seed_words import LENGTHS, Language, languages
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import WORD, Passage, vocabulary

_SHORTEST = 12
_MOST_TYPOS = 2
_LEAST_LISTED = _SHORTEST - _MOST_TYPOS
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
_NEVER_TYPOS = vocabulary("a an and as the for are our with was is to of in it on or we my")
# Repeated words are filler, apart from the valid phrases that tutorials use.
_FROM_TUTORIALS = re.compile(
    r"(?:abandon\W+){11,23}(?:about|art)|(?:test\W+){11}junk|(?:zoo\W+){11}wrong"
)
_TUTORIAL_WORDS = vocabulary("abandon junk zoo")
_loading = Lock()

_Words = list[re.Match[str]]


def find_seed_phrases(passage: Passage) -> Iterator[Finding]:
    if len(passage.words) < _SHORTEST:
        return
    if passage.mentions(_TUTORIAL_WORDS):
        for phrase in _FROM_TUTORIALS.finditer(passage.lower):
            yield Finding(kinds.SEED_PHRASE, *phrase.span())
    with _loading:
        each_language, any_language = languages()
    listed = passage.distinct_words & any_language
    for language in each_language:
        if len(listed & language.places.keys()) >= _LEAST_LISTED:
            for run in _runs(passage, language):
                yield from _phrases_in(passage, run, language)


def _runs(passage: Passage, language: Language) -> Iterator[_Words]:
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


def _phrases_in(passage: Passage, run: _Words, language: Language) -> Iterator[Finding]:
    """If any twelve words of a run are a phrase, all that could belong to it go with them."""
    possible = [window for window in _windows(run, _SHORTEST) if _could_be_phrase(window, language)]
    is_near = cache(language.readings)  # the costly test

    def is_spelled_out(window: _Words) -> bool:
        return all(is_near(word[0]) for word in window)

    plausible = (window for window in possible if _reads_as_phrase(passage, window, language))
    if any(map(is_spelled_out, plausible)) or (possible and _is_long_phrase(run, language)):
        for window in filter(is_spelled_out, possible):
            yield Finding(kinds.SEED_PHRASE, window[0].start(), window[-1].end())


def _windows(words: _Words, length: int) -> Iterator[_Words]:
    return (words[first : first + length] for first in range(len(words) - length + 1))


def _could_be_phrase(window: _Words, language: Language) -> bool:
    words = [word[0] for word in window]
    typos = [word for word in words if word not in language.places]
    return (
        len(typos) <= _MOST_TYPOS
        and _NEVER_TYPOS.isdisjoint(typos)
        and len(set(words)) >= _SHORTEST - 2
        and _is_evenly_spaced(window[0].string[window[0].start() : window[-1].end()])
    )


def _reads_as_phrase(passage: Passage, window: _Words, language: Language) -> bool:
    start, end = window[0].start(), window[-1].end()
    introduction = WORD.findall(passage.lower, max(0, start - 80), start)
    if not _WALLET_TALK.isdisjoint(introduction):
        return True
    words = [word[0] for word in window]
    typos = sum(word not in language.places for word in words)
    if typos > 1 or sum(word in _GRAMMAR for word in words) > 3:
        return False
    return not _may_be_a_list(passage, start, end) or language.is_valid(words)


def _may_be_a_list(passage: Passage, start: int, end: int) -> bool:
    """Labels and column names are common words too, though nobody numbers them."""
    text = passage.lower[start:end]
    if sum(map(str.isdigit, text)) >= _SHORTEST:
        return False
    is_a_query = passage.is_sql and "from" in passage.distinct_words
    talk = WORD.findall(passage.lower, max(0, start - 80), start)
    talk += WORD.findall(passage.lower, end, end + 30)
    return text.count(",") > 1 or is_a_query or not _LIST_TALK.isdisjoint(talk)


def _is_long_phrase(run: _Words, language: Language) -> bool:
    """Fifteen words or more with a valid checksum are a phrase, whatever they are called."""
    start = run[: 2 * LENGTHS[-1]]
    windows = (window for length in LENGTHS[1:] for window in _windows(start, length))
    return any(_is_valid(window, language) for window in windows)


def _is_valid(run: _Words, language: Language) -> bool:
    return language.is_valid([word[0] for word in run])


def _is_evenly_spaced(text: str) -> bool:
    """Code also strings common words together, but with operators and mixed joints."""
    return not _CODE_OR_HEADING.search(text) or not re.search(r"\s", text)
