"""A person who uses App Home and the modals over it."""

from tests.standins import blockkit


class AtHome:
    def __init__(self, slack, user):
        self.slack, self.user = slack, user

    @property
    def home(self):
        return self.slack.homes[self.user]

    @property
    def modal(self):
        return self.slack.modals[self.user][-1]

    @property
    def labels(self):
        """Of the top modal's buttons."""
        nodes = blockkit.walk(self.modal.blocks)
        return [node["text"]["text"] for node in nodes if node.get("type") == "button"]

    async def arrive(self, scope=None, tab=None):
        await self.slack.open_home(self.user)
        if scope and scope.is_channel:
            await self.click("home_channel", scope.id)
        elif scope:
            await self.click("home_scope", scope)
        if tab:
            await self.click(f"home_go:{tab}")
        return self.home

    async def click(self, name, choice=None):
        """In Home, having closed any modal."""
        self.slack.modals[self.user] = []
        await self.slack.click(self.user, self.home, name, choice)
        return self.home

    async def press(self, *names):
        """In the top modal, one after another."""
        for name in names:
            await self.slack.click(self.user, self.modal, name)
        return self.modal

    async def submit(self, **typed):
        await self.slack.submit(self.user, **typed)
        return self.modal

    async def open(self, key, scope=None):
        await self.arrive(scope)
        await self.click(f"open_entry:{key}")
        return self.modal
