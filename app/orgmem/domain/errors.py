"""Every failure that orgmem expects. Messages are for people and never hold a secret."""

from collections.abc import Sequence
from typing import ClassVar


class Error(Exception):
    """The parent of all expected failures. `code` is stable, for programs."""

    code: ClassVar[str] = "error"
    position: int | None = None  # which request of a batch was refused, from 0


class InvalidInput(Error):
    code = "invalid_input"


class ValueTooLarge(InvalidInput):
    code = "value_too_large"


class GuardRefusal(Error):
    """The guard will not let this text be stored. `reasons` names the kinds it found."""

    code = "refused_by_guard"

    def __init__(self, message: str, reasons: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.reasons = tuple(reasons)


class MemoryFull(Error):
    code = "memory_full"

    scope: str = "org"
    retry_id: str | None = None  # a proposal that holds the refused change, for when there is room
    kept: object = None  # that proposal's `Card`


class BriefFull(Error):
    code = "brief_full"


class NotStored(Error):
    code = "not_found"


class Renamed(NotStored):
    """Its message gives the key that the entry has now."""


class RevisionConflict(Error):
    code = "revision_conflict"


class MalformedAddress(InvalidInput):
    """Nobody would see the card that says what is wrong with it."""

    code = "malformed_address"


class ProposalGone(Error):
    code = "proposal_gone"


class Unauthorized(Error):
    code = "unauthorized"


class Forbidden(Error):
    code = "forbidden"


class NeedsApproval(Forbidden):
    code = "needs_approval"


class RateLimited(Error):
    code = "rate_limited"


class Unreachable(Error):
    """Memory cannot be read or written right now, which is not the same as being empty."""

    code = "memory_unreachable"


class OutOfMemory(Unreachable):
    """Redis refuses every write, but can still be read."""


class LookupFailed(Error):
    """Slack could not say who someone is or who is in a channel, so nothing is granted."""

    code = "lookup_failed"


class ModelFailed(Error):
    code = "model_failed"


class Misconfigured(Error):
    code = "misconfigured"
