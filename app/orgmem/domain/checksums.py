"""The checksums that addresses and wallet keys carry."""

from functools import reduce
from operator import xor

import base58

from orgmem.domain.patterns import pattern

_BECH32_ALPHABET = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
_BECH32_GENERATORS = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)
_BECH32_STEPS = [
    reduce(xor, (each for bit, each in enumerate(_BECH32_GENERATORS) if top >> bit & 1), 0)
    for top in range(32)
]
_BECH32_RESIDUES = (1, 0x2BC830A3)  # BIP-173, and BIP-350 for Taproot
_BECH32 = pattern(rf"([a-z]{{2,6}})1([{_BECH32_ALPHABET}]{{25,}})")
_BASE58CHECK_ADDRESS = pattern(r"[13LMDT].{25,34}")  # Bitcoin, Litecoin, Dogecoin, Tron
_BASE58_KEY = pattern(r"[1-9A-HJ-NP-Za-km-z]{32,44}")
# Base58's digits are in ASCII's order, so texts compare as their numbers do, with no decoding.
_LEAST_32_BYTES = (43, base58.b58encode_int(2**248).decode())
_MOST_32_BYTES = (44, base58.b58encode_int(2**256 - 1).decode())


def failed_checksum(address: str) -> str | None:
    """The name of the checksum that an address fails. Solana's, and one-case hex, have none."""
    if address[:2] in ("0x", "0X"):
        return None if _passes_eip55(address[2:]) else "EIP-55"
    if parts := _BECH32.fullmatch(address.lower() if address.isupper() else address):
        return None if _passes_bech32(parts[1], parts[2]) else "bech32"
    # Solana's System Program and its like are a long run of ones.
    if _BASE58CHECK_ADDRESS.fullmatch(address) and "11111111" not in address:
        return None if passes_base58check(address) else "Base58Check"
    return None


def passes_base58check(text: str) -> bool:
    try:
        base58.b58decode_check(text)
    except ValueError:
        return False
    return True


def is_32_bytes(text: str) -> bool:
    """As a Solana address is."""
    if not _BASE58_KEY.fullmatch(text):
        return False
    if text[0] == "1":  # which stands for a zero byte
        return len(base58.b58decode(text)) == 32
    return _LEAST_32_BYTES <= (len(text), text) <= _MOST_32_BYTES


def is_under_32_bytes(text: str) -> bool:
    """For base58 that is known not to be 32 bytes."""
    return (len(text), text) < _LEAST_32_BYTES


def checksummed(address: str) -> str:
    """An EVM address in the letter case that EIP-55 gives it."""
    from Crypto.Hash import keccak  # slow to import, and most entries hold no address

    digits = address[2:].lower()
    digest = keccak.new(digest_bits=256, data=digits.encode()).hexdigest()
    pairs = zip(digits, digest, strict=False)
    return "0x" + "".join([digit.upper() if nibble >= "8" else digit for digit, nibble in pairs])


def _passes_eip55(digits: str) -> bool:
    return digits in (digits.lower(), digits.upper()) or digits == checksummed(f"0x{digits}")[2:]


def _passes_bech32(prefix: str, data: str) -> bool:
    codes = prefix.encode()
    values = [*(code >> 5 for code in codes), 0, *(code & 31 for code in codes)]
    residue = 1
    for value in values + [_BECH32_ALPHABET.index(character) for character in data]:
        residue = (residue & 0x1FFFFFF) << 5 ^ value ^ _BECH32_STEPS[residue >> 25]
    return residue in _BECH32_RESIDUES
