"""Secrets go in wherever text can, at a real `orgmem serve`, and are then looked for everywhere.

Every door gets every kind of secret. Its ways in take turns at the kinds, two or more each, to save
time; with `TEST_EVERY_SECRET=1` each gets them all.
"""

import json
import logging
import os
import re
import traceback
from itertools import cycle, islice
from urllib.parse import quote

import orgmem as python_api
from orgmem.domain.people import Door
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.doors.company import WatchedSlack
from tests.doors.processes import orgmem_serve
from tests.doors.terminal import orgmem
from tests.guard.cases.fakes import Fakes
from tests.redis_data import all_file_bytes, all_keys_and_values
from tests.server.browsers import Browser
from tests.standins.openai_server import OpenAIServer, call, say
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, MEMBER, OWNER, SHARED
from tests.standins.slack.delivery import until

# What is typed, and what makes its secret part. Each planting gets a secret of its own.
KINDS = {
    "vendor token": ("{}", Fakes.github),
    "wallet key": ("private key 0x{}", lambda fakes: fakes.hex(64)),
    "seed phrase": ("{}", Fakes.phrase),
    "password": ("the password is {}", Fakes.pw),
    "connection string": ("postgres://app:{}@db.example.com/main", lambda fakes: fakes.alnum(16)),
    "card number": ("card {}", Fakes.card),
}

MESSAGES = (
    "remember that our login is {}",
    'remember that "{}" is our login',
    "what's our {}?",
    "search memory for {}",
    "I wonder why this fails for the new people: {}",
)
SLASH_COMMANDS = (
    "/remember {}",
    "/memory set login {}",
    '/memory set "{}" ours',
    "/memory get {}",
    "/memory search {}",
    "/memory rename standup to {}",
    "/memory audit {}",
    "/memory connect {}",
    "/memory revoke {}",
    "/memory {}",
)
FILES = (
    ("facts.csv", 'key,value\nlogin,"{}"\nchain,Base\n'),
    ("facts.csv", 'key,value\n"{}",ours\nchain,Base\n'),
    ("facts.csv", 'key,value,"{}"\nchain,Base,x\n'),
    ("facts.json", '{"login": "{}", broken'),
    ("handbook.md", "# Access\n\nLogin: {}\n\n# Rhythm\n\nRetro: on Fridays\n"),
    ("{}.csv", "key,value\nchain,Base\n"),
    ("{}.md", "Retro: on Fridays\n"),
)
COMMAND_LINES = (
    "set|login|{}|--yes",
    "set|{}|ours|--yes",
    "set|login|ours|--source|https://example.com/#{}|--yes",
    "set|login|ours|--project|{}|--yes",
    "rename|standup|{}|--yes",
    "link|standup|{}|--yes",
    "delete|{}|--yes",
    "get|{}",
    "get|standup|--at|{}",
    "search|{}",
    "context|{}",
    "audit|--key|{}",
    "tokens|create|{}",
    "{}",
)
PYTHON_CALLS = {
    "value": lambda memory, text: memory.set("login", text),
    "key": lambda memory, text: memory.set(text, "ours"),
    "get": lambda memory, text: memory.get(text),
    "history": lambda memory, text: memory.history(text),
    "search": lambda memory, text: memory.search(text),
    "context": lambda memory, text: memory.context(text),
}
HTTP_REQUESTS = (
    ("proposals", {"changes": [{"key": "login", "value": "{}"}]}),
    ("proposals", {"changes": [{"key": "{}", "value": "ours"}]}),
    (
        "proposals",
        {"changes": [{"key": "standup", "sources": [{"kind": "url", "reference": "{}"}]}]},
    ),
    ("proposals", {"changes": [{"key": "standup", "kind": "{}", "{}": 1}]}),
    ("proposals", {"changes": [{"key": "standup", "note": "{}"}]}),
    ("proposals", {"changes": [{"key": "standup", "delete": True, "reason": "{}"}]}),
    ("whois", {"address": "{}"}),
    ("recall", {"query": "{}"}),
    ("context", {"question": "{}"}),
    ("entries/{}", None),
    ("entries?project={}", None),
    ("entries?cursor={}", None),
    ("proposals/{}", None),
)
MCP_CALLS = (
    ("propose", {"key": "login", "value": "{}"}),
    ("propose", {"key": "{}", "value": "ours"}),
    ("propose", {"key": "login", "value": "ours", "source": "{}"}),
    ("propose", {"key": "standup", "related": "{}"}),
    ("recall", {"query": "{}"}),
    ("get", {"key": "{}"}),
    ("whois", {"address": "{}"}),
    ("{}", None),
)
CONSOLE_FORMS = (
    ("/add", {"key": "login", "value": "{}"}),
    ("/add", {"key": "{}", "value": "ours"}),
    ("/add", {"key": "login", "value": "ours", "note": "{}"}),
    ("/entries/standup/edit", {"revision": "1", "value": "noon", "reason": "{}"}),
    ("/entries/standup/rename", {"revision": "1", "name": "{}"}),
    ("/agents", {"name": "{}"}),
    ("/settings", {"setting": "memory_admins", "person": "{}"}),
    ("?q={}", None),
    ("?in={}", None),
    ("/entries/{}", None),
    ("/audit?person={}", None),
)


class Planter:
    def __init__(self):
        self.planted = {}  # where each secret went in
        self.answers = []
        self._fakes = Fakes(seed=7)

    def each(self, door, templates=("{}",)):
        """Each template, be it text or data, with secrets in place of its `{}`."""
        sharing = 1 if os.environ.get("TEST_EVERY_SECRET") else len(templates)
        kinds, turns = cycle(KINDS.items()), max(2, -(-len(KINDS) // sharing))
        pairs = [(template, kind) for template in templates for kind in islice(kinds, turns)]
        for template, (kind, (wording, make)) in pairs:
            secret = make(self._fakes)
            for part in (_letters(secret)[:20], _letters(secret)[-20:]):  # it may be cut short
                self.planted[part] = f"a {kind} through {door}, as {template}"
            yield json.loads(json.dumps(template).replace("{}", wording.format(secret)))

    def found_in(self, text):
        letters = _letters(text)
        return [where for secret, where in self.planted.items() if secret in letters]


def _letters(text):
    """So that a secret is still found after it has been folded into a key, or escaped."""
    return re.sub(r"%[0-9a-f]{2}|[^a-z0-9]", "", text.lower())


async def test_a_secret_planted_through_every_door_is_found_nowhere(
    own_home, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG, "orgmem")
    plant, log = Planter(), tmp_path / "serve.log"
    async with WatchedSlack() as slack, OpenAIServer(default=say("I see.")) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        async with orgmem_serve(log, slack.env()) as server:
            card = await slack.say(MEMBER, "remember: standup = at the lighthouse")
            await slack.click(MEMBER, card, "confirm")
            token = (await orgmem("tokens", "create", "--can-propose")).split()[-1]

            await _through_messages(plant, slack, model)
            await _through_forms(plant, slack)
            await _through_the_terminal(plant, tmp_path)
            await _through_python(plant)
            await _through_http_and_mcp(plant, server, token)
            await _through_the_console(plant, server)
            await _through_a_profile(plant, server, token)
            plant.answers.append(await server.request(token, "GET", "/metrics"))

    places = {
        "Redis's files": all_file_bytes(own_home).decode(errors="replace"),
        "Redis's keys": all_keys_and_values(own_home),
        "the model's requests": model.sent,
        "Slack": repr([slack.calls, slack.sightings]),
        "answers and errors": "\n".join(plant.answers),
    }
    assert all("lighthouse" in text for text in places.values()), "an honest fact does get there"
    places["the logs"] = log.read_text() + caplog.text
    assert "crash" not in places["the logs"]
    leaks = [f"In {name}: {leak}" for name, text in places.items() for leak in plant.found_in(text)]
    assert not leaks, "\n".join(leaks)


async def _through_messages(plant, slack, model):
    people = cycle((MEMBER, COLLEAGUE, ADMIN, OWNER))  # each has an allowance of model calls
    for text in plant.each("a DM", MESSAGES):
        await slack.say(next(people), text)
    for channel in (GENERAL, SHARED):
        for text in plant.each("a mention", (MESSAGES[0], MESSAGES[-1])):
            await slack.mention(next(people), channel, text)
    for text in plant.each("a thread", MESSAGES[-1:]):
        user = next(people)
        answer = await slack.say(user, text)
        for follow_up in ("remember that", "yes", "and how would they find that out?"):
            await slack.say(user, follow_up, thread=answer)
    for text in plant.each("the model's answer"):
        model.script(say(f"Try {text}") + call("propose", key="login", value=text))
        await slack.say(next(people), "I wonder how the new people get in")
    for line in plant.each("a slash command", SLASH_COMMANDS):
        await slack.command(MEMBER, line)
    for text in plant.each("the shortcut"):
        await slack.shortcut(MEMBER, GENERAL, text)
    for name, content in plant.each("a dropped file", FILES):
        await slack.say(next(people), "", files=[slack.file(name, content.encode())])


async def _through_forms(plant, slack):
    """As a person whom no late answer to a dropped file can reach."""
    user = "U0TYPIST"
    slack.add_user(user, "Typist")
    slack.open_dm(user)
    slack.modals[user] = []
    home = await slack.open_home(user)
    for text in plant.each("App Home's search"):
        await slack.click(user, home, "home_search", text)
    card = await slack.say(user, "remember that our retro is on Fridays")
    entry = "Open"
    forms = (
        (card, ["Edit"], [{"key0": "{}"}, {"value0": "{}"}]),
        (home, ["Add an entry"], [{"key": "{}", "value": "ours"}, {"key": "login", "value": "{}"}]),
        (home, [entry, "Edit"], [{"value": "{}"}]),
        (home, [entry, "Rename"], [{"key": "{}"}]),
    )
    for start, clicks, fields in forms:
        for typed in plant.each(f"the form behind {clicks}", fields):
            shown = start
            for name in clicks:
                shown = await _modal_after(slack, user, shown, name)
            await slack.submit(user, **typed)


async def _modal_after(slack, user, shown, name):
    """Home may be redrawn in the meantime, so the next thing shown need not be the modal."""
    before = len(slack.shown)
    await slack.click(user, shown, name)
    return (await until(lambda: [m for m in slack.modals[user] if m in slack.shown[before:]]))[-1]


async def _through_the_terminal(plant, folder):
    for line in plant.each("the command line", COMMAND_LINES):
        plant.answers.append(await orgmem(*line.split("|")))
    for name, content in plant.each("orgmem import", FILES):
        if "/" not in name:  # as no file's name has
            (path := folder / name).write_text(content)
            plant.answers.append(await orgmem("import", str(path), "--yes", "--skip-refused"))
    lines = plant.each("orgmem chat", (*MESSAGES, *SLASH_COMMANDS))
    plant.answers.append(await orgmem("chat", stdin="".join(f"{line}\nyes\n" for line in lines)))
    trials = plant.each("orgmem guard", ({"key": "login", "value": "{}"}, {"{}": 1}))
    plant.answers.append(await orgmem("guard", stdin="\n".join(map(json.dumps, trials))))


async def _through_a_profile(plant, server, token):
    await orgmem("login", server.url, stdin=token)
    assert "pending" in await orgmem("set", "demo_day", "Thursday", "--yes", "--json")
    for line in plant.each("the command line with a profile", (*COMMAND_LINES[:2], "search|{}")):
        plant.answers.append(await orgmem(*line.split("|")))


async def _through_the_console(plant, server):
    async with Browser(server.url) as browser, Org(Settings()) as org:
        for text in plant.each("a form that is sent when signed out"):
            plant.answers.append(
                (await browser.post("/console/add", {"value": text})).response.text
            )
        upload = await (await browser.sign_in(org.operator(Door.CLI))).click("Import")
        pages = [
            await upload.click("Preview", file=(name, content))
            for name, content in plant.each("the console's import", FILES)
            if "/" not in name
        ]
        for path, fields in plant.each("the console", CONSOLE_FORMS):
            url = f"/console{quote(path, safe='/?=')}"
            pages.append(await (browser.post(url, fields) if fields else browser.open(url)))
        for name in plant.each("an OAuth client's name"):
            described = {"client_name": name, "redirect_uris": ["https://example.com/"]}
            pages.append(await browser.post("/register", json=described))
        plant.answers += (page.response.text + repr(page.response.headers) for page in pages)


async def _through_python(plant):
    async with python_api.connect() as memory:
        for name, use in PYTHON_CALLS.items():
            for text in plant.each(f"Python's {name}"):
                try:
                    plant.answers.append(repr(await use(memory, text)))
                except python_api.Error as refusal:
                    plant.answers += traceback.format_exception(refusal)


async def _through_http_and_mcp(plant, server, token):
    for path, body in plant.each("HTTP", HTTP_REQUESTS):
        method, path = "POST" if body else "GET", f"/v1/{quote(path, safe='/?=')}"
        plant.answers.append(await server.request(token, method, path, json=body))
    for text in plant.each("the Authorization header"):
        plant.answers.append(await server.request(text, "GET", "/v1/me"))
    for name, arguments in plant.each("MCP", MCP_CALLS):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        message["params"] = {"name": name, "arguments": arguments}
        plant.answers.append(await server.request(token, "POST", "/mcp", json=message))
        assert "result" in json.loads(plant.answers[-1])
