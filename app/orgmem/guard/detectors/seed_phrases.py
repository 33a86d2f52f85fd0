"""BIP-39 seed phrases in any of its languages, however laid out, and with a mistyped word."""

import hashlib
import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import cache, lru_cache
from itertools import cycle, filterfalse, groupby, islice, product
from threading import Lock
from typing import TypeVar

from orgmem.domain.patterns import pattern
from orgmem.guard import kinds
from orgmem.guard.clues import clues, vocabulary
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import WORD, Passage, matches_at

_LENGTHS = (12, 15, 18, 21, 24)
_SHORTEST = _LENGTHS[0]
_MOST_TYPOS = 2
_MOST_REPEATS = 2
_MOST_BESIDE = 5  # listed words around a phrase, as in "our wallet seed phrase"
_PROSE_PLACE = 560  # the mean place of a random phrase's characters is 1,024, give or take 170
_LEAST_LISTED = _SHORTEST - _MOST_TYPOS
_LISTED_RUN = re.compile(rb"\x01(?:\x00{0,2}\x01){9,}+")
_TWELVE_ONES = int.from_bytes(b"\x01" * _SHORTEST)
_NUMBERING = pattern(r"word(?=\W{0,2}\d)")
_NUMBERING_CLUE = clues(["word"], whole=True)
_CODE_OR_HEADING = pattern(r"[{<]|\((?!\d)|[a-z] ?=|[a-z][_.][a-z]|[a-z]:")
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
# These count however much is around them.
_FROM_TUTORIALS = pattern(
    r"(?:abandon\W++){11,23}(?:about|art)|(?:test\W++){11}junk|(?:zoo\W++){11}wrong"
)
_TUTORIAL_CLUES = clues(("abandon", "test", "zoo"))
_HAN_RUN = pattern("[\u4e00-\u9fff](?: ?[\u4e00-\u9fff]){11,}+")
_CHINESE_WALLET_TALK = pattern("助[记記][词詞]|[种種]子|恢[复復]|[钱錢]包|seed|mnemonic")
_loading = Lock()

T = TypeVar("T")
_Words = list[re.Match[str]]


class Language:
    def __init__(self, wordlist: list[str]) -> None:
        # Some lists keep accents apart from their letters. People type them joined, or not at all.
        apart = unicodedata.normalize("NFD", " ".join(wordlist))
        bare, self._wordlist = (
            unicodedata.normalize("NFC", spelling).split()
            for spelling in (re.sub("[\u0300-\u036f]", "", apart), apart)
        )
        self.is_chinese = "的" in wordlist
        self.places = dict(zip([*bare, *self._wordlist], cycle(range(len(wordlist))), strict=False))

    def readings(self, word: str) -> list[int]:
        """Its place in the list or, if it is mistyped, those of the nearest words."""
        return [self.places[word]] if word in self.places else self._nearest(word)

    @lru_cache(16)  # noqa: B019 - a language lasts as long as the process
    def _nearest(self, word: str) -> list[int]:
        from rapidfuzz import process  # slow to import
        from rapidfuzz.distance import OSA

        slips = 1 if len(word) < 5 else 2
        near = process.extract(word, self._wordlist, scorer=OSA.distance, score_cutoff=slips)
        return [place for _, distance, place in near if distance == near[0][1]]

    def typos(self, words: Sequence[str]) -> list[str]:
        return list(filterfalse(self.places.__contains__, words))

    def is_valid(self, words: Sequence[str]) -> bool:
        """Whether the checksum holds, once a mistyped word is put right."""
        if len(words) not in _LENGTHS or self.typos(words)[1:]:
            return False
        return any(map(_passes_checksum, product(*map(self.readings, words))))


def find_seed_phrases(passage: Passage) -> Iterator[Finding]:
    if not passage.text.isascii():
        yield from _unspaced_phrases(passage)
    text, words = passage.lower, passage.words
    if len(words) < _SHORTEST:
        return
    for phrase in matches_at(passage.places(_TUTORIAL_CLUES), _FROM_TUTORIALS, text):
        yield Finding(kinds.SEED_PHRASE, *phrase.span())
    each_language, any_language = _loaded_languages()
    if len(passage.places(_NUMBERING_CLUE)) >= _LEAST_LISTED:
        text = _NUMBERING.sub("    ", text)  # "Word 1: …"; but "word" is listed too
        words = WORD.findall(text)
    stretches = _listed_stretches(words, any_language)
    suspects = [word for stretch in stretches for word in words[slice(*stretch.span())]]
    for language in each_language if suspects else ():
        if _is_dense(bytes(map(language.places.__contains__, suspects))):
            for run in _runs(text, words, language):
                yield from _phrases_in(passage, run, language)
                yield from _repetitive_phrases_in(run, language)


def _listed_stretches(words: Sequence[str], listed: Container[str]) -> Iterator[re.Match[bytes]]:
    """Where nearly all of twelve words or more are listed. The spans count words."""
    is_listed = bytes(map(listed.__contains__, words))
    for run in _LISTED_RUN.finditer(is_listed) if _is_dense(is_listed) else ():
        if _is_dense(run[0]):
            yield run


def _is_dense(is_listed: bytes) -> bool:
    """Multiplying by twelve ones adds up every twelve neighbours at once."""
    sums = int.from_bytes(is_listed) * _TWELVE_ONES
    return _LEAST_LISTED in sums.to_bytes(len(is_listed) + _SHORTEST)


def _runs(text: str, words: Sequence[str], language: Language) -> Iterator[_Words]:
    places, passed = WORD.finditer(text), 0
    for run in _listed_stretches(words, language.places):
        # A word at either edge may be a mistyped one, unless the phrase is valid without it.
        first, last = max(run.start() - 1, 0), run.end() + 1
        with_edges = list(islice(places, first - passed, last - passed))
        core = with_edges[run.start() - first :][: len(run[0])]
        yield core if all(run[0]) and _is_valid(core, language) else with_edges
        passed = last


def _repetitive_phrases_in(run: _Words, language: Language) -> Iterator[Finding]:
    """Repeated words are filler, unless there are just enough of them and the checksum holds."""
    for is_listed, group in groupby(run, lambda word: word[0] in language.places):
        listed = list(group)
        lengths = [n for n in _LENGTHS if is_listed and len(listed) - n <= _MOST_BESIDE]
        for window in (window for length in lengths for window in _windows(listed, length)):
            words = {word[0] for word in window}
            if len(window) - len(words) <= _MOST_REPEATS:
                continue
            goes_on = any(word[0] in words for word in listed if word not in window)
            if not goes_on and _is_valid(window, language) and _is_evenly_spaced(window):
                yield Finding(kinds.SEED_PHRASE, window[0].start(), window[-1].end())


def _unspaced_phrases(passage: Passage) -> Iterator[Finding]:
    """The Chinese lists are the commonest characters, in order, so prose is listed too.

    But prose keeps to the start of the list, and seldom passes the checksum.
    """
    for run in _HAN_RUN.finditer(passage.lower):
        is_named = _CHINESE_WALLET_TALK.search(passage.lower, max(0, run.start() - 30), run.end())
        characters = run[0].replace(" ", "")
        if is_named or len(characters) in _LENGTHS:
            offsets = [at for at, it in enumerate(run[0], run.start()) if it != " "]
            for first, last in _chinese_phrases(characters, is_named=bool(is_named)):
                yield Finding(kinds.SEED_PHRASE, offsets[first], offsets[last - 1] + 1)


def _chinese_phrases(characters: str, *, is_named: bool) -> Iterator[tuple[int, int]]:
    repeats = 4 * len(set(characters)) <= 3 * len(characters)
    for language in _loaded_languages()[0]:
        if not language.is_chinese:
            continue
        places = [language.places.get(character, -1) for character in characters]
        for length in _LENGTHS:
            is_alone = length == len(places)
            for first in range(len(places) - length + 1) if is_named or is_alone else ():
                window = places[first : first + length]
                is_odd = sum(window) > _PROSE_PLACE * length or (is_alone and (repeats or is_named))
                if is_odd and -1 not in window and _passes_checksum(window):
                    yield first, first + length


def _phrases_in(passage: Passage, run: _Words, language: Language) -> Iterator[Finding]:
    """If any twelve words of a run are a phrase, all that could belong to it go with them."""
    possible = [window for window in _windows(run, _SHORTEST) if _could_be_phrase(window, language)]

    def is_spelled_out(window: _Words) -> bool:
        return all(language.readings(word[0]) for word in window)

    plausible = (window for window in possible if _reads_as_phrase(passage, window, language))
    if any(map(is_spelled_out, plausible)) or (possible and _is_long_phrase(run, language)):
        for window in filter(is_spelled_out, possible):
            yield Finding(kinds.SEED_PHRASE, window[0].start(), window[-1].end())


def _windows(words: list[T], length: int) -> Iterator[list[T]]:
    return (words[first : first + length] for first in range(len(words) - length + 1))


def _could_be_phrase(window: _Words, language: Language) -> bool:
    words = [word[0] for word in window]
    typos = language.typos(words)
    return (
        len(typos) <= _MOST_TYPOS
        and _NEVER_TYPOS.isdisjoint(typos)
        and len(set(words)) >= _SHORTEST - _MOST_REPEATS
        and _is_evenly_spaced(window)
    )


def _reads_as_phrase(passage: Passage, window: _Words, language: Language) -> bool:
    start, end = window[0].start(), window[-1].end()
    introduction = WORD.findall(passage.lower, max(0, start - 80), start)
    if not _WALLET_TALK.isdisjoint(introduction):
        return True
    words = [word[0] for word in window]
    if language.typos(words)[1:] or sum(map(_GRAMMAR.__contains__, words)) > 3:
        return False
    return not _may_be_a_list(passage, start, end) or language.is_valid(words)


def _may_be_a_list(passage: Passage, start: int, end: int) -> bool:
    """Labels and column names are common words too, though nobody numbers them."""
    text = passage.lower[start:end]
    if sum(map(str.isdigit, text)) >= _SHORTEST:
        return False
    is_a_query = passage.is_sql and "from" in passage.lower
    talk = WORD.findall(passage.lower, max(0, start - 80), start)
    talk += WORD.findall(passage.lower, end, end + 30)
    return text.count(",") > 1 or is_a_query or not _LIST_TALK.isdisjoint(talk)


def _is_long_phrase(run: _Words, language: Language) -> bool:
    """Fifteen words or more with a valid checksum are a phrase, whatever they are called."""
    start = [word[0] for word in run[: 2 * _LENGTHS[-1]]]
    return any(any(map(language.is_valid, _windows(start, length))) for length in _LENGTHS[1:])


def _is_valid(run: _Words, language: Language) -> bool:
    return language.is_valid([word[0] for word in run])


def _is_evenly_spaced(window: _Words) -> bool:
    """Code also strings common words together, but with operators and mixed joints."""
    text = window[0].string[window[0].start() : window[-1].end()]
    return not _CODE_OR_HEADING.search(text) or not re.search(r"\s", text)


def _loaded_languages() -> tuple[list[Language], frozenset[str]]:
    """Each language, and the words of them all."""
    with _loading:
        return _languages()


@cache
def _languages() -> tuple[list[Language], frozenset[str]]:
    from mnemonic import Mnemonic

    lists = {name: Mnemonic(name).wordlist for name in sorted(Mnemonic.list_languages())}
    stamped = [word[:4] for word in lists["english"]]  # four letters are enough, as on steel plates
    found = list(map(Language, [*lists.values(), stamped]))
    return found, frozenset(word for language in found for word in language.places)


def _passes_checksum(places: Sequence[int]) -> bool:
    """Each word is eleven bits, and the last few bits are the start of a digest of the others."""
    bits = 0
    for place in places:
        bits = bits << 11 | place
    checked = len(places) // 3
    digest = hashlib.sha256((bits >> checked).to_bytes(4 * checked)).digest()
    return digest[0] >> (8 - checked) == bits % (1 << checked)
