"""What a file says around a value: that it is an address, its chain, and whether to avoid it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from orgmem.domain.addresses import find_addresses
from orgmem.domain.chains import CHAINS, chain_named, chains_in
from orgmem.domain.keys import fold_key
from orgmem.domain.retirement import plain_words, retirement


class Remark(NamedTuple):
    label: str  # a column's name; empty for an aside or a comment
    text: str

    def __str__(self) -> str:
        return f"{self.label}: {self.text}" if self.label else self.text


@dataclass(frozen=True, slots=True)
class Qualifiers:
    chain: str = ""  # as stated for this very value, by a column or a member
    parents: tuple[str, ...] = ()  # headings, bullets and groups, outermost first
    remarks: tuple[Remark, ...] = ()


# Wider than a sound address, so that a mistyped one is read as one and gets its warning.
_HEX = re.compile(r"(?<![0-9A-Za-z])0[xX][0-9A-Za-z]{30,66}(?![0-9A-Za-z])")
_ALONE = re.compile(r"\s*(?:([\w-]{1,30}(?::\d{1,18})?):)?([\w-]{26,110})\s*")


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys([*_HEX.findall(text), *find_addresses(text)]))


def is_address(text: str) -> bool:
    """One address and nothing else, but perhaps a prefix such as `arb1:`."""
    parts = _ALONE.fullmatch(text)
    return bool(parts and (_HEX.fullmatch(parts[2]) or find_addresses(parts[2]) == [parts[2]]))


def chain_prefix(address: str) -> str:
    parts = _ALONE.fullmatch(address)
    return parts[1] if parts and parts[1] and chain_named(parts[1]) else ""


_YES, _NO = {"true", "yes", "y", "1", "x"}, {"false", "no", "n", "0", "-", "null"}
_IN_USE = re.compile(r"(?:is )?(?:active|enabled|in use|current|verified|approved|whitelisted)")
_STATUS = re.compile(r"(?:\w+ )?status|state|approval|verification|ky[bc]")
_GOOD = re.compile(
    r"\b(?:ok|okay|good|yes|true|active|live|current|in use|enabled|verified|approved|confirmed"
    r"|valid|whitelisted|onboarded|cleared|passed|done|completed?|paid|deployed|audited|production"
    r"|main|primary)\b|[✓✔✅🟢]"
)
_RESERVATION = re.compile(r"\b(?:not?|non|never|pending|awaiting|until|but|was|to be)\b|n't|\?")


def retirement_in(remark: Remark, *, of_address: bool) -> str:
    """`deprecated: false` says nothing, and `active: false` does."""
    answer = remark.text.strip().lower()
    if answer in _NO:
        return (
            "not active" if _IN_USE.fullmatch(plain_words(remark.label)) and answer != "-" else ""
        )
    return retirement(remark.text, of_address=of_address) or retirement(
        remark.label, of_address=of_address and answer in _YES
    )


def is_doubtful_status(remark: Remark) -> bool:
    """Nobody can list every bad status, so one counts as good only if it is known to be."""
    label, text = plain_words(remark.label), plain_words(remark.text)
    if not (_STATUS.fullmatch(label) or _IN_USE.fullmatch(label)) or text in ("-", *_YES):
        return False
    return not _GOOD.search(text) or _RESERVATION.search(text) is not None


# Each says which network of a chain is meant, and alone it means Ethereum's.
TIERS = ("mainnet", "testnet", "devnet", "sepolia", "goerli", "holesky", "hoodi")
_CHAIN_ID = re.compile(r"(?i)(?:chain ?id\W{0,3}|\A[\w ]{1,30}: ?)(\d{1,18})\W{0,2}\Z")
_FILLER = re.compile(
    r"(?:addresse?s?|contracts?|deploy(?:ments?|ed)|networks?|chains?|tokens?|list|wallets?"
    r"|smart|on|the|data|config|l1|v?\d+)"
)


def is_filler(name: str) -> bool:
    """`Contract addresses` says nothing of what is below it."""
    return all(word.isalpha() and _FILLER.fullmatch(word) for word in fold_key(name).split("_"))


def chain_label(stated: str) -> str:
    """An id or a short name is spelled out. Any other name stays in the file's own words."""
    chain = chain_named(stated)
    return chain.name if chain and fold_key(stated) != "mainnet" else stated


def chain_of_file(stem: str) -> str:
    """`arb1.json` and `deployments-8453.json` name a chain. `2026.csv` and `01-list.md` do not."""
    words = [word for word in fold_key(stem).split("_") if not (is_filler(word) or word[:1] == "0")]
    chain = chain_named("_".join(words))
    return chain_label("_".join(words)) if chain in CHAINS else chain_around([stem])


def chain_around(parents: Sequence[str]) -> str:
    """The chain that headings name. `Arbitrum` and `Sepolia`, in either order, name one."""
    named = [label for parent in reversed(parents) if (label := _chain_in(parent))]
    family = next((label for label in named if label not in TIERS), "")
    tier = next((label for label in named if label in TIERS), "")
    chain = chain_named(family)
    if not family or (tier and family == "ethereum" and tier != "mainnet"):
        return tier
    is_whole = tier in ("", "mainnet") or (chain and chain.is_test) or _has_tier(family.split("_"))
    return family if is_whole else f"{family}_{tier}"


def _chain_in(heading: str) -> str:
    heading = heading[:200]
    words = fold_key(heading).split("_")
    if (number := _CHAIN_ID.search(heading)) and (chain := chain_named(number[1])):
        is_labelled = "chain" in heading.lower() or int(number[1]) > 100
        if is_labelled or chain in chains_in(heading).values():
            return chain.key
    found = {name: chain for name, chain in chains_in(heading).items() if name not in TIERS}
    tiers = [word.removesuffix("s") for word in words if word.removesuffix("s") in TIERS]
    if found:
        chain, *others = set(found.values())
        is_test = not chain.is_test and tiers and tiers[0] != "mainnet"
        return "" if others else f"{chain.key}_{tiers[0]}" if is_test else chain.key
    # "Tempo Mainnet" is a chain that the table lacks, and not Ethereum.
    rest = [word for word in words if word and not _FILLER.fullmatch(word)]
    if len(set(tiers)) > 1 and "mainnet" in tiers:
        return ""
    if len(tiers) == 1 and len(rest) == 2 and rest[1] in ("mainnet", "testnet"):
        return "_".join(rest)
    return next((tier for tier in tiers if tier != "testnet"), "testnet" if tiers else "")


def _has_tier(words: Iterable[str]) -> bool:
    return any(word in TIERS for word in words)


LINKED_TO = "linked to"  # the label of a remark that names a link's site

_URL = re.compile(r"https?://(?:www\.)?([\w.-]{1,100}+)/[^\s()<>\"]*+")
_SAFE_PREFIX = re.compile(r"[?&]safe=([a-z][\w-]{0,29})")
# Other explorers spell their chain out, as basescan.org and explorer.mantle.xyz do.
_EXPLORERS = {
    "etherscan": "ethereum",
    "arbiscan": "arbitrum",
    "snowtrace": "avalanche",
    "snowscan": "avalanche",
    "uniscan": "unichain",
    "berascan": "berachain",
    "fraxscan": "fraxtal",
    "worldscan": "world chain",
    "optimistic": "optimism",
}
_IS_EXPLORER = re.compile(r"scan\.|explorer|blockscout|snowtrace")
_OTHER_NETWORKS = {"nova", "zkevm", "opbnb", "cardona", "testnet", "devnet"}


def links_to(address: str, text: str) -> list[Remark]:
    """The site of each link to an address: its host and, for a Safe, its chain's prefix."""
    bare, sites = address.rpartition(":")[2].lower(), []
    for url in _URL.finditer(text):
        if bare in url[0].lower():
            safe = _SAFE_PREFIX.search(url[0])
            sites.append(f"{url[1]}?safe={safe[1]}" if safe else url[1])
    return [Remark(LINKED_TO, site) for site in dict.fromkeys(sites)]


def chain_of_site(site: str) -> str:
    """A chain's key, or for a Safe on a chain that the table lacks, the link's own word."""
    if safe := _SAFE_PREFIX.search(site):
        chain = chain_named(safe[1])
        return chain.key if chain else fold_key(safe[1]).removesuffix("_mainnet")
    if not _IS_EXPLORER.search(site):
        return ""
    words = fold_key(site.rpartition(".")[0]).split("_")
    named = [chain_named(_EXPLORERS.get(word, word.removesuffix("scan"))) for word in words]
    # Etherscan also hosts other chains, as at optimistic.etherscan.io.
    known = [chain.key for chain in reversed(named) if chain and chain in CHAINS]
    families = [key for key in known if key not in TIERS]
    if not _OTHER_NETWORKS.isdisjoint(words) or ("etherscan" in words[1:] and not known[1:]):
        return ""
    return chain_around([*families[-1:], *(word for word in words if word in TIERS)])


def is_destination(name: str) -> bool:
    """A `Bridge to Base` is not on Base."""
    key = f"_{fold_key(name)}"
    return any(f"_{way}_{chain}" in key for chain in chains_in(name) for way in ("to", "from"))
