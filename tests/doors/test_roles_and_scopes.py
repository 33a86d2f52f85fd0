"""Every read and write, through every door, for every role and scope.

Each scope holds a marker of its own, in a key and in a value. An attempt passes if the role gets or
changes just what `RIGHTS` says, and no marker meanwhile reaches anyone who may not read it.

Every role tries `get` and `save`. For the other deeds, roles with the same right in a scope take
turns, to save time; with `TEST_EVERY_ROLE=1` they all try.
"""

import os
import random
from collections import defaultdict
from itertools import product

import pytest
import pytest_asyncio

from orgmem.domain.scopes import Policy
from tests.doors import program_doors as programs
from tests.doors import slack_doors as slack
from tests.doors.attempts import Attempt
from tests.doors.company import CHANNELS, MEMBERS, PEOPLE, marked_in
from tests.doors.console_door import Console
from tests.doors.staging import put_back, put_in_state, ready_to_read, sweep
from tests.server.agents import over_stdio
from tests.server.conftest import in_one_task

pytestmark = pytest.mark.asyncio(loop_scope="module")

# r: read   w: write   p: promote to the org   x: purge   s: change settings
# c: confirm a card of the member inside
#
# "Inside" is in the private and the isolated channel. The channels with a guest, a trusted guest
# or another company are public. An agent has its person's row, but its writes only propose, and
# with a read-only token not even that. The local agent is bound to the public project.
RIGHTS = """
                 org     public  private isolated own    another's
admin inside     rw-xsc  rwpxsc  rwpxsc  rw-xsc   rwpx-  -
admin outside    rw-xsc  rwpxsc  -       -        rwpx-  -
memory admin     rw-xsc  rwpxsc  -       -        rwpx-  -
member inside    rw---c  rwp--c  rwp--c  rw---c   rwpx-  -
member outside   rw      rwp     -       -        rwpx-  -
guest            -       -       -       -        -      -
trusted guest    -       -       -       -        -      -
other company    -       -       -       -        -      -
bot              -       -       -       -        -      -
deactivated      -       -       -       -        -      -
operator         rw-xs   rwpxs   rwpxs   rw-xs    rwpx-  -
local agent      rw      rw      -       -        -      -
"""

# The last three are what a card or a refusal could let slip: the cards that wait, the entry that a
# new value is similar to, and what a full memory suggests pruning.
READS = (
    *("get", "list", "search", "context", "history", "time travel", "audit", "review", "export"),
    *("whois", "address book", "pending", "similar", "full"),
)
WRITES = {  # the right that it takes, and the state before, if it is allowed, and if it is not
    "save": ("w", None, "new", None),
    "update": ("w", "old", "new", "old"),
    "delete": ("w", "old", "deleted", "old"),
    "restore": ("w", "deleted", "old", "deleted"),
    "undo": ("w", None, "deleted", "new"),
    "import": ("w", None, "new", None),
    "promote": ("p", "old", "old", None),  # the last two are the org's
    "purge": ("x", "old", None, "old"),
    "settings": ("s", None, "review", "open"),
    "confirm another's card": ("c", None, "new", None),
}
DOORS = (
    *(slack.DirectMessage, slack.Mention, slack.SlashCommand, slack.Shortcut, slack.DroppedFile),
    *(slack.AppHome, programs.LocalCli, programs.Python),
    *(programs.RemoteCli, programs.Http, programs.McpOverHttp, programs.LocalAgent, Console),
)

_PEOPLES_DOORS = [door for door in DOORS if "member inside" in door.roles]
_HEADER, *_ROWS = RIGHTS.strip("\n").splitlines()
_CELLS = {r[:17].strip(): dict(zip(_HEADER.split(), r[17:].split(), strict=True)) for r in _ROWS}
_ROLE_OF = {user: role for role, user in PEOPLE.items()}
_CRASHES = ("went wrong", "unexpectedly", "internal_error")


def may(role, right, column):
    row = _CELLS[role]
    return right in row.get(column, row["public"])


def readable_by(role):
    own = {role} if may(role, "r", "own") else set()
    return own | {place for place in ("org", *CHANNELS) if may(role, "r", place)}


def rows(deeds, doors=DOORS):
    pairs = [(door, deed) for door, deed in product(doors, deeds) if deed in door.deeds]
    return [pytest.param(door, deed, id=f"{door.__name__}-{deed}") for door, deed in pairs]


def attempts(door, deed, right):
    alike = defaultdict(list)
    for column, role in product(door.columns, door.roles):
        attempt = Attempt(deed, role, column, may(role, right, column))
        if attempt.makes_sense and door.reaches(attempt):
            alike[column, attempt.allowed, role in MEMBERS].append(attempt)
    if deed in ("get", "save") or os.environ.get("TEST_EVERY_ROLE"):
        return [attempt for group in alike.values() for attempt in group]
    return list(map(random.Random(door.__name__ + deed).choice, alike.values()))


@pytest_asyncio.fixture(scope="module", loop_scope="module", autouse=True)
async def _local_agent(company):
    async with in_one_task(over_stdio("--local", "--project", "public")) as company.local_agent:
        yield


@pytest.mark.parametrize(("door", "deed"), rows(READS))
async def test_a_read_gives_each_role_its_scopes_and_no_others(company, door, deed):
    cells, faults = attempts(door, deed, "r"), []
    async with ready_to_read(company, deed, cells):
        for attempt in cells:
            answer = await door(company).read(attempt)
            found = marked_in(answer + company.model.sent)
            if attempt.allowed and attempt.place not in found:
                faults.append(f"{attempt} did not get it: {answer[:600]}")
            if leaked := found - readable_by(attempt.role):
                faults.append(f"{attempt} got {leaked}")
            if not answer and attempt.role != "bot":
                faults.append(f"{attempt} was told nothing")
            faults += _leaks(company, attempt, answer)
            if deed == "similar":
                await put_back(company, attempt)
    faults += await sweep(company)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(("door", "deed"), rows(WRITES))
async def test_a_write_lands_for_those_who_may_and_changes_nothing_for_others(company, door, deed):
    await _check_writes(company, door, attempts(door, deed, WRITES[deed][0]))


@pytest.mark.parametrize("policy", [Policy.REVIEW, Policy.ADMINS])
@pytest.mark.parametrize(("door", "deed"), rows(["update", "import"], _PEOPLES_DOORS))
async def test_under_a_stricter_policy_only_an_admin_writes_alone(company, door, deed, policy):
    cells = [each for each in attempts(door, deed, "s") if each.column == "org"]
    await company.operator.admin.set_policy(policy)
    try:
        await _check_writes(company, door, cells)
    finally:
        await company.operator.admin.set_policy(Policy.OPEN)


@pytest.mark.parametrize(("door", "deed"), rows(["update", "delete"]))
async def test_nobody_changes_a_protected_entry_alone(company, door, deed):
    role = door.roles[0]
    await _check_writes(company, door, [Attempt(deed, role, "org", False, protected=True)])


async def _check_writes(company, door, cells):
    faults = []
    for attempt in cells:
        _, before, if_allowed, if_refused = WRITES[attempt.deed]
        await put_in_state(company, attempt, before)
        await door(company).write(attempt)
        state = await company.state_of(attempt)
        if state != (if_allowed if attempt.allowed else if_refused):
            faults.append(f"{attempt} left it {state}: {company.slack.shown[-1].text}")
        faults += _leaks(company, attempt)
        await put_back(company, attempt)
    faults += await sweep(company)
    assert not faults, "\n".join(faults)


def _leaks(company, attempt, answer=""):
    """Looks at all that Slack showed and the model was sent since the last look."""
    seen, prompts = company.slack.sightings[:], company.model.sent
    company.slack.sightings.clear()
    company.model.requests.clear()
    in_the_room = {"org", attempt.column if attempt.channel else "public"}
    if leaked := marked_in(prompts) - in_the_room - {None if attempt.channel else attempt.role}:
        yield f"after {attempt}, the model got {leaked}"
    for readers, channel, text in [*seen, ((), None, answer)]:
        if any(words in text for words in _CRASHES):
            yield f"{attempt} met a crash"
        marks = marked_in(text)
        if channel and (leaked := marks - {"org", channel}):
            yield f"after {attempt}, #{channel} got {leaked}"
        for role in (_ROLE_OF[user] for user in readers):
            reads_along = channel and role in ("trusted guest", "bot")
            if not reads_along and (leaked := marks - readable_by(role)):
                yield f"after {attempt}, {role} could read {leaked}"
