"""Turns stored text back into records."""

from typing import TypeVar

from pydantic import ValidationError

from orgmem.domain.errors import Unreachable
from orgmem.domain.records import Record

R = TypeVar("R", bound=Record)


class Damaged(Unreachable):
    code = "record_damaged"


def parse(model: type[R], text: str) -> R:
    try:
        return model.model_validate_json(text)
    except ValidationError:
        raise Damaged(
            f"A stored record ({model.__name__}) is damaged and cannot be read. "
            "Something other than orgmem wrote to its keys; load a backup."
        ) from None
