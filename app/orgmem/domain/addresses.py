"""What counts as a blockchain address, and what is wrong with text that is meant to be one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orgmem.domain.checksums import base58_bytes, failed_checksum, passes_base58check

_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_BECH32_PREFIX = "(?:bc|tb|ltc|cosmos|osmo|addr)1"
_ADDRESS = re.compile(
    rf"""(?<![0-9A-Za-z])(?:
        0[xX][0-9a-fA-F]{{40}}                     # EVM
      | (?:bc|tb|ltc|cosmos|osmo)1[02-9ac-hj-np-z]{{25,87}}  # bech32
      | BC1[02-9AC-HJ-NP-Z]{{25,87}}             # the same, as QR codes hold it
      | addr1[02-9ac-hj-np-z]{{53,98}}           # Cardano
      | G[A-Z2-7]{{55}}                          # Stellar
      | [EU]Q[0-9A-Za-z_-]{{46}}                 # TON
      | (?={_BASE58}{{0,43}}[1-9]){_BASE58}{{26,44}}  # Bitcoin, Solana, Tron; never a plain word
    )(?![0-9A-Za-z])""",
    re.VERBOSE,
)
_LONG_HEX = re.compile(r"(?<![0-9A-Za-z])0[xX][0-9a-fA-F]{62,64}(?![0-9A-Za-z])")
_OPAQUE = re.compile(r"0[xX][0-9a-fA-F]{8}|(?<![0-9A-Za-z])(?=[A-Za-z]{0,99}[0-9])[0-9A-Za-z]{25}")
_CASELESS = re.compile(rf"0x|{_BECH32_PREFIX}", re.IGNORECASE)

# Any byte that an address can hold becomes `a`, so that `bytes.find` can look for a long word.
_SHAPES = bytes(97 if chr(b).isalnum() or b in b"_-" else 32 for b in range(128)).ljust(256)
_LONG_WORD = b"a" * 26


def long_words(text: str) -> Iterator[tuple[int, int]]:
    """The spans that could hold an address. Twenty times quicker over prose than a pattern."""
    shapes, end = text.encode("ascii", "replace").translate(_SHAPES) + b" ", 0
    while (start := shapes.find(_LONG_WORD, end)) >= 0:
        end = shapes.find(b" ", start)
        yield start, end


def locate_addresses(text: str, *, long_hex: bool = False) -> Iterator[re.Match[str]]:
    """`long_hex` adds 32 bytes of hex: a hash, but on Sui, Aptos and Starknet an address."""
    for start, end in long_words(text):
        # Long numbers and hex digests are written in base58's alphabet too.
        yield from (m for m in _ADDRESS.finditer(text, start, end) if m[0].strip(_HEX_DIGITS))
        if long_hex and end - start >= 64:
            yield from _LONG_HEX.finditer(text, start, end)


def find_addresses(text: str) -> list[str]:
    return [found[0] for found in locate_addresses(text)]


def may_hold_address(text: str) -> bool:
    """Errs towards yes: a hash, a mistyped address and an unknown chain's all count."""
    return bool(_OPAQUE.search(text) or find_addresses(text))


def identity(address: str) -> str:
    """In hex and bech32, letter case is at most a checksum; in base58 it is part of the address."""
    return address.lower() if _CASELESS.match(address) else address


@dataclass(frozen=True, slots=True)
class Fault:
    text: str
    problem: str  # follows the text in a sentence

    def __str__(self) -> str:
        return f"{self.text} {self.problem}."


_HEX_DIGITS = "0123456789abcdef"
_INVISIBLE = "\u00ad\u200b-\u200f\u2060\ufeff"
_HEX_ATTEMPT = re.compile(rf"[0Oo][xX]([^\W_](?:[^\W_]|[{_INVISIBLE}])*+)")
_BECH32_ATTEMPT = re.compile(r"(?:bc|tb|BC)1[qpQP][0-9A-Za-z]{8,}+")
_ELLIPSIS = re.compile(r"…|\.{2,4}|\*{3,}")
_ABBREVIATED = re.compile(
    r"(?<![^\W_])(?<![.*])([0-9A-Za-z]{3,44}+) ?(?:…|\.{2,4}+|\*{3,}+)( ?[0-9A-Za-z]{2,20}+)?"
)
_IN_URL = re.compile(r"(?:://|www\.)\S*$")
_SAYS_ADDRESS = re.compile(
    r"(?<![a-z])(?:wallet|addr(?:ess)?|multisig|safe|treasury|contract|vault|recipient|deployer"
    r"|signer|mint|evm|eth|ethereum|sol|solana|btc|bitcoin)(?:e?s)?(?![a-z])"
)
_SAYS_SOLANA = re.compile(r"(?<![a-z])(?:sol|solana|spl)(?![a-z])")
_SAYS_BITCOIN = re.compile(r"(?<![a-z])(?:btc|bitcoin)(?![a-z])")
_SAYS_OTHER = re.compile(
    r"(?<![a-z])(?:tx|txn|transaction|hash|commit|sha\d*|selector|topic|id|cid|salt|slot|mask"
    r"|signature|sig|calldata|root|role|nonce|prefix)(?:e?s)?(?![a-z])"
)
# XRP, Polkadot, IPFS and others write base58 at lengths of their own.
_OTHER_BASE58 = re.compile(r"r.{24,34}|[1-9C-J].{46,47}|Qm.{44}")


def find_faults(value: str, key: str = "") -> list[Fault]:
    """Addresses that are cut short, too long, abbreviated or hold a wrong letter.

    Where the form alone cannot tell one from a hash or an id, the key and nearby words decide.
    """
    faults = (*_hex_faults(value, key), *_bech32_faults(value), *_base58_faults(value, key))
    abbreviated = list(_abbreviated(value, key))
    whole = [f for f in faults if not any(f.text in short.text for short in abbreviated)]
    return list(dict.fromkeys((*abbreviated, *whole)))


def find_attempts(text: str) -> list[str]:
    """What a message gives as addresses, sound or not, in order and without `arb1:` or the like."""
    found = {*find_addresses(text), *(fault.text for fault in find_faults(text))}
    return sorted(found, key=text.find)


def _context(value: str, start: int, key: str) -> str:
    """What is said of the text at `start`: by the words just before it or else by the key."""
    before = value[max(start - 40, 0) : start].rpartition("\n")[2].lower()
    return (
        before if _SAYS_ADDRESS.search(before) or _SAYS_OTHER.search(before) else f"{key} {before}"
    )


def _is_called_address(context: str) -> bool:
    return bool(_SAYS_ADDRESS.search(context)) and not _SAYS_OTHER.search(context)


def _is_mixed_case(text: str) -> bool:
    return text not in (text.lower(), text.upper())


def _hex_faults(value: str, key: str) -> Iterator[Fault]:
    for found in _HEX_ATTEMPT.finditer(value) if "x" in value or "X" in value else ():
        digits, start = found[1], found.start()
        size, wrong = len(digits), digits.lower().strip(_HEX_DIGITS)
        if not 9 <= size < 62 or value[start - 1 : start].isalnum():
            continue
        strays = [c for c in digits if c.lower() not in _HEX_DIGITS] if wrong else []
        if found[0][0] != "0":
            if size == 40 and not strays:
                yield Fault(found[0], "starts with the letter O, where an EVM address has a zero")
        elif strays:
            if 36 <= size <= 44 and len(strays) <= 6:
                stray = strays[0]
                named = f'"{stray}"' if stray.isascii() else f"U+{ord(stray):04X}"
                yield Fault(found[0], f"holds {named}, which no EVM address can")
        elif size != 40 and _is_meant_as_evm(digits, _context(value, start, key)):
            what = "is cut short" if size < 40 else "is too long"
            yield Fault(found[0], f"{what}: it has {size} hex digits, and an EVM address has 40")


def _is_meant_as_evm(digits: str, context: str) -> bool:
    size = len(digits)
    if size in (39, 41) or _is_called_address(context):
        return True
    if _SAYS_OTHER.search(context) or len(set(digits)) < 4:  # or a bit mask
        return False
    return 32 < size < 48 or (size >= 16 and _is_mixed_case(digits))


def _bech32_faults(value: str) -> Iterator[Fault]:
    for found in _BECH32_ATTEMPT.finditer(value):
        text, start = found[0], found.start()
        if value[start - 1 : start].isalnum():
            continue
        if len(text) not in (42, 62):
            what = "is too long" if len(text) in range(43, 50) or len(text) > 62 else "is cut short"
            yield Fault(text, f"{what}: a Bitcoin address like it has 42 or 62 characters")
        elif _is_mixed_case(text) or not _ADDRESS.fullmatch(text) or failed_checksum(text):
            yield Fault(text, "holds a wrong character: it fails its bech32 checksum")


def _base58_faults(value: str, key: str) -> Iterator[Fault]:
    alone = value.strip()
    spans = [(value.find(alone), len(value))] if 16 <= len(alone) < 26 else long_words(value)
    for start, end in spans:
        text = value[start:end].strip()
        if (
            len(text) <= 50
            and text.isascii()
            and text.isalnum()
            and not _CASELESS.match(text)
            and _looks_random(text)
            and not _IN_URL.search(value, max(start - 300, 0), start)
            and (problem := _base58_problem(text, _context(value, start, key), text == alone))
        ):
            yield Fault(text, problem)


def _base58_problem(text: str, context: str, is_alone: bool) -> str | None:
    size, strays = len(text), [c for c in text if c in "0OIl"]
    on_solana = bool(_SAYS_SOLANA.search(context))
    if _SAYS_OTHER.search(context) or len(strays) > 2 or (text[1] in "xX" and text[0] in "Oo"):
        return None
    if not strays and (base58_bytes(text) == 32 or passes_base58check(text)):
        return None
    is_called_one = _is_called_address(context)
    if not (is_called_one or (is_alone and not strays)):
        return None
    if text[0] in "13" and not on_solana and (26 <= size <= 36 or _SAYS_BITCOIN.search(context)):
        if strays:
            return f'holds "{strays[0]}", which no Bitcoin address can'
        return "is cut short, too long or mistyped: it fails Bitcoin's Base58Check checksum"
    if not on_solana and (
        size < 36 or _OTHER_BASE58.fullmatch(text) or (_ADDRESS.match(text) and size > 44)
    ):
        return None
    if strays:
        is_near = on_solana or size in (43, 44)
        return f'holds "{strays[0]}", which no Solana address can' if is_near else None
    what = "is cut short" if base58_bytes(text) < 32 else "is too long"
    return f"{what} for a Solana address, which has 43 or 44 characters that stand for 32 bytes"


def _looks_random(text: str) -> bool:
    """Unlike `AaveV3PoolAddressesProvider`, it has no words in it."""
    kinds = ["0" if c.isdigit() else "A" if c.isupper() else "a" for c in text]
    switches = sum(map(str.__ne__, kinds, kinds[1:]))
    return _is_mixed_case(text) and switches >= len(text) * 0.4 and not text.isalpha()


def _abbreviated(value: str, key: str) -> Iterator[Fault]:
    for found in _ABBREVIATED.finditer(value) if _ELLIPSIS.search(value) else ():
        head, tail = found[1], (found[2] or "").strip()
        context = _context(value, found.start(), key)
        if head[:2] in ("0x", "0X"):
            tail = "" if tail.lower().strip(_HEX_DIGITS) else tail
            is_address = len(head) < 42 and len(head + tail) >= 5
            is_address = is_address and not head[2:].lower().strip(_HEX_DIGITS)
        elif head.startswith("bc1"):
            is_address = len(head) < 42
        else:
            tail = "" if " " in found[0] else tail
            is_random = _looks_random(head + tail) or (
                _is_called_address(context) and _has_inner_capitals(head, tail)
            )
            is_address = len(head) < 26 and len(head + tail) >= 8 and is_random
        if is_address and not _SAYS_OTHER.search(context):
            text = found[0] if tail else found[0].removesuffix(found[2] or "")
            yield Fault(text, "is abbreviated, so nothing could be paid to it. Use all of it")


def _has_inner_capitals(*parts: str) -> bool:
    return all(_is_mixed_case(part) and not part.istitle() for part in parts)
