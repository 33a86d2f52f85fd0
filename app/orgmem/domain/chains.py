"""The names of blockchains, and how one becomes part of a key.

Ids and EIP-3770 short names are those of github.com/ethereum-lists/chains and of Safe's wallet.
The aliases are everyday speech. A chain that is missing here goes by its number.
"""

import re
from dataclasses import dataclass

from orgmem.domain.keys import fold_key
from orgmem.domain.patterns import pattern


@dataclass(frozen=True, slots=True)
class Chain:
    id: int | None  # EIP-155; None outside the EVM
    name: str
    short_names: str = ""  # as in `arb1:0x…`; too like tickers and words to look for in a name
    aliases: str = ""
    is_test: bool = False

    @property
    def key(self) -> str:
        return fold_key(self.name)


CHAINS = (
    Chain(1, "Ethereum", "eth", "mainnet, eth mainnet, ethereum l1"),
    Chain(10, "Optimism", "oeth, op", "op mainnet, optimistic ethereum"),
    Chain(14, "Flare", "flr"),
    Chain(25, "Cronos", "cro"),
    Chain(30, "Rootstock", "rsk"),
    Chain(56, "BNB Chain", "bnb", "bsc, bnb smart chain, binance smart chain, bep-20"),
    Chain(100, "Gnosis", "gno, xdai", "gnosis chain"),
    Chain(130, "Unichain"),
    Chain(137, "Polygon", "pol, matic", "polygon pos"),
    Chain(143, "Monad", "mon"),
    Chain(146, "Sonic"),
    Chain(169, "Manta Pacific", "manta"),
    Chain(196, "X Layer", "okb"),
    Chain(204, "opBNB", "obnb"),
    Chain(250, "Fantom", "ftm", "fantom opera"),
    Chain(252, "Fraxtal"),
    Chain(288, "Boba"),
    Chain(324, "zkSync", "", "zksync era"),
    Chain(369, "PulseChain", "pls"),
    Chain(480, "World Chain", "wc"),
    Chain(999, "HyperEVM", "hyper-evm"),
    Chain(1088, "Metis", "metis-andromeda"),
    Chain(1101, "Polygon zkEVM", "zkevm"),
    Chain(1135, "Lisk"),
    Chain(1284, "Moonbeam", "mbeam"),
    Chain(1285, "Moonriver", "mriver"),
    Chain(1329, "Sei"),
    Chain(1868, "Soneium"),
    Chain(2222, "Kava"),
    Chain(5000, "Mantle", "mnt"),
    Chain(8453, "Base"),
    Chain(9745, "Plasma"),
    Chain(34443, "Mode Network", "mode"),
    Chain(42161, "Arbitrum", "arb1, arb", "arbitrum one"),
    Chain(42170, "Arbitrum Nova", "arb-nova"),
    Chain(42220, "Celo"),
    Chain(43114, "Avalanche", "avax", "avalanche c-chain"),
    Chain(57073, "Ink"),
    Chain(59144, "Linea"),
    Chain(80094, "Berachain"),
    Chain(81457, "Blast", "blastmainnet"),
    Chain(167000, "Taiko", "tko-mainnet"),
    Chain(534352, "Scroll", "scr"),
    Chain(747474, "Katana"),
    Chain(7777777, "Zora"),
    Chain(1313161554, "Aurora"),
    Chain(None, "Bitcoin", "btc"),
    Chain(None, "Solana", "sol"),
    Chain(None, "Starknet"),
    Chain(None, "Tron", "", "trc-20"),
    Chain(3, "Ropsten", "rop", is_test=True),
    Chain(4, "Rinkeby", "rin", is_test=True),
    Chain(5, "Goerli", "gor", "görli, ethereum goerli", is_test=True),
    Chain(42, "Kovan", "kov", is_test=True),
    Chain(97, "BNB Testnet", "bnbt", "bsc testnet, bnb chain testnet", is_test=True),
    Chain(420, "Optimism Goerli", "ogor", is_test=True),
    Chain(10200, "Chiado", "chi", "gnosis chiado", is_test=True),
    Chain(17000, "Holesky", "", "holešky, ethereum holesky", is_test=True),
    Chain(43113, "Fuji", "", "avalanche fuji", is_test=True),
    Chain(59141, "Linea Sepolia", is_test=True),
    Chain(80001, "Polygon Mumbai", "maticmum, mumbai", is_test=True),
    Chain(80002, "Polygon Amoy", "polygonamoy", "amoy", is_test=True),
    Chain(84531, "Base Goerli", "basegor", is_test=True),
    Chain(84532, "Base Sepolia", "basesep", is_test=True),
    Chain(421613, "Arbitrum Goerli", "arb-goerli", is_test=True),
    Chain(421614, "Arbitrum Sepolia", "arb-sep", is_test=True),
    Chain(534351, "Scroll Sepolia", "scr-sepolia", is_test=True),
    Chain(560048, "Hoodi", "hoe", "ethereum hoodi", is_test=True),
    Chain(11155111, "Sepolia", "sep", "ethereum sepolia, eth sepolia", is_test=True),
    Chain(11155420, "Optimism Sepolia", "opsep", "op sepolia", is_test=True),
)


def _folded(names: str) -> list[str]:
    return [fold_key(name) for name in names.split(",") if name]


_BY_ID = {chain.id: chain for chain in CHAINS}
_BY_NAME = {name: chain for chain in CHAINS for name in (chain.key, *_folded(chain.aliases))}
_BY_NAME |= {name.replace("_", ""): chain for name, chain in _BY_NAME.items()}  # arbitrumOne
_BY_SHORT_NAME = {name: chain for chain in CHAINS for name in _folded(chain.short_names)}
_NUMBERED = pattern(r"(?:chain_?(?:id)?|eip155)_?(\d{1,18})")
_AFTER_A_NAME = ("mainnet", "testnet", "network", "chain")
_AS_A_SPREADSHEET_WRITES = pattern(r"([0-9]{1,3}(?:[,.'\s][0-9]{3})+|[0-9]+)(?:[.,]00?)?")
_PRODUCT = pattern(r"gnosis_(?=safe|multisig)")  # a Gnosis Safe may be on any chain
_MOST_WORDS = 4
_CLAUSE = pattern(r"[^,;.()|\n]+")
_STATES = pattern(r"(?i)\b(?:on|via|over|chain:|network:) +(?:the )?((?:[\w-]{1,20} ?){1,7})")
_DENIAL = pattern(r"(?i)\b(?:not|never|cannot|(?:ca|do|does|wo)n['’]?t)\b([^,;.()|\n]*)")
_ALONE = pattern(r"(?i)\W*(?:only )?([\w -]{2,40}?)(?: only)?\W*")
_OR = pattern(r" (?:or|and) ")
_COINS = ("eth", "btc", "sol")  # "the fee on ETH" is about the coin


def chain_with_id(chain_id: int) -> Chain:
    return _BY_ID.get(chain_id) or Chain(chain_id, f"chain {chain_id}")


def chain_named(text: str) -> Chain | None:
    """For text that is meant as a chain: `Arbitrum One`, `arb1`, `42161` or `eip155:42161`."""
    number = _AS_A_SPREADSHEET_WRITES.fullmatch(text.strip())
    key = re.sub(r"\D", "", number[1]) if number else fold_key(text[:100])
    if re.fullmatch(r"[0-9]{1,18}|0x[0-9a-f]{1,15}", key):
        return chain_with_id(int(key, 16 if "x" in key else 10))
    return _in_full(key) or _BY_SHORT_NAME.get(key)


def split_chain(name: str) -> tuple[str, Chain | None]:
    """`Treasury on Base`, `treasury_base` and `base_treasury` all give `treasury` and Base."""
    words = fold_key(name).split("_")
    sizes = range(min(_MOST_WORDS, len(words)), 0, -1)
    for size in sizes:
        if chain := _in_full("_".join(words[-size:])):
            return "_".join(words[:-size]).removesuffix("_on"), chain
    for size in sizes:
        is_no_chain = "testnet" in words[size:] or _PRODUCT.match("_".join(words))  # Base testnet
        if (chain := _in_full("_".join(words[:size]))) and not is_no_chain:
            return "_".join(words[size:]), chain
    return "_".join(words), None


def chains_in(text: str) -> dict[str, Chain]:
    """The chains that a text names in full, by the words that it uses for them."""
    words, found, start = _PRODUCT.sub("", fold_key(text)).split("_"), {}, 0
    while start < len(words):
        names = ("_".join(words[start : start + size]) for size in range(_MOST_WORDS, 0, -1))
        if name := next(filter(_in_full, names), ""):
            found[name] = _in_full(name)
        start += name.count("_") + 1
    return {name: chain for name, chain in found.items() if chain}


def chains_stated(text: str, *, coins: bool = False) -> list[Chain]:
    """Those in `on BNB`, `chain: Base or Ethereum` or `Base only`; none that is merely mentioned.

    With `coins`, "on ETH" counts too.
    """
    names = []
    for clause in _CLAUSE.findall(text if coins else _DENIAL.sub("", text)):
        for phrase in (each for found in _STATES.findall(clause) for each in _OR.split(found)):
            words = _PRODUCT.sub("", fold_key(phrase)).split("_")
            starts = ("_".join(words[:size]) for size in range(_MOST_WORDS, 0, -1))
            names.append(next(filter(chain_named, starts), ""))
        if len(clause) < 60 and (alone := _ALONE.fullmatch(clause)):
            names += filter(_in_full, map(fold_key, _OR.split(alone[1])))
    meant = (name for name in names if name[:1].isalpha() and (coins or name not in _COINS))
    return list(dict.fromkeys(filter(None, map(chain_named, meant))))


def chains_ruled_out(text: str) -> list[Chain]:
    """Those in `not on Base` or `can't receive on Base`."""
    return [chain for denied in _DENIAL.findall(text) for chain in chains_stated(denied)]


def key_on_chain(name: str, chain: Chain) -> str:
    """`treasury_base`. A name that already says its chain stays as it is."""
    key = fold_key(name)
    forms = (key, f"{key}_{chain.key}")
    # A "Bridge to Base" on Sepolia is not on Base Sepolia.
    return next((form for form in forms if split_chain(form)[1] == chain), f"{key}_on_{chain.key}")


def _in_full(key: str) -> Chain | None:
    if key in _BY_NAME:
        return _BY_NAME[key]
    if key[-1:].isdigit():
        return chain_with_id(int(found[1])) if (found := _NUMBERED.fullmatch(key)) else None
    name, _, last = key.rpartition("_")
    chain = _BY_NAME.get(name) if last in _AFTER_A_NAME else None
    return chain if chain and chain.is_test == (last == "testnet") else None
