"""Slack's answers, trusted for a short while and renewed before anyone has to wait for them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from orgmem.domain.errors import LookupFailed
from orgmem.slack.client import SlackFailed

T = TypeVar("T")

_RENEWED_AFTER = 2 / 3  # of the time for which an answer is trusted


@dataclass(slots=True)
class _Lookup(Generic[T]):
    began: float
    task: asyncio.Task[T]
    renewal: "_Lookup[T] | None" = None

    @property
    def has_failed(self) -> bool:
        task = self.task
        return task.done() and (task.cancelled() or task.exception() is not None)


class LastMinute:
    """Counts calls as Slack's rate limits do."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=1_000)

    def add(self, calls: int) -> None:
        self._times += [time.monotonic()] * calls

    def count(self) -> int:
        while self._times and self._times[0] < time.monotonic() - 60:
            self._times.popleft()
        return len(self._times)


class Lookups(Generic[T]):
    """Keeps look-ups rather than answers, so that everyone who asks meanwhile shares one."""

    def __init__(
        self,
        subject: str,
        fetch: Callable[[str], Coroutine[Any, Any, T]],
        seconds: float,
        stretch: Callable[[T], float] = lambda _: 1,
    ) -> None:
        """`stretch` says how many times as long an answer is trusted, if it was dear to fetch."""
        self._subject, self._fetch, self._seconds, self._stretch = subject, fetch, seconds, stretch
        self._lookups: dict[str, _Lookup[T]] = {}
        self.calls = LastMinute()

    async def get(self, key: str, *, fresh: bool = False) -> T:
        lookup = self._latest(key)
        if lookup is None or fresh or lookup.has_failed or self._wear(lookup) >= 1:
            lookup = self._lookups[key] = self._begin(key)
        elif lookup.renewal is None and self._wear(lookup) >= _RENEWED_AFTER:
            lookup.renewal = self._begin(key)
        try:
            return await asyncio.shield(lookup.task)
        except SlackFailed as failure:
            problem = failure.explained(f"I could not check {self._subject} with Slack")
            raise LookupFailed(problem) from None

    def has_asked(self, key: str) -> bool:
        """Lately, whatever came of it."""
        lookup = self._latest(key)
        return lookup is not None and self._wear(lookup) < 1

    def peek(self, key: str) -> T | None:
        """The answer, if there is one to trust. It renews nothing."""
        if not self.has_asked(key):
            return None
        lookup = self._lookups[key]
        return lookup.task.result() if lookup.task.done() and not lookup.has_failed else None

    def is_outdated(self, key: str) -> bool:
        """For a look-up to ask of itself: whether it has been forgotten or replaced."""
        lookup, task = self._lookups.get(key), asyncio.current_task()
        return not lookup or task not in (lookup.task, lookup.renewal and lookup.renewal.task)

    def forget(self, key: str) -> None:
        self._lookups.pop(key, None)

    def forget_all(self) -> None:
        self._lookups.clear()

    def forget_old(self) -> None:
        for key in [key for key in self._lookups if not self.has_asked(key)]:
            self.forget(key)

    def _latest(self, key: str) -> _Lookup[T] | None:
        """A renewal takes over once it has ended, even in failure, or the old answer is too old."""
        old = self._lookups.get(key)
        if old and old.renewal and (old.renewal.task.done() or self._wear(old) >= 1):
            self._lookups[key] = old.renewal
        return self._lookups.get(key)

    def _begin(self, key: str) -> _Lookup[T]:
        lookup = _Lookup(time.monotonic(), asyncio.create_task(self._fetch(key)))
        self.calls.add(1)
        # Nobody may be waiting for a renewal, and asyncio logs a failure that nobody has seen.
        lookup.task.add_done_callback(lambda _: lookup.has_failed)
        return lookup

    def _wear(self, lookup: _Lookup[T]) -> float:
        """How much of its time is up. One that is still under way is as new as any could be."""
        if not lookup.task.done():
            return 0
        seconds = self._seconds * (1 if lookup.has_failed else self._stretch(lookup.task.result()))
        return (time.monotonic() - lookup.began) / seconds if seconds else 1
