"""Private keys whose form gives them away, whatever is said about them."""

import re
from collections.abc import Iterator

from orgmem.domain.checksums import passes_base58check
from orgmem.domain.patterns import pattern
from orgmem.guard import kinds
from orgmem.guard.clues import clues
from orgmem.guard.kinds import Finding
from orgmem.guard.labels import Label, label_of
from orgmem.guard.passage import Passage
from orgmem.guard.shapes import BASE58

_KEY_BLOCK = pattern(
    r"""(?:[-–—]{1,5}\ ?)?BEGIN\ [A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?\ ?[-–—]*+
        (?:\s*+[A-Z][\w-]{1,20}:\ .{0,100}\n){0,5}            # headers, such as Proc-Type
        (?:\s|\\[rn]|>)*+[A-Za-z0-9+/]{16}                    # a header alone is no secret
        (?:(?:(?!BEGIN\ )[A-Za-z0-9+/=\s>]|\\[rn])*+[-–—]{1,5}\ ?END\ [A-Z0-9 ]{1,50}[-–—]*
          |[A-Za-z0-9+/=]*+(?:(?:\s|\\[rn]|>)++[A-Za-z0-9+/=]{16,}+)*+)
      | Private-Lines:\ \d+(?:\s++[A-Za-z0-9+/=]{16,}+)++     # PuTTY
    """,
    re.VERBOSE,
)
_KEY_BLOCK_CLUES = clues(("private key", "private-lines"))
_WALLET_KEY = pattern(
    rf"""(?<![A-Za-z0-9])(?:
        5[HJK]{BASE58}{{49}} | [KL]{BASE58}{{51}}             # WIF, mistyped or not
      | (?P<testnet>[9c]{BASE58}{{50,51}})
      | [xyztuvYZ]prv{BASE58}{{100,112}}                      # BIP-32
      | (?:suiprivkey|nsec)1[a-z0-9]{{50,70}}                 # Sui, Nostr
      | S[A-D][A-Z2-7]{{54}}                                  # Stellar
      | edsk{BASE58}{{50,94}}                                 # Tezos
    )(?![A-Za-z0-9])""",
    re.VERBOSE,
)
_NUMBERS = pattern(r"\d(?<![\w.]\d)\d{0,2}(?:\s*+,\s*+\d{1,3}\b)++")
_BETWEEN_COMMAS = pattern(r",\s*+\d{1,3}(?:\s*+,\s*+\d{1,3}){8}")
_SHORTEST_WALLET_KEY = 51
_KEY_BYTES, _SOLANA_KEYPAIR_BYTES = 32, 64


def find_key_blocks(passage: Passage) -> Iterator[Finding]:
    if passage.mentions(_KEY_BLOCK_CLUES):
        for block in _KEY_BLOCK.finditer(passage.text):
            yield Finding(kinds.PRIVATE_KEY, *block.span())


def find_wallet_keys(passage: Passage) -> Iterator[Finding]:
    for string in passage.long_strings:
        if len(string[0]) < _SHORTEST_WALLET_KEY:
            continue
        for key in _WALLET_KEY.finditer(passage.text, *string.span()):
            if not key["testnet"] or passes_base58check(key[0]):
                yield Finding(kinds.WALLET_KEY, *key.span())


def find_byte_arrays(passage: Passage) -> Iterator[Finding]:
    """A Solana keypair file is a JSON array of its bytes."""
    if not _BETWEEN_COMMAS.search(passage.text):
        return
    for array in _NUMBERS.finditer(passage.text):
        numbers = [int(number) for number in array[0].split(",")]
        if len(numbers) < _KEY_BYTES or not 127 < max(numbers) < 256 or numbers == sorted(numbers):
            continue
        is_keypair = len(numbers) == _SOLANA_KEYPAIR_BYTES
        if is_keypair or label_of(passage, *array.span()) in (Label.SECRET, Label.KEY):
            yield Finding(kinds.WALLET_KEY, *array.span())
