"""What was said to and by the assistant in one conversation."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from pydantic import AwareDatetime

from orgmem.domain.entries import Author, Content, RevisionRef
from orgmem.domain.people import Actor
from orgmem.domain.proposals import Ending
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope


@dataclass(frozen=True, slots=True)
class Post:
    """A message that a request points at. Its text is untrusted, unguarded and never kept."""

    text: str
    author: Author
    link: str | None = None
    is_askers: bool = False


# The thread's messages before this one, oldest first, less the assistant's own. It raises an
# `Error` that says what to do instead if the thread cannot be read.
ReadThread = Callable[[], Awaitable[Sequence[Post]]]


class Offer(Record):
    """Enough of a proposed entry to know it again."""

    key: str
    value_digest: str

    @classmethod
    def of(cls, content: Content) -> "Offer":
        return cls(key=content.key, value_digest=sha256(content.value.encode()).hexdigest()[:16])


class Exchange(Record):
    """A message and its answer, with what is needed to judge who may be reminded of them."""

    id: str
    at: AwareDatetime
    asker: Actor
    said: str
    answered: str
    scopes: tuple[Scope, ...]
    private: bool
    cited: tuple[RevisionRef, ...] = ()
    subject: RevisionRef | None = None  # what "it" means in the next message
    proposal_id: str | None = None
    offers: tuple[Offer, ...] = ()


@dataclass(frozen=True, slots=True)
class PastExchange:
    """An exchange as today's audience gets it."""

    exchange: Exchange
    ending: Ending | None  # of its proposal, if it had one that has ended
    outdated: bool  # it held a value that has since changed or gone, so its text is blank


class Recipient(Record):
    """A thread that was given a value, and so should hear when that value changes."""

    thread_id: str
    project: Scope | None
    private_to: Actor | None
