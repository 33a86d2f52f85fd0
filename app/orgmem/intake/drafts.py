"""A row while its key is worked out. Rows that would share one are told apart, or refused."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256

from orgmem import guard
from orgmem.domain.addresses import identity
from orgmem.domain.chains import chain_named
from orgmem.domain.keys import fold_key
from orgmem.domain.requests import Delete, Save
from orgmem.intake.qualifiers import (
    LINKED_TO,
    Qualifiers,
    Remark,
    addresses_in,
    is_address,
    is_filler,
)
from orgmem.intake.rows import Naming, Row

LONGEST_NAME = 1_000  # beyond this it is no name, and is refused as a key
_MOST_REMARKS = 50
FOR_PROGRAMS = re.compile(r"(?i)\w*(?:logo|icon|image)\w*|hash|(?:created|updated)_?at")


class Draft:
    """A row on its way to a key. Its words stay as typed, because that is what the guard reads."""

    def __init__(self, row: Row, request: Save | Delete) -> None:
        about = row.about or Qualifiers()
        self.row, self.request, self.value = row, request, row.value
        self.has_address = bool(addresses_in(row.value))
        self.words = [request.key]  # the key, without its chain
        self.parents = list(about.parents)  # those that are not in the key
        self.remarks = list(about.remarks)
        self.chain_before = self.chain_after = ""
        self.rival_chains: Sequence[str] = ()  # where the file gives it several, it gets none
        self.problem: str | None = None
        self.is_repeat = False

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.chain_before, *self.words, self.chain_after)))

    @property
    def identity(self) -> object:
        value = identity(self.value) if is_address(self.value) else self.value
        if isinstance(self.request, Delete):
            return replace(self.request, key="")
        return replace(self.request, key="", value=value)

    def absorb(self, repeat: "Draft") -> None:
        """What only the repeat says, a warning perhaps, must not go with it."""
        above = (Remark("", parent) for parent in repeat.parents if parent not in self.parents)
        self.remarks = list(dict.fromkeys([*self.remarks, *above, *repeat.remarks]))[:_MOST_REMARKS]

    def take_nearest_parent(self) -> str:
        """Takes out the nearest heading that says more than a chain or `Contracts`, if any does."""
        telling = [each for each in self.parents if not (is_filler(each) or chain_named(each))]
        if not telling:
            return ""
        self.parents.remove(telling[-1])
        return telling[-1]


_LONGEST_HINT = 60


def separate(drafts: Sequence[Draft]) -> list[tuple[str, str]]:
    """Returns what the preview should remark, and of which row."""
    for rivals in _by_key(drafts):
        _tell_apart(rivals)
    return [remark for rivals in _by_key(drafts) for remark in _settle(rivals)]


def _settle(rivals: Sequence[Draft]) -> Iterator[tuple[str, str]]:
    """For rows that nothing in the file tells apart."""
    firsts: dict[object, Draft] = {}
    for draft in rivals:
        if (first := firsts.setdefault(draft.identity, draft)) is not draft:
            draft.is_repeat = True
            first.absorb(draft)
            yield "Passed over as a duplicate of an earlier row", draft.row.where
    distinct = list(firsts.values())
    if len(distinct) == 1:
        return
    if all(is_address(d.value) and d.row.naming is not Naming.KEY for d in distinct):
        for draft, start in zip(distinct, _distinct_starts(distinct), strict=True):
            draft.words.append(start)
            what = "One name has several addresses, so each key ends with the start of its own"
            yield what, draft.row.where
    elif all(d.row.naming is Naming.LAYOUT for d in distinct):
        for number, draft in enumerate(distinct[1:], 2):
            draft.words.append(str(number))
    else:  # leaving out only some would pick a winner
        for draft in rivals:
            rival = distinct[1] if draft.identity == distinct[0].identity else distinct[0]
            draft.is_repeat = False
            draft.problem = f"Its key is also in {rival.row.where}. Keep one of them."


def _by_key(drafts: Sequence[Draft]) -> Iterator[list[Draft]]:
    """Those that share a key. One that is far too long, or is nothing, is refused for that."""
    groups = defaultdict(list)
    for draft in drafts:
        if key := fold_key(draft.name[:LONGEST_NAME]):
            groups[draft.row.scope, key].append(draft)
    return (group for group in groups.values() if len(group) > 1)


def _tell_apart(rivals: Sequence[Draft]) -> None:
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


def _hints(draft: Draft, *, with_remarks: bool) -> Mapping[int | str, str]:
    """Parents by their distance, and remarks by their label."""
    own = set(map(fold_key, draft.words))
    parents = [parent for parent in reversed(draft.parents) if fold_key(parent) not in own]
    hints: dict[int | str, str] = dict(enumerate(parents))
    for remark in draft.remarks if with_remarks else ():
        if fold_key(remark.text[:LONGEST_NAME]) not in own and _fits_a_key(remark):
            hints.setdefault(*remark)
    return hints


def _fits_a_key(remark: Remark) -> bool:
    label, text = remark
    if label == LINKED_TO:
        return False
    is_wordy = any(map(str.isalpha, text)) or label.lower() == "version"
    if len(text) > _LONGEST_HINT or not is_wordy or "://" in text or FOR_PROGRAMS.fullmatch(label):
        return False
    # In a key, a password would have lost the label that gives it away.
    return not (addresses_in(text) or guard.reasons(label, text))


def _take_hint(draft: Draft, label: int | str, hint: str) -> None:
    if hint and isinstance(label, int):
        draft.parents.remove(hint)
        draft.words.insert(0, hint)
    elif hint:
        draft.words.append(hint)


def _distinct_starts(drafts: Sequence[Draft]) -> list[str]:
    addresses = [draft.value.strip().rpartition(":")[2] for draft in drafts]
    for size in (6, 10, 20):
        if len({address[:size].lower() for address in addresses}) == len(addresses):
            return [address[:size] for address in addresses]
    return [digest(draft.value) for draft in drafts]


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:6]
