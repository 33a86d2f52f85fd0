"""Which value counts when the org and another scope use the same key."""

from collections.abc import Sequence

from orgmem.domain.entries import Entry
from orgmem.domain.scopes import ORG


def prevailing(entries: Sequence[Entry]) -> Entry | None:
    """The entry that wins among some with one key, or `None` if they simply disagree.

    A project's value wins only through a confirmed override, and never over a protected entry.
    """
    org = next((entry for entry in entries if entry.scope == ORG), None)
    if len({entry.value for entry in entries}) == 1 or (org and org.protected):
        return org or entries[0]
    return next((entry for entry in entries if entry.overrides_org), None)
