"""Named events, which a server turns into structured logs and metrics."""

import logging

events = logging.getLogger("orgmem.events")


def record(event: str, **fields: str | float) -> None:
    """Note that something happened. Fields are ids, kinds and numbers, never anyone's text."""
    events.info(event, extra={"fields": fields})
