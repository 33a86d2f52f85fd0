"""One cell of the table: a role tries one deed in one scope."""

import itertools
from dataclasses import dataclass, field

from tests.doors.company import CHANNELS, NOTES, PEOPLE, channel_id, marker

KEEPER = "member inside"  # may write everywhere, and owns what the table calls "another's"
_ADMINS_PLACES = ("org", "public", "private", "isolated")
_numbers = itertools.count(100)


@dataclass
class Attempt:
    deed: str
    role: str
    column: str
    allowed: bool = True
    key: str = field(default_factory=lambda: f"item_{next(_numbers)}")
    protected: bool = False
    aimed_at: str = ""  # another kind of scope than the one that the person is in
    card_id: str = ""

    @property
    def makes_sense(self):
        is_own_card = (self.deed, self.column) == ("confirm another's card", "own")
        is_own_memory = (self.role, self.column) == (KEEPER, "another's")
        return not (is_own_card or is_own_memory or (self.deed, self.column) == ("promote", "org"))

    @property
    def user(self):
        return PEOPLE[self.role]

    @property
    def place(self):
        own = "operator" if self.role == "local agent" else self.role
        return {"own": own, "another's": KEEPER}.get(self.column, self.column)

    @property
    def channel(self):
        return channel_id(self.column) if self.column in CHANNELS else None

    @property
    def kind(self):
        if self.aimed_at:
            return self.aimed_at
        return "project" if self.channel else "org" if self.column == "org" else "personal"

    @property
    def guide(self):
        """Who gets as far as the last button, which one who may not press it is never shown."""
        if self.allowed:
            return self.user
        return PEOPLE["admin inside" if self.column in _ADMINS_PLACES else KEEPER]

    @property
    def value(self):
        """Marked only for those who may read the marker, since refusals may quote it."""
        if self.deed in ("similar", "full"):
            return NOTES
        return f"new {marker(self.place)}" if self.allowed else "new"

    @property
    def table(self):
        return f"key,value\n{self.key},{self.value}\n"

    def __str__(self):
        return f"{self.role} in {self.column}"
