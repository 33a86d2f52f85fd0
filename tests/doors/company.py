"""A company with every kind of person and channel, a running server, and a marker in each scope."""

import json
import re
from collections import namedtuple
from contextlib import asynccontextmanager
from copy import copy
from datetime import UTC, datetime, timedelta

import aiohttp

from orgmem.api.profiles import Profile, profiles_in
from orgmem.domain.errors import NotStored
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Scope
from orgmem.memory.org import Org
from orgmem.server.process import LOOPBACK, running
from orgmem.settings import Settings
from tests.server.browsers import Browser
from tests.standins import slack as standin
from tests.standins.openai_server import MODEL, OpenAIServer, say
from tests.standins.slack import FakeSlack, View
from tests.workspace import WALLET

MEMBERS = {
    "admin inside": standin.ADMIN,
    "admin outside": standin.OWNER,
    "memory admin": "U0MEMORYADMIN",
    "member inside": standin.MEMBER,
    "member outside": standin.COLLEAGUE,
}
STRANGERS = {
    "guest": standin.GUEST,
    "trusted guest": "U0TRUSTED",
    "other company": standin.OUTSIDER,
    "bot": standin.OTHER_BOT,
    "deactivated": standin.DEACTIVATED,
}
PEOPLE = MEMBERS | STRANGERS
TOKEN_HOLDERS = [*MEMBERS, "guest", "deactivated"]  # the last two got theirs as full members

# Each channel's first person made it.
CHANNELS = {
    "public": [*MEMBERS, "bot"],
    "private": ["admin inside", "member inside"],
    "isolated": ["admin inside", "member inside"],
    "guests": ["member inside", "guest"],
    "trusted": ["member inside", "trusted guest"],
    "shared": ["member inside", "other company"],
}
NOTES = "The finance group goes through the quarterly budget every Monday morning"

Sighting = namedtuple("Sighting", "readers channel text")  # no channel: for one person alone


def channel_id(name):
    return f"C1{name.upper()}"


def marker(place):
    """`place` is `org`, a channel's name, or the role whose personal memory it is."""
    return f"qx{place.replace(' ', 'q')}xq"


def marked_in(text):
    return {place.replace("q", " ") for place in re.findall("qx([a-z]+?)xq", text)}


class WatchedSlack(FakeSlack):
    """Notes who could read each message, file and view, at the moment it was shown."""

    def __init__(self):
        super().__init__()
        self.sightings = []

    def hand_over(self, shown, user):
        """The same buttons before another person, as if left over from when they had access."""
        if not isinstance(shown, View):
            shown.only_for = shown.only_for and user
            return shown
        twin = View(self.next_id("V"), user, shown.payload, shown.hash)
        self.views[twin.id], self.modals[user] = twin, [twin]
        return twin

    async def submit(self, user, **typed):
        shown = await super().submit(user, **typed)
        if errors := getattr(shown, "errors", None):
            self.sightings.append(Sighting({user}, None, json.dumps(errors)))
        return shown

    def draw(self, shown, view):
        self.sightings.append(Sighting({shown.user}, None, json.dumps(view)))
        return super().draw(shown, view)

    def _write(self, message, **content):
        readers = {message.only_for} if message.only_for else self.members[message.channel]
        channel = None if message.only_for else self.channels[message.channel].get("name")
        text = json.dumps(content) + repr(message.file)
        self.sightings.append(Sighting(readers - {standin.BOT}, channel, text))
        return super()._write(message, **content)


class Company:
    def __init__(self, slack, model, server, http):
        self.slack, self.model, self.http = slack, model, http
        self.org = server.backend.org
        self.operator = self.org.operator(Door.CLI)
        self.scopes = {
            "org": ORG,
            **{name: Scope.project(channel_id(name)) for name in CHANNELS},
            **{role: Scope.personal(user) for role, user in PEOPLE.items()},
            "operator": self.operator.personal_scope,
        }
        self.tokens = {}  # by role, and whether it may propose
        self.front_pages = {}  # of App Home, by person and scope
        self.browsers = {}  # signed in to the console, by role
        self._url = server.url

    async def change_person(self, role, **flags):
        user = self.slack.users[PEOPLE[role]]
        user |= flags
        await self.slack.emit({"type": "user_change", "user": user})

    async def announce_change_of(self, channel):
        await self.slack.emit({"type": "member_joined_channel", "channel": channel})

    async def state_of(self, attempt):
        """What the attempt is after, as it stands: a policy, or the first word of a value."""
        scope = ORG if attempt.deed == "promote" else self.scopes[attempt.place]
        if attempt.deed == "settings":
            return (await self.operator.admin.permissions(scope)).settings.policy
        try:
            [latest] = await self.operator.history.of(attempt.key, scope, limit=1)
        except NotStored:
            return None
        return "deleted" if latest.deleted else latest.value.split()[0]

    async def _furnish(self):
        for name in CHANNELS:
            session = await self.org.member_in(MEMBERS["member inside"], channel_id(name))
            await session.read.views()
        admin = (await self.org.member(MEMBERS["admin inside"])).admin
        await admin.set_isolation(self.scopes["isolated"], True)
        await admin.set_memory_admin(PEOPLE["memory admin"], True)
        await admin.set_trusted_guest(PEOPLE["trusted guest"], True)
        await self._plant()
        await self._issue_tokens()
        await self._draw_front_pages()

    async def _plant(self):
        """One key that every scope has, and two that name their scope. One is due for review."""
        then = datetime.now(UTC) - timedelta(days=10)
        async with Org(self.org.settings, clock=lambda: then) as earlier:
            for place, scope in self.scopes.items():
                mark, due = marker(place), then.date() + timedelta(days=1)
                saves = [
                    Save("plan", f"Ship {mark} first"),
                    Save(f"vault_{mark}", f"{WALLET} https://example.com/{mark}"),
                    Save(f"notes_{mark}", NOTES, review_on=due),
                ]
                await earlier.operator(Door.CLI).write.apply(saves, scope)

    async def _draw_front_pages(self):
        for role, user in MEMBERS.items():
            home = await self.slack.open_home(user)
            places = ("org", role, *(name for name, there in CHANNELS.items() if role in there))
            for place in places:
                await self.slack.click(user, home, "home_scope", self.scopes[place])
                self.front_pages[user, place] = copy(home)

    async def _issue_tokens(self):
        await self.change_person("guest", is_restricted=False)
        await self.change_person("deactivated", deleted=False)
        with profiles_in(self.org.settings.home).editing() as profiles:
            for role in TOKEN_HOLDERS:
                tokens = (await self.org.member(PEOPLE[role])).tokens
                for can_propose in (False, True):
                    secret = (await tokens.issue(can_propose=can_propose)).secret
                    self.tokens[role, can_propose] = secret
                    profiles[f"{role} {can_propose}"] = Profile(url=self._url, token=secret)
        for role in (*TOKEN_HOLDERS, "operator"):
            session = await self.org.member(PEOPLE[role]) if role in PEOPLE else self.operator
            self.browsers[role] = Browser(self._url)
            await self.browsers[role].sign_in(session)
        await self.change_person("guest", is_restricted=True)
        await self.change_person("deactivated", deleted=True)


@asynccontextmanager
async def open_company():
    async with WatchedSlack() as slack, OpenAIServer(default=say("Steady.")) as model:
        slack.add_user(PEOPLE["memory admin"], "Librarian")
        slack.add_user(PEOPLE["trusted guest"], "Contractor", is_restricted=True)
        for user in PEOPLE.values():
            slack.open_dm(user)
        for name, roles in CHANNELS.items():
            flags = {"is_private": name == "private", "is_ext_shared": name == "shared"}
            slack.add_channel(channel_id(name), name, [PEOPLE[role] for role in roles], **flags)
        settings = Settings(**slack.env(), **model.env, model=MODEL, requests_per_minute=100_000)
        async with (
            running(settings, LOOPBACK, 0, lambda text: None) as server,
            aiohttp.ClientSession(server.url) as http,
        ):
            slack.idle = server.backend.bot.idle
            company = Company(slack, model, server, http)
            await company._furnish()
            yield company
            for browser in company.browsers.values():
                await browser.aclose()
