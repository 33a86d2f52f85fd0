"""What a Slack workspace holds: people, channels, and whatever the bot has shown them."""

import itertools
import time
from collections import defaultdict
from dataclasses import dataclass, field

from tests.standins import blockkit

TEAM = "T0ACME"
BOT, BOT_ID, APP = "U0BOT", "B0BOT", "A0ORGMEM"
OWNER, ADMIN, MEMBER, COLLEAGUE = "U0OWNER", "U0ADMIN", "U0MEMBER", "U0COLLEAGUE"
GUEST, OUTSIDER, OTHER_BOT, DEACTIVATED = "U0GUEST", "U0OUTSIDER", "U0OTHERBOT", "U0DEACTIVATED"
GENERAL, PRIVATE, WITH_GUEST, SHARED = "C0GENERAL", "C0TREASURY", "C0CONTRACTORS", "C0PARTNERS"


def dm_of(user):
    """The id of this person's DM with the bot."""
    return f"D{user[1:]}"


class Shown:
    """A message or a view, as a person sees it."""

    @property
    def text(self):
        return blockkit.read(self.blocks)

    @property
    def action_ids(self):
        return [node["action_id"] for node in blockkit.walk(self.blocks) if "action_id" in node]

    def element(self, name):
        """The first element with this action id or label, and the block that holds it."""
        for block in self.blocks:
            for node in blockkit.walk(block):
                label = node["text"]["text"] if node.get("type") == "button" else None
                if "action_id" in node and name in (node["action_id"], label):
                    return block, node
        raise AssertionError(f"No {name!r} among {self.action_ids} in:\n{self.text}")


@dataclass(eq=False)
class Message(Shown):
    channel: str
    ts: str
    thread_ts: str | None = None
    fallback: str = ""
    blocks: list = field(default_factory=list)
    only_for: str | None = None  # the one reader of an ephemeral message
    file: dict | None = None  # an upload: its "name" and "content"
    deleted: bool = False

    @property
    def text(self):
        return super().text if self.blocks else blockkit.unescape(self.fallback)


@dataclass(eq=False)
class View(Shown):
    id: str
    user: str
    payload: dict
    hash: str
    errors: dict = field(default_factory=dict)  # from the last submission
    typed: dict = field(default_factory=dict)  # stays for as long as its input keeps its id

    @property
    def blocks(self):
        return self.payload["blocks"]


class Workspace:
    def __init__(self):
        self.users, self.channels, self.members = {}, {}, {}
        self.groups = {}  # id: handle
        self.messages, self.views, self.files = [], {}, {}
        self.history = defaultdict(dict)  # what others have written: by channel, then by `ts`
        self.homes, self.modals = {}, {}  # by user; a user's modals are a stack
        self.statuses = []  # (channel, thread_ts, status)
        self.shown = []  # each message or view, every time that it is posted or changed
        self._serial = itertools.count(1)
        self._populate()

    def add_user(self, user, name, **flags):
        profile = {"display_name": name, "real_name": name}
        self.users[user] = {"id": user, "team_id": TEAM, "name": name.lower(), "profile": profile}
        self.users[user] |= flags

    def add_channel(self, channel, name, members, **flags):
        self.channels[channel] = {"id": channel, "name": name, "creator": members[0], **flags}
        self.members[channel] = {*members, BOT}

    def change_channel_id(self, old, new):
        """Returns the event that says so."""
        self.channels[new] = self.channels.pop(old) | {"id": new}
        self.members[new] = self.members.pop(old)
        return {"type": "channel_id_changed", "old_channel_id": old, "new_channel_id": new}

    def seen_by(self, user):
        """Every standing message from the bot that this person can read."""
        return [m for m in self.messages if self.can_see(user, m) and not m.deleted]

    def can_see(self, user, shown):
        if isinstance(shown, View):
            return shown.user == user
        return shown.only_for == user if shown.only_for else user in self.members[shown.channel]

    def posted_in(self, channel):
        """The bot's messages that everyone in this channel can read."""
        return [m for m in self.messages if m.channel == channel and not (m.only_for or m.deleted)]

    def next_id(self, prefix):
        return f"{prefix}{next(self._serial):06}"

    def next_ts(self):
        return self.next_id(f"{int(time.time())}.")

    def _populate(self):
        self.add_user(OWNER, "Owner", is_owner=True)
        self.add_user(ADMIN, "Admin", is_admin=True)
        self.add_user(MEMBER, "Member")
        self.add_user(COLLEAGUE, "Colleague")
        self.add_user(GUEST, "Guest", is_restricted=True)
        self.add_user(OUTSIDER, "Outsider", team_id="T0OTHER", is_admin=True)
        self.add_user(DEACTIVATED, "Deactivated", deleted=True)
        self.add_user(OTHER_BOT, "Otherbot", is_bot=True)
        self.add_user(BOT, "orgmem", is_bot=True)
        staff = [ADMIN, OWNER, MEMBER, COLLEAGUE]
        self.add_channel(GENERAL, "general", [*staff, OTHER_BOT])
        self.add_channel(PRIVATE, "treasury", [MEMBER, ADMIN], is_private=True)
        self.add_channel(WITH_GUEST, "contractors", [*staff, GUEST])
        self.add_channel(SHARED, "partners", [*staff, OUTSIDER], is_ext_shared=True)
        for user in list(self.users):
            self.open_dm(user)

    def open_dm(self, user):
        self.channels[dm_of(user)] = {"id": dm_of(user), "is_im": True, "user": user}
        self.members[dm_of(user)] = {user, BOT}
        return dm_of(user)
