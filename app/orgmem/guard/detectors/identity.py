"""Sensitive personal data: card numbers, national ID numbers and people's own wallets."""

import re
from collections.abc import Iterator

from orgmem.domain.addresses import find_addresses
from orgmem.guard import kinds
from orgmem.guard.kinds import Finding
from orgmem.guard.labels import Label, label_of
from orgmem.guard.passage import Passage, vocabulary

_DIGITS = re.compile(
    r"""\d(?<![0-9A-Za-z/.]\d)(?:\d{12,18} | \d{3}([ .-])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{4}))
        (?![0-9A-Za-z]|[.,-]\d)""",
    re.VERBOSE,
)
_ISSUED = re.compile(
    r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[245]\d\d|35[2-8]\d)\d{12}|3[47]\d{13}|3[068]\d{12}"
)
_CARD_WORDS = vocabulary(
    "card cards visa mastercard amex cc cvv cvc exp expiry expires credit debit tarjeta carte karte "
    "kreditkarte cartão carta карта карты"
)
_AMOUNT_WORDS = vocabulary("wei gwei lamports amount supply timestamp tracking imei")

_ID_LABEL = re.compile(
    r"""(?<![a-z])(?:
        ssn|itin|nino|sin|tfn|dni|nie|cpf|curp|rut|bsn|nric|pesel|nir|pan|ahv|hkid|pps|cnic|nin
      | social[ _](?:security|insurance)|national[ _](?:insurance|id|identity|identification)
      | ni[ _](?:number|no)|(?:id|identity)[ _]card|(?:personal|government|citizen|resident)[ _]id
      | passport|pasaporte|passeport|passaporte|reisepass\w*|driver'?s?[ _]licen[cs]e|driving[ _]licence
      | tax[ _]file[ _]number|aadhaa?r|personnummer|codice[ _]fiscale|steuer.?id\w*|personalausweis\w*
      | s[ée]curit[ée][ _]sociale|sozialversicherungs\w+|kimlik|emirates[ _]id|снилс|паспорт\w*
    )(?![a-z]) | 身份证 | 身分證 | マイナンバー | 주민등록번호""",
    re.VERBOSE,
)
_ID_NUMBER = re.compile(r"\d(?:[0-9A-Z]|[ .-](?=\d)){4,22}+(?:[ -][A-Z]\b)?(?![0-9a-z])")
_ID_PREFIX = re.compile(r"(?<![0-9A-Za-z$€£/.])(?:[A-Z]{1,6}|[A-Z]{2} )?\Z")
_DATE = re.compile(r"\d{4}([.-])\d\d\1\d\d|\d\d([.-])\d\d\2\d{4}|\d{4}-\d{4}")
_SELF_EVIDENT_ID = re.compile(
    r"""(?<![0-9A-Za-z.-])(?:
        \d{3}-\d\d-\d{4}                                      # United States
      | [A-CEGHJ-PR-TW-Z]{2}\ ?\d\d\ ?\d\d\ ?\d\d\ ?[A-D]     # United Kingdom
      | \d{3}\.\d{3}\.\d{3}-\d\d                              # Brazil
      | [A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]           # Italy
      | [A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d                    # Mexico
      | \d\d[01]\d[0-3]\d-[1-4]\d{6}                          # South Korea
    )(?![0-9A-Za-z]|[.-]\d)""",
    re.VERBOSE,
)
_HAS_NUMBER = re.compile(r"\d\d[ .-]?\d")
_REACH = 50

_PERSONAL_WORDS = vocabulary(
    "personal personally private own my mine savings pessoal personnel personnelle persönliche "
    "persönliches privates privada personale личный"
)
_FUNDS = (
    r"(?:wallets?|address|addr|account|ledger|trezor|metamask|savings|funds|money|stash|holdings"
    r"|eth|btc|sol|crypto|bitcoin|coins|bags?|ens|eoa)\b"
)
_PERSONAL = re.compile(
    rf"""\b(?:personal|private|(?:my|his|her|(?<=[a-z]'s\ )|their)\ ?own|persönliche\w?|privates)
            \ (?:(?!key|sale|round|pool|multisig)[\w-]{{1,20}}\ ){{0,2}}{_FUNDS}
      | \bmy\ (?:(?!team|company|org|sign|work)[\w-]{{1,20}}\ )?{_FUNDS}
      | \b(?:his|her|life)\ savings | \(personal\b | \bpersonal: | \bpersonal\ (?:one|use) | \bis\ (?:mine|personal)\b
      | \b(?:belongs\ to|owned\ by|owns|holds)\ [\w ]{{0,30}}personally
      | \b(?:wallet|billetera|cartera|carteira|portefeuille|portafoglio)\ (?:personn?[ae]l|pessoal|privada)
      | личный\ кошел""",
    re.VERBOSE,
)
_DENIED = re.compile(r"\b(?:not|never|no|nobody's|don't|instead of|rather than)\b[^.;,]*$")
_ORGANIZATION = re.compile(r"(?:team|company|dao|protocol|org\w*|treasury|project|contract)'s $")


def find_card_numbers(passage: Passage) -> Iterator[Finding]:
    for number in _DIGITS.finditer(passage.text):
        digits = re.sub(r"\D", "", number[0])
        is_valid = bool(_ISSUED.fullmatch(digits)) and _passes_luhn(digits)
        if passage.mentions(_CARD_WORDS):
            is_card = is_valid or bool(number[1]) or (digits[0] == "4" and _passes_luhn(digits))
        else:  # one long number in ten passes Luhn's check by chance
            is_card = is_valid and (bool(number[1]) or not _is_other_number(passage, number))
        if is_card:
            yield Finding(kinds.CARD_NUMBER, *number.span())


def find_national_ids(passage: Passage) -> Iterator[Finding]:
    if not _HAS_NUMBER.search(passage.text):
        return
    for number in _SELF_EVIDENT_ID.finditer(passage.text):
        if label_of(passage, *number.span()) not in (Label.RESOURCE, Label.HASHED):
            yield Finding(kinds.NATIONAL_ID, *number.span())
    for number in _ID_NUMBER.finditer(passage.text):
        start, end = number.span()
        prefix = _ID_PREFIX.search(passage.text, max(0, start - 6), start)
        if prefix and _is_id_number(prefix[0] + number[0]) and _is_called_an_id(passage, number):
            yield Finding(kinds.NATIONAL_ID, prefix.start(), end)


def is_personal_wallet(passage: Passage) -> bool:
    if not passage.mentions(_PERSONAL_WORDS):
        return False
    text = passage.spaced
    if not _holds_address(passage.text):
        return False
    for claim in _PERSONAL.finditer(text):
        before = text[max(0, claim.start() - 30) : claim.start()]
        nearby = passage.text[max(0, claim.start() - 150) : claim.end() + 150]
        is_denied = _DENIED.search(before) or _ORGANIZATION.search(before)
        if not is_denied and _holds_address(nearby):
            return True
    return False


def _holds_address(text: str) -> bool:
    return bool(find_addresses(text) or re.search(r"\.eth\b", text))


def _is_called_an_id(passage: Passage, number: re.Match[str]) -> bool:
    start, end = number.span()
    named_after = passage.lower.startswith((" is ", " ("), end)
    reach = max(0, start - _REACH), end + _REACH if named_after else start
    return _ID_LABEL.search(passage.lower, *reach) is not None


def _is_id_number(string: str) -> bool:
    digits = sum(map(str.isdigit, string))
    return len(string) >= 7 and digits >= 4 and not _DATE.fullmatch(string)


def _is_other_number(passage: Passage, number: re.Match[str]) -> bool:
    if passage.is_sql or passage.mentions(_AMOUNT_WORDS) or number[0].endswith("00000"):
        return True
    return label_of(passage, *number.span()) is Label.PUBLIC


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in doubled) % 10 == 0
