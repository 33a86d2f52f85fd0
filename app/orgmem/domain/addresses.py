"""What counts as a blockchain address: the values that one wrong character ruins."""

import re

_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_ADDRESS = re.compile(
    rf"""(?<![0-9A-Za-z])(?:
        0[xX][0-9a-fA-F]{{40}}                     # EVM
      | (?:bc|tb|ltc|cosmos|osmo)1[02-9ac-hj-np-z]{{25,87}}  # bech32
      | (?={_BASE58}{{0,43}}[1-9]){_BASE58}{{26,44}}  # Bitcoin, Solana, Tron; never a plain word
    )(?![0-9A-Za-z])""",
    re.VERBOSE,
)


def find_addresses(text: str) -> list[str]:
    # Long numbers and hex digests are written in base58's alphabet too.
    return [found for found in _ADDRESS.findall(text) if found.strip("0123456789abcdef")]
