"""Records as stored text. Each carries a check, so that a changed byte is never served."""

from collections.abc import Iterable
from typing import TypeVar
from zlib import crc32

from pydantic import ValidationError

from orgmem.domain.damage import Damaged
from orgmem.domain.records import Record

R = TypeVar("R", bound=Record)

_OPENING = '{"check":"'
_BODY = len('{"check":"01234567"')


def checksum(text: str) -> str:
    """Against faults of disks and tools. Whoever may write to Redis can also compute it."""
    return f"{crc32(text.encode()):08x}"


def seal(json_object: str) -> str:
    """The same object, with the check of all that follows as its first field."""
    body = "}" if json_object == "{}" else "," + json_object[1:]
    return f'{_OPENING}{checksum(body)}"{body}'


def is_sealed(text: str) -> bool:
    return text[:_BODY] == f'{_OPENING}{checksum(text[_BODY:])}"'


def dump(record: Record) -> str:
    return seal(record.model_dump_json(exclude_defaults=True))


def intact(model: type[R], text: str | None) -> R | None:
    """The record, or `None` if its text is missing or damaged."""
    try:
        return model.model_validate_json(text) if text and is_sealed(text) else None
    except ValidationError:
        return None


def all_intact(model: type[R], texts: Iterable[str | None]) -> list[R]:
    """For where one damaged record must not take the rest with it."""
    return [record for text in texts if (record := intact(model, text)) is not None]


def parse(model: type[R], text: str) -> R:
    if (record := intact(model, text)) is None:
        raise Damaged.because(f"A stored {model.__name__.strip('_').lower()} is damaged.")
    return record


def with_check(line: str, place: str) -> str:
    """For what is not JSON. The check covers where the line belongs, so a moved one fails it."""
    return f"{line} {checksum(f'{place} {line}')}"


def checked_words(text: str | None, place: str) -> list[str] | None:
    line = (text or "").rpartition(" ")[0]
    return line.split(" ") if text == with_check(line, place) else None
