"""What a string is, judged by its look alone."""

import re

from orgmem.domain.patterns import pattern

BASE58 = "[1-9A-HJ-NP-Za-km-z]"
BECH32 = "[02-9ac-hj-np-z]"

_EVM_ADDRESS = pattern(r"0[xX][0-9a-fA-F]{40}")
_HEX = pattern(r"(?:0[xX])?[0-9a-fA-F]+")
_UUID = pattern(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_IN_GROUPS = pattern(r"(?:[A-Z0-9]{4}-){3,}[A-Z0-9]{4}|(?:[A-Z0-9]{5}-){3,}[A-Z0-9]{5}")
_PART = pattern(r"[A-Za-z0-9]{14,}")
_TERM = r"(?:[VX]\d+|L[123](?!\d)|(?:ERC|EIP|BEP)\d{2,4}(?!\d)|(?:[Ww]?[Ss]t|[Ww]e?|cb)(?:ETH|BTC))"
_PIECE = pattern(rf"{_TERM}|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_READABLE = pattern(
    r"""(?i:(?=.{3})(?:[^aeiouy]{0,4}+[aeiouy]{1,3}+)++[^aeiouy]{0,4})   # syllables
      | \d{4,} | At|By|Id|In|Is|No|Of|On|Or|To|Tx | [Ss]qrt | """
    + _TERM,
    re.VERBOSE,
)
_LONG_WORD = pattern(r"[A-Z][a-z]{5,}")
_STAND_IN = pattern(
    r"""\$[{(] | \$[A-Z_][A-Z0-9_]*$ | \$[a-z_]+$ | \$\d$ | \$env: | %\w+%$ | %[(s]   # a variable
      | [<\[{] | \#\{ | :[a-z_]+$ | @\w+$ | ![a-z]+$ | \?$             # a slot in a template
      | [A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$                                 # a variable's name
      | [A-Za-z_][\w.]*[(\[](?:["'$)\]]|[a-z_.]+[),\]]|[A-Z_]+[),\]]|$) # code that fetches it
      | [A-Za-z_]+(?:(?:\.|::)[A-Za-z_]+)+$ | [a-z]+:// | (?:arn|vault|env|file|ssm):
      | [~.]+/ | /(?:[a-z._-]{2,}|Users|Volumes)(?:/|$)                # where it is kept
    """,
    re.VERBOSE,
)
_DUMMY = pattern(
    r"""(?<![a-z])(?:your|example|placeholder|redacted|dummy|change[-_]?me|replace|todo|tbd)(?![a-z\d])
      | [-_]here$ | (?-i:xxxx|XXXX) | \*\*\* | \.\.\. | … | •• | ^x+$
      | ^(?:(?:my|the|db|user|some)[-_]?)?
         (?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api[-_]?)?key|user(?:name)?)$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_evm_address(string: str) -> bool:
    return len(string) == 42 and _EVM_ADDRESS.fullmatch(string) is not None


def is_hex(string: str) -> bool:
    return _HEX.fullmatch(string) is not None


def is_uuid(string: str) -> bool:
    return _UUID.fullmatch(string) is not None


def is_placeholder(string: str) -> bool:
    """Whether it only stands for a secret, as `$TOKEN`, `<password>` and `your-key-here` do."""
    return bool(_STAND_IN.match(string) or _DUMMY.search(string))


def is_random(string: str) -> bool:
    """Whether a machine made it up, as against a name like `UniswapV3Pool_evt_Swap`."""
    if len(set(string)) < 6 or (len(string) > 130 and string[:20] in string[1:100]):
        return False  # filler
    if _IN_GROUPS.fullmatch(string):
        return any(map(str.isalpha, string)) and len(set(string)) > 8
    if is_hex(string) or is_uuid(string):
        return not string.isdigit()
    return any(map(is_gibberish, _PART.findall(string, 0, 200))) or _is_scrambled(string[:200])


def is_gibberish(part: str) -> bool:
    """A name is made of words: they are longer than chance makes them, and can be said aloud."""
    if is_hex(part):
        return not part.isdigit() and len(set(part)) > 5
    pieces = _PIECE.findall(part)
    if part.islower() or part.isupper():
        return len(pieces) > (1 if len(part) >= 20 else 4) or _readable(pieces) < 0.6 * len(part)
    words = list(filter(_LONG_WORD.fullmatch, pieces))
    if len(words) > 1 and _readable(words) >= 0.7 * len(part):
        return False  # whatever is between them, as in SponsoredCCTPDstPeriphery
    return len(part) < 2.6 * len(pieces) or _readable(pieces) < 0.78 * len(part)


def _is_scrambled(string: str) -> bool:
    """Whether it jumps between cases and digits as no name does, however short its parts."""
    pieces = _PIECE.findall(string)
    joints = len(pieces) - len(re.findall(r"[A-Za-z0-9]+", string))
    return joints >= len(string) / 4 and _readable(pieces) < len(string) / 2


def _readable(pieces: list[str]) -> int:
    return sum(map(len, filter(_READABLE.fullmatch, pieces)))
