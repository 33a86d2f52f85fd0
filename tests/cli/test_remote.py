"""A laptop's commands against a real `orgmem serve`, which has a home folder of its own."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cli.terminals import ORGMEM, cli, store, stored
from tests.workspace import OTHER_WALLET, WALLET


class Server:
    def __init__(self, url, environment):
        self.url = url
        self._environment = environment

    @contextmanager
    def at_it(self):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self._environment.items():
                patch.setenv(name, value)
            yield

    def token(self, *options):
        with self.at_it():
            return cli("tokens", "create", *options).out

    def pending_keys(self):
        with self.at_it():
            return [c["key"] for p in cli("proposals", "--json").json for c in p["changes"]]


@pytest.fixture(scope="module")
def server(shared_home):
    own = {"ORGMEM_HOME": str(shared_home), "ORGMEM_ORG": "served"}
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ORGMEM_", "SLACK_"))}
    command = [*ORGMEM, "serve", "--port", "0"]
    with subprocess.Popen(
        command, env=inherited | own, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Server(
                next(filter(None, map(re.compile(r"http://[\d.:]+\d").search, process.stdout)))[0],
                own,
            )
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def laptop(own_home, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with server.at_it():
        store(chain="Base")


@pytest.fixture
def login(server):
    return lambda *options: cli("login", server.url, *options, stdin=server.token("--can-propose"))


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


def test_a_profile_keeps_its_token_to_itself(server, own_home):
    token = server.token()
    shown = cli("login", server.url, stdin=token).all + cli("profiles").all + cli("doctor").all
    shown += cli("profiles", "--json").all + cli("login", token.strip(), status=2).all
    assert token.strip() not in shown
    assert (own_home / "profiles.json").stat().st_mode & 0o777 == 0o600
    assert "read-only" in cli("set", "day", "Friday", "--yes", status=1).err
    cli("logout")
    assert token.strip() not in (own_home / "profiles.json").read_text()


def test_a_wrong_token_makes_no_profile(server):
    assert "token" in cli("login", server.url, stdin="wrong", status=1).err
    assert cli("profiles", "--json").json == []


def test_reads_go_to_the_server_and_yes_only_proposes(login, server):
    store(chain="local value")
    login()
    assert cli("get", "chain").out == cli("search", "chain", "--json").json[0]["value"] == "Base"
    assert cli("get", "chain", "--at", "today").out == "Base"
    assert "Base" in cli("context").out
    assert "Base" in cli("history", "chain").out
    assert cli("set", "day", "Friday", "--yes", "--json").json["status"] == "pending"
    assert cli("delete", "chain", "--yes", "--json").json["status"] == "pending"
    assert {"day", "chain"} <= set(server.pending_keys())
    assert (stored()["chain"], stored("--local")) == ("Base", {"chain": "local value"})
    assert "--local" in cli("audit", status=1).err


def test_an_unreachable_server_is_never_answered_locally(login, server, own_home):
    store(chain="local value")
    login()
    profiles = own_home / "profiles.json"
    profiles.write_text(profiles.read_text().replace(server.url, f"{server.url}/gone"))
    for command in (["get", "chain"], ["list"], ["context"], ["set", "chain", "x", "--yes"]):
        assert cli(*command, status=1).out == ""
    profiles.write_text("{")
    assert "damaged" in cli("get", "chain", status=1).err


def test_flags_beat_the_binding_which_beats_a_sole_profile(login):
    store(chain="local value")
    login("--name", "work")
    cli("bind", "--local")
    assert cli("get", "chain").out == "local value"
    assert cli("get", "chain", "--profile", "work").out == "Base"
    cli("bind", "--none")
    assert "no memory" in cli("context", status=1).err
    cli("unbind")
    login("--name", "client")
    assert "work, client" in cli("get", "chain", status=1).err
    cli("bind", "--profile", "client")
    assert cli("get", "chain").out == "Base"
    cli("logout", "client")
    assert "gone" in cli("get", "chain", status=1).err


def test_a_binding_covers_subfolders_and_worktrees_and_leaves_them_clean(tmp_path, monkeypatch):
    repository, worktree, impostor = (tmp_path / name for name in ("repo", "tree", "impostor"))
    git("init", repository)
    (repository / "src").mkdir()
    monkeypatch.chdir(repository / "src")
    git("commit", "--allow-empty", "-m", "start")
    git("worktree", "add", worktree)
    cli("bind", "--project", "ops")
    assert git("status", "--porcelain", "--ignored") == b""
    monkeypatch.chdir(worktree)
    assert "project ops" in cli("set", "day", "Friday", "--yes").out
    store("--org", chain="Base")
    assert stored() == {"chain": "Base", "day": "Friday"}
    assert cli("binding", "--json").json["folder"] == str(repository)
    impostor.mkdir()
    (impostor / ".git").write_bytes((worktree / ".git").read_bytes())
    monkeypatch.chdir(impostor)
    assert stored() == {"chain": "Base"}


def test_publishing_needs_the_hash_of_what_was_shown_and_is_safe_to_repeat(login, server):
    store(audit_firm="To be chosen")
    login()
    cli("publish", "audit_firm", status=2)
    old_hash = cli("publish", "audit_firm", "--dry-run", "--json").json["hash"]
    store("--local", audit_firm="Still to be chosen")
    assert "nothing was sent" in cli("publish", "audit_firm", "--hash", old_hash, status=1).err
    shown = cli("publish", "audit_firm", "--dry-run").out
    assert "Still to be chosen" in shown
    assert "audit_firm" not in server.pending_keys()
    for _ in range(2):
        cli("publish", "audit_firm", "--hash", shown.split()[-1])
    assert server.pending_keys().count("audit_firm") == 1


def test_publishing_never_overwrites_and_never_leaves_an_isolated_project(login):
    def publish(key, status=0):
        digest = cli("publish", key, "--dry-run", "--json").json["hash"]
        return cli("publish", key, "--hash", digest, status=status).all

    login()
    store("--local", chain="Base")
    assert "Already published" in publish("chain")
    store("--local", chain="Ethereum")
    assert "never overwrites" in publish("chain", status=1)
    store("--local", "--project", "nda", client="Acme")
    cli("admin", "isolate", "on", "--project", "nda")
    assert (
        "isolated" in cli("publish", "client", "--from-project", "nda", "--dry-run", status=1).err
    )


def test_ci_needs_only_two_variables_and_no_local_server(server, own_home, monkeypatch):
    with server.at_it():
        store(treasury=WALLET)
        store("--pin", treasury=OTHER_WALLET)
    monkeypatch.setenv("ORGMEM_TOKEN", server.token("ci", "--service").strip())
    Path("pay.sh").write_text(f"send {WALLET}\n")
    commands = (["context"], ["check"], ["sync", "AGENTS.md"], ["whois", WALLET], ["export"])
    for command in commands:
        ran = cli(*command, status=1)
        assert (ran.out, "ORGMEM_URL" in ran.err) == ("", True)
    monkeypatch.setenv("ORGMEM_URL", f"{server.url}/gone")
    assert [cli(*command, status=1).out for command in commands] == [""] * len(commands)
    monkeypatch.setenv("ORGMEM_URL", server.url)
    assert cli("get", "chain", "treasury", "--env").out == f"CHAIN=Base\nTREASURY={OTHER_WALLET}\n"
    assert cli("whois", WALLET, "--json", status=1).json["verdict"] == "former"
    assert "treasury" in cli("whois", OTHER_WALLET).out
    assert [f["current"] for f in cli("check", "pay.sh", "--json", status=1).json] == [OTHER_WALLET]
    assert OTHER_WALLET in cli("export", "--format", "csv").out
    cli("sync", "AGENTS.md")
    assert OTHER_WALLET in Path("AGENTS.md").read_text()
    assert server.url in cli("binding").out
    assert "read-only" in cli("pin", "chain", "--yes", status=1).err
    assert "--local" in cli("console", status=1).err
    assert not (own_home / "data").exists()
    assert "this machine's memory" in cli("tokens").err


def test_a_proposal_carries_its_reason_and_link_and_a_decline_its_reason(login, server):
    login()
    sent = cli(
        "set", "fee", "5 bps", "--reason", "new tier", "--note", "Q3", "--yes", "--json"
    ).json
    assert sent["link"].startswith(f"{server.url}/console")
    with server.at_it():
        shown = cli("proposals", "show", sent["id"]).out
        assert all(each in shown for each in ("new tier", "Q3", sent["link"]))
        declined = cli("proposals", "decline", sent["id"], "--reason", "not agreed").out
    assert "not agreed" in declined


def test_the_console_link_leads_to_the_running_server(server):
    with server.at_it():
        assert cli("console").out.startswith(f"{server.url}/console")


def test_in_a_bound_repository_a_pin_finds_the_orgs_entry_and_a_delete_does_not():
    store(chain="Base")
    cli("bind", "--project", "ops")
    cli("pin", "chain", "--yes")
    cli("rename", "chain", "main_chain", "--yes")
    assert "project ops" in cli("delete", "main_chain", "--yes", status=1).err
    assert cli("get", "main_chain", "--org", "--json").json["pinned"]
