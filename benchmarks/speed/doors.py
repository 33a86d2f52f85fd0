"""Races each feature through each door that has it, over orgs of every size."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2

from benchmarks.speed.features import ANSWER, Cli, Http, Mcp, Python, Slack
from benchmarks.speed.slack import TimedSlack
from benchmarks.speed.stage import FULL, SMALL, Cell, Shape, Stage, Timings, open_stage, serve
from benchmarks.speed.timing import progress, race
from orgmem.settings import Settings
from orgmem.slack.client import open_client
from orgmem.slack.services import Services
from tests.server.agents import over_http
from tests.standins.openai_server import OpenAIServer, say
from tests.standins.slack import COLLEAGUE

DOORS = {"Python": Python, "CLI": Cli, "Slack": Slack, "HTTP": Http, "MCP": Mcp}
# Reads come first: changing what the bot has quoted makes it post corrections.
FEATURES = (
    *("get", "list", "search", "context", "whois", "check", "audit_page", "export"),
    *("save", "context_after_a_save", "propose_and_confirm", "history_with_diff"),
    *("import_rows", "preview_book"),
)
# In a minute, the bot gives one person 30 turns with the model and reads 20 of their files.
_CALLS = {"Python": 200, "CLI": 5, "Slack": 19, "HTTP": 40, "MCP": 40}


async def measure(
    shapes: Sequence[Shape], names: Sequence[str], features: Sequence[str], timings: Timings
) -> None:
    async with AsyncExitStack() as stack:
        try:
            doors = {shape: await stack.enter_async_context(_doors_of(shape)) for shape in shapes}
            return await _race_all(doors, names, features, timings)
        except Exception as error:  # noqa: BLE001 - the MCP clients would bury it in nested groups
            failure = error
    raise failure


async def measure_commands() -> Timings:
    progress("Timing whole commands")
    async with open_stage(SMALL) as small, open_stage(FULL) as full:
        trials = {
            Cell(feature, "CLI", stage.shape): getattr(Cli(stage), feature)
            for feature in ("help", "get", "list", "save")
            for stage in (small, full)
        }
        return await race(trials, calls=10, seconds=10)


async def _race_all(
    doors: dict[Shape, dict[str, object]],
    names: Sequence[str],
    features: Sequence[str],
    timings: Timings,
) -> None:
    for feature in (each for each in FEATURES if each in features):
        progress(f"Timing {feature}")
        for name in (name for name in names if hasattr(DOORS[name], feature)):
            trials = {
                Cell(feature, name, shape): getattr(by_name[name], feature)
                for shape, by_name in doors.items()
            }
            timings |= await race(trials, calls=_CALLS[name], seconds=1.2)


@asynccontextmanager
async def _doors_of(shape: Shape) -> AsyncIterator[dict[str, object]]:
    progress(f"Setting up {shape}")
    async with (
        open_stage(shape) as stage,
        TimedSlack() as slack,
        OpenAIServer(default=say(ANSWER)) as model,
        serve(stage, slack.env(socket_mode=False) | model.env) as server,
    ):
        slack.events_url = f"{server.url}/slack/events"
        token = await agent_token(stage, slack)
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(
                base_url=f"{server.url}/v1", headers=headers, trust_env=False, timeout=120
            ) as http,
            over_http(f"{server.url}/mcp", token) as mcp,
        ):
            yield {
                "Python": Python(stage),
                "CLI": Cli(stage),
                "Slack": Slack(stage, slack, model),
                "HTTP": Http(stage, slack, http),
                "MCP": Mcp(stage, slack, mcp),
            }


async def agent_token(stage: Stage, slack: TimedSlack) -> str:
    settings = Settings(home=stage.folder, **slack.env())
    async with (
        open_client(settings) as client,
        Services(settings, client, await client.workspace(), print).org as org,
    ):
        return (await (await org.member(COLLEAGUE)).tokens.issue(can_propose=True)).secret
