"""Gives each row a key of its own, and a note with whatever else qualifies its value."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from orgmem import guard
from orgmem.domain.addresses import identity
from orgmem.domain.entries import MAX_REMARK_CHARS
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.requests import Delete, Save
from orgmem.domain.retirement import is_danger, retirement, retirement_above
from orgmem.intake.drafts import FOR_PROGRAMS, LONGEST_NAME, Draft, digest, separate
from orgmem.intake.files import some
from orgmem.intake.placement import ChainFinder
from orgmem.intake.qualifiers import (
    LINKED_TO,
    Remark,
    addresses_in,
    chain_label,
    is_address,
    is_doubtful_status,
    is_filler,
    retirement_in,
)
from orgmem.intake.rows import Naming, Row, Table

_SAYS_NOTHING = re.compile(
    r"(?:(?:contract|wallet|safe|multisig|token)_)?(?:address|proxy|impl(?:ementation)?)|contract|"
)


def with_keys_and_notes(table: Table, stem: str) -> Table:
    """`stem` is the file's name, which may be all that says which chain its addresses are on."""
    namer = _Namer(stem)
    drafts = {at: namer.draft(row, row.request) for at, row in enumerate(table.rows) if row.request}
    _share_warnings(list(drafts.values()), table.asides)
    for what, where in separate(list(drafts.values())):
        namer.remark(what, where)
    rows = [
        namer.finish(drafts[at]) if at in drafts else row
        for at, row in enumerate(table.rows)
        if at not in drafts or not drafts[at].is_repeat
    ]
    return Table(rows, [*table.notes, *namer.notes()])


class _Namer:
    def __init__(self, stem: str) -> None:
        self._chains = ChainFinder(stem)
        # Kept for one file only: the same few headings and remarks recur in thousands of rows.
        self._retirement = cache(retirement_above)
        self._retirement_in = cache(retirement_in)
        self._noted: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def remark(self, what: str, which: str) -> None:
        self._noted[what][which] = None

    def notes(self) -> list[str]:
        return [f"{what}: {some(list(which))}." for what, which in self._noted.items()]

    def draft(self, row: Row, request: Save | Delete) -> Draft:
        draft = Draft(row, request)
        if row.about is None or len(request.key) > LONGEST_NAME:
            return draft
        is_inferred = draft.has_address and row.naming is Naming.LAYOUT
        if is_inferred and _SAYS_NOTHING.fullmatch(fold_key(request.key)):
            self._name_after_parent(draft)
        self._chains.place(draft, row.about.chain)
        if chain := self._chains.taken_from_file:
            self.remark("The chain is taken from the file's name", chain)
        return draft

    def _name_after_parent(self, draft: Draft) -> None:
        """`Address: 0x…` is the address of whatever it stands under."""
        if parent := draft.take_nearest_parent():
            is_bare = not draft.words[0] or is_filler(draft.words[0])
            draft.words = [parent] if is_bare else [parent, *draft.words]
        elif not fold_key(draft.words[0]):
            draft.words = [draft.parents[-1] if draft.parents else "address"]

    def finish(self, draft: Draft) -> Row:
        row, name = draft.row, draft.name
        if draft.problem:
            return Row(row.where, problem=draft.problem)
        if row.about is None or isinstance(draft.request, Delete):
            return replace(row, request=replace(draft.request, key=name), about=None)
        warning, word = self._warning(draft)
        rivals = " or ".join(dict.fromkeys(map(chain_label, draft.rival_chains)))
        parts = [warning, rivals and f"chain: {rivals}"]
        # A name that the guard refuses stays whole, to be refused: cut short, it might pass.
        is_long = len(name) <= LONGEST_NAME and len(fold_key(name)) > MAX_KEY_CHARS
        if is_long and not guard.reasons(name, draft.value):
            parts.append(" ".join(draft.words))
            name = _shortened(draft)
        above = (parent for parent in draft.parents if parent != warning and not is_filler(parent))
        parts += " › ".join(above), *self._remarks(draft)
        request = replace(draft.request, key=name, note=self._note(parts, name, row.where) or None)
        caution = f'The file marks it as "{word}".' if word else row.caution
        if rivals and not caution:
            caution = "The file gives it more than one chain, as its note says."
        if not caution and is_address(draft.value) and any(map(is_doubtful_status, draft.remarks)):
            caution = "Its status, which is in its note, does not say that it is in good standing."
        if is_address(draft.value) and not self._chains.is_known(draft):
            self.remark("No chain is known for these, so a wrong one cannot be caught", row.where)
        return replace(row, request=request, about=None, caution=caution)

    def _remarks(self, draft: Draft) -> Iterator[str]:
        has_chain = draft.chain_before or draft.chain_after
        for remark in draft.remarks:
            is_said = remark.text.casefold() == draft.request.key.casefold()
            if FOR_PROGRAMS.fullmatch(remark.label):
                self.remark("Not imported, being for programs", remark.label)
            elif not (is_said or (has_chain and remark.label == LINKED_TO)):
                yield str(remark)

    def _warning(self, draft: Draft) -> tuple[str, str]:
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
        words.append(retirement(draft.request.key[:LONGEST_NAME]) if is_named else "")
        return "", next(filter(None, words), "")

    def _note(self, parts: Sequence[str], name: str, where: str) -> str:
        kept = list(dict.fromkeys(" ".join(part.split()) for part in parts if part))
        if kept and guard.reasons(name, "; ".join(kept)):
            kept = [part for part in kept if not guard.reasons(name, part)]
            self.remark("A remark that may hold a secret is left out of the note", where)
        note = "; ".join(kept)
        if len(note) > MAX_REMARK_CHARS:
            self.remark(f"The note is cut to {MAX_REMARK_CHARS} characters", where)
            note = note[:MAX_REMARK_CHARS].rpartition(" ")[0] + "…"  # never inside an address
        return note


def _share_warnings(drafts: Sequence[Draft], asides: Sequence[tuple[str, str]]) -> None:
    """An address that is compromised in one place is compromised wherever the file lists it."""
    said: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for address, text in asides:
        said[identity(address)][text] = None
    listed = [d for d in drafts if d.has_address and d.row.about]
    dangerous = cache(is_danger)
    for draft in (d for d in listed if is_address(d.value)):
        warnings = (r.text for r in draft.remarks if retirement_in(r, of_address=True))
        if danger := next(filter(dangerous, (*draft.parents, *warnings, draft.request.key)), None):
            said[identity(addresses_in(draft.value)[0])][danger] = None
    for draft in listed if said else ():
        known = {*draft.parents, *draft.words, *(remark.text for remark in draft.remarks)}
        for address in addresses_in(draft.value):
            texts = tuple(said.get(identity(address), ()))[:5]
            draft.remarks += [Remark("", text) for text in texts if text not in known]


def _shortened(draft: Draft) -> str:
    """Both ends of the name and its chain stay, with a digest of the whole to keep it distinct."""
    before, after = fold_key(draft.chain_before), fold_key(draft.chain_after)
    mark, words = digest(fold_key(draft.name)), fold_key(" ".join(draft.words)).split("_")
    room = MAX_KEY_CHARS - len(f"{before}_{mark}_{after}") - 1
    while len(words) > 1 and len("_".join(words)) > room:
        del words[len(words) // 2]
    return fold_key(" ".join([before, "_".join(words)[:room], mark, after]))
