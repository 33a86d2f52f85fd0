"""What a file says around a value: that it is an address, its chain, and whether to avoid it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from orgmem.domain.addresses import find_addresses
from orgmem.domain.chains import CHAINS, chain_named, chains_in
from orgmem.domain.keys import fold_key

EXPLORER = "linked to"  # the label of a link's host, which may be all that tells the chain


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


def _words(pattern: str) -> re.Pattern[str]:
    negated = r"(?<!\bnot )(?<!\bnon-)(?<!n't )"
    return re.compile(rf"(?<![a-z]){negated}(?:{pattern})(?![a-z])")


_DANGER = (
    "compromised|hacked|exploited|stolen|drained|scam(?:mer)?|phishing|malicious|poisoned"
    "|attacker|exploiter|blacklisted|blocklisted|sanctioned|leaked|lost keys?|keys? lost"
)
_ENDED = (
    "deprecated|obsolete|retired|decommissioned|discontinued|sunset(?:ted)?|superseded|revoked"
    "|defunct|outdated|abandoned|delisted|replaced (?:by|with)"
    "|(?:no longer|not) (?:be )?(?:in use|used|active|valid|supported|maintained|ours)"
)
_FORBIDDEN = (
    "(?:do not|don['’]?t|never|must not|should not) (?:be )?"
    "(?:used?|send|pay|fund|deposit|transfer|interact)"
)
_IS_DANGEROUS = _words(f"{_DANGER}|(?:do not|don['’]?t|never) (?:send|pay)")
_HAS_ENDED = _words(f"{_DANGER}|{_ENDED}")
_IS_RETIRED = _words(f"{_DANGER}|{_ENDED}|{_FORBIDDEN}")
# These also occur in names in use, such as "Legacy Frax Dollar", so they must stand apart.
_STATUS = re.compile(
    r"(?:\A|[(\[,;:›–—/]|\s-)\W{0,4}"
    r"(old|legacy|former|previous|archived?|inactive|disabled|unused|closed|frozen|removed|fake)"
    r"(?:(?: \w+)? (?:wallet|address|contract|deployment|multisig|safe|signer|treasury|version"
    r"|account|vault)(?:e?s)?)?\s?(?:\Z|[)\],;:›–—/.]|\s-)"
)
_OLD = re.compile(r"\W*(old|legacy|former|previous|past|archived?|inactive|unused)\b")
_DECLARES = _words(
    rf"(?:is|are|was|were|been|got)(?: (?!not )\w+){{0,2}} (?:{_DANGER}|{_ENDED})"
    rf"|\A\W*(?:\w+: )?(?:{_DANGER}|{_ENDED})|{_FORBIDDEN}(?= (?:th[eiao]|any|funds|to|it)|\W*\Z)"
)
_YES, _NO = {"true", "yes", "y", "1", "x"}, {"false", "no", "n", "0", "-", "null"}
_IN_USE = re.compile(r"(?:is )?(?:active|enabled|in use|current)")


def retirement(text: str, *, of_address: bool = True) -> str:
    """The words, if any, by which a name, a heading or a remark says not to use a value."""
    plain = _plain(text)
    if found := (_IS_RETIRED if of_address else _HAS_ENDED).search(plain):
        return found[0]
    return status[1] if of_address and (status := _STATUS.search(plain)) else ""


def retirement_above(heading: str, *, of_address: bool) -> str:
    """A heading also counts if it only begins so, as "Legacy emergency brakes" does."""
    opening = _OLD.match(heading.lower()) if of_address else None
    return opening[1] if opening else retirement(heading, of_address=of_address)


def retirement_in(remark: Remark, *, of_address: bool) -> str:
    """`deprecated: false` says nothing, and `active: false` does."""
    answer = remark.text.strip().lower()
    if answer in _NO:
        return "not active" if _IN_USE.fullmatch(_plain(remark.label)) and answer != "-" else ""
    return retirement(remark.text, of_address=of_address) or retirement(
        remark.label, of_address=of_address and answer in _YES
    )


def declares_retired(sentence: str) -> bool:
    """In prose, "these are deprecated" counts and "see the deprecated ones" does not."""
    return _DECLARES.search(_plain(sentence)) is not None


def is_danger(text: str) -> bool:
    """Unlike an address that was merely replaced, this holds wherever the address is listed."""
    return _IS_DANGEROUS.search(_plain(text)) is not None


def _plain(text: str) -> str:
    spaced = re.sub(r"(?<=\bis)(?=[A-Z])", " ", text)  # isDeprecated
    return " ".join(spaced.lower().replace("*", "").replace("_", " ").split())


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
    """`arb1.json` and `deployments-8453.json` name a chain, and `2026.csv` does not."""
    words = [word for word in fold_key(stem).split("_") if not is_filler(word)]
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
    words = fold_key(heading[:200]).split("_")
    if (number := _CHAIN_ID.search(heading[:200])) and (chain := chain_named(number[1])):
        is_labelled = "chain" in heading.lower() or int(number[1]) > 100
        if is_labelled or chain in chains_in(heading[:200]).values():
            return chain.key
    found = {name: chain for name, chain in chains_in(heading[:200]).items() if name not in TIERS}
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
