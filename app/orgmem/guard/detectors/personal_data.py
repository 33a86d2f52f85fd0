"""What belongs to one person: card numbers, national ID numbers and personal wallets."""

import re
from collections.abc import Iterator

from orgmem.domain.addresses import find_addresses
from orgmem.domain.patterns import pattern
from orgmem.guard import kinds
from orgmem.guard.clues import any_of, clues, vocabulary
from orgmem.guard.kinds import Finding
from orgmem.guard.labels import Label, label_of
from orgmem.guard.passage import Passage

_CARD_NUMBER = pattern(
    r"""\d(?<![0-9A-Za-z/.]\d)
        (?: \d{12,18}
          | \d{3} (?P<joint>[.-]|\ -\ |\s{1,2})
            (?: \d{6}\1\d{4,5} | (?:\d{4}(?:\1|\n)){2}\d{3,4} ) )
        (?![0-9A-Za-z]|[.-]\d)""",
    re.VERBOSE,
)
_CARD_SHAPE = re.compile(rb"0000(?<= 0000)(?:0{9}| +0000(?:00)? +0000)")
_ISSUED = pattern(
    r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[245]\d\d|35[2-8]\d)\d{12}|3[47]\d{13}|3[068]\d{12}"
)
_CARD_WORDS = vocabulary(
    "card cards visa mastercard amex cc cvv cvc exp credit debit tarjeta carte karte kreditkarte "
    "cartão carta карта карты"
)
_OTHER_WORDS = vocabulary("wei gwei lamports amount supply timestamp tracking parcel imei")


def find_card_numbers(passage: Passage) -> Iterator[Finding]:
    for number in _CARD_NUMBER.finditer(passage.text) if _CARD_SHAPE.search(passage.shapes) else ():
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


_SELF_EVIDENT = pattern(
    r"""\d{3}-\d\d-\d{4}                                      # United States
      | [A-CEGHJ-PR-TW-Z]{2}\ ?\d\d\ ?\d\d\ ?\d\d\ ?[A-D]     # United Kingdom
      | \d{3}\.\d{3}\.\d{3}-\d\d                              # Brazil
      | [A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]           # Italy
      | [A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d                    # Mexico
      | \d\d[01]\d[0-3]\d-[1-4]\d{6}                          # South Korea
    """,
    re.VERBOSE,
)
_SELF_EVIDENT_SHAPE = re.compile(  # each of those in turn, from its first digits on
    rb"00(?:0 00 0000|(?:(?<= aa00)|(?<= aa 00)) ?00 ?00 ?a|0 000 000 00|a00a000a"
    rb"|(?<= aaaa00)0000a|0000 0000000)"
)
_ID_NAMES = vocabulary(
    """ssn itin nino tfn dni cpf curp bsn nric pesel ahv hkid cnic social+security social+insurance
    national+insurance national+id national+identity national+identification ni+number ni+no id+card
    identity+card personal+id government+id citizen+id resident+id passport pasaporte passeport
    passaporte tax+file+number aadhar aadhaar emirates+id personnummer codice+fiscale
    sécurité+sociale securite+sociale securité+sociale sécurite+sociale kimlik снилс"""
) | {
    f"{whose} {word}"
    for whose in ("driver", "drivers", "driver's", "driver'", "driving")
    for word in ("licence", "license")
}
_SHORT_ID_NAMES = vocabulary("sin nie pan rut nir pps nin")  # words too, unless a number follows
_ID_STEMS = vocabulary("reisepass паспорт steuerid steuer+id personalausweis sozialversicherungs")
_UNSPACED_ID_NAMES = vocabulary("身份证 身分證 マイナンバー 주민등록번호")
_ID_NAME = pattern(
    rf"""(?<![a-z])(?:(?:{any_of(_ID_NAMES)})(?![a-z])|{any_of(_ID_STEMS)}"""
    rf"""|(?:{any_of(_SHORT_ID_NAMES)})(?= ?[:#\d]| (?:is|es|number|no|card|[a-z]{{0,5}}\d)))"""
    rf"""|{any_of(_UNSPACED_ID_NAMES)}"""
)
_ID_CLUES = clues(_ID_NAMES | _SHORT_ID_NAMES, whole=True) | clues(_ID_STEMS | _UNSPACED_ID_NAMES)
# The letters before a number are found apart from it: a pattern that opens with a digit is quicker.
_ID_NUMBER = pattern(r"\d(?<![0-9a-z].)(?:[0-9A-Z]|[ .-](?=\d)){4,22}+(?:[ -][A-Z]\b)?(?![0-9a-z])")
_LETTERS_BEFORE = pattern(r"(?<![0-9A-Za-z$€£/.])(?<!\w-)(?:[A-Z]{1,6}|[A-Z]{2} )?\Z")
_DATE = pattern(r"\d{4}([.-])\d\d\1\d\d|\d\d([.-])\d\d\2\d{4}|\d{1,4}-\d{4}$")
_SHORTEST = 7
_ID_REACH = 50


def find_national_ids(passage: Passage) -> Iterator[Finding]:
    may_be_named = passage.mentions(_ID_CLUES)
    if not (may_be_named or _SELF_EVIDENT_SHAPE.search(passage.shapes)):
        return
    for number in _ID_NUMBER.finditer(passage.text):
        if not may_be_named and number[0].isdigit() and len(number[0]) > 6:
            continue  # none of the forms that speak for themselves
        start, end = number.span()
        letters = _LETTERS_BEFORE.search(passage.text, max(0, start - 6), start)
        if not letters or end - letters.start() < _SHORTEST or _DATE.match(number[0]):
            continue
        if (may_be_named and _is_named(passage, start, end)) or _is_self_evident(
            passage, letters.start(), end
        ):
            yield Finding(kinds.NATIONAL_ID, letters.start(), end)


def _is_named(passage: Passage, start: int, end: int) -> bool:
    named_after = passage.lower.startswith((" is ", " ("), end)
    reach = max(0, start - _ID_REACH), end + _ID_REACH if named_after else end
    return _ID_NAME.search(passage.spaced, *reach) is not None


def _is_self_evident(passage: Passage, start: int, end: int) -> bool:
    form = _SELF_EVIDENT.search(passage.text, start, end)
    if not form or form.end() < end or passage.text[start : form.start()][-1:] not in ("", " "):
        return False
    return label_of(passage, start, end) not in (Label.RESOURCE, Label.HASHED)


_CLAIM_WORDS = vocabulary(
    "personal personally private own my mine savings pessoal personnel personale persönliche "
    "persönliches privates privada личный"
)
_CLAIM_CLUES = clues(_CLAIM_WORDS, whole=True)
_FUNDS = (
    r"(?:wallets?|address|addr|account|ledger|trezor|metamask|savings|funds|money|stash|holdings"
    r"|eth|btc|sol|crypto|bitcoin|coins|bags?|ens|eoa)\b"
)
_CLAIM = pattern(
    rf"""\b(?: (?:personal|private|(?:my|his|her|their|s)\ own|persönliches?|privates)
               \ (?:(?!key|sale|round|pool|multisig|mempool|rpc)\w{{1,20}}\ ){{0,2}}{_FUNDS}
             | my\ (?:(?!team|company|org|sign|work)\w{{1,20}}\ )?{_FUNDS}
             | (?:my|his|her)\ personal | (?:his|her|life)\ savings
             | personal(?::|\ one|\ use) | is\ (?:mine|personal)\b
             | (?:belongs\ to|owned\ by|owns|holds)\ [\w ]{{0,30}}personally
             | (?:wallet|billetera|cartera|carteira|portefeuille|portafoglio)
               \ (?:personn?[ae]l|pessoal|privada)
             | личный\ кошел )
      | \(personal\b""",
    re.VERBOSE,
)
_DENIED = pattern(r"\b(?:not|never|no|nobody's|don't|instead of|rather than)\b[^.;,:]*$")
_NO_PERSON = pattern(
    r"(?:team|company|dao|protocol|org\w*|foundation|treasury|project|contract|safe|vault|pool"
    r"|token|bot)'(?:s )?$"
)
_ENS_NAME = pattern(r"\.eth\b")
_WALLET_REACH = 150


def is_personal_wallet(passage: Passage) -> bool:
    places = passage.places(_CLAIM_CLUES)
    if not (places and (passage.long_strings or "0x" in passage.lower or ".eth" in passage.lower)):
        return False
    for claim in passage.matches_near(places, _CLAIM, passage.spaced, reach=60):
        before = passage.spaced[max(0, claim.start() - 30) : claim.start()]
        nearby = passage.text[max(0, claim.start() - _WALLET_REACH) : claim.end() + _WALLET_REACH]
        if not (_DENIED.search(before) or _NO_PERSON.search(before)) and _holds_address(nearby):
            return True
    return False


def _holds_address(text: str) -> bool:
    return bool(find_addresses(text) or _ENS_NAME.search(text))
