"""How much of the model one person may use, counted across all of the bot's processes."""

from orgmem.domain.errors import RateLimited
from orgmem.memory.session import Session

TURNS_PER_MINUTE = 30
CALLS_PER_DAY = 1_000


async def count_turn(session: Session) -> None:
    await _count(session, "minute", 60, TURNS_PER_MINUTE)


async def count_call(session: Session) -> None:
    await _count(session, "day", 86_400, CALLS_PER_DAY)


async def _count(session: Session, period: str, seconds: int, limit: int) -> None:
    if session.actor.is_at_server:  # the key and the bill are the operator's own
        return
    if await session.scratch.count(f"model:{period}:{session.actor.id}", seconds) > limit:
        raise RateLimited(
            f"You have reached the limit of {limit:,} questions to the model in a {period}. "
            "Try again later."
        )
