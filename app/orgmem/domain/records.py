"""What every stored record has in common, and the version of the stored format.

Records are stored without the fields that hold their default. So changing a default, like
renaming a field, makes a new format, which needs a migration.
"""

import secrets
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict

from orgmem.domain.errors import Misconfigured


class Record(BaseModel):
    """An immutable value whose validation errors never repeat their input."""

    # Deferred, so that a short command pays only for the models it uses.
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)


def new_id() -> str:
    return secrets.token_hex(8)


def utc_now() -> datetime:
    return datetime.now(UTC)


FORMAT = 2


def check_format(version: int) -> None:
    if version > FORMAT:
        raise Misconfigured(
            f"That memory is in format {version}, and this orgmem reads up to format {FORMAT}. "
            "Upgrade orgmem."
        )
