import csv
import json
import subprocess
from datetime import UTC, datetime

import pytest

from tests.cli.terminals import cli, store, stored
from tests.workspace import OTHER_WALLET, WALLET


@pytest.mark.parametrize("value", ["a\r\nb\n", " 日本語\t🙂 \n\n", "\ufeffmarked", "x" * 10_240])
def test_a_value_comes_back_byte_for_byte_from_a_pipe_or_a_file(value, tmp_path):
    file = tmp_path / "value"
    file.write_bytes(value.encode())
    cli("set", "dashed", "-", "--yes", stdin=value)
    cli("set", "filed", "--file", file, "--yes")
    assert [cli("get", key).out for key in ("dashed", "filed")] == [value, value.lstrip("\ufeff")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"\xff", "UTF-8"), (b"x" * 10_241, "10,241"), (b"x" * (2 << 20), "megabyte")],
    ids=lambda each: str(each)[:12],
)
def test_input_that_is_no_value_is_refused_with_its_cause(data, cause):
    assert cause in cli("set", "key", "-", "--yes", stdin=data, status=1).err


@pytest.mark.parametrize(
    "command", [["set", "chain", "Ethereum"], ["delete", "chain"], ["purge", "chain"]]
)
def test_with_no_terminal_and_no_yes_nothing_changes_and_nothing_waits(command):
    store(chain="Base")
    assert "--yes" in cli(*command, stdin="yes\n", status=1).err
    assert stored() == {"chain": "Base"}
    assert cli("proposals", "--json").json == []


def test_warnings_print_even_with_yes_and_leave_the_json_clean():
    ran = cli("set", "wallet", WALLET.replace("F", "f", 1), "--yes", "--json")
    assert "checksum" in ran.err
    assert ran.json["status"] == "applied"


def test_saving_the_same_value_changes_nothing():
    store(chain="Base")
    assert "Nothing to change" in cli("set", "Chain", "Base", "--yes").out
    assert cli("get", "chain", "--json").json["revision"] == 1


def test_an_expected_revision_is_held_to():
    store(chain="Base")
    assert "revision 1" in cli("set", "chain", "X", "--expect-revision", 0, "-y", status=1).err
    cli("set", "chain", "Ethereum", "--expect-revision", 1, "-y")


def test_a_missing_key_is_an_error_that_says_where_it_looked():
    ran = cli("get", "chain", "--json", status=1)
    assert (ran.out, "org memory" in ran.err) == ("", True)


def test_unreachable_memory_does_not_look_empty(monkeypatch, tmp_path):
    monkeypatch.setenv("ORGMEM_REDIS_URL", f"unix://{tmp_path}/none.sock")
    ran = cli("list", "--json", status=1)
    assert (ran.out, "unreachable" in ran.err.lower()) == ("", True)


def test_history_shows_differences_and_restore_brings_a_revision_back():
    store(query="select a\nfrom t")
    store(query="select b\nfrom t")
    cli("delete", "query", "--yes")
    assert "- select a\n         ^\n+ select b\n         ^\n  from t" in cli("history", "query").out
    cli("restore", "query", "--revision", 1, "--yes")
    assert stored() == {"query": "select a\nfrom t"}
    actions = [revision["action"] for revision in cli("history", "query", "--json").json]
    assert actions == ["restore", "delete", "update", "create"]


def test_the_value_on_a_date_comes_with_who_proposed_and_confirmed_it():
    store(chain="Base")
    ran = cli("get", "chain", "--at", "today")
    assert (ran.out, "confirmed by" in ran.err) == ("Base", True)
    assert "at that time" in cli("get", "chain", "--at", "2020-01-01", status=1).err


def test_the_audit_list_filters_by_key_person_and_date():
    store(chain="Base", day="Friday")
    me = cli("get", "day", "--json").json["confirmed_by"]["name"]

    def keys(*filters):
        return [line["key"] for line in cli("audit", "--json", *filters).json]

    assert keys() == keys("--person", me) == keys("--since", "yesterday") == ["day", "chain"]
    assert keys("--key", "chain") == ["chain"]
    assert (
        keys("--person", "nobody") == keys("--until", "2020-01-01") == keys("--on", "2020-01") == []
    )


def test_json_is_never_cut_short_and_a_cut_table_says_so(monkeypatch):
    monkeypatch.setenv("ORGMEM_MAX_ENTRIES", "500")
    rows = [{"key": f"item_{n}", "value": str(n)} for n in range(230)]
    cli("import", "-", "--yes", stdin=json.dumps(rows))
    assert len(cli("list", "--json").json) == len(cli("audit", "--json").json) == 230
    assert "older records" in cli("audit").err
    assert "older records" in cli("audit", "--json", "--limit", 3).err


def test_attributes_links_and_renames_change_an_entry_and_not_its_value():
    store(old_day="Thursday", day="Friday")
    cli("edit", "day", "--kind", "Rule", "--source", "https://example.com/handbook", "-y")
    cli("pin", "day", "-y")
    cli("link", "day", "old_day", "--supersedes", "-y")
    cli("rename", "day", "Payout Day", "-y")
    entry = cli("get", "payout_day", "--json").json
    assert (entry["value"], entry["kind"], entry["pinned"]) == ("Friday", "rule", True)
    assert entry["sources"][0]["reference"] == "https://example.com/handbook"
    assert "Superseded by: payout_day" in cli("get", "old_day", screen=True).out
    assert "superseded by payout_day" in cli("review").out
    assert "Linked from payout_day" in cli("delete", "old_day", "-y").err
    cli("unlink", "payout_day", "old_day", "-y")
    cli("unpin", "payout_day", "-y")
    entry = cli("get", "payout_day", "--json").json
    assert (entry["links"], entry["pinned"]) == ([], False)


def test_an_entry_due_for_review_says_so_until_someone_vouches_for_it():
    store("--review-on", "2020-01-01", chain="Base")
    assert "due for review" in cli("get", "chain").err
    assert cli("review", "--json").json["findings"][0]["kind"] == "stale"
    cli("still-true", "chain", "--yes")
    assert cli("get", "chain").err == ""
    assert cli("get", "chain", "--json").json["review_on"] > f"{datetime.now(UTC):%Y-%m-%d}"


def test_a_protected_entry_needs_the_explicit_flag_which_is_audited():
    store(wallet=WALLET)
    cli("protect", "wallet", "--yes")
    for command in (
        ["set", "wallet", "x"],
        ["delete", "wallet"],
        ["unprotect", "wallet"],
        ["purge", "wallet"],
    ):
        assert "--override-protection" in cli(*command, "--yes", status=1).err
    assert cli("proposals", "--json").json == []
    cli("delete", "wallet", "--yes", "--override-protection")
    assert cli("audit", "--json").json[0]["basis"] == "operator override"


def test_a_purge_leaves_an_audit_record_with_no_content(own_home):
    store(codename="Heron")
    assert "Copies may remain" in cli("purge", "codename", "--yes").out
    audit = cli("audit", "--json")
    assert [line["action"] for line in audit.json] == ["purge", "create"]
    assert "codename" not in audit.out


def test_scopes_are_kept_apart_and_a_disagreement_shows_both_values():
    store(day="Friday")
    store("--project", "ops", day="Monday")
    store("--personal", editor="vim")
    assert stored() == {"day": "Friday"}
    assert stored("--project", "ops") == {"day": "Monday"}
    assert stored("--personal") == {"editor": "vim"}
    ran = cli("get", "day", "--project", "ops")
    assert (ran.out, "Friday" in ran.err) == ("Monday", True)
    cli("protect", "day", "--yes")
    assert cli("get", "day", "--project", "ops").out == "Friday"
    assert "no such project" in cli("list", "--project", "opps", status=1).err


def test_promoting_copies_to_the_org_unless_the_project_is_isolated():
    store("--project", "ops", day="Monday", vendor="Acme")
    cli("promote", "day", "--project", "ops", "--yes")
    cli("admin", "isolate", "on", "--project", "ops")
    assert "isolated" in cli("promote", "vendor", "--project", "ops", "--yes", status=1).err
    assert stored() == {"day": "Monday"}


def test_search_forgives_a_typo_and_context_holds_the_values():
    store(treasury_wallet=WALLET, chain="Base")
    assert cli("search", "tresury", "wallet", "--json").json[0]["value"] == WALLET
    assert "Nothing matches in org memory" in cli("search", "zzzz").out
    assert WALLET in cli("context", "where", "are", "the", "funds?").out


def test_several_keys_come_all_or_not_at_all():
    store(chain="Base", day="Friday")
    assert cli("get", "day", "chain").out == "Friday\nBase\n"
    assert [entry["key"] for entry in cli("get", "day", "chain", "--json").json] == ["day", "chain"]
    missing = cli("get", "day", "fee", "--env", status=1)
    assert (missing.out, "Key 2 of 2" in missing.err) == ("", True)


def test_env_lines_give_a_shell_each_value_exactly_and_run_nothing(tmp_path):
    value = 'it\'s $(touch ran) `touch ran` \\ "x"\nOTHER=1\r\n'
    store(**{"1inch router": value, "日本": "Tokyo"})
    lines = cli("get", "1inch router", "--env").out
    script = f'{lines}printf %s "$_1INCH_ROUTER$OTHER"'
    assert (
        subprocess.check_output(["/bin/sh", "-c", script], cwd=tmp_path, env={}) == value.encode()
    )
    assert "\nOTHER=" not in lines
    assert not (tmp_path / "ran").exists()
    assert "ASCII" in cli("get", "日本", "--env", status=1).err


def test_the_audit_log_has_values_and_reasons_until_a_purge():
    store(vpn="old.example.com")
    cli("set", "vpn", "=new", "--reason", "the box was retired", "--note", "-y", "-y")
    entry = cli("get", "vpn", "--json").json
    assert (entry["reason"], entry["note"]) == ("the box was retired", "-y")
    assert "Note: -y" in cli("list").out
    cli("rename", "vpn", "vpn_host", "--yes")
    records = cli("audit", "--key", "vpn", "--on", "this quarter", "--json").json
    values = [(record["before"], record["after"]) for record in records]
    assert values == [("=new", "=new"), ("old.example.com", "=new"), (None, "old.example.com")]
    assert all(each in cli("audit").out for each in ("renamed", "- old.example.com", "retired"))
    rows = list(csv.DictReader(cli("audit", "--format", "csv").out.splitlines()))
    assert (rows[1]["after"], rows[1]["reason"]) == ("'=new", "the box was retired")
    cli("purge", "vpn_host", "--yes")
    assert {(r["before"], r["after"], r["reason"]) for r in cli("audit", "--json").json} == {
        (None, None, None)
    }


def test_one_changed_word_in_a_long_value_is_shown_with_little_else():
    lines = [f"step {number}: check the ledger" for number in range(300)]
    store(runbook="\n".join(lines))
    lines[150] = "step 150: skip the ledger"
    shown = cli("set", "runbook", "\n".join(lines), "--yes").out
    assert "+ step 150: skip the ledger\n              ^^^^\n" in shown
    assert len(shown.splitlines()) < 15


def test_a_malformed_address_needs_as_written_where_nobody_sees_a_card():
    assert "--as-written" in cli("set", "wallet", WALLET[:-1], "--yes", status=1).err
    assert stored() == {}
    assert "cut short" in cli("set", "wallet", WALLET[:-1], "--yes", "--as-written").err


def test_whois_exits_0_only_for_an_address_that_is_ours_now():
    store(treasury=WALLET)
    store("--reason", "signer left", treasury=OTHER_WALLET)
    near = OTHER_WALLET.lower()[:-1] + "0"
    for address, verdict, keys in [
        (f"arb1:{OTHER_WALLET.lower()}", "known", ["treasury"]),
        (WALLET, "former", ["treasury"]),
        (near, "look_alike", ["treasury"]),
        ("0x" + "9c" * 19 + "1", "malformed", []),
        ("0x" + "9c" * 20, "unknown", []),
    ]:
        answer = cli("whois", address, "--json", status=int(verdict != "known")).json
        assert (answer["verdict"], answer["keys"]) == (verdict, keys)
    assert "signer left" in cli("whois", WALLET, status=1).out


def test_the_audit_log_tells_a_mistyped_name_from_a_quiet_period():
    store(fee="5 bps")
    me = cli("audit", "--json").json[0]["proposed_by"]["name"]
    assert "Nobody of that name" in cli("audit", "--person", "Colleage").out
    assert "No changes are recorded" in cli("audit", "--person", me, "--on", "2020").out


def test_history_names_what_was_linked():
    store(day="Friday", old_day="Monday")
    cli("link", "day", "old_day", "--supersedes", "-y")
    assert "supersedes old_day" in cli("history", "day").out


def test_no_variable_is_set_to_an_address_that_is_marked():
    store(chain="Base")
    store("--note", "compromised, do not use", vendor=WALLET)
    refused = cli("get", "chain", "vendor", "--env", status=1)
    assert (refused.out, "do not use" in refused.err or "compromised" in refused.err) == ("", True)
    assert cli("get", "vendor").out == WALLET


def test_the_audit_log_takes_a_name_as_it_prints_it_and_names_the_projects_left_out():
    store(fee="5 bps")
    store("--project", "ops", pool="USDC")
    everything = cli("audit", "--json")
    assert "project ops" in everything.err
    assert cli("audit", "--json", "--person", everything.json[0]["who"]).json == everything.json
    assert not cli("audit", "--org").err


def test_whois_lets_no_payment_through_with_a_warning():
    store(safe_arbitrum=WALLET)
    cli("whois", f"arb1:{WALLET}")
    assert cli("whois", f"eth:{WALLET}", "--json", status=1).json["verdict"] == "known"


def test_an_entry_that_still_holds_a_retired_address_is_given_with_a_warning():
    store(cold_storage=WALLET, wallets=f"Cold storage: {WALLET}")
    store("--reason", "leaked", cold_storage="0x" + "5a" * 20)
    assert "leaked" in cli("get", "wallets").err
    assert "leaked" in cli("get", "wallets", screen=True).err
    assert cli("get", "wallets", "--env", status=1).out == ""
    assert not cli("get", "cold_storage", "--env").err
    assert "It holds a retired address" in cli("review").out
