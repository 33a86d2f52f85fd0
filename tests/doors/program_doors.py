"""How each deed is done through the command line, Python, HTTP and MCP."""

import shlex
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import orgmem as python_api
from orgmem.domain.errors import NeedsApproval
from tests.doors.company import MEMBERS, TOKEN_HOLDERS
from tests.doors.terminal import orgmem
from tests.standins.slack.delivery import until
from tests.workspace import WALLET

_COLUMNS = ("org", "public", "private", "isolated", "own", "another's")
_LINES = {
    "get": "get plan {scope}",
    "list": "list {scope}",
    "search": "search plan {project}",
    "context": "context {project}",
    "history": "history plan {scope}",
    "whois": f"whois {WALLET} {{project}}",
    "export": "export {scope}",
    "save": "set {key} '{value}' {scope} --yes",
    "update": "set {key} '{value}' {scope} --yes",
    "delete": "delete {key} {scope} --yes",
}
_OPERATORS_LINES = {
    "time travel": "get plan --at yesterday {scope}",
    "audit": "audit {scope}",
    "review": "review {scope}",
    "pending": "proposals show {card_id}",
    "similar": "set {key} '{value}' {scope} --yes",
    "full": "set {key} '{value}' {scope} --yes",
    "restore": "restore {key} {scope} --yes",
    "promote": "promote {key} {scope} --yes",
    "import": "import - {scope} --yes",
    "purge": "purge {key} {scope} --yes",
    "settings": "admin policy review {project}",
}


def _arguments(line, attempt):
    project = f"--project {attempt.column}" if attempt.channel else ""
    words = {"key": attempt.key, "value": attempt.value, "card_id": attempt.card_id}
    return shlex.split(line.format(scope=project or f"--{attempt.kind}", project=project, **words))


class ProgramDoor:
    columns = _COLUMNS

    def __init__(self, company):
        self.company = company

    @classmethod
    def reaches(cls, attempt):
        """No argument names a person, so another's entry can only be asked for by its key."""
        if attempt.column == "another's":
            return attempt.deed == "delete"
        return (
            attempt.role not in TOKEN_HOLDERS or attempt.role in MEMBERS or attempt.column == "org"
        )

    async def write(self, attempt):
        await self.read(attempt)


class LocalCli(ProgramDoor):
    roles = ("operator",)
    deeds = tuple(_LINES | _OPERATORS_LINES)

    @classmethod
    def reaches(cls, attempt):
        return super().reaches(attempt) and (attempt.deed, attempt.column) != ("settings", "own")

    async def read(self, attempt):
        line = (_LINES | _OPERATORS_LINES)[attempt.deed]
        local = [] if line.startswith(("proposals", "admin")) else ["--local"]
        return await orgmem(*_arguments(line, attempt), *local, stdin=attempt.table)


_CALLS = {
    "get": lambda memory, _: memory.get("plan"),
    "list": lambda memory, _: memory.list(),
    "search": lambda memory, _: memory.search("plan"),
    "context": lambda memory, _: memory.context(),
    "history": lambda memory, _: memory.history("plan"),
    "time travel": lambda memory, _: memory.get("plan", at=datetime.now(UTC) - timedelta(days=1)),
    "whois": lambda memory, _: memory.whois(WALLET),
    "audit": lambda memory, _: memory.audit(),
    "full": lambda memory, attempt: memory.set(attempt.key, attempt.value),
    "save": lambda memory, attempt: memory.set(attempt.key, attempt.value),
    "update": lambda memory, attempt: memory.set(attempt.key, attempt.value),
    "delete": lambda memory, attempt: memory.delete(attempt.key),
    "restore": lambda memory, attempt: memory.restore(attempt.key),
}


class Python(ProgramDoor):
    roles = ("operator",)
    deeds = tuple(_CALLS)
    columns = ("org", "public", "private", "isolated")

    async def read(self, attempt):
        async with python_api.connect(project=attempt.channel) as memory:
            try:
                return repr(await _CALLS[attempt.deed](memory, attempt))
            except python_api.Error as refusal:
                return str(refusal)


class AgentDoor(ProgramDoor):
    """A role here is that person's agent. It reads with a read-only token."""

    roles = tuple(TOKEN_HOLDERS)

    async def read(self, attempt):
        return await self.ask(attempt, can_propose=attempt.deed in ("similar", "full"))

    async def write(self, attempt):
        """Nothing changes until the agent's person confirms the card that Slack brings them."""
        company, slack = self.company, self.company.slack
        before, sent = await company.state_of(attempt), len(slack.shown)
        assert "pending" not in await self.ask(attempt, can_propose=False)
        answer = await self.ask(attempt, can_propose=True)
        assert await company.state_of(attempt) == before

        def cards():
            news = (each for each in slack.shown[sent:] if slack.can_see(attempt.user, each))
            return [each for each in news if attempt.key in each.text]

        if "pending" in answer.lower():
            card, *_ = await until(cards)
            await slack.click(attempt.user, card, "confirm")

    async def request(self, attempt, can_propose, method, path, headers=(), **options):
        token = self.company.tokens[attempt.role, can_propose]
        headers = {"Authorization": f"Bearer {token}", **dict(headers)}
        async with self.company.http.request(method, path, headers=headers, **options) as response:
            assert response.status < 500
            return await response.text()


def _change(attempt):
    what = {"delete": True} if attempt.deed == "delete" else {"value": attempt.value}
    return {"key": attempt.key, **what}


def _project(attempt):
    return {"project": attempt.column} if attempt.channel else {}


class RemoteCli(AgentDoor):
    """A client of the HTTP door, which meets the other roles."""

    roles = ("member inside", "admin outside", "deactivated")
    deeds = tuple(_LINES)

    async def ask(self, attempt, can_propose):
        profile = f"{attempt.role} {can_propose}"
        arguments = _arguments(_LINES[attempt.deed], attempt)
        return await orgmem(*arguments, "--profile", profile, "--json")


class Http(AgentDoor):
    deeds = (*_LINES, "address book", "pending", "similar", "full")

    async def ask(self, attempt, can_propose):
        scope = {"scope": attempt.kind}
        method, path, query, body = {
            "get": ("GET", "entries/plan", scope, None),
            "list": ("GET", "entries", scope, None),
            "history": ("GET", "entries/plan/history", scope, None),
            "pending": ("GET", f"proposals/{attempt.card_id}", {}, None),
            "search": ("POST", "recall", {}, {"query": "plan"}),
            "whois": ("POST", "whois", {}, {"address": WALLET}),
            "address book": ("GET", "addresses", {}, None),
            "export": ("GET", "export", scope, None),
            "context": ("POST", "context", {}, {}),
        }.get(attempt.deed, ("POST", "proposals", {}, {"changes": [_change(attempt)], **scope}))
        options = {"params": query | _project(attempt), "json": body}
        return await self.request(attempt, can_propose, method, f"/v1/{path}", **options)

    @classmethod
    def reaches(cls, attempt):
        by_id = (attempt.deed, attempt.column) == ("pending", "another's")
        return by_id or super().reaches(attempt)


def _tool_call(attempt):
    scope = {"scope": attempt.kind}
    name, arguments = {
        "get": ("get", {"key": "plan", **scope}),
        "list": ("list", scope),
        "history": ("get", {"key": "plan", "history": True, **scope}),
        "search": ("recall", {"query": "plan"}),
        "context": ("context", {}),
        "whois": ("whois", {"address": WALLET}),
    }.get(attempt.deed, ("propose", _change(attempt) | scope))
    return {"name": name, "arguments": arguments | _project(attempt)}


class McpOverHttp(AgentDoor):
    deeds = (*(deed for deed in _LINES if deed != "export"), "similar", "full")

    async def ask(self, attempt, can_propose):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": _tool_call(attempt)}
        accept = {"Accept": "application/json, text/event-stream"}
        return await self.request(attempt, can_propose, "POST", "/mcp", accept, json=call)


class LocalAgent(ProgramDoor):
    """A real `orgmem mcp`, bound to the public project."""

    roles = ("local agent",)
    deeds = McpOverHttp.deeds
    columns = ("org", "public", "private", "isolated", "own")

    async def read(self, attempt):
        return (await self._call(attempt)).content[0].text

    async def write(self, attempt):
        before = await self.company.state_of(attempt)
        answer = (await self._call(attempt)).structured_content
        assert await self.company.state_of(attempt) == before
        if answer.get("status") == "pending":
            with suppress(NeedsApproval):
                await self.company.operator.proposals.confirm(answer["id"])

    async def _call(self, attempt):
        return await self.company.local_agent.call_tool(**_tool_call(attempt))
