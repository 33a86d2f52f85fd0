"""The last resort: whatever goes wrong, the person hears of it and the log holds no text."""

import asyncio
from collections.abc import Awaitable, Callable

from orgmem.domain.errors import Error
from orgmem.telemetry import error_location, record

_UNEXPECTED = "Something went wrong on my side. If you were changing an entry, check it first."
_STOPPING = "I am restarting and could not finish that. Please try again in a moment."
_GOODBYE_SECONDS = 2

Tell = Callable[[str], Awaitable[None]]


async def attempt(work: Awaitable[object], tell: Tell | None = None) -> bool:
    """Whether the work ended well. If it did not, `tell` is given the reason."""
    try:
        await work
    except asyncio.CancelledError:
        if tell:
            await attempt(asyncio.wait_for(tell(_STOPPING), _GOODBYE_SECONDS))
        raise
    except Error as error:
        event = "slack_refusal" if tell else "slack_background_failed"  # nobody was refused
        record(event, code=error.code, reason=getattr(error, "reason", ""))
        problem = str(error)
    except Exception as error:  # noqa: BLE001
        record("slack_crash", **error_location(error))
        problem = _UNEXPECTED
    else:
        return True
    if tell:
        await attempt(tell(problem))
    return False
