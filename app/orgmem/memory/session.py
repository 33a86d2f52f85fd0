"""One actor in one place: everything that a door can do."""

from dataclasses import replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from orgmem.domain.people import ActorKind
from orgmem.domain.scopes import ORG, Audience, Place, Scope
from orgmem.memory.access import Access

if TYPE_CHECKING:
    from orgmem.memory.addresses import Addresses
    from orgmem.memory.admin import Admin
    from orgmem.memory.assessments import Assessments
    from orgmem.memory.console import Console
    from orgmem.memory.history import History
    from orgmem.memory.people import People
    from orgmem.memory.projects import Projects
    from orgmem.memory.proposals import Proposals
    from orgmem.memory.propose import Writer
    from orgmem.memory.purge import PurgeReceipt
    from orgmem.memory.questions import Questions
    from orgmem.memory.read import Reader
    from orgmem.memory.threads import Threads
    from orgmem.memory.tokens import Tokens


def _part(module: str, name: str) -> Any:
    """Imported and made on first use, so that a short command loads only what it needs."""
    path = f"{__package__}.{module}"
    return cached_property(lambda session: getattr(import_module(path), name)(session._access))


class Session:
    """Cheap to make, and grants nothing by existing: each call checks role and audience anew."""

    read: "Reader" = _part("read", "Reader")
    addresses: "Addresses" = _part("addresses", "Addresses")
    history: "History" = _part("history", "History")
    write: "Writer" = _part("propose", "Writer")
    proposals: "Proposals" = _part("proposals", "Proposals")
    threads: "Threads" = _part("threads", "Threads")
    projects: "Projects" = _part("projects", "Projects")
    admin: "Admin" = _part("admin", "Admin")
    console: "Console" = _part("console", "Console")
    people: "People" = _part("people", "People")
    questions: "Questions" = _part("questions", "Questions")
    assessments: "Assessments" = _part("assessments", "Assessments")
    tokens: "Tokens" = _part("tokens", "Tokens")

    def __init__(self, access: Access) -> None:
        self._access = access
        self.actor = access.actor
        self.place = access.place
        self.token = access.token
        self.clock = access.resources.clock
        self.scratch = access.resources.store.scratch
        self.settings = access.resources.settings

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
    ) -> "PurgeReceipt":
        """Destroy a live or deleted entry for good. The door has already asked the person."""
        from orgmem.memory.purge import purge

        return await purge(self._access, key, scope, expect_revision, override_protection)

    def _moved_to(self, place: Place) -> "Session":
        return Session(replace(self._access, place=place))
