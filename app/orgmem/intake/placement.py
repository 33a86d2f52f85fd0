"""Puts a row on its chain. A wrong chain is worse than none."""

import re
from functools import cache
from itertools import combinations

from orgmem.domain.chains import chain_named, chains_stated, key_on_chain, split_chain
from orgmem.domain.keys import fold_key
from orgmem.intake.drafts import Draft
from orgmem.intake.qualifiers import (
    LINKED_TO,
    TIERS,
    Remark,
    chain_around,
    chain_label,
    chain_of_file,
    chain_of_site,
    chain_prefix,
    is_address,
    is_destination,
    links_to,
)
from orgmem.intake.rows import Naming

_LONGEST_CHAIN = 30


class ChainFinder:
    def __init__(self, stem: str) -> None:
        self._file_chain = chain_of_file(stem)
        self.taken_from_file = ""  # the chain in the file's name, once a row has needed it
        # Kept for one file only: the same few headings and links recur in thousands of rows.
        self._chain_around = cache(chain_around)
        self._chain_label = cache(chain_label)
        self._chain_named = cache(chain_named)
        self._chain_of_site = cache(chain_of_site)

    def place(self, draft: Draft, column: str) -> None:
        """`column` is the chain that a column or a member gives this very row."""
        if draft.has_address and draft.row.naming is not Naming.KEY:
            self._weigh_signs(draft, column)
        elif column:
            self._take_stated_chain(draft, column)

    def is_known(self, draft: Draft) -> bool:
        """Only an EVM address is the same on many chains."""
        placed = self._chain_named(draft.chain_after or draft.chain_before)
        is_plain = draft.value.strip().startswith("0x")
        return bool(placed or not is_plain or split_chain(draft.name)[1])

    def _weigh_signs(self, draft: Draft, column: str) -> None:
        """What the row itself says comes before what it stands under."""
        prefix, linked = chain_prefix(draft.value), self._linked_chain(draft)
        in_words = [] if column or prefix else _chains_in_words(draft, linked)
        signs = [sign for sign in (column, prefix, linked, *in_words) if sign]
        around = self._chain_around(tuple(draft.parents))
        # People link to Etherscan for an address on any chain, so alone it proves nothing.
        is_habit = signs == [linked] == ["ethereum"] and not chain_around([draft.name])
        if not signs or (is_habit and not (around or self._file_chain)):
            self._inherit_chain(draft)
        elif not all(_may_agree(*pair) for pair in combinations(signs, 2)):
            draft.rival_chains = signs
        elif column or prefix:
            is_vague = fold_key(column) in TIERS and not _is_same(column, signs[-1])
            self._take_stated_chain(draft, signs[-1] if is_vague else signs[0])
        elif _is_test(around) and not _is_test(signs[0]) and not chain_named(draft.name):
            draft.rival_chains = [signs[0], around]  # links are often copied from the mainnet page
        elif _is_chain_alone(draft.name, signs[0]):
            self._name_after_parent_on(draft, signs[0])
        elif _is_same(signs[0], around or self._file_chain) and not chain_around([draft.name]):
            self._inherit_chain(draft)
        else:
            if in_words and not split_chain(draft.name)[1]:  # `on BNB` gives way to `bnb_chain`
                draft.words[-1] = re.sub(r" on \w+\Z", "", draft.words[-1])
            self._put_on_chain(draft, signs[0])

    def _linked_chain(self, draft: Draft) -> str:
        """Links to several chains say only that the address is the same on each."""
        if not is_address(draft.value):
            return ""
        in_cells = (link for r in draft.remarks for link in links_to(draft.value.strip(), r.text))
        sites = (r.text for r in (*draft.remarks, *in_cells) if r.label == LINKED_TO)
        chains = set(filter(None, map(self._chain_of_site, sites)))
        return chains.pop() if len(chains) == 1 else ""

    def _take_stated_chain(self, draft: Draft, stated: str) -> None:
        if len(stated) <= _LONGEST_CHAIN and (draft.has_address or chain_named(stated)):
            self._put_on_chain(draft, stated)
        else:
            draft.remarks.insert(0, Remark("network", stated))

    def _name_after_parent_on(self, draft: Draft, chain: str) -> None:
        """`Base: 0x…` is whatever it stands under, on Base."""
        if parent := draft.take_nearest_parent():
            draft.words = [parent]
            self._put_on_chain(draft, chain)
        elif chain_named(chain):
            draft.words = [self._chain_label(chain)]

    def _put_on_chain(self, draft: Draft, stated: str) -> None:
        label, key = self._chain_label(stated), fold_key(draft.name)
        chain = self._chain_named(label)
        draft.parents = [p for p in draft.parents if not chain or chain_named(p) != chain]
        added = key_on_chain(key, chain).removeprefix(key).lstrip("_") if chain else label
        is_vague = fold_key(label) == "mainnet"  # it may be Solana's
        draft.chain_after = added.replace("ethereum", "mainnet") if is_vague else added

    def _inherit_chain(self, draft: Draft) -> None:
        """From its headings, or else from the file's name."""
        chain = self._chain_around(tuple(draft.parents))
        if is_from_file := bool(not chain and self._file_chain):
            chain = self.taken_from_file = self._file_chain
        own = chain_around([draft.name]) if chain else ""
        if not own:
            # A file's chain goes where a column's does, if it reads the same there.
            known = is_from_file and self._chain_named(chain)
            if known and split_chain(f"{draft.name} {chain}")[1] == known:
                draft.chain_after = chain
            else:
                draft.chain_before = chain
            draft.parents = [
                p for p in draft.parents if not (chain and chain_named(p) and not p.isdigit())
            ]
        elif chain_named(draft.name) and (both := chain_around([chain, draft.name])) != own:
            draft.words = [both]  # `Arbitrum` under `Testnets`
        elif not _is_same(own, chain) and (not draft.parents or is_destination(draft.name)):
            draft.chain_after = f"on {chain}"  # a bridge to Base, in the list for Ethereum
        elif not (chain_named(draft.name) or _may_agree(own, chain)):
            draft.rival_chains = [own, chain]


def _chains_in_words(draft: Draft, linked: str) -> list[str]:
    """As in `Vault on BNB` or `0x… (on BNB)`, and a name that is only a chain's, beside a link."""
    if not is_address(draft.value):
        return []
    asides = (r.text for r in draft.remarks if not r.label and r.text.lower().startswith("on "))
    chains = [chain for text in (draft.name, *asides) for chain in chains_stated(text)]
    if linked and chain_around([draft.name]) and (named := chain_named(draft.name)):
        chains.append(named)
    return ["mainnet" if _says_only_mainnet(draft.name, c.key) else c.key for c in chains]


def _says_only_mainnet(name: str, chain: str) -> bool:
    return chain == "ethereum" and chain_around([name]) == "mainnet"


def _is_chain_alone(name: str, chain: str) -> bool:
    """`Base`, `Mode` or `Binance Smart Chain (BSC)`."""
    bare = name.partition("(")[0].strip()
    is_ticker = bare.isupper() and not chain_around([bare])  # OP is a token, and BSC is not
    return _is_same(bare, chain) and not is_ticker


def _is_same(one: str, other: str) -> bool:
    return (chain_named(one) or fold_key(one)) == (chain_named(other) or fold_key(other))


def _is_test(label: str) -> bool:
    chain = chain_named(label)
    return chain.is_test if chain else label.endswith(TIERS[1:])


def _may_agree(one: str, other: str) -> bool:
    """`Mainnet` and `Sepolia` fit many chains, and a name that is not in the table may fit any."""
    first, second = chain_named(one), chain_named(other)
    if not (first and second) or first == second:
        return True
    return any(
        not chain.is_test if tier == "mainnet" else tier in chain.key
        for tier, chain in ((fold_key(one), second), (fold_key(other), first))
        if tier in TIERS
    )
