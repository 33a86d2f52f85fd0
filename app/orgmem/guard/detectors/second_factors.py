"""Seeds for authenticator apps, and the one-time codes that stand in for them."""

import re
from collections.abc import Iterator

from orgmem.domain.patterns import pattern
from orgmem.guard import kinds
from orgmem.guard.clues import clues, vocabulary
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import Passage, starts
from orgmem.guard.shapes import is_placeholder, is_random

_SEED_CLUES = clues(("otp", "mfa", "authenticator", "authy", "factor", "step"))
_2FA = pattern(r"2fa(?<![a-z\d]2fa)")
_SEED_LABEL = pattern(
    r"otp|mfa|(?<![a-z\d])2fa|authenticator|authy|(?:two|2|second|multi).(?:factor|step)"
)
_BASE32 = pattern(
    r"""(?<![\w/])(?: [A-Z2-7]{16,}+ | [a-z2-7]{16,}+
                   | [A-Z2-7]{4}(?:[ -][A-Z2-7]{4}){3,} | [a-z2-7]{4}(?:[ -][a-z2-7]{4}){3,} )\b""",
    re.VERBOSE,
)
_CODE_CLUES = clues(
    vocabulary(
        """recovery backup scratch emergency time+code time+key fa+code fa+key rescue glass
        de+recup de+récup de+respaldo de+secours"""
    )
)
_CODES_LABEL = pattern(
    r"(?:recovery|backup|scratch|emergency|one.time|[m2]fa|rescue|break.glass)[ _-](?:code|key)s?"
    r"|c[oó]d\w+ de (?:r[eé]cup|respaldo|secours)"
)
_CODE = pattern(
    r"""(?<![\w/.#@-])(?: [A-Za-z0-9]{4,8}(?:-[A-Za-z0-9]{4,8}){1,9} | \d{3,5}(?:\ \d{3,5}){1,40}
                       | [A-Za-z0-9]{6,32} )(?![\w/@-])""",
    re.VERBOSE,
)
_NAME_WITH_NUMBER = pattern(
    r"1[Pp]assword|[A-Z]?[a-z]{4,}-?\d{1,4}|[A-Z]{3,5}-\d{1,4}|20\d\d-20\d\d"
)
_REACH = 80


def find_seeds(passage: Passage) -> Iterator[Finding]:
    places = sorted(passage.places(_SEED_CLUES) + starts(_2FA, passage.lower))
    for seed in passage.matches_near(places, _BASE32, passage.text, reach=2 * _REACH):
        nearby = passage.lower[max(0, seed.start() - _REACH) : seed.end() + _REACH]
        characters = re.sub("[ -]", "", seed[0])
        is_words = characters.isalpha() and seed[0].islower() and not is_random(characters)
        if _SEED_LABEL.search(nearby) and not is_words and not is_placeholder(seed[0]):
            yield Finding(kinds.SECOND_FACTOR, *seed.span())


def find_recovery_codes(passage: Passage) -> Iterator[Finding]:
    if not any(
        passage.matches_near(passage.places(_CODE_CLUES), _CODES_LABEL, passage.lower, reach=20)
    ):
        return
    list_reaches = -1
    for code in _CODE.finditer(passage.text):
        start = code.start()
        if _is_code(code[0]) and (
            start <= list_reaches
            or _CODES_LABEL.search(passage.lower, max(0, start - _REACH), start)
        ):
            list_reaches = code.end() + 10
            yield Finding(kinds.SECOND_FACTOR, *code.span())


def _is_code(string: str) -> bool:
    if _NAME_WITH_NUMBER.fullmatch(string) or is_placeholder(string):
        return False
    lengths = [len(group) for group in string.split("-")]
    in_even_groups = len(set(lengths)) == 1 and len(lengths) > (1 if string.isupper() else 2)
    return in_even_groups or any(map(str.isdigit, string))
