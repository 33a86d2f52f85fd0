"""Which memory `orgmem.connect()` means, and all that a token can do through it."""

import pytest

import orgmem
from orgmem.api.profiles import Binding, Profile, bindings_in, profiles_in
from orgmem.api.target import Target
from orgmem.domain.requests import Save
from orgmem.domain.scopes import Scope
from orgmem.settings import Settings
from tests.server.conftest import given, hold, org, server, slack, token_of  # noqa: F401
from tests.workspace import OTHER_WALLET, WALLET

# ruff: noqa: F811

TEAM, OTHER = "https://team.example.com", "https://other.example.com"
PAIR = {"url": OTHER, "token": "given"}


@pytest.fixture
def repository(own_home, tmp_path, monkeypatch):
    """`repository(...)` binds the current folder."""
    monkeypatch.chdir(tmp_path)

    def bind(**binding):
        with bindings_in(own_home).editing() as table:
            table[str(tmp_path)] = Binding(**binding)

    return bind


@pytest.mark.parametrize(
    ("has_profile", "binding", "variables", "flags", "meant"),
    [
        (False, None, {}, {}, (None, None)),
        (False, None, PAIR, {}, (OTHER, None)),
        (False, None, PAIR, {"local": True}, (None, None)),
        (False, None, {"token": "given"}, {}, "ORGMEM_URL is not"),
        (False, None, {"url": TEAM}, {}, "ORGMEM_TOKEN is not"),
        (False, None, PAIR | {"url": "http://example.com"}, {}, "ORGMEM_URL: Plain http"),
        (False, {"url": OTHER, "project": "vault"}, {}, {}, "bound to https://other"),
        (False, {"url": OTHER, "project": "vault"}, PAIR, {}, (OTHER, "vault")),
        (False, {"off": True}, PAIR, {}, "bound to no memory"),
        (True, None, {"token": "given"}, {}, (TEAM, None)),
        (True, None, {"url": f"{TEAM}/mcp"}, {}, (TEAM, None)),
        (True, None, PAIR, {"profile": "team"}, (TEAM, None)),
        (True, {"project": "vault"}, {}, {}, (None, "vault")),
        (True, {"project": "vault"}, {}, {"profile": "team"}, (TEAM, None)),
    ],
)
def test_flags_beat_variables_which_beat_a_binding_and_a_sole_profile(
    own_home, repository, has_profile, binding, variables, flags, meant
):
    with profiles_in(own_home).editing() as profiles:
        profiles |= {"team": Profile(url=TEAM, token="kept")} if has_profile else {}
    if binding:
        repository(**binding)
    target = Target(Settings(**variables), **flags)

    if isinstance(meant, str):
        with pytest.raises(orgmem.Misconfigured, match=meant):
            target.check_is_local()
    else:
        assert (target.server and target.server.url, target.project_name) == meant


async def test_a_bound_repository_reads_its_project_and_the_org(repository, operator, given):
    await given(chain="Base")
    repository(project="indexer")

    async with orgmem.connect() as memory:
        assert (await memory.set("port", "8545")).scope == Scope.local_project("indexer")
        assert [(await memory.get(key)).value for key in ("chain", "port")] == ["Base", "8545"]
        assert [entry.key for entry in await memory.list()] == ["chain", "port"]


async def test_with_a_token_it_reads_the_teams_memory_and_only_proposes(
    server, operator, given, token_of, monkeypatch
):
    await given(vault=WALLET)
    await operator.write.apply([Save("vault", OTHER_WALLET, reason="Rotated")], Scope("org"))
    monkeypatch.setenv("ORGMEM_TOKEN", await token_of())
    monkeypatch.setenv("ORGMEM_URL", server.url)
    monkeypatch.setenv("ORGMEM_ORG", "one_that_is_empty")

    async with orgmem.connect() as memory:
        assert await memory.list() == [await memory.get("vault")] == await memory.search("vault")
        assert [entry.reason for entry in await memory.history("vault")] == ["Rotated", ""]
        former = await memory.whois(WALLET.lower())
        assert (former.verdict, former.holders[0].ended.reason) == ("former", "Rotated")
        assert (await memory.propose("chain", "Base")).link.startswith(f"{server.url}/console/")
        for refused in (memory.set("chain", "Base"), memory.delete("vault"), memory.audit()):
            with pytest.raises(orgmem.Forbidden, match=r"ORGMEM_URL.*local=True"):
                await refused
