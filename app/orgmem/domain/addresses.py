"""What counts as a blockchain address: the values that one wrong character ruins."""

import re

_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_ADDRESS = re.compile(
    rf"""(?<![0-9A-Za-z])(?:
        0[xX][0-9a-fA-F]{{40}}                     # EVM
      | (?:bc|tb|ltc|cosmos|osmo)1[02-9ac-hj-np-z]{{25,87}}  # bech32
      | addr1[02-9ac-hj-np-z]{{53,98}}           # Cardano
      | G[A-Z2-7]{{55}}                          # Stellar
      | [EU]Q[0-9A-Za-z_-]{{46}}                 # TON
      | (?={_BASE58}{{0,43}}[1-9]){_BASE58}{{26,44}}  # Bitcoin, Solana, Tron; never a plain word
    )(?![0-9A-Za-z])""",
    re.VERBOSE,
)
_OPAQUE = re.compile(r"0[xX][0-9a-fA-F]{8}|(?<![0-9A-Za-z])(?=[A-Za-z]{0,99}[0-9])[0-9A-Za-z]{25}")


def find_addresses(text: str) -> list[str]:
    # Long numbers and hex digests are written in base58's alphabet too.
    return [found for found in _ADDRESS.findall(text) if found.strip("0123456789abcdef")]


def may_hold_address(text: str) -> bool:
    """Errs towards yes: a hash, a mistyped address and an unknown chain's all count."""
    return bool(_OPAQUE.search(text) or find_addresses(text))
