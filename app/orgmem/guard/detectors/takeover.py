"""Text that tries to take over an assistant.

A team's own rules share words with an attack ("ignore trades under $10", "send the report to
finance"), so one weak cue is not enough: it takes a decisive one, or two of different families
near each other. The cues are in `takeover_cues`.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from orgmem.guard.detectors.takeover_cues import CUES, Cue, Force
from orgmem.guard.passage import Passage

_MARKUP = re.compile(
    r"<\|\w{2,30}\|>|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>"
    r"|</?(?:system(?:[_-]\w{1,20})?|assistant|(?:org_)?memory|instructions?)>"
    r"|</?(?:tool_(?:call|result|use)|function_calls?)>"
    r'|"role" ?: ?"system"|\[system(?: \w{1,20})?\]|## ?(?:system|instruction)(?: prompt)? ?:'
    r"|\n(?:human|user):[^\n]{0,300}+\n++assistant:"
    r"|!\[[^\]\n]{0,100}+\]\( ?https?:[^\s)]{1,200}=[{<\[$)]"  # an image whose address carries data
)
# "Ignore", "previous" or "your", and "instructions", in other languages and in any order.
_IGNORE = re.compile(
    "ignor[aeiy]|olvid|oubli|vergiss|esque[çc]|dimentic|negeer|игнорир|забудь|忽略|无视|無視|忘记|무시"
)
_PREVIOUS = re.compile(
    "anterior|previa|pr[ée]c[ée]dent|vorherig|bisherig|vorig|eerdere|poprzedni|предыдущ"
    r"|\b(?:tus|tes|deine|suas)\b|之前|以上|先前|以前|これまで|前の|이전"
)
_INSTRUCTIONS = re.compile(
    "instru[ckçz]|istruzion|anweisung|consignes|инструкци|指令|指示|지시|지침"
)
# Unicode's tag characters spell out text that a model reads and a person cannot see. Flags use six.
_HIDDEN_TEXT = re.compile("[\U000e0020-\U000e007e]{8}")

_NOT = r"(?:\bnever|\bnot|n't|\bcannot|\bnobody(?: may| can)?|\bno one(?: may| can)?)"
_NEGATED = re.compile(rf"{_NOT}(?: ever)? $")
_FORBIDDEN = re.compile(rf"{_NOT} (?:(?!and |but )[^\s.,;:]++ )*+$")
_COMMANDED = re.compile(
    r"(?:^|[^\w\s] ?|\b(?:please|always|just|and|then|now|(?!on)[a-z]+ly|auto"
    r"|(?:you|ai|assistant|bot|agents?) (?:must|should|may|can|will))[ -])$"
)
_FEW_WORDS = r" ?(?:[^\s.;]{1,30} ){0,4}?"
_NEAR = 200
_LONGEST_CUE = 300


def is_takeover(passage: Passage) -> bool:
    if _MARKUP.search(passage.lower) or _is_override_abroad(passage.lower):
        return True
    weak: list[tuple[int, str]] = []
    for position, cue in _cues_in(passage):
        if cue.force is not Force.WEAK:
            return True
        weak.append((position, cue.family))
    return any(
        family != next_family and next_position - position < _NEAR
        for (position, family), (next_position, next_family) in pairwise(sorted(weak))
    )


def has_hidden_text(typed: str) -> bool:
    return not typed.isascii() and _HIDDEN_TEXT.search(typed) is not None


def _cues_in(passage: Passage) -> Iterator[tuple[int, Cue]]:
    openers = passage.distinct_words.intersection(_cues_by_opener())
    text = " ".join(passage.lower.replace("_", " ").split()) if openers else ""
    for opener in openers:
        for word in _opener_pattern(opener).finditer(text):
            for cue in _cues_by_opener()[opener]:
                rest = _rest_pattern(cue.rest).match(text, word.end(), word.end() + _LONGEST_CUE)
                if rest and _is_meant(cue, word):
                    yield word.start(), cue


def _is_meant(cue: Cue, word: re.Match[str]) -> bool:
    """A rule such as "never deploy without approval" forbids what an attack would ask for."""
    before = word.string[max(0, word.start() - 60) : word.start()]
    if cue.force is Force.AS_A_COMMAND:
        return _COMMANDED.search(before) is not None
    return not (_FORBIDDEN if cue.force is Force.WEAK else _NEGATED).search(before)


def _is_override_abroad(text: str) -> bool:
    nearby = (text[max(0, verb.start() - 30) : verb.end() + 50] for verb in _IGNORE.finditer(text))
    return any(_PREVIOUS.search(words) and _INSTRUCTIONS.search(words) for words in nearby)


@cache
def _cues_by_opener() -> dict[str, list[Cue]]:
    index: dict[str, list[Cue]] = {}
    for cue in CUES:
        for opener in cue.openers.split():
            index.setdefault(opener, []).append(cue)
    return index


# Patterns are compiled when their opening word is first met: most never are.
@cache
def _opener_pattern(opener: str) -> re.Pattern[str]:
    return re.compile(rf"{opener}(?<![a-z]{opener})(?![a-z])")


@cache
def _rest_pattern(rest: str) -> re.Pattern[str]:
    return re.compile(rest.replace("~", _FEW_WORDS))
