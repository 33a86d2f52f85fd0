"""How much a string looks like a password."""

import re
from enum import IntEnum

from orgmem.guard.shapes import is_evm_address, is_gibberish, is_placeholder

_JARGON = re.compile(
    r""".*1password.*
      | [a-z_]+\d{0,2}\([\w:,.]*(?:\).*)? | \^[(\[\\].*      # a call, a regex
      | (?:argon|pbkdf|sha|md|aes|rsa|base|utf|oauth|fido|wpa|ed|iso|soc|rfc|nist|erc|eip|bip|auth
          |u?int|bytes|web|ec|ipv|tls|hs|rs|[qhv]|fy)
        -?\d{1,5}(?:[a-z]{0,3}|[._-][\w.-]{1,8})   # a standard
      | [\d.,/:-]+(?:\+|%[a-z/]*|[a-z]{1,3}|-?(?:char|day|digit|bit|min|hour|month|word)[a-z-]*)
      | \d{4}-\d\d-\d\d.* | (?-i:[A-Z]{2,10}-\d{1,5})                          # a date, a ticket
      | [@#](?-i:[a-z][a-z\d._-]*|[UCW][A-Z\d]+)(?:\|.*)?                      # a mention
      | (?:mailto:)?[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]+                       # an e-mail address
      | [\w-]+(?:\.[\w-]+)*\.[a-z]{2,8}(?:[/:].*)? | (?-i:[a-z][a-z\d_.-]*(?:/[\w.#-]+)+)
      | [a-z]+(?:[_-][a-z]+)*[_-]v?\d(?:[_-][a-z]+)*                           # prod-db-2
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SYMBOL = re.compile(r"[#$%&*?@^+~]|!.")


class Look(IntEnum):
    HARMLESS = 0
    WORD = 1  # sunflower
    LIKELY = 2  # sunflower42
    UNMISTAKABLE = 3  # Sunflower42!


def look_of(string: str) -> Look:
    if len(string) < 4 or is_placeholder(string) or is_evm_address(string):
        return Look.HARMLESS
    if _JARGON.fullmatch(string):
        return Look.HARMLESS
    if len(string) >= 6 and " " not in string and (look := _look_of_one_word(string)):
        return look
    # Which words merely describe a password is known only for English.
    return Look.WORD if string.isascii() else Look.HARMLESS


def _look_of_one_word(string: str) -> Look | None:
    if string.isalpha():
        is_mixed = string.isascii() and not (string[1:].islower() or string.isupper())
        return Look.LIKELY if len(string) >= 8 and is_mixed and is_gibberish(string) else None
    if not any(map(str.isalpha, string)):
        return Look.LIKELY if string.isdigit() else None
    has_digit = any(map(str.isdigit, string))
    has_symbol = _SYMBOL.search(string) is not None or (has_digit and string.endswith("!"))
    if has_digit and has_symbol and len(string) >= 8 and "(" not in string:
        return Look.UNMISTAKABLE
    return Look.LIKELY if has_digit or has_symbol else None
