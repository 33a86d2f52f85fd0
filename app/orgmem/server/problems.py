"""Says what is wrong with a request without repeating any of it: any part may be a secret."""

from collections.abc import Mapping, Sequence
from typing import Any

from orgmem.domain.errors import InvalidInput

_MAX_NAMED = 5
_UNKNOWN_FIELD = ("extra_forbidden", "unexpected_keyword_argument")


def invalid_input(problems: Sequence[Mapping[str, Any]]) -> InvalidInput:
    """From pydantic's errors, whose places are our own field names but for an unknown field's."""
    return InvalidInput(" ".join(dict.fromkeys(map(_sentence, problems[:_MAX_NAMED]))))


def _sentence(problem: Mapping[str, Any]) -> str:
    path, message = problem["loc"], problem["msg"]
    if problem["type"] in _UNKNOWN_FIELD:
        path, message = path[:-1], "There is a field that orgmem does not know"
    elif problem["type"] == "json_invalid":
        path, message = (), "The body is not valid JSON"
    place = ".".join(map(str, path))
    return f"{place}: {message}." if place else f"{message}."
