"""What counts as a blockchain address, and what is wrong with text that is meant to be one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from orgmem.domain.checksums import (
    failed_checksum,
    is_32_bytes,
    is_under_32_bytes,
    passes_base58check,
)
from orgmem.domain.patterns import pattern

_HEX_DIGITS = "0123456789abcdef"
_FORMS = r"""
    0[xX][0-9a-fA-F]{40}                                 # EVM
  | (?:bc|tb|ltc|cosmos|osmo)1[02-9ac-hj-np-z]{25,87}    # bech32
  | BC1[02-9AC-HJ-NP-Z]{25,87}                           # the same, as QR codes hold it
  | addr1[02-9ac-hj-np-z]{53,98}                         # Cardano
  | G[A-Z2-7]{55}                                        # Stellar
  | [EU]Q[0-9A-Za-z_-]{46}                               # TON
  # Bitcoin, Solana and Tron. Words, numbers and hex digests are in base58's alphabet too.
  | (?=[A-Za-z]*+[0-9])(?=[0-9a-f]*+[A-Zg-z])[1-9A-HJ-NP-Za-km-z]{26,44}+
"""
_WHOLE_WORD = "(?x)(?<![0-9A-Za-z])(?:{})(?![0-9A-Za-z])".format
_ADDRESS = pattern(_WHOLE_WORD(_FORMS))
# 32 bytes of hex are a hash, but on Sui, Aptos and Starknet an address.
_ADDRESS_OR_HASH = pattern(_WHOLE_WORD(_FORMS + "| 0[xX][0-9a-fA-F]{62,64}"))
# Sound or not, since an address with a character missing is a near miss too. TON's hold - and _.
_ATTEMPT = pattern(r"[EU]Q[\w-]{46}(?![\w-])|[0-9A-Za-z]{26,}")
_HEX = pattern(r"0[xX][0-9a-fA-F]{8}")
_OPAQUE = pattern(r"(?<![0-9A-Za-z])(?=[A-Za-z]{0,99}[0-9])[0-9A-Za-z]{25}")
_CASELESS = pattern(r"(?i)0x|(?:bc|tb|ltc|cosmos|osmo|addr)1")
_URL = pattern(r"""https?://[^\s<>"'`\\|]*[^\s<>"'`\\|.,;:!?)\]}/]""")

# Any byte that an address can hold becomes `a`, so that `bytes.find` can look for a long word.
_SHAPES = bytes(97 if chr(b).isalnum() or b in b"_-" else 32 for b in range(128)).ljust(256)


def long_spans(text: str, least: int = 26) -> list[slice]:
    """Those that could hold an address. Twenty times quicker over prose than a pattern."""
    find, word = (text.encode("ascii", "replace").translate(_SHAPES) + b" ").find, b"a" * least
    spans, end = [], 0
    while (start := find(word, end)) >= 0:
        end = find(32, start + least)
        spans.append(slice(start, end))
    return spans


def long_words(text: str, least: int = 26) -> str:
    """The text of those spans, with spaces between."""
    return " ".join([text[span] for span in long_spans(text, least)])


def find_addresses(text: str) -> list[str]:
    return _ADDRESS.findall(words) if (words := long_words(text)) else []


def addresses_in(value: str) -> dict[str, str]:
    """By identity, as they are written. Hex of 32 bytes counts."""
    found = _ADDRESS_OR_HASH.findall(words) if (words := long_words(value)) else []
    return {identity(address): address for address in found}


def attempts_in(text: str) -> list[str]:
    """Every word that is long enough to be an address, or a slip of one."""
    words = long_words(text)
    return _ATTEMPT.findall(words) if "_" in words or "-" in words else words.split()


def locate_attempts(text: str) -> Iterator[re.Match[str]]:
    for span in long_spans(text):
        yield from _ATTEMPT.finditer(text, span.start, span.stop)


def locate_urls(text: str) -> Iterator[re.Match[str]]:
    return _URL.finditer(text)


def urls_in(value: str) -> dict[str, str]:
    return {url: url for url in _URL.findall(value)}


def may_hold_address(text: str) -> bool:
    """Errs towards yes: a hash, a mistyped address and an unknown chain's all count."""
    words = long_words(text, 25)
    return bool(_HEX.search(text) or _OPAQUE.search(words) or find_addresses(words))


def identity(address: str) -> str:
    """In hex and bech32, letter case is at most a checksum; in base58 it is part of the address."""
    return address.lower() if _CASELESS.match(address) else address


@dataclass(frozen=True, slots=True)
class Fault:
    text: str
    problem: str  # follows the text in a sentence

    def __str__(self) -> str:
        return f"{self.text} {self.problem}."


_MAX_FAULTS = 20  # in one value: nobody reads more, and finding them takes time
_INVISIBLE = "\u00ad\u200b-\u200f\u2060\ufeff"
# Each starts with a fixed character, which `re` finds ten times faster than one of a class.
_HEX_ATTEMPT = pattern(
    rf"0[xX](?<![^\W_]..)(?![0-9a-fA-F]{{40}}(?![^\W_]))((?:[^\W_]|[{_INVISIBLE}]){{9,}}+)"
)
_BECH32_ATTEMPT = pattern(r"1(?<=(?<![^\W_])(?:bc|tb|BC)1)[qpQP][0-9A-Za-z]{8,}+")
_LETTER_O = pattern(r"[Oo][xX][0-9a-fA-F]{40}")
_ELLIPSIS = pattern(r"(?:…|\.{2,4}+|\*{3,}+)( ?[0-9A-Za-z]{2,20}+)?")
_BEFORE_ELLIPSIS = pattern(r" ?([0-9A-Za-z]{3,41}+)(?![^\W_])")  # for the text reversed
_ADDRESS_WORDS = """wallet addr address multisig safe treasury contract vault recipient deployer
    signer mint evm eth ethereum sol solana btc bitcoin"""
_OTHER_WORDS = """tx txn transaction hash commit sha selector topic id cid salt slot mask signature
    sig calldata root role nonce prefix"""
_SUBJECT_OF = {
    word + ending: subject
    for subject, words in (("address", _ADDRESS_WORDS), ("other", _OTHER_WORDS))
    for word in words.split()
    for ending in ("", "s", "es")
}
_WORD = pattern("[a-z]+")
_SAYS_SOLANA = pattern(r"(?<![a-z])(?:sol|solana|spl)(?![a-z])")
_SAYS_BITCOIN = pattern(r"(?<![a-z])(?:btc|bitcoin)(?![a-z])")
# XRP, Polkadot, IPFS and others write base58 at lengths of their own.
_OTHER_BASE58 = pattern(r"r.{24,34}|[1-9C-J].{46,47}|Qm.{44}|[EU]Q.{46}")
_RUN_OF_ONE_KIND = pattern(r"[0-9]+|[A-Z]+|[a-z]+")


def find_faults(value: str, key: str = "") -> list[Fault]:
    """Addresses that are cut short, too long, abbreviated or hold a wrong letter.

    Where the form alone cannot tell one from a hash or an id, the key and nearby words decide.
    """
    abbreviated = list(islice(_abbreviated(value, key), _MAX_FAULTS))
    heads = {_ELLIPSIS.split(fault.text)[0].strip() for fault in abbreviated}
    found = chain(_hex_faults(value, key), _bech32_faults(value), _word_faults(value, key))
    others = islice(found, _MAX_FAULTS)
    return list(dict.fromkeys((*abbreviated, *(f for f in others if f.text not in heads))))


def checksum_problem(address: str) -> str | None:
    return failed_checksum(address) and (
        f"{address} fails its checksum, so it may hold a typo. Check it against its source."
    )


def find_attempts(text: str) -> list[str]:
    """What a message gives as addresses, sound or not, in order and without `arb1:` or the like."""
    found = {*find_addresses(text), *(fault.text for fault in find_faults(text))}
    return sorted(found, key=text.find)


def _context(value: str, start: int, key: str) -> str:
    before = value[max(start - 40, 0) : start].rpartition("\n")[2]
    return f"{key} {before.lower()}"


def _subject(context: str) -> str | None:
    """`address` or `other`, by the last word that says: `admin_role_wallet`, `safe_selector`."""
    return next(filter(None, map(_SUBJECT_OF.get, reversed(_WORD.findall(context)))), None)


def _is_mixed_case(text: str) -> bool:
    return text not in (text.lower(), text.upper())


def _looks_random(text: str) -> bool:
    """Unlike `AaveV3PoolAddressesProvider`, it has no words in it."""
    has_all_kinds = _is_mixed_case(text) and not text.isalpha()
    return has_all_kinds and len(_RUN_OF_ONE_KIND.findall(text)) > len(text) * 0.4


def _hex_faults(value: str, key: str) -> Iterator[Fault]:
    for found in _HEX_ATTEMPT.finditer(value):
        digits, size = found[1], len(found[1])
        if size >= 62:
            continue
        if strays := [c for c in digits if c.lower() not in _HEX_DIGITS]:
            if 36 <= size <= 44 and len(strays) <= 6:
                named = f'"{strays[0]}"' if strays[0].isascii() else f"U+{ord(strays[0]):04X}"
                yield Fault(found[0], f"holds {named}, which no 0x address can")
        elif _is_meant_as_evm(
            digits, _subject(_context(value, found.start(), key)), found[0] == value.strip()
        ):
            what = "is cut short" if size < 40 else "is too long"
            yield Fault(
                found[0], f"{what}: it has {size} hex digits, and a whole 0x address has 40"
            )


def _is_meant_as_evm(digits: str, subject: str | None, is_alone: bool) -> bool:
    size = len(digits)
    if size in (39, 41) or subject == "address":
        return True
    if subject or len(set(digits)) < 4:  # or a bit mask
        return False
    if is_alone and size not in (16, 32, 48):  # the usual lengths of ids and short hashes
        return True
    return 32 < size < 48 or (size >= 16 and _is_mixed_case(digits))


def _bech32_faults(value: str) -> Iterator[Fault]:
    for found in _BECH32_ATTEMPT.finditer(value):
        text = value[found.start() - 2 : found.end()]
        if len(text) not in (42, 62):
            what = "is too long" if len(text) in range(43, 50) or len(text) > 62 else "is cut short"
            yield Fault(text, f"{what}: a Bitcoin address like it has 42 or 62 characters")
        elif _is_mixed_case(text) or not _ADDRESS.fullmatch(text) or failed_checksum(text):
            yield Fault(text, "holds a wrong character: it fails its bech32 checksum")


def _word_faults(value: str, key: str) -> Iterator[Fault]:
    """Of words that have no prefix to say that they are addresses."""
    alone = value.strip()
    is_short = 16 <= len(alone) < 26
    for span in [slice(value.find(alone), len(value.rstrip()))] if is_short else long_spans(value):
        text, start = value[span], span.start
        if len(text) > 50 or _CASELESS.match(text) or is_32_bytes(text):
            continue
        if _LETTER_O.fullmatch(text):
            yield Fault(text, "starts with the letter O, where a 0x address has a zero")
        elif text.isascii() and text.isalnum() and _looks_random(text):
            is_in_url = value[start - 1 : start] in ("/", "=")
            context = _context(value, start, key)
            problem = None if is_in_url else _base58_problem(text, context, text == alone)
            if problem and not (len(text) <= 36 and passes_base58check(text)):
                yield Fault(text, problem)


def _base58_problem(text: str, context: str, is_alone: bool) -> str | None:
    size, strays, subject = len(text), [c for c in text if c in "0OIl"], _subject(context)
    is_meant = subject == "address" or (is_alone and not subject and not strays)
    if not is_meant or len(strays) > 2:
        return None
    on_solana = bool(_SAYS_SOLANA.search(context))
    if text[0] in "13" and not on_solana and (26 <= size <= 36 or _SAYS_BITCOIN.search(context)):
        if strays:
            return f'holds "{strays[0]}", which no Bitcoin address can'
        return "is cut short, too long or mistyped: it fails Bitcoin's Base58Check checksum"
    shortest = 30 if subject == "address" else 36
    if not on_solana and (size < shortest or _OTHER_BASE58.fullmatch(text)):
        return None
    if strays:
        is_near = on_solana or size in (43, 44)
        return f'holds "{strays[0]}", which no Solana address can' if is_near else None
    what = "is cut short" if is_under_32_bytes(text) else "is too long"
    return f"{what} for a Solana address, which has 43 or 44 characters that stand for 32 bytes"


def _abbreviated(value: str, key: str) -> Iterator[Fault]:
    has_any = "…" in value or ".." in value or "***" in value
    for found in _ELLIPSIS.finditer(value) if has_any else ():
        before = _BEFORE_ELLIPSIS.match(value[max(found.start() - 44, 0) : found.start()][::-1])
        if not before:
            continue
        head, tail, start = before[1][::-1], found[1] or "", found.start() - before.end()
        if head[:2] in ("0x", "0X"):
            tail = "" if tail.strip().lower().strip(_HEX_DIGITS) else tail
            is_address = len(head + tail) >= 5 and not head[2:].lower().strip(_HEX_DIGITS)
        else:
            tail = "" if " " in tail else tail
            is_address = head.startswith("bc1") or _is_base58_in_part(head, tail)
        if is_address and _subject(_context(value, start, key)) != "other":
            end = found.end() - (0 if tail else len(found[1] or ""))
            yield Fault(value[start:end], "is abbreviated. Use the whole address")


def _is_base58_in_part(head: str, tail: str) -> bool:
    if len(head) >= 26 or len(head + tail) < 8:
        return False
    has_inner_capitals = all(_is_mixed_case(part) and not part.istitle() for part in (head, tail))
    return has_inner_capitals or _looks_random(head + tail)
