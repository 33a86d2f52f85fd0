"""What a team might store: prose, SQL and address books. The prose is Python's own manual."""

import random
import re
from itertools import product
from pydoc_data.topics import topics

from base58 import b58encode

_KEY_WORDS = (
    """treasury payroll growth legal helpdesk research trading custody lending staking grants
    security marketing infra analytics partners compliance finance design hiring""",
    """ethereum solana arbitrum optimism polygon avalanche gnosis berlin lisbon singapore
    toronto nairobi zurich seoul austin dublin sydney madrid oslo denver""",
    """wallet vault pool bridge budget memo checklist vendor forecast dashboard contract
    schedule invoice multisig oracle roadmap charter ledger handbook escrow""",
)
_MEASURES = ["amount_usd", "fee_paid", "gas_used", "balance", "shares", "volume", "net_flow"]
_SENTENCES = [
    sentence
    for sentence in re.split(r"(?<=\.) ", " ".join(" ".join(topics.values()).split()))
    if re.fullmatch(r"[A-Z][A-Za-z0-9 ,;:()-]{30,190}\.", sentence)
]
# None with "pass" in it: before a random string, the guard may take that for a password's label.
_NAMES = sorted(set(re.findall(r"\b(?!\w*pass)[a-z]{5,9}\b", " ".join(_SENTENCES))))


class Texts:
    """The same keys and values in every run."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._random = random.Random(size)
        self._made = 0
        self._keys = ["_".join(words) for words in product(*map(str.split, _KEY_WORDS))]
        self._random.shuffle(self._keys)

    def key(self) -> str:
        return self._keys.pop()

    def value(self) -> str:
        """Whole sentences, queries or addresses, and then words up to the exact size in bytes."""
        self._made += 1
        piece, text = (self._sentence, self._query, self._address)[self._made % 3], ""
        while len(text) + len(more := piece()) < self._size:
            text += more
        while len(text) < self._size:
            text += self._sentence()
        return text[: self._size - 1] + "."

    def facts(self, count: int) -> dict[str, str]:
        return {self.key(): self.value() for _ in range(count)}

    def _sentence(self) -> str:
        return self._random.choice(_SENTENCES) + self._random.choice("    \n")

    def _query(self) -> str:
        pick = self._random.choice
        return (
            f"SELECT {pick(_NAMES)}_id, {pick(('sum', 'avg', 'max'))}({pick(_MEASURES)}) AS total\n"
            f"FROM {pick(_NAMES)}.{pick(_NAMES)}_events\n"
            f"WHERE team = '{pick(_NAMES)}' AND block_number > {self._random.randrange(10**8)}\n"
            "GROUP BY 1 ORDER BY total DESC;\n"
        )

    def _address(self) -> str:
        pick, noise = self._random.choice, self._random.randbytes
        address = pick((f"0x{noise(20).hex()}", b58encode(noise(32)).decode()))
        return f"The {pick(_NAMES)} {pick(_NAMES)} address in {pick(_NAMES)} is {address}\n"


def question_about(key: str) -> str:
    return f"Is the {key.replace('_', ' ')} still a good idea, do you think?"


def near_miss(address: str) -> str:
    return address[:20] + ("0" if address[20] != "0" else "1") + address[21:]


def address_book(rows: int) -> bytes:
    """As Safe exports one: each name on four chains."""
    names, noise = Texts(rows), random.Random(rows).randbytes
    lines = [
        f"0x{noise(20).hex()},{name},{chain}"
        for name in (names.key().replace("_", " ") + " payee" for _ in range(rows // 4))
        for chain in (1, 10, 137, 8453)
    ]
    return "\n".join(["address,name,chainId", *lines]).encode()
