"""Each project's name, so that finding one does not take reading the settings of all."""

from orgmem.domain.scopes import Scope
from orgmem.store.store import Store


async def project_names(store: Store) -> dict[Scope, str]:
    """As in each project's settings, and so empty where none is set."""
    names = await store.connection.call("HGETALL", store.names.projects)
    return {Scope(scope): name for scope, name in names.items()}
