"""What may not be stored, and what may not even be seen by a model."""

from orgmem.guard.kinds import BLANK
from orgmem.guard.screening import INLINE_CHARS, Redacted, check, reasons, redact, warm_up

__all__ = ["BLANK", "INLINE_CHARS", "Redacted", "check", "reasons", "redact", "warm_up"]
