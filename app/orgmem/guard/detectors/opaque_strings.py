"""Keys and tokens with no telling format, told from ids and hashes by the words around them."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from orgmem.guard import kinds
from orgmem.guard.kinds import Finding, Kind
from orgmem.guard.labels import CREDENTIAL, HARMLESS, Label, label_above, label_nearby, label_of
from orgmem.guard.passage import Passage
from orgmem.guard.shapes import BASE58, BECH32, is_evm_address, is_hex, is_placeholder, is_random


class _Shape(Enum):
    PUBLIC = auto()
    TOKEN = auto()
    KEY_OR_HASH = auto()  # an EVM key or a hash; a Solana keypair or a signature
    ADDRESS = auto()
    PADDED = auto()  # a number or an address, filled up with zeros
    IDENTIFIER = auto()  # a UUID, a commit, cus_…: public unless it is called a credential
    RANDOM = auto()


# Each group is named after a shape.
_BY_FORM = re.compile(
    rf"""(?P<PUBLIC>pk_(?:live|test)_\w+ | phc_\w+ | [xyztuvYZ]pub{BASE58}{{100,}}
            | Qm{BASE58}{{44}} | baf[a-z0-9]{{50,}} | AAAA(?:B3Nza|C3Nza|E2VjZ).+
            | sha(?:256|384|512)-.+ | (?!.{{64}}$(?<=[0-9a-f]{{64}}))[a-z]{{2,20}}1{BECH32}{{38,}} )
      | (?P<PADDED>(?:0x)?[0-9a-f]{{0,2}}0{{16}}[0-9a-fA-F]+ )
      | (?P<KEY_OR_HASH>(?:0[xX])?[0-9a-fA-F]{{64}} | {BASE58}{{86,88}} )
      | (?P<ADDRESS>{BASE58}{{42,48}} | (?:[13TLDr]|tz[123]|KT1){BASE58}{{32,33}}
            | [48]{BASE58}{{94}} | [EU]Q[\w-]{{46}} | G[A-Z2-7]{{55}} | [A-Z2-7]{{58}} )
      | (?P<TOKEN>A[KS]IA[A-Z2-7]{{16}} | [0-9a-f]{{32}}-us\d+
            | (?:[a-z]+[_-]){{0,4}}(?:sk|rk|pat|whsec|secret|gh[pousr]|glpat|xox[a-z]|npm|hf)
              [_-].{{16,}} )
    """,
    re.VERBOSE,
)
_ALWAYS_OPAQUE = re.compile(r"(?:0[xX])?[0-9a-fA-F]{64}|A[KS]IA(?!.*EXAMPLE)[A-Z2-7]{16}")
_ID = re.compile(
    r"""[a-z]{1,12}[_-][A-Za-z0-9]{14,28}                     # cus_…, as many APIs make them
      | 1[\w-]{32} | 1[\w-]{43}                               # Google Drive
      | [a-z0-9]*+[_/-][a-z0-9_/-]+ | [A-Z0-9]*+[_/-][A-Z0-9_/-]+  # a UUID, a name, a path
      | [a-z]{2,20}1[a-z0-9]{25,} | [A-Z]{2}[0-9a-f]{32}      # other chains; Twilio
    """,
    re.VERBOSE,
)
_NAME_BEFORE = re.compile(r"(?:[a-z]{2,20}[_/-])+(?=(?:0x)?[0-9a-fA-F]{32,}$)")
_PUBLIC_BLOCK = re.compile(
    r"BEGIN [A-Z ]{0,20}(?:PUBLIC KEY|CERTIFICATE)[A-Z ]{0,9}-++[A-Za-z0-9+/=\s]*+(?=-+END)"
)
_TON_ADDRESS = re.compile(r"0:(?<![\w:]0:)[0-9A-Fa-f]{64}")
_A_PLACE = re.compile(r"(?<!log )(?<!sign )\b(?:in|at|under|item) \Z")
_SHORTEST_UNLABELLED = 30  # most ids are shorter, and most tokens are not
_LIST_GAP = 60


def find_keys_and_tokens(passage: Passage) -> Iterator[Finding]:
    label, last_start, last_end = Label.NONE, 0, 0
    for start, end in _candidates(passage):
        shape = _shape(passage.text[start:end])
        if shape is _Shape.PUBLIC:
            continue
        own = label_of(passage, start, end, since=last_end)
        in_a_list = start - last_end < _LIST_GAP and abs(end - start - last_end + last_start) < 2
        if own is Label.NONE and not in_a_list:
            # What is harmless unless it is called a credential needs no search for an excuse.
            own = label_above(passage, start, end)
            if own in CREDENTIAL or shape in (_Shape.KEY_OR_HASH, _Shape.RANDOM):
                own = label_nearby(passage, start, end)
        label = label if own is Label.NONE and in_a_list else own
        last_start, last_end = start, end
        if kind := _verdict(passage, shape, label, start, end):
            yield Finding(kind, start, end)


def _candidates(passage: Passage) -> Iterator[tuple[int, int]]:
    """Random strings, apart from those in a public key block, or in a URL: `urls` judges those."""
    if not passage.long_strings:
        return
    text = passage.text
    skipped = bytearray(len(text))
    for part in (*passage.urls, *_PUBLIC_BLOCK.finditer(text), *_TON_ADDRESS.finditer(text)):
        skipped[part.start() : part.end()] = b"\x01" * len(part[0])
    for string in passage.long_strings:
        start, end = string.span()
        if skipped[start] or skipped[end - 1]:
            continue
        if (name := _NAME_BEFORE.match(string[0])) and _shape(string[0]) is not _Shape.TOKEN:
            start += name.end()
        found = text[start:end]
        if not is_evm_address(found) and _is_opaque(found):
            yield start, end


def _is_opaque(string: str) -> bool:
    return bool(_ALWAYS_OPAQUE.fullmatch(string)) or (
        is_random(string) and not is_placeholder(string)
    )


def _shape(string: str) -> _Shape:
    if (form := _BY_FORM.fullmatch(string)) and form.lastgroup:
        return _Shape[form.lastgroup]
    if is_hex(string) or _ID.fullmatch(string) or len(string) < _SHORTEST_UNLABELLED:
        return _Shape.IDENTIFIER
    return _Shape.RANDOM


def _verdict(passage: Passage, shape: _Shape, label: Label, start: int, end: int) -> Kind | None:
    if shape is _Shape.TOKEN:
        return kinds.TOKEN
    if label in HARMLESS or (label is not Label.SECRET and passage.is_sql_literal(start)):
        return None
    if shape is _Shape.KEY_OR_HASH:
        return _key_or_hash(passage, label, start, end)
    if shape in (_Shape.ADDRESS, _Shape.PADDED):  # Solana calls these tokens and keys
        return kinds.TOKEN if label is Label.SECRET else None
    if shape is _Shape.IDENTIFIER and _A_PLACE.search(passage.lower, max(0, start - 6), start):
        return None  # "the secret was removed in …" goes on with a commit
    if label in CREDENTIAL:
        return kinds.TOKEN
    return kinds.ID_OR_TOKEN if shape is _Shape.RANDOM else None


def _key_or_hash(passage: Passage, label: Label, start: int, end: int) -> Kind:
    if label not in (Label.SECRET, Label.KEY):
        return kinds.HASH_OR_KEY
    of_a_wallet = passage.text.startswith("0x", start) or end - start > 66
    return kinds.WALLET_KEY if of_a_wallet or "priv" in passage.lower else kinds.TOKEN
