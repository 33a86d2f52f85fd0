"""What a value's own link or words say of its chain. That is surer than any heading."""

import re

from orgmem.domain.chains import CHAINS, Chain, chain_named, chains_in
from orgmem.domain.keys import fold_key
from orgmem.intake.qualifiers import TIERS, Remark, chain_around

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
_ON_A_CHAIN = re.compile(r"(?i)\b(?:on|chain:|network:) ((?:[\w-]{1,20} ?){1,7})")
_COINS = {"eth", "btc", "sol"}  # "the fee on ETH" is about the coin
_MOST_WORDS = 3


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


def chains_stated(text: str) -> list[Chain]:
    """Those in `on BNB` or `chain: Base or Ethereum`, and none that is merely mentioned."""
    found = []
    for phrase in _ON_A_CHAIN.findall(text):
        for words in map(str.split, phrase.split(" or ")):
            if words[:1] and words[0].lower() == "gnosis" and not chains_in(" ".join(words[:2])):
                continue  # on Gnosis Safe
            starts = (" ".join(words[:size]) for size in range(_MOST_WORDS, 0, -1))
            found.append(next(filter(None, map(_meant_as_chain, starts)), None))
    return list(dict.fromkeys(filter(None, found)))


def is_destination(name: str) -> bool:
    """A `Bridge to Base` is not on Base."""
    key = f"_{fold_key(name)}"
    return any(f"_{way}_{chain}" in key for chain in chains_in(name) for way in ("to", "from"))


def _meant_as_chain(words: str) -> Chain | None:
    is_name = words[:1].isalpha() and words.lower() not in _COINS
    return chain_named(words) if is_name else None
