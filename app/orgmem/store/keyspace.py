"""The name of every Redis key. docs/architecture.md says what each one holds."""

from orgmem.domain.scopes import Scope


class Keyspace:
    def __init__(self, org: str) -> None:
        # The braces are a hash tag: Redis Cluster keeps an org on one node, so scripts can run.
        self.prefix = f"orgmem:{{{org}}}:"
        self.head = self.prefix + "head"
        self.events = self.prefix + "events"
        self.pending = self.prefix + "pending"
        self.submitted = self.prefix + "submitted"
        self.threads = self.prefix + "threads"
        self.tables = self.prefix + "tables"
        self.projects = self.prefix + "projects"

    def live(self, scope: Scope) -> str:
        return f"{self.prefix}{scope}:live"

    def deleted(self, scope: Scope) -> str:
        return f"{self.prefix}{scope}:deleted"

    def mirror(self, scope: Scope) -> str:
        return f"{self.prefix}{scope}:mirror"

    def former_keys(self, scope: Scope) -> str:
        return f"{self.prefix}{scope}:former"

    def revisions(self, scope: Scope) -> str:
        return f"{self.prefix}{scope}:revisions"

    def audit(self, scope: Scope) -> str:
        return f"{self.prefix}{scope}:audit"

    def proposal(self, proposal_id: str) -> str:
        return f"{self.prefix}proposal:{proposal_id}"

    def settlement(self, proposal_id: str) -> str:
        return f"{self.prefix}settlement:{proposal_id}"

    def thread(self, thread_id: str) -> str:
        return f"{self.prefix}thread:{thread_id}"

    def recipients(self, entry_id: str) -> str:
        return f"{self.prefix}recipients:{entry_id}"

    def table(self, name: str) -> str:
        return self.prefix + name

    def scratch(self, name: str) -> str:
        return f"{self.prefix}scratch:{name}"


def revision_field(entry_id: str, revision: int) -> str:
    return f"{entry_id}:{revision}"
