"""Gives each row a key of its own, and a note with whatever else qualifies its value."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256

from orgmem import guard
from orgmem.domain.addresses import identity
from orgmem.domain.chains import chain_named, key_on_chain
from orgmem.domain.entries import MAX_REMARK_CHARS
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.requests import Delete, Save
from orgmem.domain.retirement import is_danger, retirement, retirement_above
from orgmem.intake.files import some
from orgmem.intake.qualifiers import (
    EXPLORER,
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
        stated = about.chain or (chain_prefix(value) if row.naming is not Naming.KEY else "")
        if stated and len(stated) <= _LONGEST_CHAIN and (has_address or chain_named(stated)):
            self._put_on_chain(draft, stated)
        elif stated:
            draft.remarks.insert(0, Remark("network", stated))
        elif has_address and row.naming is not Naming.KEY:
            self._infer_chain(draft)
        return draft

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
        elif chain_named(own) != chain_named(chain) and not draft.parents:
            draft.chain_after = f"on {chain}"  # a bridge to Base, in the list for Ethereum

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
        parts = [warning]
        # A name that the guard refuses stays whole, to be refused: cut short, it might pass.
        is_long = len(name) <= _LONGEST_NAME and len(fold_key(name)) > MAX_KEY_CHARS
        if is_long and not guard.reasons(name, draft.value):
            parts.append(" ".join(draft.words))
            name = _shortened(draft)
        above = (parent for parent in draft.parents if parent != warning and not is_filler(parent))
        parts += " › ".join(above), *self._remarks(draft)
        request = replace(draft.request, key=name, note=self._note(parts, name, row.where) or None)
        caution = f'The file marks it as "{word}".' if word else row.caution
        return replace(row, request=request, about=None, caution=caution)

    def _remarks(self, draft: _Draft) -> Iterator[str]:
        has_chain = draft.chain_before or draft.chain_after
        for remark in draft.remarks:
            is_said = remark.text.casefold() == draft.request.key.casefold()
            if _FOR_PROGRAMS.fullmatch(remark.label):
                self._noted["Not imported, being for programs"][remark.label] = None
            elif not (is_said or (has_chain and remark.label == EXPLORER)):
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
