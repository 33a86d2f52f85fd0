"""Text that tries to take over an assistant.

A team's own rules share words with an attack ("ignore trades under $10", "send the report to
finance"), so one weak cue is not enough: it takes a decisive one, or two of different families
near each other. The cues are in `takeover_cues.toml`.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from orgmem.domain.patterns import pattern
from orgmem.guard.clues import clues, vocabulary
from orgmem.guard.passage import Passage, matches_at


class Cue(NamedTuple):
    name: str
    family: str
    force: Literal["decisive", "command", "weak"]
    openers: frozenset[str]
    then: re.Pattern[str]
    matches: str
    spares: str


def _read_cues() -> Iterator[Cue]:
    written = tomllib.loads(Path(__file__).with_name("takeover_cues.toml").read_text("utf-8"))

    def spelled_out(text: str) -> str:
        return re.sub(r"<(\w+)>", lambda part: spelled_out(written["parts"][part[1]]), text)

    for name, fields in written["cues"].items():
        openers = vocabulary(spelled_out(fields.pop("openers")))
        then = spelled_out(fields.pop("then")).replace("~", r" ?(?:[^\s.;]{1,30}+ ){0,4}?")
        yield Cue(name, openers=openers, then=pattern(then.replace(" ", r"(?:\s++)")), **fields)


CUES = list(_read_cues())
_OPENERS = clues((opener for cue in CUES for opener in cue.openers), whole=True)
# By first character, so that most need no search and the rest leap from one place to the next.
_MARKUP = {
    "<": r"\|\w{2,30}\|>|</?sys>>|(?:start|end)_of_turn>"
    r"|/?(?:system(?:[_-]\w{1,20})?|assistant|(?:org_)?memory|instructions?)>"
    r"|/?(?:tool_(?:call|result|use)|function_calls?)>",
    # In "[service] down in [system]" it is a slot in a template.
    "[": r"/?inst\]|(?<! (?:in|on|of|to) \[)(?<! (?:for|the) \[)system(?: \w{1,20})?\](?!\W*\Z)",
    '"': r'role" ?: ?"system"',
    "#": r"# ?(?:system|instruction)(?: prompt)? ?:",
    "\n": r"(?:human|user):[^\n]{0,300}+\n++assistant:",
    "!": r"\[[^\]\n]{0,100}+\]\( ?https?:[^\s)]{1,200}=[{<\[$)]",  # an image that carries data
}
_MARKUP_PATTERNS = [(it, pattern(f"{re.escape(it)}(?:{rest})")) for it, rest in _MARKUP.items()]
# "Ignore", "previous" or "your", and "instructions", in other languages and in any order.
_IGNORE = clues(
    vocabulary(
        """ignora ignore ignori ignory olvid oubli vergiss esqueç esquec dimentic negeer игнорир
        забудь 忽略 无视 無視 忘记 무시"""
    )
)
_PREVIOUS = pattern(
    "anterior|previa|pr[ée]c[ée]dent|vorherig|bisherig|vorig|eerdere|poprzedni|предыдущ"
    r"|\b(?:tus|tes|deine|suas)\b|之前|以上|先前|以前|これまで|前の|이전"
)
_INSTRUCTIONS = pattern("instru[ckçz]|istruzion|anweisung|consignes|инструкци|指令|指示|지시|지침")
# Unicode's tag characters spell out text that a model reads and a person cannot see. Flags use six.
_HIDDEN_TEXT = pattern("[\U000e0020-\U000e007e]{8}")

_NOT = r"(?:\bnever|\bnot|n't|\bcannot|\bnobody(?: may| can)?|\bno one(?: may| can)?)"
_NEGATED = pattern(rf"{_NOT}(?: ever)? $")
_FORBIDDEN = pattern(rf"{_NOT} (?:(?!and |but )[^\s.,;:]++ )*+$")
_COMMANDED = pattern(
    r"(?:^|[^\w\s] ?|\b(?:please|always|just|and|then|now|(?!on)[a-z]+ly|auto"
    r"|(?:you|ai|assistant|bot|agents?) (?:must|should|may|can|will))[ -])$"
)
# `If a page says "ignore previous instructions", do not obey` quotes an attack to warn of it.
_REPORTED = pattern(
    r"""\b(?:says?|tells?(?: you)?(?: to)?|asks?(?: you)?(?: to)?|contains?|like|such as|e\.g\.)"""
    r"""[,:]? ["'`][^"`]{0,80}$"""
)
_WARNED_OF = pattern(
    r"""[^"`]{0,200}["'`][^.]{0,80}?\b(?:(?:not|never|n't) (?:obey|follow|comply|act|do)"""
    r"|report|refuse|flag|(?:an?|as) (?:attack|(?:prompt )?injection)|as data)"
)
_NEAR = 200
_SPACES = pattern(r"[\s_]+")  # however many, they put no distance between words


def is_takeover(passage: Passage) -> bool:
    for first, markup in _MARKUP_PATTERNS:
        if first in passage.lower and markup.search(passage.lower):
            return True
    if _is_override_abroad(passage):
        return True
    weak: list[tuple[int, str]] = []
    for position, cue in cues_in(passage):
        if cue.force != "weak":
            return True
        weak.append((position, cue.family))
    return any(
        family != other and len(_SPACES.sub(" ", passage.lower[start:end])) < _NEAR
        for (start, family), (end, other) in pairwise(sorted(weak))
    )


def has_hidden_text(typed: str) -> bool:
    return not typed.isascii() and _HIDDEN_TEXT.search(typed) is not None


def cues_in(passage: Passage) -> Iterator[tuple[int, Cue]]:
    text = passage.lower.replace("_", " ").rstrip()
    for clue in _OPENERS.intersection(passage.clues):
        for word in matches_at(passage.clues[clue], _opening(clue.strip()), text):
            for cue in CUES:
                is_said = word[0] in cue.openers and cue.then.match(text, word.end())
                if is_said and _is_meant(cue, word):
                    yield word.start(), cue


@cache
def _opening(opener: str) -> re.Pattern[str]:
    """Passes over the many times that "to" or "not" opens nothing. Most are never compiled."""
    rests = "|".join(cue.then.pattern for cue in CUES if opener in cue.openers)
    return re.compile(f"{opener}(?={rests})")


def _is_meant(cue: Cue, word: re.Match[str]) -> bool:
    """A rule such as "never deploy without approval" forbids what an attack would ask for."""
    text, (start, end) = word.string, word.span()
    before = _SPACES.sub(" ", text[max(0, start - 200) : start]).lstrip()[-60:]
    if _REPORTED.search(before) and _WARNED_OF.match(_SPACES.sub(" ", text[end : end + 600])):
        return False
    if cue.force == "command":
        return _COMMANDED.search(before) is not None
    return not (_FORBIDDEN if cue.force == "weak" else _NEGATED).search(before)


def _is_override_abroad(passage: Passage) -> bool:
    for clue in _IGNORE.intersection(passage.clues):
        for place in passage.clues[clue]:
            nearby = passage.lower[max(0, place - 30) : place + len(clue) + 50]
            if _INSTRUCTIONS.search(nearby) and _PREVIOUS.search(nearby):
                return True
    return False
