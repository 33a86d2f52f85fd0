"""Remembers what was worked out about an entry, for no longer than the entry is held."""

import weakref
from collections.abc import Callable
from typing import TypeVar

_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


def kept_while_alive(compute: Callable[[_Owner], _Result]) -> Callable[[_Owner], _Result]:
    """Caches by identity and goes with the argument, so that no purged text outlives its entry."""
    results: dict[int, _Result] = {}

    def cached(owner: _Owner) -> _Result:
        if id(owner) not in results:
            results[id(owner)] = compute(owner)
            weakref.finalize(owner, results.pop, id(owner), None).atexit = False
        return results[id(owner)]

    return cached
