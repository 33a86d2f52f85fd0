"""Gives each row a key of its own, and a note with whatever else qualifies its value."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from itertools import combinations

from orgmem import guard
from orgmem.domain.addresses import identity
from orgmem.domain.chains import chain_named, key_on_chain, split_chain
from orgmem.domain.entries import MAX_REMARK_CHARS
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.requests import Delete, Save
from orgmem.domain.retirement import is_danger, retirement, retirement_above
from orgmem.intake.files import some
from orgmem.intake.qualifiers import (
    TIERS,
    Qualifiers,
    Remark,
    addresses_in,
    chain_around,
    chain_label,
    chain_of_file,
    chain_prefix,
    is_address,
    is_filler,
    retirement_in,
)
from orgmem.intake.rows import Naming, Row, Table
from orgmem.intake.signs import LINKED_TO, chain_of_site, chains_stated, is_destination, links_to

_LONGEST_NAME = 1_000  # beyond this it is no name, and is refused as a key
_LONGEST_HINT = 60
_LONGEST_CHAIN = 30
_MOST_REMARKS = 50
_SAYS_NOTHING = re.compile(
    r"(?:(?:contract|wallet|safe|multisig|token)_)?(?:address|proxy|impl(?:ementation)?)|contract|"
)
_FOR_PROGRAMS = re.compile(r"(?i)\w*(?:logo|icon|image)\w*|hash|(?:created|updated)_?at")


@dataclass(slots=True)
class _Draft:
    """A row on its way to a key. Its words stay as typed, because that is what the guard reads."""

    row: Row
    request: Save | Delete
    value: str
    has_address: bool
    words: list[str]  # the key, without its chain
    parents: list[str]  # those that are not in the key
    remarks: list[Remark]
    chain_before: str = ""
    chain_after: str = ""
    rival_chains: Sequence[str] = ()  # where the file gives it several, it gets none
    problem: str | None = None
    is_repeat: bool = False

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.chain_before, *self.words, self.chain_after)))

    @property
    def identity(self) -> object:
        value = identity(self.value) if is_address(self.value) else self.value
        if isinstance(self.request, Delete):
            return replace(self.request, key="")
        return replace(self.request, key="", value=value)

    def absorb(self, repeat: "_Draft") -> None:
        """What only the repeat says, a warning perhaps, must not go with it."""
        above = (Remark("", parent) for parent in repeat.parents if parent not in self.parents)
        self.remarks = list(dict.fromkeys([*self.remarks, *above, *repeat.remarks]))[:_MOST_REMARKS]


def with_keys_and_notes(table: Table, stem: str) -> Table:
    """`stem` is the file's name, which may be all that says which chain its addresses are on."""
    namer = _Namer(stem)
    drafts = {at: namer.draft(row, row.request) for at, row in enumerate(table.rows) if row.request}
    _share_warnings(list(drafts.values()), table.asides)
    for rivals in _by_key(list(drafts.values())):
        _tell_apart(rivals)
    for rivals in _by_key([d for d in drafts.values() if not d.is_repeat and not d.problem]):
        namer.settle(rivals)
    rows = [
        namer.finish(drafts[at]) if at in drafts else row
        for at, row in enumerate(table.rows)
        if at not in drafts or not drafts[at].is_repeat
    ]
    return Table(rows, [*table.notes, *namer.notes()])


class _Namer:
    def __init__(self, stem: str) -> None:
        self._file_chain = chain_of_file(stem)
        # Kept for one file only: the same few headings and remarks recur in thousands of rows.
        self._chain_around = cache(chain_around)
        self._chain_label = cache(chain_label)
        self._chain_of_site = cache(chain_of_site)
        self._retirement = cache(retirement_above)
        self._retirement_in = cache(retirement_in)
        self._noted: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def notes(self) -> list[str]:
        return [f"{what}: {some(list(which))}." for what, which in self._noted.items()]

    def draft(self, row: Row, request: Save | Delete) -> _Draft:
        about, value = row.about or Qualifiers(), getattr(request, "value", None) or ""
        has_address = bool(addresses_in(value))
        draft = _Draft(
            row, request, value, has_address, [request.key], [*about.parents], [*about.remarks]
        )
        if row.about is None or len(request.key) > _LONGEST_NAME:
            return draft
        is_inferred = has_address and row.naming is Naming.LAYOUT
        if is_inferred and _SAYS_NOTHING.fullmatch(fold_key(request.key)):
            self._name_after_parent(draft)
        if has_address and row.naming is not Naming.KEY:
            self._find_chain(draft, about.chain)
        elif about.chain:
            self._take_stated_chain(draft, about.chain)
        return draft

    def _find_chain(self, draft: _Draft, column: str) -> None:
        """What the row itself says comes before what it stands under."""
        prefix, linked = chain_prefix(draft.value), self._linked_chain(draft)
        in_words = [] if column or prefix else _chains_in_words(draft, linked)
        signs = [sign for sign in (column, prefix, linked, *in_words) if sign]
        around = self._chain_around(tuple(draft.parents))
        # People link to Etherscan for an address on any chain, so alone it proves nothing.
        is_habit = signs == [linked] == ["ethereum"] and not chain_around([draft.name])
        if not signs or (is_habit and not (around or self._file_chain)):
            self._infer_chain(draft)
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
            self._infer_chain(draft)
        else:
            if in_words and not split_chain(draft.name)[1]:  # `on BNB` gives way to `bnb_chain`
                draft.words[-1] = re.sub(r" on \w+\Z", "", draft.words[-1])
            self._put_on_chain(draft, signs[0])

    def _linked_chain(self, draft: _Draft) -> str:
        """Links to several chains say only that the address is the same on each."""
        if not is_address(draft.value):
            return ""
        in_cells = (link for r in draft.remarks for link in links_to(draft.value.strip(), r.text))
        sites = (r.text for r in (*draft.remarks, *in_cells) if r.label == LINKED_TO)
        chains = set(filter(None, map(self._chain_of_site, sites)))
        return chains.pop() if len(chains) == 1 else ""

    def _take_stated_chain(self, draft: _Draft, stated: str) -> None:
        if len(stated) <= _LONGEST_CHAIN and (draft.has_address or chain_named(stated)):
            self._put_on_chain(draft, stated)
        else:
            draft.remarks.insert(0, Remark("network", stated))

    def _name_after_parent_on(self, draft: _Draft, chain: str) -> None:
        """`Base: 0x…` is whatever it stands under, on Base."""
        if telling := [p for p in draft.parents if not is_filler(p) and not chain_named(p)]:
            draft.parents.remove(telling[-1])
            draft.words = [telling[-1]]
            self._put_on_chain(draft, chain)
        elif chain_named(chain):
            draft.words = [self._chain_label(chain)]

    def _name_after_parent(self, draft: _Draft) -> None:
        """`Address: 0x…` is the address of whatever it stands under."""
        telling = [p for p in draft.parents if not is_filler(p) and not chain_named(p)]
        if telling:
            draft.parents.remove(telling[-1])
            is_bare = not draft.words[0] or is_filler(draft.words[0])
            draft.words = [telling[-1]] if is_bare else [telling[-1], *draft.words]
        elif not fold_key(draft.words[0]):
            draft.words = [draft.parents[-1] if draft.parents else "address"]

    def _put_on_chain(self, draft: _Draft, stated: str) -> None:
        label, key = self._chain_label(stated), fold_key(draft.name)
        chain = chain_named(label)
        draft.parents = [p for p in draft.parents if not chain or chain_named(p) != chain]
        added = key_on_chain(key, chain).removeprefix(key).lstrip("_") if chain else label
        is_vague = fold_key(label) == "mainnet"  # it may be Solana's
        draft.chain_after = added.replace("ethereum", "mainnet") if is_vague else added

    def _infer_chain(self, draft: _Draft) -> None:
        chain = self._chain_around(tuple(draft.parents))
        if not chain and self._file_chain:
            chain = self._file_chain
            self._noted["The chain is taken from the file's name"][chain] = None
        own = chain_around([draft.name]) if chain else ""
        if not own:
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

    def settle(self, rivals: Sequence[_Draft]) -> None:
        """For rows that nothing in the file tells apart."""
        firsts: dict[object, _Draft] = {}
        for draft in rivals:
            if (first := firsts.setdefault(draft.identity, draft)) is not draft:
                draft.is_repeat = True
                first.absorb(draft)
                self._noted["Passed over as a duplicate of an earlier row"][draft.row.where] = None
        distinct = list(firsts.values())
        if len(distinct) == 1:
            return
        if all(is_address(d.value) and d.row.naming is not Naming.KEY for d in distinct):
            for draft, start in zip(distinct, _distinct_starts(distinct), strict=True):
                draft.words.append(start)
                what = "One name has several addresses, so each key ends with the start of its own"
                self._noted[what][draft.row.where] = None
        elif all(d.row.naming is Naming.LAYOUT for d in distinct):
            for number, draft in enumerate(distinct[1:], 2):
                draft.words.append(str(number))
        else:  # leaving out only some would pick a winner
            for draft in rivals:
                rival = distinct[1] if draft.identity == distinct[0].identity else distinct[0]
                draft.is_repeat = False
                draft.problem = f"Its key is also in {rival.row.where}. Keep one of them."

    def finish(self, draft: _Draft) -> Row:
        row, name = draft.row, draft.name
        if draft.problem:
            return Row(row.where, problem=draft.problem)
        if row.about is None or isinstance(draft.request, Delete):
            return replace(row, request=replace(draft.request, key=name), about=None)
        warning, word = self._warning(draft)
        rivals = " or ".join(dict.fromkeys(map(chain_label, draft.rival_chains)))
        parts = [warning, rivals and f"chain: {rivals}"]
        # A name that the guard refuses stays whole, to be refused: cut short, it might pass.
        is_long = len(name) <= _LONGEST_NAME and len(fold_key(name)) > MAX_KEY_CHARS
        if is_long and not guard.reasons(name, draft.value):
            parts.append(" ".join(draft.words))
            name = _shortened(draft)
        above = (parent for parent in draft.parents if parent != warning and not is_filler(parent))
        parts += " › ".join(above), *self._remarks(draft)
        request = replace(draft.request, key=name, note=self._note(parts, name, row.where) or None)
        caution = f'The file marks it as "{word}".' if word else row.caution
        if rivals and not caution:
            caution = "The file gives it more than one chain, as its note says."
        return replace(row, request=request, about=None, caution=caution)

    def _remarks(self, draft: _Draft) -> Iterator[str]:
        has_chain = draft.chain_before or draft.chain_after
        for remark in draft.remarks:
            is_said = remark.text.casefold() == draft.request.key.casefold()
            if _FOR_PROGRAMS.fullmatch(remark.label):
                self._noted["Not imported, being for programs"][remark.label] = None
            elif not (is_said or (has_chain and remark.label == LINKED_TO)):
                yield str(remark)

    def _warning(self, draft: _Draft) -> tuple[str, str]:
        """What says not to use the value, and the words that do. It leads the note."""
        of_address = draft.has_address
        for remark in draft.remarks:
            if word := self._retirement_in(remark, of_address=of_address):
                return str(remark), word
        for parent in reversed(draft.parents):
            if word := self._retirement(parent, of_address=of_address):
                return parent, word
        # A rule may well be called "Deprecated APIs", and a file of keys says what it means.
        is_named = is_address(draft.value) and draft.row.naming is not Naming.KEY
        added = (word for word in draft.words if word != draft.request.key)
        words = [self._retirement(word, of_address=of_address) for word in added]
        words.append(retirement(draft.request.key[:_LONGEST_NAME]) if is_named else "")
        return "", next(filter(None, words), "")

    def _note(self, parts: Sequence[str], name: str, where: str) -> str:
        kept = list(dict.fromkeys(" ".join(part.split()) for part in parts if part))
        if kept and guard.reasons(name, "; ".join(kept)):
            kept = [part for part in kept if not guard.reasons(name, part)]
            self._noted["A remark that may hold a secret is left out of the note"][where] = None
        note = "; ".join(kept)
        if len(note) > MAX_REMARK_CHARS:
            self._noted[f"The note is cut to {MAX_REMARK_CHARS} characters"][where] = None
            note = note[:MAX_REMARK_CHARS].rpartition(" ")[0] + "…"  # never inside an address
        return note


def _chains_in_words(draft: _Draft, linked: str) -> list[str]:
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


def _share_warnings(drafts: Sequence[_Draft], asides: Sequence[tuple[str, str]]) -> None:
    """An address that is compromised in one place is compromised wherever the file lists it."""
    said: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for address, text in asides:
        said[identity(address)][text] = None
    listed = [d for d in drafts if d.has_address and d.row.about]
    dangerous = cache(is_danger)
    for draft in (d for d in listed if is_address(d.value)):
        texts = (
            *draft.parents,
            *(r.text for r in draft.remarks if retirement_in(r, of_address=True)),
            draft.request.key,
        )
        if danger := next(filter(dangerous, texts), None):
            said[identity(addresses_in(draft.value)[0])][danger] = None
    for draft in listed if said else ():
        known = {*draft.parents, *draft.words, *(remark.text for remark in draft.remarks)}
        for address in addresses_in(draft.value):
            texts = tuple(said.get(identity(address), ()))[:5]
            draft.remarks += [Remark("", text) for text in texts if text not in known]


def _by_key(drafts: Sequence[_Draft]) -> Iterator[list[_Draft]]:
    """Those that share a key. One that is far too long, or is nothing, is refused for that."""
    groups = defaultdict(list)
    for draft in drafts:
        if key := fold_key(draft.name[:_LONGEST_NAME]):
            groups[draft.row.scope, key].append(draft)
    return (group for group in groups.values() if len(group) > 1)


def _tell_apart(rivals: Sequence[_Draft]) -> None:
    """Moves into their keys the nearest heading, or else the first remark, in which they differ."""
    if len(rivals) < 2 or any(draft.row.naming is Naming.KEY for draft in rivals):
        return
    values_differ = len({draft.identity for draft in rivals}) > 1
    if not (values_differ or rivals[0].has_address):  # one address may be on several chains
        return
    hints = [_hints(draft, with_remarks=values_differ) for draft in rivals]
    labels = {label: None for each in hints for label in each}
    for label in sorted(labels, key=lambda each: isinstance(each, str)):
        groups = defaultdict(list)
        for draft, own in zip(rivals, hints, strict=True):
            groups[fold_key(own.get(label, ""))].append((draft, own.get(label, "")))
        if len(groups) > 1:
            for group in groups.values():
                for draft, hint in group:
                    _take_hint(draft, label, hint)
                _tell_apart([draft for draft, _ in group])
            return


def _hints(draft: _Draft, *, with_remarks: bool) -> Mapping[int | str, str]:
    """Parents by their distance, and remarks by their label."""
    own = set(map(fold_key, draft.words))
    parents = [parent for parent in reversed(draft.parents) if fold_key(parent) not in own]
    hints: dict[int | str, str] = dict(enumerate(parents))
    for remark in draft.remarks if with_remarks else ():
        if fold_key(remark.text[:_LONGEST_NAME]) not in own and _fits_a_key(remark):
            hints.setdefault(*remark)
    return hints


def _fits_a_key(remark: Remark) -> bool:
    label, text = remark
    if label == LINKED_TO:
        return False
    is_wordy = any(map(str.isalpha, text)) or label.lower() == "version"
    if len(text) > _LONGEST_HINT or not is_wordy or "://" in text or _FOR_PROGRAMS.fullmatch(label):
        return False
    # In a key, a password would have lost the label that gives it away.
    return not (addresses_in(text) or guard.reasons(label, text))


def _take_hint(draft: _Draft, label: int | str, hint: str) -> None:
    if hint and isinstance(label, int):
        draft.parents.remove(hint)
        draft.words.insert(0, hint)
    elif hint:
        draft.words.append(hint)


def _distinct_starts(drafts: Sequence[_Draft]) -> list[str]:
    addresses = [draft.value.strip().rpartition(":")[2] for draft in drafts]
    for size in (6, 10, 20):
        if len({address[:size].lower() for address in addresses}) == len(addresses):
            return [address[:size] for address in addresses]
    return [_digest(draft.value) for draft in drafts]


def _shortened(draft: _Draft) -> str:
    """Both ends of the name and its chain stay, with a digest of the whole to keep it distinct."""
    before, after = fold_key(draft.chain_before), fold_key(draft.chain_after)
    digest, words = _digest(fold_key(draft.name)), fold_key(" ".join(draft.words)).split("_")
    room = MAX_KEY_CHARS - len(f"{before}_{digest}_{after}") - 1
    while len(words) > 1 and len("_".join(words)) > room:
        del words[len(words) // 2]
    return fold_key(" ".join([before, "_".join(words)[:room], digest, after]))


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:6]
