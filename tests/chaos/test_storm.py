import math

import pytest

from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from tests.chaos.model import Operation, check
from tests.chaos.storm import FAULTS, weather


async def test_a_short_storm_loses_nothing_and_applies_nothing_twice(tmp_path):
    counts = await weather(tmp_path, operations=800, seed=7)

    assert all(counts[name] for name in (*FAULTS, "commits", "saved in Slack", "replies lost"))


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        (Operation("save", "chain", "third", 4, 5, "applied", 3), "lost"),
        (Operation("save", "chain", "second", 4, 5, "applied", 2), "same revision"),
        (Operation("read", "chain", "first", 4, 5, "applied", 1), "stale read"),
    ],
)
async def test_the_model_catches_a_false_history(operator, claim, complaint):
    for value in ("first", "second"):
        await operator.write.apply([Save("chain", value)], ORG)
    audit = (await operator.history.audit()).lines[::-1]
    stored = (audit, await operator.history.of("chain"), (await operator.read.view()).entries)
    true = [
        Operation("save", "chain", "first", 0, 1, "applied", 1),
        Operation("save", "chain", "second", 2, 3, "applied", 2),
        Operation("delete", "chain", None, 2, math.inf, "unknown"),
    ]
    check(true, *stored, limit=1)

    with pytest.raises(AssertionError, match=complaint):
        check([*true, claim], *stored, limit=1)
