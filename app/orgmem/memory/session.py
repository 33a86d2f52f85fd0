"""One actor in one place: everything that a door can do."""

from dataclasses import replace

from orgmem.domain.people import ActorKind
from orgmem.domain.scopes import ORG, Audience, Place, Scope
from orgmem.memory.access import Access
from orgmem.memory.addresses import Addresses
from orgmem.memory.admin import Admin
from orgmem.memory.assessments import Assessments
from orgmem.memory.console import Console
from orgmem.memory.history import History
from orgmem.memory.people import People
from orgmem.memory.projects import Projects
from orgmem.memory.proposals import Proposals
from orgmem.memory.propose import Writer
from orgmem.memory.purge import PurgeReceipt, purge
from orgmem.memory.questions import Questions
from orgmem.memory.read import Reader
from orgmem.memory.threads import Threads
from orgmem.memory.tokens import Tokens


class Session:
    """Cheap to make, and grants nothing by existing: each call checks role and audience anew."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self.actor = access.actor
        self.place = access.place
        self.token = access.token
        self.clock = access.resources.clock
        self.scratch = access.resources.store.scratch
        self.read = Reader(access)
        self.settings = access.resources.settings
        self.addresses = Addresses(access)
        self.history = History(access)
        self.write = Writer(access)
        self.proposals = Proposals(access)
        self.threads = Threads(access)
        self.projects = Projects(access)
        self.admin = Admin(access)
        self.console = Console(access)
        self.people = People(access)
        self.questions = Questions(access)
        self.assessments = Assessments(access)
        self.tokens = Tokens(access)

    @property
    def personal_scope(self) -> Scope:
        return Scope.personal(self.actor.id)

    def aside(self) -> "Session":
        """The same, for an answer that only the actor sees. It may concern personal memory."""
        if self.place.is_private:
            return self
        return self._moved_to(replace(self.place, audience=Audience.EPHEMERAL))

    def as_agent(self) -> "Session":
        """The same person in the same place, for a message that an app posted in their name."""
        agent = self.actor.model_copy(update={"kind": ActorKind.AGENT})
        return Session(replace(self._access, actor=agent))

    async def in_project(self, name: str, *, create: bool = False) -> "Session":
        """A private session, bound to the project that `projects.named` finds."""
        return self._moved_to(Place(project=await self.projects.named(name, create=create)))

    async def purge(
        self,
        key: str,
        scope: Scope = ORG,
        *,
        expect_revision: int | None = None,
        override_protection: bool = False,
    ) -> PurgeReceipt:
        """Destroy a live or deleted entry for good. The door has already asked the person."""
        return await purge(self._access, key, scope, expect_revision, override_protection)

    def _moved_to(self, place: Place) -> "Session":
        return Session(replace(self._access, place=place))
