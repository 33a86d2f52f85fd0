"""Times several things against each other, in turns."""

import sys
from collections.abc import Awaitable, Callable, Hashable, Mapping
from statistics import median
from time import perf_counter
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)

ROUNDS = 10
_FEWEST_CALLS = 3  # or one that builds an index could be the median


class Stopwatch:
    """Adds up the time spent in its `with` blocks."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __enter__(self) -> None:
        self._started = perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += perf_counter() - self._started


Trial = Callable[[Stopwatch], Awaitable[None]]  # does its work once, and checks the result


async def race(trials: Mapping[Name, Trial], *, calls: int, seconds: float) -> dict[Name, float]:
    """Each trial's median in seconds, over that many calls or as many as fit in the time."""
    laps: dict[Name, list[float]] = {name: [] for name in trials}
    for name, trial in trials.items():
        await _lap(name, trial)
    for round_number in range(1, ROUNDS + 1):
        share = round_number / ROUNDS
        for name, trial in trials.items():
            while len(laps[name]) < calls * share and sum(laps[name]) < seconds * share:
                laps[name].append(await _lap(name, trial))
    for name, trial in trials.items():
        while len(laps[name]) < _FEWEST_CALLS:
            laps[name].append(await _lap(name, trial))
    return {name: median(times) for name, times in laps.items()}


def progress(step: str) -> None:
    print(f"{step}...", file=sys.stderr, flush=True)


async def _lap(name: Hashable, trial: Trial) -> float:
    watch = Stopwatch()
    try:
        await trial(watch)
    except Exception as failure:
        failure.add_note(f"While timing {name}")
        raise
    return watch.seconds
