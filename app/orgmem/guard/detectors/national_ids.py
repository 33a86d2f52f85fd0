"""National ID numbers: a few by their form, and any that the words beside it name."""

import re
from collections.abc import Iterator

from orgmem.guard import kinds
from orgmem.guard.kinds import Finding
from orgmem.guard.labels import Label, label_of
from orgmem.guard.passage import Passage

_SELF_EVIDENT = re.compile(
    r"""\d{3}-\d\d-\d{4}                                      # United States
      | [A-CEGHJ-PR-TW-Z]{2}\ ?\d\d\ ?\d\d\ ?\d\d\ ?[A-D]     # United Kingdom
      | \d{3}\.\d{3}\.\d{3}-\d\d                              # Brazil
      | [A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]           # Italy
      | [A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d                    # Mexico
      | \d\d[01]\d[0-3]\d-[1-4]\d{6}                          # South Korea
    """,
    re.VERBOSE,
)
_NAME = re.compile(
    r"""(?<![a-z])(?:
        ssn | itin | nino | tfn | dni | cpf | curp | bsn | nric | pesel | ahv | hkid | cnic
      | (?:sin|nie|pan|rut|nir|pps|nin)(?=\ ?[:\#\d]|\ (?:is|es|number|no|card|[a-z]{0,5}\d))
      | social\ (?:security|insurance) | national\ (?:insurance|id|identity|identification)
      | ni\ (?:number|no) | (?:id|identity)\ card | (?:personal|government|citizen|resident)\ id
      | passport | pasaporte | passeport | passaporte | reisepass\w* | паспорт\w*
      | driv(?:er'?s?|ing)\ licen[cs]e | tax\ file\ number | aadhaa?r | emirates\ id
      | personnummer | codice\ fiscale | steuer\ ?id\w* | personalausweis\w*
      | s[ée]curit[ée]\ sociale | sozialversicherungs\w+ | kimlik | снилс
    )(?![a-z]) | 身份证 | 身分證 | マイナンバー | 주민등록번호""",
    re.VERBOSE,
)
# The letters before a number are found apart from it: a pattern that opens with a digit is quicker.
_NUMBER = re.compile(r"\d(?<![0-9a-z].)(?:[0-9A-Z]|[ .-](?=\d)){4,22}+(?:[ -][A-Z]\b)?(?![0-9a-z])")
_LETTERS_BEFORE = re.compile(r"(?<![0-9A-Za-z$€£/.])(?<!\w-)(?:[A-Z]{1,6}|[A-Z]{2} )?\Z")
_DATE = re.compile(r"\d{4}([.-])\d\d\1\d\d|\d\d([.-])\d\d\2\d{4}|\d{1,4}-\d{4}$")
_SHORTEST = 7
_REACH = 50


def find_national_ids(passage: Passage) -> Iterator[Finding]:
    for number in _NUMBER.finditer(passage.text):
        start, end = number.span()
        letters = _LETTERS_BEFORE.search(passage.text, max(0, start - 6), start)
        if not letters or end - letters.start() < _SHORTEST or _DATE.match(number[0]):
            continue
        if _is_named(passage, start, end) or _is_self_evident(passage, letters.start(), end):
            yield Finding(kinds.NATIONAL_ID, letters.start(), end)


def _is_named(passage: Passage, start: int, end: int) -> bool:
    named_after = passage.lower.startswith((" is ", " ("), end)
    reach = max(0, start - _REACH), end + _REACH if named_after else end
    return _NAME.search(passage.spaced, *reach) is not None


def _is_self_evident(passage: Passage, start: int, end: int) -> bool:
    form = _SELF_EVIDENT.search(passage.text, start, end)
    if not form or form.end() < end or passage.text[start : form.start()][-1:] not in ("", " "):
        return False
    return label_of(passage, start, end) not in (Label.RESOURCE, Label.HASHED)
