"""How text in any script becomes the terms that search compares."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from Stemmer import Stemmer

from orgmem.domain.keys import fold_key

# C++, C# and ETH+ are not C and ETH.
_SIGN = r"(?<=[a-z])(?:\+\+?|#)(?![a-z0-9+#])"
_ASCII_WORD = re.compile(rf"[a-z0-9]+(?:{_SIGN})?")
_TO_SPACES = "".join(chr(code) if chr(code).isalnum() else " " for code in range(128))
_SPELLED_SIGN = re.compile(r"(?<=[a-z])_(plus_plus|plus|sharp)(?![a-z0-9])")  # as in a key
_SIGNS = {"plus_plus": "++", "plus": "+", "sharp": "#"}
# Marks that people leave out when they type: accents, and Hebrew and Arabic vowel points.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\ufe00-\ufe0f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

# Scripts with no spaces between words, or, in Korean, none before a word's particles.
_SYLLABLES = "\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
_RUN = re.compile(f"([{_SYLLABLES}]+)|([{_LETTERS}]+)|[^_{_SYLLABLES}{_LETTERS}]+")
# What Chinese, Japanese and Korean write in place of "the", "of" and "what".
_PARTICLES = re.compile(
    "[的了是在吗嗎呢]|我[们們]?|什[么麼]|哪[里裡儿兒个個]?"
    "|[はのをがに]|[でま]すか?|どこ|ください"
    "|[은는이가을를](?=_|$)"
)

COMMON_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does doing for from
    had has have having he her hers him his how i if in into is it its ll m me my of on or our ours
    re s she should so t than that the their them then there these they this those to us ve was we
    were what when where which who whom whose why will with would you your
    है हैं का की के को में से पर और क्या कहाँ в на и с по где что как""".split()  # noqa: SIM905
)


def words_of(text: str) -> list[str]:
    """Words without case or accents. Unspaced scripts give short overlapping pieces instead."""
    if not text.isascii():
        return [word for run in _RUN.finditer(_plain(text)) for word in _pieces(run)]
    text = _with_signs(text.lower())
    if "+" in text or "#" in text:
        return _ASCII_WORD.findall(text)
    return text.translate(_TO_SPACES).split()  # the same, five times as fast


def telling_words_of(text: str) -> list[str]:
    """The words that say what a text is about; all of them if it has only common ones."""
    if text.isascii():
        words = words_of(text)
    else:
        runs = _RUN.finditer(_PARTICLES.sub("_", _plain(text)))
        words = [word for run in runs for word in _pieces(run, for_query=True)]
    return [word for word in words if word not in COMMON_WORDS] or words_of(text)


def words_holding(text: str, parts: Iterable[str]) -> Iterator[str]:
    """Those of a text's words in which any of these occurs. Far quicker than finding them all."""
    text = text.lower() if text.isascii() else _plain(text)
    for part in parts:
        if part in text:
            yield from _word_from(part).findall(text)


@lru_cache(maxsize=256)
def _word_from(part: str) -> re.Pattern[str]:
    """A pattern that starts with plain text is searched for at the speed of `str.find`."""
    literal = re.escape(part)
    if not part.isascii():
        return re.compile(literal)
    at_start = f"(?<![a-z0-9]{literal})" if part.isalpha() and len(part) < 5 else ""
    return re.compile(f"{literal}{at_start}[a-z0-9]*(?:{_SIGN})?")


def stem_of(word: str) -> str:
    return stems_of([word])[0]


def stems_of(words: Iterable[str]) -> list[str]:
    # A stemmer is cheap to make and unsafe to share between threads. This one keeps no cache.
    stems: list[str] = Stemmer("english", 0).stemWords(words)
    return stems


def _plain(text: str) -> str:
    unaccented = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text))
    return _with_signs(fold_key(unaccented).translate(_PLAIN_LETTERS))


def _with_signs(text: str) -> str:
    has_any = "_plus" in text or "_sharp" in text
    return _SPELLED_SIGN.sub(lambda found: _SIGNS[found[1]], text) if has_any else text


def _pieces(run: re.Match[str], *, for_query: bool = False) -> Iterator[str]:
    text = run[0]
    size = 2 if run[1] else 3 if run[2] else None
    if size is None or len(text) < size:
        yield text
        return
    # Shorter pieces are indexed too, for the query whose whole word is that short.
    for length in (size,) if for_query else (size, size - 1):
        yield from (text[start : start + length] for start in range(len(text) - length + 1))
