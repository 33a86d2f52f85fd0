"""One person in one conversation with the assistant."""

from dataclasses import dataclass

from orgmem.assistant.replies import Answer, Choices, EditByHand, Recalled, Refusal, Text
from orgmem.domain.cards import Card


@dataclass
class Seen:
    reply: object

    def all(self, kind):
        return [part for part in self.reply.parts if isinstance(part, kind)]

    def one(self, kind):
        [part] = self.all(kind)
        return part

    @property
    def offered(self):
        return {c.key: c.after.value for card in self.all(Card) for c in card.proposal.changes}

    @property
    def shown(self):
        return [part.entry.key for part in self.all(Recalled)]

    @property
    def buttons(self):
        return {each.label: each.command for part in self.all(Choices) for each in part.options}

    @property
    def text(self):
        """All the prose: ours and the model's."""
        return "\n".join(
            [
                *(part.markdown for part in self.all(Answer)),
                *(part.text for part in self.all(Text | Choices | EditByHand)),
                *(part.message for part in self.all(Refusal)),
            ]
        )


@dataclass
class Chat:
    assistant: object
    session: object
    thread_id: str

    async def say(self, text, **options):
        return Seen(await self.assistant.reply(self.session, self.thread_id, text, **options))

    async def run(self, command):
        name, _, text = command.removeprefix("/").partition(" ")
        return Seen(await self.assistant.command(self.session, self.thread_id, name, text))

    async def press(self, seen, label):
        return await self.run(f"/memory {seen.buttons[label]}")

    async def confirm(self, seen):
        return await self.session.proposals.confirm(seen.one(Card).proposal.id)

    async def stored(self):
        return {e.key: e.value for view in await self.session.read.views() for e in view.entries}
