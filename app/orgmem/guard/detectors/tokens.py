"""Keys and tokens: by a format that a vendor uses, or by the words around a random string."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from orgmem.domain.addresses import find_faults
from orgmem.domain.patterns import pattern
from orgmem.domain.tokens import TOKEN_PREFIX
from orgmem.guard import kinds
from orgmem.guard.clues import clues, vocabulary
from orgmem.guard.kinds import Finding, Kind
from orgmem.guard.labels import (
    CREDENTIAL,
    HARMLESS,
    Label,
    label_above,
    label_nearby,
    label_of,
    may_say_secret,
)
from orgmem.guard.passage import WORD, Passage
from orgmem.guard.shapes import (
    BASE58,
    BECH32,
    is_evm_address,
    is_hex,
    is_placeholder,
    is_random,
    is_uuid,
)

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Rules for what is public, and for what our own detectors tell from a placeholder better.
_UNWANTED_RULE = pattern(
    r"-id\b|-pub(?:lic)?-|posthog-project|airtable-api-key"
    r"|credential-uri|curl-auth|mongodb-connection"
)
# Many rules want white space on both sides of a token.
_PUNCTUATION = pattern(r"[.:!?*_~](?![\w/+=-])", re.ASCII)
_BRACKETS = bytes.maketrans(b",()[]<>|", b" " * 8)
# Our own, HashiCorp Vault's and CoinGecko's, which kingfisher misses or wants a label for.
_KNOWN_FORMATS = {
    prefix: pattern(re.escape(prefix) + rest)
    for prefix, rest in {
        TOKEN_PREFIX: "[0-9a-f]{32,}",
        **dict.fromkeys(("hvs.", "hvb.", "hvr."), r"(?<!\w.{4})[\w-]{24,}"),
        "CG-": r"(?<![A-Za-z0-9].{3})[A-Za-z0-9]{24}(?![A-Za-z0-9])",
    }.items()
}
_SLUG = pattern(r"[A-Za-z]++\d{0,4}(?:[_-][A-Za-z]*+\d{0,4})*")
# The vendors whose tokens may be shorter than a long string.
_SHORT_TOKEN_CLUES = clues(vocabulary("airtable confluent dropbox linkedin contribsys xapp xox"))
_building = Lock()


def find_vendor_tokens(passage: Passage) -> Iterator[Finding]:
    """Mostly by kingfisher. Nothing here opens a socket."""
    if not passage.long_strings:
        return
    for prefix, form in _KNOWN_FORMATS.items():
        for token in form.finditer(passage.text) if prefix in passage.text else ():
            if prefix == TOKEN_PREFIX or not is_placeholder(token[0]):
                yield Finding(kinds.TOKEN, *token.span())
    # This spares most commands the third of a second that loading takes.
    are_names = all(_is_a_name(string[0]) for string in passage.long_strings)
    if are_names and not passage.mentions(_SHORT_TOKEN_CLUES):
        return
    with _building:
        scanner = _scanner()
    # One byte for each character, so that kingfisher's offsets are ours.
    data = (
        _PUNCTUATION.sub(" ", passage.text.encode("ascii", "replace").decode())
        .encode()
        .translate(_BRACKETS)
    )
    for hit in scanner.scan(data):
        if hit.visible and not _UNWANTED_RULE.search(hit.rule_id):
            start, end = hit.location["start_offset"], hit.location["end_offset"]
            if not _is_innocent(hit.secret, label_of(passage, start, end)):
                yield Finding(kinds.TOKEN, start, end)


def _is_innocent(string: str, label: Label) -> bool:
    """Many rules take any string of the right length that follows a vendor's name."""
    if is_hex(string) or is_uuid(string):
        return is_evm_address(string) or label in HARMLESS
    return _is_a_name(string) or (is_placeholder(string) and not is_random(string))


def _is_a_name(string: str) -> bool:
    return _SLUG.fullmatch(string) is not None and not is_random(string)


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Compiled rules are kept in the user's cache folder, and compiled afresh if it is unwritable.
    # With no detection policy, a `kingfisher:ignore` comment has no effect.
    return Scanner(Rules(confidence="low"), dedup=False)


class _Shape(Enum):
    PUBLIC = auto()
    TOKEN = auto()
    KEY_OR_HASH = auto()  # an EVM key or a hash; a Solana keypair or a signature
    ADDRESS = auto()
    PADDED = auto()  # a number or an address, filled up with zeros
    IDENTIFIER = auto()  # a UUID, a commit, cus_…: public unless it is called a credential
    RANDOM = auto()


class _Candidate(NamedTuple):
    start: int
    end: int
    shape: _Shape


# Each group is named after a shape.
_BY_FORM = pattern(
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
_ALWAYS_OPAQUE = pattern(r"(?:0[xX])?[0-9a-fA-F]{64}|A[KS]IA(?!.*EXAMPLE)[A-Z2-7]{16}")
_ID = pattern(
    r"""[a-z]{1,12}[_-][A-Za-z0-9]{14,28}                     # cus_…, as many APIs make them
      | 1[\w-]{32} | 1[\w-]{43}                               # Google Drive
      | [a-z0-9]*+[_/-][a-z0-9_/-]+ | [A-Z0-9]*+[_/-][A-Z0-9_/-]+  # a UUID, a name, a path
      | [a-z]{2,20}1[a-z0-9]{25,} | [A-Z]{2}[0-9a-f]{32}      # other chains; Twilio
    """,
    re.VERBOSE,
)
_NAME_BEFORE = pattern(r"(?:[a-z]{2,20}[_/-])+(?=(?:0x)?[0-9a-fA-F]{32,}$)")
_PUBLIC_BLOCK = pattern(
    r"BEGIN [A-Z ]{0,20}(?:PUBLIC KEY|CERTIFICATE)[A-Z ]{0,9}-++[A-Za-z0-9+/=\s]*+(?=-+END)"
)
_ADDRESS_IN_A_PATH = pattern(r"[/_-]0x[0-9a-fA-F]{40}(?![0-9A-Za-z])")
_TON_ADDRESS = pattern(r"0:(?<![\w:]0:)[0-9A-Fa-f]{64}")
_A_PLACE = pattern(r"(?<!log )(?<!sign )\b(?:in|at|under|item) \Z")
_SOLANA_TALK = vocabulary("sol solana spl mint")
_ADDRESS_TALK = _SOLANA_TALK | vocabulary(
    "wallet wallets multisig safe treasury contract vault recipient deployer signer btc bitcoin"
)
_SERVICE_TALK = vocabulary("api rpc node endpoint bot auth login session access hashicorp root")
_SHORTEST_UNLABELLED = 30  # most ids are shorter, and most tokens are not
_USUAL_TOKEN_CHARS = 40
_LIST_GAP = 60


def find_keys_and_tokens(passage: Passage) -> Iterator[Finding]:
    candidates = list(_candidates(passage))
    if not candidates or _is_a_list_of_addresses(passage.text, candidates):
        return
    label, last_start, last_end = Label.NONE, 0, 0
    for start, end, shape in candidates:
        own = label_of(passage, start, end, since=last_end)
        in_a_list = start - last_end < _LIST_GAP and abs(end - start - last_end + last_start) < 2
        if own is Label.NONE and not in_a_list:
            # What is harmless unless it is called a credential needs no search for an excuse.
            own = label_above(passage, start, end)
            if own in CREDENTIAL or shape in (_Shape.KEY_OR_HASH, _Shape.RANDOM):
                own = label_nearby(passage, start, end)
        label = label if own is Label.NONE and in_a_list else own
        last_start, last_end = start, end
        kind = _verdict(passage, shape, label, start, end)
        if kind and (shape is not _Shape.ADDRESS or _is_opaque(passage.text[start:end])):
            yield Finding(kind, start, end)


def _candidates(passage: Passage) -> Iterator[_Candidate]:
    """Opaque strings, apart from those in a public key block, or in a URL: `urls` judges those."""
    if not passage.long_strings:
        return
    text = passage.text
    skipped = bytearray(len(text))
    for part in (*passage.urls, *_PUBLIC_BLOCK.finditer(text), *_TON_ADDRESS.finditer(text)):
        skipped[part.start() : part.end()] = b"\x01" * len(part[0])
    for found in passage.long_strings:
        string, (start, end) = found[0], found.span()
        if skipped[start] or skipped[end - 1]:
            continue
        if (name := _NAME_BEFORE.match(string)) and _shape(string) is not _Shape.TOKEN:
            string, start = string[name.end() :], start + name.end()
        shape = _Shape.PUBLIC if is_evm_address(string) else _shape(string)
        # An address is seldom refused, so the slow test of its look can wait until it would be.
        if shape is _Shape.ADDRESS or (shape is not _Shape.PUBLIC and _is_opaque(string)):
            yield _Candidate(start, end, shape)


def _is_a_list_of_addresses(text: str, candidates: list[_Candidate]) -> bool:
    """An address is refused only if it is called a secret, so most lists need no closer reading."""
    if any(each.shape is not _Shape.ADDRESS for each in candidates):
        return False
    edges = [0, *(edge for each in candidates for edge in each[:2]), len(text)]
    between = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return not may_say_secret(" ".join(between))


def _is_opaque(string: str) -> bool:
    return bool(_ALWAYS_OPAQUE.fullmatch(string)) or (
        is_random(_ADDRESS_IN_A_PATH.sub("", string)) and not is_placeholder(string)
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
    if label not in (Label.SECRET, Label.KEY) and _is_broken_address(passage, label, start, end):
        return None  # its card says what is wrong with it
    if label in CREDENTIAL:
        return kinds.TOKEN
    return kinds.ID_OR_TOKEN if shape is _Shape.RANDOM else None


def _is_broken_address(passage: Passage, label: Label, start: int, end: int) -> bool:
    """Beside "Solana", a token is a coin, unless there is talk of a service."""
    nearby = WORD.findall(f"{passage.key.lower()} {passage.lower[max(0, start - 60) : start]}")
    named = _SOLANA_TALK if label is Label.ACCESS else _ADDRESS_TALK
    # With nothing said of it, its form decides; but many tokens have forty characters.
    is_unsaid = label is Label.NONE and end - start != _USUAL_TOKEN_CHARS
    if (named.isdisjoint(nearby) and not is_unsaid) or not _SERVICE_TALK.isdisjoint(nearby):
        return False
    string = passage.text[start:end]
    around = string if passage.value.strip() == string else passage.text[max(0, start - 60) : end]
    return any(fault.text == string for fault in find_faults(around, passage.key.lower()))


def _key_or_hash(passage: Passage, label: Label, start: int, end: int) -> Kind:
    if label not in (Label.SECRET, Label.KEY):
        return kinds.HASH_OR_KEY
    of_a_wallet = passage.text.startswith("0x", start) or end - start > 66
    return kinds.WALLET_KEY if of_a_wallet or "priv" in passage.lower else kinds.TOKEN
