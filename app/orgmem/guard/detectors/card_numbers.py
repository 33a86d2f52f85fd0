"""Payment card numbers."""

import re
from collections.abc import Iterator

from orgmem.guard import kinds
from orgmem.guard.kinds import Finding
from orgmem.guard.labels import Label, label_of
from orgmem.guard.passage import Passage, vocabulary

_NUMBER = re.compile(
    r"""\d(?<![0-9A-Za-z/.]\d)
        (?: \d{12,18}
          | \d{3} (?P<joint>[.-]|\ -\ |\s{1,2})
            (?: \d{6}\1\d{4,5} | (?:\d{4}(?:\1|\n)){2}\d{3,4} ) )
        (?![0-9A-Za-z]|[.-]\d)""",
    re.VERBOSE,
)
_ISSUED = re.compile(
    r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[245]\d\d|35[2-8]\d)\d{12}|3[47]\d{13}|3[068]\d{12}"
)
_CARD_WORDS = vocabulary(
    "card cards visa mastercard amex cc cvv cvc exp credit debit tarjeta carte karte kreditkarte "
    "cartão carta карта карты"
)
_OTHER_WORDS = vocabulary("wei gwei lamports amount supply timestamp tracking parcel imei")


def find_card_numbers(passage: Passage) -> Iterator[Finding]:
    for number in _NUMBER.finditer(passage.text):
        if _is_card(passage, number):
            yield Finding(kinds.CARD_NUMBER, *number.span())


def _is_card(passage: Passage, number: re.Match[str]) -> bool:
    digits = re.sub(r"\D", "", number[0])
    in_groups = number["joint"] is not None
    nearby = passage.words_near(*number.span())
    if not _CARD_WORDS.isdisjoint(nearby):
        return in_groups or (digits[0] in "23456" and _passes_luhn(digits))
    if not (_ISSUED.fullmatch(digits) and _passes_luhn(digits)):
        return False
    # One long number in ten passes Luhn's check by chance.
    is_other = digits.endswith("00000") or not _OTHER_WORDS.isdisjoint(nearby)
    is_id = (
        passage.is_sql_literal(number.start()) or label_of(passage, *number.span()) is Label.PUBLIC
    )
    return in_groups or not (is_other or is_id)


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in doubled) % 10 == 0
