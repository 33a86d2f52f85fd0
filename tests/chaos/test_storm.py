import math
import sys

import pytest

from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from tests.chaos.model import Operation, check
from tests.chaos.storm import FAULTS, weather


@pytest.mark.skipif(sys.platform != "linux", reason="it limits other processes' files")
async def test_a_short_storm_loses_nothing_and_applies_nothing_twice(tmp_path):
    counts = await weather(tmp_path, operations=600, seed=7)

    seen = (*FAULTS, "commits", "saved in Slack", "approvals", "purges", "replies lost")
    assert [name for name in seen if not counts[name]] == []


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        (Operation("save", "chain", "third", 4, 5, "applied", revision=3), "lost"),
        (Operation("save", "chain", "second", 4, 5, "applied", revision=2), "same revision"),
        (Operation("read", "chain", "first", 4, 5, "applied", revision=1), "stale read"),
        (Operation("read", "chain", "first", 4, 5, "applied", revision=2), "altered"),
        (Operation("purge", "chain", None, 4, 5, "applied", revision=2), "lost"),
    ],
)
async def test_the_model_catches_a_false_history(operator, claim, complaint):
    for value in ("first", "second"):
        await operator.write.apply([Save("chain", value)], ORG)
    audit = (await operator.history.audit()).lines[::-1]
    stored = (audit, await operator.history.of("chain"), (await operator.read.view()).entries)
    claim.entry_id = entry_id = audit[0].entry.id
    true = [
        Operation("save", "chain", "first", 0, 1, "applied", entry_id, 1),
        Operation("save", "chain", "second", 2, 3, "applied", entry_id, 2),
        Operation("delete", "chain", None, 2, math.inf, "unknown"),
    ]
    check(true, *stored, limit=1)

    with pytest.raises(AssertionError, match=complaint):
        check([*true, claim], *stored, limit=1)
