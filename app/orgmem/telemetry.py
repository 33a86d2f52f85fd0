"""Named events, which a server turns into structured logs and metrics."""

import logging
import traceback
from pathlib import Path

events = logging.getLogger("orgmem.events")


def record(event: str, **fields: str | float) -> None:
    """Note that something happened. Fields are ids, kinds and numbers, never anyone's text."""
    events.info(event, extra={"fields": fields})


def error_location(error: BaseException) -> dict[str, str]:
    """Its kind and its place in the code. Its message and its chain could hold a value."""
    frames = traceback.extract_tb(error.__traceback__)
    trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return {"kind": type(error).__name__, "trail": trail}
