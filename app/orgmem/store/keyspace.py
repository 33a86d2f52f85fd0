"""The name of every Redis key. docs/architecture.md says what each one holds."""

from orgmem.domain.scopes import Scope


class Keyspace:
    def __init__(self, org: str) -> None:
        # The braces are a hash tag: Redis Cluster keeps an org on one node, so scripts can run.
        self._prefix = f"orgmem:{{{org}}}:"
        self.head = self._prefix + "head"
        self.events = self._prefix + "events"
        self.pending = self._prefix + "pending"
        self.submitted = self._prefix + "submitted"
        self.threads = self._prefix + "threads"

    def live(self, scope: Scope) -> str:
        return f"{self._prefix}{scope}:live"

    def deleted(self, scope: Scope) -> str:
        return f"{self._prefix}{scope}:deleted"

    def former_keys(self, scope: Scope) -> str:
        return f"{self._prefix}{scope}:former"

    def revisions(self, scope: Scope) -> str:
        return f"{self._prefix}{scope}:revisions"

    def audit(self, scope: Scope) -> str:
        return f"{self._prefix}{scope}:audit"

    def proposal(self, proposal_id: str) -> str:
        return f"{self._prefix}proposal:{proposal_id}"

    def settlement(self, proposal_id: str) -> str:
        return f"{self._prefix}settlement:{proposal_id}"

    def thread(self, thread_id: str) -> str:
        return f"{self._prefix}thread:{thread_id}"

    def recipients(self, entry_id: str) -> str:
        return f"{self._prefix}recipients:{entry_id}"

    def table(self, name: str) -> str:
        return self._prefix + name

    def scratch(self, name: str) -> str:
        return f"{self._prefix}scratch:{name}"


def revision_field(entry_id: str, revision: int) -> str:
    return f"{entry_id}:{revision}"


def pointer(entry_id: str, revision: int, counter: int) -> str:
    """Names a revision. The counter tells it from a namesake that a failover lost."""
    return f"{revision_field(entry_id, revision)}@{counter}"


def field_of(pointer: str) -> str:
    return pointer.partition("@")[0]


def counter_of(pointer: str) -> int:
    return int(pointer.partition("@")[2])
