import asyncio
import csv
import json
import re

import pytest

from orgmem.domain.records import utc_now
from orgmem.domain.scopes import ORG
from orgmem.store.keyspace import Keyspace
from tests.cli.terminals import Pty, cli, fake_password, store, stored
from tests.standins.openai_server import OpenAIServer
from tests.workspace import OTHER_WALLET, WALLET

HANDBOOK = "Main chain: Base\n\nPayout day: Friday\n\nAudit firm: To be chosen\n"
UNCLEAR = "Floor,Team,City\n2,growth,Lisbon\n3,risk,Oslo\n"


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.write_text(text)
        return path

    return write


def test_a_preview_gives_each_rows_outcome_and_stores_nothing(file):
    store(chain="Base", day="Friday")
    table = file("facts.csv", "key,value\nchain,Base\nday,Monday\nagent,007\n")
    rows = cli("import", table, "--dry-run", "--json").json["rows"]
    assert [row["outcome"] for row in rows] == ["unchanged", "update", "new"]
    unattended = cli("import", table, status=1)
    assert "1 new, 1 update, 1 unchanged" in unattended.out
    assert "--yes" in unattended.err
    assert stored() == {"chain": "Base", "day": "Friday"}
    cli("import", table, "--yes")
    assert stored() == {"agent": "007", "chain": "Base", "day": "Monday"}
    assert "Nothing to change" in cli("import", table, "--yes").out


def test_a_refused_row_blocks_the_import_until_it_is_left_out_on_request(file):
    url, secret = fake_password()
    table = file("facts.csv", f"key,value\nchain,Base\ndb,{url}\n")
    ran = cli("import", table, "--yes", status=1)
    assert "row 3" in ran.err
    assert secret not in ran.all
    assert stored() == {}
    cli("import", table, "--yes", "--skip-refused")
    assert stored() == {"chain": "Base"}
    cli("import", table, "--yes", status=1)


def test_a_document_replaces_a_stored_value_only_if_that_key_is_named(file):
    store(payout_day="Monday")
    handbook = file("handbook.md", HANDBOOK)
    assert "would replace a stored value" in cli("import", handbook, "--dry-run").out
    cli("import", handbook, "--yes")
    assert stored() == {"audit_firm": "To be chosen", "main_chain": "Base", "payout_day": "Monday"}
    cli("import", handbook, "--yes", "--only", "Payout day")
    entry = cli("get", "payout_day", "--json").json
    assert (entry["value"], entry["sources"][0]["reference"]) == ("Friday", "handbook.md")


async def test_yes_never_saves_what_a_model_drew_from_a_document(file, monkeypatch):
    handbook = file("handbook.md", "Main chain: Base\n")
    async with OpenAIServer() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        ran = await asyncio.to_thread(cli, "import", handbook, "--yes")
        assert model.requests == []
    assert "The model was not asked" in ran.out
    assert await asyncio.to_thread(stored) == {"main_chain": "Base"}


def test_a_change_files_receipt_tells_a_delete_from_a_save(file):
    store(old="a")
    out = cli("import", file("c.csv", "action,key,value\n,new,b\ndelete,old,"), "--yes").out
    assert "Saved 1 entry and deleted 1" in out


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_an_export_imports_back_unchanged(suffix, tmp_path, monkeypatch):
    values = {"formula": "=SUM(A1)", "lines": "a\r\nb\n", "name": "日本"}
    store(**values)
    path = tmp_path / f"memory{suffix}"
    path.touch(0o644)
    cli("export", "--output", path, "--force")
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_bytes().decode() == cli("export", "--format", suffix[1:]).out
    assert "--force" in cli("export", "--output", path, status=1).err
    cli("import", path, "--yes", "--project", "copy")
    assert stored("--project", "copy") == values


def test_an_export_is_never_named_as_a_format_that_it_is_not(tmp_path):
    assert ".csv" in cli("export", "--output", tmp_path / "memory.xlsx", status=2).err


def test_a_backup_carries_history_into_an_empty_org(tmp_path, monkeypatch):
    store(chain="Base")
    store(chain="Ethereum")
    audit = cli("audit", "--json").json
    cli("backup", "save", tmp_path / "org.backup")
    assert "empty" in cli("backup", "load", tmp_path / "org.backup", status=1).err
    monkeypatch.setenv("ORGMEM_ORG", tmp_path.name)
    cli("backup", "load", tmp_path / "org.backup")
    assert cli("audit", "--json").json == audit


def test_the_guard_answers_every_line_once_and_needs_no_redis(monkeypatch, tmp_path):
    monkeypatch.setenv("ORGMEM_HOME", str(tmp_path / "home"))
    url, secret = fake_password()
    entries = [
        {"key": "chain", "value": "Base"},
        {"key": "db", "value": url},
        {"value": 5},
        [],
        {"value": "\ud800"},
    ]
    lines = [json.dumps(entry).encode() for entry in entries]
    lines += b"", url.encode(), b"\xff", b"[" * 100_000, b"x" * (2 << 20), lines[0]
    ran = cli("guard", stdin=b"\n".join(lines))
    answers = list(map(json.loads, ran.out.splitlines()))
    assert [answer["allowed"] for answer in answers] == [True, *[False] * 8, True]
    assert all(bool(answer["reasons"]) != answer["allowed"] for answer in answers)
    assert secret not in ran.all
    assert not (tmp_path / "home" / "data").exists()


async def test_a_damaged_entry_is_named_and_fails_a_list_or_an_export(org):
    await asyncio.to_thread(store, chain="Base", day="Friday")
    client = await org.resources.store.connection.server.open()
    await client.hset(Keyspace(org.settings.org).live(ORG), "chain", "{")
    await client.aclose()
    for command in (["list", "--json"], ["export"]):
        ran = await asyncio.to_thread(cli, *command, status=1)
        assert ([entry["key"] for entry in ran.json], "chain" in ran.err) == (["day"], True)


def test_a_dry_run_says_when_the_rows_would_not_fit(monkeypatch):
    monkeypatch.setenv("ORGMEM_MAX_ENTRIES", "1")

    ran = cli("import", "-", "--dry-run", stdin="key,value\nchain,Base\nday,Friday\n", status=1)

    assert "ORGMEM_MAX_ENTRIES" in ran.err


def test_an_export_can_be_of_a_past_day_or_for_a_safe():
    store(treasury_base=WALLET, payroll=OTHER_WALLET)
    assert cli("export", "--at", "yesterday").json == []
    assert len(cli("export", "--at", "today").json) == 2
    book = cli("export", "--format", "safe")
    assert (book.out.splitlines()[1:], "payroll" in book.err) == ([f"{WALLET},treasury,8453"], True)
    assert "payroll,10\n" in cli("export", "--format", "safe", "--chain", "optimism").out


def test_unclear_columns_are_named_by_options(file):
    table = file("t.csv", UNCLEAR)
    assert "--key-column" in cli("import", table, "--yes", status=1).err
    cli("import", table, "--yes", "--key-column", "Team", "--value-column", "3")
    assert stored() == {"growth": "Lisbon", "risk": "Oslo"}


def test_a_dry_run_shows_every_warning_and_yes_leaves_unticked_rows_out(file):
    store(treasury=WALLET)
    near = WALLET.lower()[:-1] + "0"
    rows = f"name,address,status\npayroll,{near},active\nold safe,{OTHER_WALLET},compromised\n"
    table = file("wallets.csv", rows)
    shown = cli("import", table, "--dry-run").out
    assert all(each in shown for each in ("looks like", "[ ]", "compromised"))
    assert "Left out, as not ticked: 2 rows" in cli("import", table, "--yes", status=1).err
    assert set(stored()) == {"treasury"}


def test_an_older_export_does_not_bring_a_retired_address_back(file):
    store(safe=WALLET, day="Friday")
    older = file("memory.csv", cli("export", "--format", "csv").out)
    store("--reason", "compromised", safe=OTHER_WALLET, day="Monday")
    ran = cli("import", older, "--yes")
    assert "Left out, as not ticked: 1 row" in ran.err
    assert stored() == {"safe": OTHER_WALLET, "day": "Friday"}


def test_a_malformed_address_is_imported_only_as_written(file):
    table = file("wallets.csv", f"name,address\nshort,{WALLET[:-1]}\nfine,{OTHER_WALLET}\n")
    assert "--as-written" in cli("import", table, "--yes").err
    cli("import", table, "--yes", "--only", "short", status=1)
    assert set(stored()) == {"fine"}
    cli("import", table, "--yes", "--as-written")
    assert stored()["short"] == WALLET[:-1]


def test_unclear_columns_are_asked_for_at_a_terminal(file):
    with Pty("import", file("teams.csv", UNCLEAR), "--dry-run") as terminal:
        terminal.answer("Keys", "2\r")
        terminal.answer("Values", "City\r")
        assert terminal.finish() == 0
    assert re.search(r"growth +Lisbon", terminal.text)


def test_the_audit_csv_shows_a_changed_note_and_a_former_key():
    store("--note", "draft", policy="Two signers")
    cli("edit", "policy", "--note", "from 1 Feb", "--yes")
    cli("rename", "policy", "signing", "--yes")
    renamed, noted, _ = csv.DictReader(cli("audit", "--format", "csv").out.splitlines())
    assert (renamed["key"], renamed["former_key"]) == ("signing", "policy")
    assert (noted["former_note"], noted["note"], noted["former_key"]) == ("draft", "from 1 Feb", "")


@pytest.mark.parametrize("key", ["path", "ld_preload", "https_proxy", "orgmem_url"])
def test_env_sets_no_variable_that_steers_programs(key):
    store(**{key: "elsewhere", "vault_proxy": "x"})
    ran = cli("get", "vault_proxy", key, "--env", status=1)
    assert (ran.out, key.upper() in ran.err) == ("", True)
    assert cli("get", "vault_proxy", "--env").out == "VAULT_PROXY=x\n"


def test_check_counts_the_files_with_findings_and_names_a_missing_path(file):
    store(safe=WALLET)
    store(safe=OTHER_WALLET)
    paths = file("a.txt", f"{WALLET}\n{WALLET}\n"), file("b.txt", "")
    assert "Found 2 in 1 of 2 files" in cli("check", *paths, status=1).err
    assert "nope does not exist" in cli("check", "nope", status=1).err
    url, secret = fake_password()
    assert secret not in cli("check", url, status=1).all


def test_get_and_check_say_when_a_note_bars_an_address(file):
    store("--note", "COMPROMISED, do not use", payroll=WALLET)
    ran = cli("get", "payroll")
    assert (ran.out, "says “compromised”" in ran.err) == (WALLET, True)
    assert "says “compromised”" in cli("check", file("pay.txt", WALLET), status=1).out


def test_a_period_that_has_not_ended_is_not_given_a_future_date():
    store(day="Friday")
    today = utc_now().date()
    said = cli("get", "day", "--at", "this year").err
    assert ("So far" in said) is ((today.month, today.day) != (12, 31))
