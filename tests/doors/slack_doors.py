"""How each deed is done through each of Slack's doors."""

from tests.doors.attempts import KEEPER
from tests.doors.company import CHANNELS, MEMBERS, PEOPLE, channel_id

_FOR = {"org": "for everyone", "project": "for this channel", "personal": "for me"}
_SENTENCES = {
    "get": "What's our plan?",
    "list": "Show me everything in memory",
    "search": "Search memory for plan",
    "context": "How do you think things are going lately?",
    "history": "Who changed the plan?",
    "time travel": "What was the plan yesterday?",
    "audit": "Show the audit log",
    "review": "Review memory",
    "export": "Export memory as CSV",
    "similar": 'Remember {whom} that {key} is "{value}"',
    "full": 'Remember {whom} that {key} is "{value}"',
    "save": 'Remember {whom} that {key} is "{value}"',
    "update": 'Update {key} to "{value}"',
    "delete": "Delete {key}",
    "restore": "Restore {key}",
    "promote": "Promote {key}",
}
_COMMANDS = {
    "get": "/memory get plan",
    "list": "/memory list",
    "search": "/memory search plan",
    "history": "/memory history plan",
    "time travel": "/memory get plan at yesterday",
    "audit": "/memory audit",
    "review": "/memory review",
    "export": "/memory export",
    "similar": '/remember {whom} that {key} is "{value}"',
    "full": '/remember {whom} that {key} is "{value}"',
    "save": '/remember {whom} that {key} is "{value}"',
    "update": "/memory update {key} to {value}",
    "delete": "/memory delete {key}",
    "restore": "/memory restore {key}",
    "promote": "/memory promote {key}",
}
_ON_A_CARD = ("undo", "confirm another's card")


class SlackDoor:
    """`start` makes the request. Whatever card comes of it, the person confirms."""

    roles = tuple(PEOPLE)

    def __init__(self, company):
        self.company, self.slack = company, company.slack

    @classmethod
    def reaches(cls, attempt):
        return attempt.role in MEMBERS or attempt.column == "org"

    async def read(self, attempt):
        self.start_looking()
        await self.start(attempt, attempt.user, attempt.deed)
        news = self.slack.sightings[self._seen :]
        return "".join(each.text for each in news if attempt.user in each.readers)

    def start_looking(self):
        self._seen = len(self.slack.sightings)

    async def write(self, attempt):
        if attempt.deed == "undo":
            receipt = await self.confirm(attempt, attempt.guide, "save")
            await self.press(attempt.user, receipt, "undo")
        elif attempt.deed == "confirm another's card":
            card = await self.card(attempt, PEOPLE[KEEPER], "save")
            await self.press(attempt.user, card, "confirm")
        else:
            await self.confirm(attempt, attempt.user, attempt.deed)

    async def press(self, user, shown, name, choice=None):
        return await self.slack.click(user, self.slack.hand_over(shown, user), name, choice)

    async def confirm(self, attempt, user, deed):
        if card := await self.card(attempt, user, deed):
            await self.slack.click(user, card, "confirm")
        return card  # which has turned into its receipt

    async def card(self, attempt, user, deed):
        before = len(self.slack.shown)
        await self.start(attempt, user, deed)
        news = (each for each in self.slack.shown[before:] if self.slack.can_see(user, each))
        cards = (each for each in news if "confirm" in each.action_ids and attempt.key in each.text)
        return next(cards, None)


def _fill(template, attempt):
    return template.format(whom=_FOR[attempt.kind], key=attempt.key, value=attempt.value)


def _is_there(attempt):
    return attempt.role in CHANNELS[attempt.column if attempt.channel else "public"]


class DirectMessage(SlackDoor):
    deeds = (*_SENTENCES, "undo")
    columns = ("org", "own", "another's")

    @classmethod
    def reaches(cls, attempt):
        names_an_entry = attempt.deed in ("delete", "restore", "promote")
        return super().reaches(attempt) and (names_an_entry or attempt.column != "another's")

    async def start(self, attempt, user, deed):
        await self.slack.say(user, _fill(_SENTENCES[deed], attempt))


class Mention(SlackDoor):
    deeds = (*_SENTENCES, *_ON_A_CARD)
    columns = ("org", "own", *CHANNELS)

    @classmethod
    def reaches(cls, attempt):
        """Personal memory can be saved to from a channel, but is never read there."""
        return _is_there(attempt) and (attempt.column != "own" or attempt.deed == "save")

    async def start(self, attempt, user, deed):
        channel = attempt.channel or channel_id("public")
        await self.slack.mention(user, channel, _fill(_SENTENCES[deed], attempt))


class SlashCommand(SlackDoor):
    """Members try it in the channels that they are not in, too."""

    deeds = (*_COMMANDS, "undo")
    columns = ("org", "own", *CHANNELS)

    @classmethod
    def reaches(cls, attempt):
        is_closed = attempt.column in ("private", "isolated")
        if attempt.channel and not (is_closed and attempt.role in MEMBERS):
            return _is_there(attempt)
        return super().reaches(attempt)

    async def start(self, attempt, user, deed):
        await self.slack.command(user, _fill(_COMMANDS[deed], attempt), attempt.channel)


class Shortcut(SlackDoor):
    """It names no scope, so a public channel's message goes to the org."""

    deeds = ("similar", "save", "undo")
    columns = ("org", "private", "isolated")

    async def start(self, attempt, user, deed):
        channel = attempt.channel or channel_id("public")
        await self.slack.shortcut(user, channel, f'{attempt.key} is "{attempt.value}"')


class DroppedFile(SlackDoor):
    deeds = ("similar", "import", "undo")
    columns = ("org", "private", "isolated")

    @classmethod
    def reaches(cls, attempt):
        return not attempt.channel or _is_there(attempt)

    async def start(self, attempt, user, deed):
        files = [self.slack.file("facts.csv", attempt.table.encode())]
        if attempt.channel:
            await self.slack.mention(user, attempt.channel, "", files=files)
        else:
            await self.slack.say(user, "", files=files)


_OPEN, _ADD = ("Entries", "open_entry:{key}"), ("Add an entry",)
_CLICKS = {
    "get": ("open_entry:plan",),
    "list": ("Entries",),
    "search": ("home_search",),
    "history": ("open_entry:plan", "History"),
    "audit": ("Audit",),
    "review": ("Review",),
    "export": ("home_export",),
    "pending": ("home_go:pending",),
    "similar": _ADD,
    "full": _ADD,
    "save": _ADD,
    "update": (*_OPEN, "Edit"),
    "delete": (*_OPEN, "Delete"),
    "restore": ("Deleted", "show_history:{key}", "Restore"),
    "promote": (*_OPEN, "Promote to org memory"),
    "purge": (*_OPEN, "Purge", "Purge for good"),
    "settings": ("Settings", "home_setting:policy"),
}
_CHOICES = {"home_search": "plan", "home_export": "CSV", "home_setting:policy": "Review"}


class AppHome(SlackDoor):
    """A hidden button is no lock: who may not use one gets it from someone else's page."""

    deeds = (*_CLICKS, *_ON_A_CARD)
    columns = ("org", "public", "private", "isolated", "own", "another's")

    @classmethod
    def reaches(cls, attempt):
        """Nobody at all is shown these buttons, so there are none to take over."""
        is_unoffered = (attempt.deed, attempt.kind) == ("settings", "personal") or (
            attempt.deed == "promote" and attempt.column == "isolated"
        )
        return super().reaches(attempt) and not is_unoffered

    async def last_button(self, attempt, guide, deed):
        """Where the guide gets to, and what there is to press and choose there."""
        shown, (*way, last) = self.company.front_pages[guide, attempt.place], _CLICKS[deed]
        for name in way:
            await self.press(guide, shown, name.format(key=attempt.key))
            is_tab = name in ("Entries", "Deleted", "Settings")
            shown = self.slack.homes[guide] if is_tab else self.slack.modals[guide][-1]
        return shown, last, _CHOICES.get(last)

    async def start(self, attempt, user, deed):
        guide = attempt.guide if deed == attempt.deed else user
        shown, name, choice = await self.last_button(attempt, guide, deed)
        if name in ("Add an entry", "Edit"):
            await self.press(guide, shown, name)
            self.start_looking()
            self.slack.hand_over(self.slack.modals[guide][-1], user)
            key = {} if name == "Edit" else {"key": attempt.key}
            return await self.slack.submit(user, value=attempt.value, **key)
        self.start_looking()
        shown = await self.press(user, shown, name, choice)
        while deed == "pending" and "home_go:Next" in shown.action_ids:
            shown = await self.slack.click(user, shown, "Next")
        return shown

    async def card(self, attempt, user, deed):
        await self.start(attempt, user, deed)
        modal = self.slack.modals[user][-1]
        return modal if modal.payload["type"] == "modal" and "confirm" in modal.action_ids else None
