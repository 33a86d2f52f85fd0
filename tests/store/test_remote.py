import re
import ssl
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import orgmem
from orgmem.memory.backup import load_backup, save_backup
from orgmem.memory.notices import Notices
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.redis_servers import ClusterNode, LossyProxy, RedisServer, redis_cluster, wait_until
from tests.workspace import ADMIN, MEMBER, OTHER_WALLET, WALLET, save


@pytest.fixture
def server(tmp_path, monkeypatch, environment):
    with RedisServer(tmp_path) as server:
        monkeypatch.setenv("ORGMEM_REDIS_URL", server.url)
        yield server


@pytest.fixture
async def memory(server):
    async with orgmem.connect() as memory:
        yield memory


def key_ending(server, ending):
    [key] = server.client.keys(f"*{ending}")
    return key


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
async def test_a_redis_that_could_evict_is_refused_with_the_setting(server, memory, policy):
    server.client.config_set("maxmemory-policy", policy)

    with pytest.raises(orgmem.Misconfigured, match="maxmemory-policy to noeviction"):
        await memory.list()


async def test_a_redis_that_keeps_nothing_needs_consent(server, memory, monkeypatch):
    server.client.config_set("appendonly", "no")
    with pytest.raises(orgmem.Misconfigured, match="ORGMEM_ACCEPT_DATA_LOSS"):
        await memory.list()

    monkeypatch.setenv("ORGMEM_ACCEPT_DATA_LOSS", "true")
    async with orgmem.connect() as consenting:
        assert await consenting.list() == []


async def test_a_host_that_forbids_config_works(server, memory):
    server.client.execute_command("ACL", "SETUSER", "default", "-config", "-keys", "-bgrewriteaof")

    assert (await memory.set("chain", "Base")).revision == 1


async def health_at(url):
    async with Org(Settings(redis_url=url)) as org:
        return await org.health()


async def test_no_eviction_is_claimed_only_if_the_host_says_so(server):
    silent = LossyProxy(server.port, edit=lambda info: info.replace(b"y_policy:", b"y_hidden:"))
    async with silent as proxy:
        said = (await health_at(proxy.url)).server

    assert ("no eviction" in said, "not reported" in said) == (False, True)
    assert "no eviction" in (await health_at(server.url)).server


async def test_a_redis_that_is_too_old_is_refused_by_its_version(server):
    old = LossyProxy(
        server.port, edit=lambda info: re.sub(rb"redis_version:\d", b"redis_version:6", info)
    )
    async with old as proxy:
        with pytest.raises(orgmem.Misconfigured, match=r"Redis 6\..* version 7 or later"):
            await health_at(proxy.url)


async def test_an_acl_that_forbids_too_much_is_named_and_the_advised_one_works(server, monkeypatch):
    allow = partial(server.client.execute_command, "ACL", "SETUSER", "team", "on", "nopass")
    monkeypatch.setenv("ORGMEM_REDIS_URL", server.url.replace("//", "//team:any@"))
    async with orgmem.connect() as memory:
        allow("~orgmem:*", "+@all", "-@dangerous")
        with pytest.raises(orgmem.Misconfigured, match="ACL forbids INFO"):
            await memory.list()
        allow("+info", "-rpush")
        with pytest.raises(orgmem.Misconfigured, match="ACL forbids a command") as refusal:
            await memory.set("fee", "1%")
        allow(*str(refusal.value).partition("user: ")[2].split())

        assert (await memory.set("chain", "Base")).revision == 1
        assert [entry.key for entry in await memory.list()] == ["chain"]
        assert server.client.hlen(key_ending(server, ":revisions")) == 1  # and none of the other


async def test_a_sentinel_is_named(tmp_path):
    (config := tmp_path / "sentinel.conf").touch()
    with RedisServer(tmp_path, config, "--sentinel") as sentinel:
        for url in (sentinel.url, sentinel.url.replace("redis:", "redis+sentinel:")):
            with pytest.raises(orgmem.Misconfigured, match="Sentinel"):
                await health_at(url)


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
    ).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


async def test_tls_problems_are_named_and_the_advice_works(server, tmp_path):
    trusting = f"?ssl_ca_certs={tmp_path / 'ca.pem'}"
    async with LossyProxy(server.port, tls=self_signed(tmp_path / "ca.pem")) as proxy:
        secure = proxy.url.replace("redis:", "rediss:")
        for url, advice in [
            (proxy.url, "start ORGMEM_REDIS_URL with rediss://"),
            (secure, "TLS certificate is not trusted"),
            (secure + trusting + ".gone", "TLS file .* does not exist"),
            (secure + trusting, "TLS certificate is for another name"),
        ]:
            with pytest.raises(orgmem.Error, match=advice):
                await health_at(url)

        await health_at(secure.replace("127.0.0.1", "localhost") + trusting)


async def test_a_wrong_password_is_named_and_not_shown(server, monkeypatch):
    server.client.config_set("requirepass", "right")
    monkeypatch.setenv("ORGMEM_REDIS_URL", server.url.replace("//", "//:mistaken@"))

    async with orgmem.connect() as memory:
        with pytest.raises(orgmem.Misconfigured, match="ORGMEM_REDIS_URL") as refusal:
            await memory.list()
    assert "mistaken" not in str(refusal.value)


async def test_an_outage_is_said_plainly_and_recovery_needs_no_restart(server, memory):
    await memory.set("chain", "Base")
    assert await memory.list()
    server.kill()

    with pytest.raises(orgmem.Unreachable):
        await memory.list()
    server.start()
    assert (await memory.set("chain", "Optimism")).revision == 2


async def test_a_redis_that_is_still_loading_is_not_taken_for_misconfigured(server, memory):
    server.client.mset({f"filler:{number}": "x" * 100 for number in range(500)})
    server.client.bgrewriteaof()
    wait_until(
        lambda: (
            server.client.info()["aof_rewrites"]
            and not server.client.info()["aof_rewrite_in_progress"]
        )
    )
    server.kill()
    slowly = {"key_load_delay": 10_000, "loading_process_events_interval_bytes": 1_024}
    server.start(lambda client: client.info()["loading"], **slowly)

    with pytest.raises(orgmem.Unreachable):
        await memory.list()


async def test_out_of_memory_refuses_a_write_whole_and_reads_go_on(server, memory):
    await memory.set("chain", "Base")
    server.client.config_set("maxmemory", 1)

    with pytest.raises(orgmem.Unreachable, match="out of memory"):
        await memory.delete("chain")
    assert (await memory.get("chain")).revision == len(await memory.audit()) == 1
    server.client.config_set("maxmemory", 0)
    assert (await memory.delete("chain")).revision == 2


async def test_a_redis_that_cannot_write_its_files_says_so_and_reads_go_on(
    server, memory, tmp_path
):
    await memory.set("chain", "Base")
    (tmp_path / "dump.rdb").mkdir()  # so that a snapshot fails
    server.client.config_set("save", "3600 1")
    server.client.bgsave()
    wait_until(lambda: server.client.info()["rdb_last_bgsave_status"] == "err")

    with pytest.raises(orgmem.Unreachable, match="cannot write to its disk"):
        await memory.delete("chain")
    assert (await memory.get("chain")).value == "Base"


async def test_a_commit_whose_reply_is_lost_applies_once(server, monkeypatch):
    armed = []

    async with LossyProxy(
        server.port, lambda sent: b"RPUSH" in sent and armed and armed.pop()
    ) as proxy:
        monkeypatch.setenv("ORGMEM_REDIS_URL", proxy.url)
        async with orgmem.connect() as memory:
            await memory.set("chain", "Base")
            armed.append(True)
            entry = await memory.set("chain", "Optimism")

            assert (proxy.lost, entry.revision, len(await memory.audit())) == (1, 2, 2)


async def test_flushed_scripts_are_sent_again(server, memory):
    await memory.set("chain", "Base")
    server.client.script_flush()

    assert (await memory.set("chain", "Optimism")).revision == 2


async def test_a_key_of_the_wrong_type_stops_a_commit_before_its_first_write(server, memory):
    await memory.set("chain", "Base")
    server.client.set(key_ending(server, ":audit"), "not a list")

    with pytest.raises(orgmem.Unreachable, match=r"WRONGTYPE.*orgmem repair --yes"):
        await memory.set("chain", "Optimism")
    assert (await memory.get("chain")).value == "Base"


async def test_a_newer_format_is_refused_not_misread(server, memory):
    await memory.set("chain", "Base")
    server.client.hset(key_ending(server, ":head"), "format", 3)

    for attempt in (memory.list(), memory.get("chain"), memory.set("chain", "Optimism")):
        with pytest.raises(orgmem.Misconfigured, match="Upgrade orgmem"):
            await attempt


async def test_a_cached_copy_does_not_outlive_the_data_it_came_from(server, memory):
    await memory.set("chain", "Base")
    assert await memory.list()
    server.client.flushall()

    async with orgmem.connect() as another:
        await another.set("chain", "Optimism")

    assert [entry.value for entry in await memory.list()] == ["Optimism"]


async def test_one_damaged_record_neither_hides_the_rest_nor_passes_for_absent(server, org):
    admin = await org.member(ADMIN)
    [entry] = (await save(admin, "chain", "Base")).entries
    await save(admin, "currency", "EUR")
    server.client.hset(key_ending(server, ":revisions"), f"{entry.id}:1", "{")
    org.resources.store.entries.forget(entry.scope)

    view = await admin.read.view()

    assert ([e.key for e in view.entries], view.usage) == (["currency"], "2 of 50 (damaged: chain)")
    with pytest.raises(orgmem.Unreachable, match="damaged"):
        await admin.read.find("chain")


async def test_all_but_the_lasting_keys_expire(server, org):
    await org.tie_to_workspace("T1")
    member = await org.member(MEMBER)
    [entry] = (await save(member, "chain", "Base")).entries
    await member.threads.record("thread", "?", "Base", await member.read.views(), given=[entry])

    keys = server.client.scan_iter()
    lasting = {key.split("}:")[1] for key in keys if server.client.ttl(key) < 0}

    tables = set(server.client.hkeys(key_ending(server, ":tables")))
    of_the_org = {"org:live", "org:mirror", "org:revisions", "org:audit"}
    assert lasting - tables == {"head", "events", "tables", *of_the_org}


async def test_a_three_node_cluster_serves_every_kind_of_work(tmp_path, workspace):
    with redis_cluster(tmp_path) as nodes:
        settings = [Settings(redis_url=node.url) for node in nodes]
        async with (
            Org(settings[0], workspace) as one,
            Org(settings[1], workspace) as two,
            Org(settings[2].model_copy(update={"org": "copy"}), workspace) as copy,
        ):
            await one.tie_to_workspace("T1")
            member, admin, heard = await one.member(MEMBER), await two.member(ADMIN), []
            await save(member, "safe", WALLET)
            await save(admin, "safe", OTHER_WALLET)
            await member.threads.record("thread", "?", "", await member.read.views())

            async def hear(notice):
                heard.append(notice.person_id)

            for _ in range(2):
                await Notices(two).deliver_next(hear)
            await save_backup(one, tmp_path / "org.backup")
            await load_backup(copy, tmp_path / "org.backup")
            receipt = await admin.purge("safe")

            assert heard == [MEMBER]
            assert [await org.scratch.claim("event", 60) for org in (one, two)] == [True, False]
            assert await one.scratch.count("turns", 60) == 1
            assert (await member.read.view()).entries == ()
            assert "Redis's own files" in receipt.may_remain[-1]
            assert (await (await copy.member(MEMBER)).read.get("safe")).value == OTHER_WALLET


async def test_a_client_follows_a_failover_of_the_node_in_its_url(tmp_path, monkeypatch):
    with redis_cluster(tmp_path, size=1) as [primary], ClusterNode(tmp_path / "replica") as replica:
        replica.replicate(primary)
        monkeypatch.setenv("ORGMEM_REDIS_URL", primary.url)
        async with orgmem.connect() as memory:
            await memory.set("chain", "Base")
            wait_until(lambda: replica.client.dbsize() == primary.client.dbsize())
            primary.kill()
            with pytest.raises(orgmem.Unreachable):
                await memory.get("chain")

            replica.client.execute_command("CLUSTER", "FAILOVER", "TAKEOVER")
            wait_until(lambda: replica.client.info()["role"] == "master")

            assert (await memory.set("chain", "Optimism")).revision == 2
