"""A row while its key and its note are being worked out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orgmem.domain.addresses import identity
from orgmem.domain.chains import chain_named
from orgmem.domain.requests import Delete, Save
from orgmem.intake.qualifiers import (
    Remark,
    is_address,
    is_filler,
)
from orgmem.intake.rows import Row

LONGEST_NAME = 1_000  # beyond this it is no name, and is refused as a key
_MOST_REMARKS = 50
FOR_PROGRAMS = re.compile(r"(?i)\w*(?:logo|icon|image)\w*|hash|(?:created|updated)_?at")


@dataclass(slots=True)
class Draft:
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
