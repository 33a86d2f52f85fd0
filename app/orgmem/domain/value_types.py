"""What a value looks like, so that a long list can be narrowed. Nothing is stored about it."""

import re
from enum import StrEnum

from orgmem.domain.addresses import find_addresses

_SHORT_CHARS = 200
_LINK = re.compile(r"https?://\S+", re.IGNORECASE)
_NUMBER = re.compile(r"[-+~<>$€£¥]{0,2}\d[\d,._ ]*(?:%|[^\W\d]{1,8})?")


class ValueType(StrEnum):
    ADDRESS = "address"
    LINK = "link"
    NUMBER = "number"
    TEXT = "text"
    LONG_TEXT = "long text"


def type_of(value: str) -> ValueType:
    if len(value) > _SHORT_CHARS and not _LINK.fullmatch(value):
        return ValueType.LONG_TEXT
    if _LINK.fullmatch(value.strip()):
        return ValueType.LINK
    if find_addresses(value):
        return ValueType.ADDRESS
    return ValueType.NUMBER if _NUMBER.fullmatch(value.strip()) else ValueType.TEXT
