"""What every stored record has in common."""

import secrets
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value whose validation errors never repeat their input."""

    # Deferred, so that a short command pays only for the models it uses.
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)


def new_id() -> str:
    return secrets.token_hex(8)


def utc_now() -> datetime:
    return datetime.now(UTC)
