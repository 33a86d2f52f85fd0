"""One JSON object a line on standard error, with nothing in it that anyone wrote."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from orgmem.telemetry import error_location, events

_LEVEL_BY_ENDING = {
    "crash": logging.ERROR,
    "failed": logging.WARNING,
    "down": logging.WARNING,
    "dropped": logging.WARNING,
}


@contextmanager
def structured_logs(level: int = logging.INFO) -> Iterator[None]:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    handler.addFilter(lambda line: _level_of(line) >= level)
    logging.captureWarnings(True)
    with listening(handler, logging.root):
        yield


@contextmanager
def listening(handler: logging.Handler, logger: logging.Logger = events) -> Iterator[None]:
    events.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def fields_of(line: logging.LogRecord) -> dict[str, Any]:
    return getattr(line, "fields", {})


class _Formatter(logging.Formatter):
    def format(self, line: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(line.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": logging.getLevelName(_level_of(line)).lower()}
        if line.name == events.name:
            fields = fields_of(line).items()
            body = {k: round(v, 6) if isinstance(v, float) else v for k, v in fields}
            return json.dumps({**head, "event": line.msg, **body})
        # A library's message can quote a request, so only its place in the code is kept.
        error = line.exc_info and line.exc_info[1]
        body = {"logger": line.name, "at": f"{line.filename}:{line.lineno}"}
        return json.dumps(
            {**head, "event": "library", **body, **(error_location(error) if error else {})}
        )


def _level_of(line: logging.LogRecord) -> int:
    if line.name != events.name:
        return line.levelno
    return _LEVEL_BY_ENDING.get(line.msg.rpartition("_")[2], logging.INFO)
