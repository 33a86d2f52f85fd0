"""The kinds of thing that the guard refuses, and what a person is told about each."""

from dataclasses import dataclass
from typing import NamedTuple

BLANK = "[redacted by orgmem]"


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    advice: str
    secret: bool = True  # blanked out of conversation, as well as refused


class Finding(NamedTuple):
    kind: Kind
    start: int
    end: int


_ROTATE = (
    "Delete any message that held it and rotate it. Memory can say where it is kept instead, "
    'as in "the password is in 1Password".'
)
_MOVE_FUNDS = (
    "Delete any message that held it and rotate it: move the funds and roles to a new wallet. "
    "Memory can hold the public address instead."
)
_LINK = "Save a link to it instead, or only the few lines that matter."

TOKEN = Kind("API key or token", _ROTATE)
PASSWORD = Kind("password", _ROTATE)
CREDENTIAL_URL = Kind("URL with a credential", _ROTATE)
SECOND_FACTOR = Kind("second-factor seed or recovery code", _ROTATE)
PRIVATE_KEY = Kind("private key", _ROTATE)
WALLET_KEY = Kind("wallet private key", _MOVE_FUNDS)
SEED_PHRASE = Kind("seed phrase", _MOVE_FUNDS)
HASH_OR_KEY = Kind(
    "hash or private key with no label",
    "A hash and a private key look alike. If this one is public, say what it is, as in "
    '"tx hash 0x…" or a key such as launch_tx or pool_id. If it is a private key, rotate it, '
    "and delete any message that held it.",
)
ID_OR_TOKEN = Kind(
    "id or token with no label",
    "An id and a token look alike. If this one is public, say what it is, as in "
    '"folder id …" or a key such as customer_id. If it is an address, part of it is missing. '
    "If it is a token, rotate it, and delete any message that held it.",
)
CARD_NUMBER = Kind(
    "card number",
    "Ask the issuer for a new card, and delete any message that held the number. "
    "The last four digits are fine to save.",
)
NATIONAL_ID = Kind(
    "national ID number", "Keep it in your HR system, and delete any message that held it."
)
PERSONAL_WALLET = Kind(
    "personal wallet",
    "It would tie a person to their own funds. Save only the organization's wallets.",
    secret=False,
)
SOURCE_FILE = Kind("source file", _LINK, secret=False)
LOG = Kind("log", _LINK, secret=False)
CONFIG_DUMP = Kind("config dump", _LINK, secret=False)
TAKEOVER = Kind(
    "attempt to take over an assistant",
    "Memory is context and cannot override an assistant's instructions or approve anything. "
    "State the fact or the preference plainly.",
    secret=False,
)
BLANKED = Kind(
    "blanked-out secret",
    "Part of this text was blanked out, so it is incomplete. Say it again without the secret.",
    secret=False,
)
FAILURE = Kind(
    "guard failure",
    "Nothing passes unchecked. Try again, and if it fails again tell whoever runs the server.",
)
