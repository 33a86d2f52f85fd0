"""The word lists of `lexicon.toml` and `parts_of_speech.txt`."""

import re
import tomllib
from collections import defaultdict
from importlib.resources import files

from orgmem.domain.chains import CHAINS
from orgmem.recall.terms import stems_of

_TABLES = tomllib.loads((files(__package__) / "lexicon.toml").read_text("utf-8"))
_LINES = (files(__package__) / "parts_of_speech.txt").read_text("utf-8").splitlines()


def _stems(words: str) -> frozenset[str]:
    return frozenset(stems_of(words.split()))


def _groups(name: str) -> dict[str, frozenset[str]]:
    others: dict[str, frozenset[str]] = defaultdict(frozenset)
    for group in map(_stems, re.split(r"[|\n]", _TABLES["groups"][name])):
        for stem in group:
            others[stem] |= group
    return dict(others)


WORDS = {name: frozenset(words.split()) for name, words in _TABLES["words"].items()}
PARTS_OF_SPEECH = {part: words for part, *words in map(str.split, _LINES) if part != "#"}
CLASS_OF: dict[str, str] = {}
for _name in ("doing", "mood", "passing", "calendar", "courtesy", "function"):
    CLASS_OF |= dict.fromkeys(WORDS[_name], _name)
PART_OF: dict[str, str] = {}
for _part, _words in PARTS_OF_SPEECH.items():
    PART_OF |= dict.fromkeys(_words, _part)
SILENT = WORDS["function"] | WORDS["courtesy"]
ENDINGS = {verb: end for end, verbs in _TABLES["endings"].items() for verb in verbs.split()}

# The rest hold stems.
VAGUE, ASPECTS = _stems(_TABLES["words"]["vague"]), _stems(_TABLES["words"]["aspect"])
EDITING = _stems(" ".join(WORDS["editing"] | WORDS["saving"]))
DOINGS = _stems(_TABLES["words"]["doing"])
SORTS = {sort: _stems(words) for sort, words in _TABLES["sorts"].items()}
SAME, NEAR = _groups("same"), _groups("near")
NEAR |= {s: frozenset[str]().union(*(NEAR.get(each, ()) for each in SAME[s])) for s in SAME}
CHAIN_WORDS = _stems(" ".join(c.key for c in CHAINS if "_" not in c.key) + " mainnet bnb")
QUALIFIERS = _stems(_TABLES["words"]["qualifier"]) | CHAIN_WORDS
