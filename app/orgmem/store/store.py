"""One org's data in one Redis."""

from orgmem.domain.tokens import Token
from orgmem.settings import Settings
from orgmem.store.audit import AuditLists
from orgmem.store.connection import BULK_DEADLINE_SECONDS, Connection
from orgmem.store.entries import Entries
from orgmem.store.events import Events
from orgmem.store.head import Head, Heads
from orgmem.store.keyspace import Keyspace
from orgmem.store.proposals import Proposals
from orgmem.store.scratch import Scratch
from orgmem.store.servers import RemoteServer, Server
from orgmem.store.tables import R, Table
from orgmem.store.threads import ThreadLog
from orgmem.store.transaction import Transaction


class Store:
    """Reads go to its parts. Everything that lasts is written through `transaction`."""

    def __init__(self, server: Server, org: str) -> None:
        self.connection = connection = Connection(server)
        self.names = names = Keyspace(org)
        self.heads = Heads(connection, names)
        self.entries = Entries(connection, names)
        self.audit = AuditLists(connection, names)
        self.proposals = Proposals(connection, names)
        self.threads = ThreadLog(connection, names)
        self.tokens = self.table("tokens", Token)
        self.events = Events(connection, names)
        self.scratch = Scratch(connection, names)

    def table(self, name: str, model: type[R]) -> Table[R]:
        return Table(self.connection, self.names.table(name), model)

    def transaction(self, head: Head) -> Transaction:
        return Transaction(self.connection, self.names, head)

    async def erase_deleted_data(self) -> bool:
        server = self.connection.server
        return await self.connection.run(server.erase_deleted_data, BULK_DEADLINE_SECONDS)


def server_for(settings: Settings) -> Server:
    if settings.redis_url:
        url = settings.redis_url.get_secret_value()
        return RemoteServer(url, accept_data_loss=settings.accept_data_loss)
    # Imported here: it needs POSIX, which a client of another Redis does not.
    from orgmem.store.embedded import EmbeddedServer

    return EmbeddedServer(settings.home)
