"""One confirmed, guarded and audited memory for a team's Slack assistant and coding agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from orgmem.domain.errors import (
    BriefFull,
    Error,
    Forbidden,
    GuardRefusal,
    InvalidInput,
    MemoryFull,
    Misconfigured,
    NeedsApproval,
    NotStored,
    RevisionConflict,
    Unreachable,
    ValueTooLarge,
)

if TYPE_CHECKING:
    from orgmem.api.python import Memory, connect
    from orgmem.domain.entries import Entry

__all__ = [
    "BriefFull",
    "Entry",
    "Error",
    "Forbidden",
    "GuardRefusal",
    "InvalidInput",
    "Memory",
    "MemoryFull",
    "Misconfigured",
    "NeedsApproval",
    "NotStored",
    "RevisionConflict",
    "Unreachable",
    "ValueTooLarge",
    "connect",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `orgmem --help` does not wait for Redis and pydantic.
    if name in __all__:
        return getattr(import_module("orgmem.api.python"), name)
    raise AttributeError(f"module 'orgmem' has no attribute {name!r}")
