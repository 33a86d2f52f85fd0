"""One org's data in one Redis."""

from orgmem.domain.backups import TableKind
from orgmem.domain.damage import Damaged
from orgmem.domain.errors import Unreachable
from orgmem.domain.tokens import Token
from orgmem.settings import Settings
from orgmem.store.connection import BULK_DEADLINE_SECONDS, Connection
from orgmem.store.entries import AuditLists, Entries
from orgmem.store.events import Events
from orgmem.store.head import Head, Heads, Tally, counter_field
from orgmem.store.journal import Journal, audit_lengths
from orgmem.store.keyspace import Keyspace
from orgmem.store.migration import migrate
from orgmem.store.proposals import Proposals
from orgmem.store.records import R
from orgmem.store.scratch import Scratch
from orgmem.store.servers import RemoteServer, Server
from orgmem.store.tables import Table
from orgmem.store.threads import ThreadLog
from orgmem.store.transaction import Transaction


class Store:
    """Reads go to its parts. Everything that lasts is written through `transaction`."""

    def __init__(self, server: Server, org: str, *, for_repair: bool = False) -> None:
        self._for_repair = for_repair
        self.journal = server.journal(org)
        self.connection = connection = Connection(server, self._admit)
        self.names = names = Keyspace(org)
        self.heads = Heads(connection, names)
        self.entries = Entries(connection, names)
        self.audit = AuditLists(connection, names)
        self.proposals = Proposals(connection, names)
        self.threads = ThreadLog(connection, names)
        self.tokens = self.table("tokens", Token, backed_up=False)
        self.events = Events(connection, names)
        self.scratch = Scratch(connection, names)

    def table(
        self, name: str, model: type[R], *, quotes: bool = False, backed_up: bool = True
    ) -> Table[R]:
        kind = TableKind(quotes=quotes, backed_up=backed_up)
        return Table(self.connection, self.names, name, model, kind)

    def transaction(self, head: Head) -> Transaction:
        return Transaction(self.connection, self.names, head, self.journal)

    async def erase_deleted_data(self) -> bool:
        server = self.connection.server
        is_erased = await self.connection.run(
            server.erase_deleted_data, BULK_DEADLINE_SECONDS, writes=1
        )
        try:
            if self.journal:
                self.journal.forget_keys()
        except OSError as error:
            raise Unreachable(
                f"Cannot rewrite the journal ({error.strerror}). Try again."
            ) from None
        return is_erased

    async def files_hold_it_all(self) -> bool:
        return await self.connection.run(
            self.connection.server.files_hold_it_all, BULK_DEADLINE_SECONDS
        )

    async def _admit(self, connection: Connection) -> None:
        if self.journal and not self._for_repair:
            await self._check_nothing_was_lost(connection, self.journal)
        await migrate(connection, self.names, self.journal)

    async def _check_nothing_was_lost(self, connection: Connection, journal: Journal) -> None:
        run, names = connection.server.run, self.names
        if journal.was_checked(run):
            return
        changes = journal.read()
        lengths = audit_lengths(changes)
        fields, *found_lengths = await connection.pipeline(
            [("HGETALL", names.head), *(("LLEN", names.audit(scope)) for scope in lengths)]
        )
        for (scope, length), found in zip(lengths.items(), found_lengths, strict=True):
            # A damaged tally stops only its own scope.
            tally = Tally.read(scope, fields.get(counter_field(scope)))
            if found < length or (tally and tally.audit_length < length):
                raise Damaged.because(
                    "Memory is damaged: its files have lost changes that were saved, so it gives "
                    "no answers that might be out of date."
                )
        journal.mark_checked(run, changes)


def server_for(settings: Settings) -> Server:
    if settings.redis_url:
        url = settings.redis_url.get_secret_value()
        return RemoteServer(url, accept_data_loss=settings.accept_data_loss)
    # Imported here: it needs POSIX, which a client of another Redis does not.
    from orgmem.store.embedded import EmbeddedServer

    return EmbeddedServer(settings.home)
