"""Each project's name, so that finding one does not take reading the settings of all."""

from orgmem.domain.scopes import Scope, ScopeKind
from orgmem.store.store import Store

_WHOLE = "whole"  # marks an index that also has the projects from before it was kept


async def project_names(store: Store) -> dict[Scope, str]:
    """As in each project's settings, and so empty where none is set."""
    key = store.names.table("projects")
    names = await store.connection.call("HGETALL", key)
    if names.pop(_WHOLE, None):
        return {Scope(scope): name for scope, name in names.items()}
    projects = [scope for scope in await store.heads.scopes() if scope.kind is ScopeKind.PROJECT]
    states = (await store.heads.read(projects)).states
    return {scope: states[scope].settings.name for scope in projects}
