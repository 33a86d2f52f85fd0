"""`orgmem mcp` as a coding agent starts it: alone at the server, and with a profile."""

import asyncio
from subprocess import DEVNULL, PIPE

from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import Scope
from orgmem.memory.org import Org
from tests.server.agents import ORGMEM, over_http, over_stdio, statuses, use, values
from tests.standins.slack import COLLEAGUE, MEMBER
from tests.workspace import WALLET


async def test_with_a_profile_a_proposal_is_approved_in_slack_and_recalled_by_another_agent(
    server, slack, token_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("ORGMEM_HOME", str(tmp_path))  # a laptop: no Redis, only a token
    login = await asyncio.create_subprocess_exec(
        *ORGMEM, "login", server.url, stdin=PIPE, stdout=DEVNULL
    )
    await login.communicate((await token_of(MEMBER)).encode())
    assert login.returncode == 0

    async with (
        over_stdio() as mine,
        over_http(f"{server.url}/mcp", await token_of(COLLEAGUE)) as theirs,
    ):
        assert values(await use(mine, "recall", query="treasury")) == {"org": {}, "personal": {}}
        pending = await use(mine, "propose", key="treasury_wallet", value=WALLET)
        await slack.click(MEMBER, await slack.wait_for(MEMBER, "Your agent proposes"), "confirm")

        assert pending["status"] == "pending"
        for agent in (theirs, mine):
            recalled = await use(agent, "recall", query="treasury")
            assert values(recalled)["org"] == {"treasury_wallet": WALLET}


async def test_at_the_server_it_only_proposes_and_reads_only_its_own_project(settings):
    async with Org(settings) as org, over_stdio("--project", "website") as agent:
        operator = org.operator(Door.CLI)
        for project in ("website", "payroll"):
            await operator.write.apply(
                [Save("lead", f"of {project}")], Scope.local_project(project)
            )

        recalled = await use(agent, "recall", query="lead")
        elsewhere = await use(agent, "recall", query="lead", project="payroll")
        pending = await use(agent, "propose", key="chain", value="Base")

        assert values(recalled) == {"org": {}, "project": {"lead": "of website"}}
        assert statuses(recalled)["personal"] == "excluded"
        assert elsewhere["error"]["code"] == "forbidden"
        assert (pending["status"], pending["name"]) == ("pending", "project website")
        assert "orgmem proposals" in pending["message"]
        assert (await use(agent, "get", key="chain"))["error"]["code"] == "not_found"

        await operator.proposals.confirm(pending["id"])

        assert values(await use(agent, "get", key="chain"))["project"] == {"chain": "Base"}
